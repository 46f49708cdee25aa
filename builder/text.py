"""Text that came from a matrix, a label or a log."""

import re

_ESCAPES = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_CONTROLS = re.compile(r"[\x00-\x08\x0a-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def plain(text: str) -> str:
    """With nothing in it that a terminal would obey, or that XML forbids."""
    return _CONTROLS.sub("?", _ESCAPES.sub("", text))
