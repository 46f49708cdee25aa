"""How long a log was silent after a line."""

import re
from dataclasses import dataclass
from datetime import date

from builder.diagnose.logs.text import MARGIN, Block

# 2021-03-04 10:14:08, glog's I0304 10:14:08, Abseil's I0000 00:00:1753232013, and [10:14:08].
_STAMP = re.compile(
    r"00:00:(?P<epoch>\d{10})"
    r"|(?:(?:\d{4}[-/]|\b[IWEF](?:\d{4})?)(?P<month>\d\d)[-/]?(?P<day>\d\d)[ T]|(?<![\d:<]))"
    r"(?P<hour>[0-2]\d):(?P<minute>[0-5]\d):(?P<second>[0-5]\d)(?![\d<])"
)
_PROMPT = re.compile(r"^(?:\S{0,80}\$ |\S{1,80}# |PS |[A-Z]:\\\S{0,200}>|>>> |In \[)", re.MULTILINE)
_DAY = 24 * 3600
#: After a longer silence, the next line is of another run.
_LONGEST = 3 * 3600
#: With more lines than this before the next time, the program was not silent.
_MOST_LINES = 8
_REACH = 200


@dataclass(frozen=True)
class Pause:
    seconds: int
    #: The line that ends it.
    excerpt: tuple[str, ...]


def pause_after(block: Block, start: int, end: int, least: int) -> Pause | None:
    """Between the time of the line that holds this match, and the next time in the log."""
    text, left = block.text, max(0, start - _REACH)
    stamps = list(_STAMP.finditer(text, text.rfind("\n", left, start) + 1 or left, start))
    after = _STAMP.search(text, end, end + MARGIN // 2) if stamps else None
    if after is None:
        return None
    seconds = _between(stamps[-1], after)
    if seconds is None or not least <= seconds <= _LONGEST:
        return None
    if text.count("\n", end, after.start()) > _MOST_LINES or _PROMPT.search(text, end, after.end()):
        return None
    return Pause(seconds, block.excerpt(*after.span()))


def _between(before: re.Match[str], after: re.Match[str]) -> int | None:
    """None for times of different forms, which may be of different clocks."""
    if before["epoch"] and after["epoch"]:
        return int(after["epoch"]) - int(before["epoch"])
    if before["epoch"] or after["epoch"] or bool(before["day"]) != bool(after["day"]):
        return None
    seconds = _time_of_day(after) - _time_of_day(before)
    if not before["day"]:
        return seconds % _DAY
    try:
        days = (_date(after) - _date(before)).days
    except ValueError:
        return None
    return days % 366 * _DAY + seconds


def _time_of_day(stamp: re.Match[str]) -> int:
    return (int(stamp["hour"]) * 60 + int(stamp["minute"])) * 60 + int(stamp["second"])


def _date(stamp: re.Match[str]) -> date:
    """In a leap year, because glog writes no year."""
    return date(2000, int(stamp["month"]), int(stamp["day"]))
