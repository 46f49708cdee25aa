"""The text of a first matrix."""

import json
import re
import textwrap
from collections.abc import Iterator, Mapping, Sequence

from builder.advice.answers import describe
from builder.compat.arch import Arch, spell
from builder.compat.version import Version
from builder.diagnose.project.drafting import Draft
from builder.findings import Code

_WIDTH = 100


def matrix_text(
    drafts: Sequence[Draft],
    *,
    names: Mapping[Arch, str],
    driver: Version | None,
    recipes: Sequence[str],
) -> str:
    """`names` are those of the cards, and `recipes` the folders of the user's own."""
    lines = [
        "# `imgbuild list` shows what this resolves to, and `imgbuild build` builds it.",
        "# An axis takes a list too, and one that is left out, such as cuda or cudnn, is solved.",
        "schema: 1",
        "# repository: ghcr.io/acme/gpu  # where the images are pushed",
        *([f"driver: {driver}  # the oldest that the images must start on"] if driver else []),
        *([f"recipes: [{', '.join(map(_scalar, recipes))}]"] if recipes else []),
        "images:",
        *(line for draft in drafts for line in _entry(draft, names)),
    ]
    return "\n".join(lines) + "\n"


def _entry(draft: Draft, names: Mapping[Arch, str]) -> Iterator[str]:
    cell = draft.cell
    for finding in draft.findings:
        if finding.code in (Code.PIN_CHANGED, Code.LEFT_OUT, Code.NO_FRAMEWORK):
            yield from _comment(f"Note: {finding.message}.")
    if not draft.choice.change:
        yield from _comment(f"Solved as {describe(draft.target)}.")
    if draft.needs_allow_jit:
        yield from _comment("It has only PTX for this card, so give each command --allow-jit.")
    yield f"  - framework: {draft.target.release.framework}"
    axes = {"version": cell.version, "cuda": cell.cuda, "cudnn": cell.cudnn}
    yield from (f"    {axis}: {value}" for axis, value in axes.items() if value)
    cards = _printable(", ".join(names[card] for card in cell.archs if card in names))
    yield f"    arch: {spell(cell.archs)}" + (f"  # {cards}" if cards else "")
    for key, value in draft.keys.items():
        if isinstance(value, str):
            yield f"    {key}: {_scalar(value)}"
        else:
            yield from _list(key, [_scalar(item) for item in value])
    if not draft.keys.keys() & {"pip", "requirements"}:
        yield "    # pip: [pandas]"


def _list(key: str, items: list[str]) -> Iterator[str]:
    line = f"    {key}: [{items[0]}"
    for item in items[1:]:
        if len(line) + len(item) + len(", ]") > _WIDTH:
            yield f"{line},"
            line = f"      {item}"
        else:
            line += f", {item}"
    yield f"{line}]"


def _scalar(text: str) -> str:
    is_bare = re.fullmatch(r"[\w.][\w./+=<>~!*-]*", text, re.ASCII) and text.lower() != "null"
    return text if is_bare else json.dumps(text, ensure_ascii=not text.isprintable())


def _printable(text: str) -> str:
    return "".join(each if each.isprintable() else " " for each in text)


def _comment(text: str) -> list[str]:
    lines = textwrap.wrap(_printable(text), _WIDTH - len("  # "), break_on_hyphens=False)
    return [f"  # {line}" for line in lines]
