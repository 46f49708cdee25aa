"""From bytes on disk to nodes."""

import codecs
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import yaml

from builder.document.nodes import Node, Problems
from builder.errors import bad_input

MAX_BYTES = 4 * 2**20
MAX_DEPTH = 32
#: Counted with every alias expanded.
MAX_VALUES = 250_000

_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
# A web page's no-break spaces, where YAML needs real ones: in the indentation and after a key.
_PASTED_SPACES = re.compile(r"^[ \xa0-]*(?:\w+:[ \xa0]+)?", re.MULTILINE)
_NULLS = ("", "~", "null", "Null", "NULL")


def read_text(path: Path) -> str:
    """A text file as editors and PowerShell save it: UTF-8 or UTF-16, any line ending."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise bad_input(f"cannot read {path}: {error.strerror}", "check the path") from None
    if len(data) > MAX_BYTES:
        raise bad_input(f"{path} is larger than {MAX_BYTES >> 20} MiB", "is it the right file?")
    try:
        text = data.decode(_encoding(data))
    except UnicodeDecodeError as error:
        at = Node(None, str(path), data.count(b"\n", 0, error.start) + 1)
        raise at.error("this line is neither UTF-8 nor UTF-16", "save the file as UTF-8") from None
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _encoding(data: bytes) -> str:
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    if b"\0" in data[:2]:
        return "utf-16-be" if data[0] == 0 else "utf-16-le"
    return "utf-8-sig"


def read_yaml(path: Path, problems: Problems) -> Node:
    """Raises if the file cannot be parsed at all; lesser mistakes go to `problems`."""
    if "\xa0" in (text := read_text(path)):
        text = _PASTED_SPACES.sub(lambda match: match[0].replace("\xa0", " "), text)
    try:
        return _Composer(str(path), yaml.parse(text, Loader=_LOADER), problems).document()
    except yaml.MarkedYAMLError as error:
        lines = text.split("\n")
        index = min(error.problem_mark.line if error.problem_mark else 0, len(lines) - 1)
        at = Node(None, str(path), index + 1)
        if "\t" in lines[index]:
            raise at.error("YAML allows no tab here", "indent with spaces") from None
        raise at.error(
            f"not valid YAML: {' '.join(filter(None, (error.problem, error.context)))}",
            "check the indentation, quotes and brackets on this line and the one above",
        ) from None
    except yaml.YAMLError:
        raise bad_input(f"{path} holds control characters", "save it as plain text") from None


class _Composer:
    """Builds nodes from the parser's events. PyYAML's own would read 2.10 as 2.1."""

    def __init__(self, file: str, events: Iterator[yaml.Event], problems: Problems) -> None:
        self._file = file
        self._events = events
        self._problems = problems
        self._anchors: dict[str, tuple[Node, int]] = {}
        self._count = 0

    def document(self) -> Node:
        documents = [self._node(e, 0) for e in self._events if isinstance(e, yaml.NodeEvent)]
        documents = [document for document in documents if document.value is not None]
        if len(documents) > 1:
            raise documents[1].error("a second document starts here", "remove the `---` above it")
        return documents[0] if documents else Node(None, self._file, 1)

    def _node(self, event: yaml.Event, depth: int) -> Node:
        assert isinstance(event, yaml.NodeEvent)
        at = Node(None, self._file, event.start_mark.line + 1 if event.start_mark else 1)
        if depth > MAX_DEPTH:
            raise at.error(f"values are nested more than {MAX_DEPTH} deep", "flatten them")
        before = self._count
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise at.error(f"no anchor &{event.anchor} ends above this line", "define it first")
            node, size = self._anchors[event.anchor]
            self._spend(size, at)
            return node
        self._spend(1, at)
        if isinstance(event, yaml.ScalarEvent):
            is_null = event.implicit[0] and event.value in _NULLS
            node = at if is_null else Node(event.value, at.file, at.line)
        elif isinstance(event, yaml.SequenceStartEvent):
            node = Node(list(self._children(depth)), at.file, at.line)
        else:
            node = Node(self._mapping(depth), at.file, at.line)
        if event.anchor:
            self._anchors[event.anchor] = node, self._count - before
        return node

    def _spend(self, values: int, at: Node) -> None:
        self._count += values
        if self._count > MAX_VALUES:
            raise at.error(
                f"with its aliases expanded, the file has over {MAX_VALUES:,} values", "split it"
            )

    def _children(self, depth: int) -> Iterator[Node]:
        for event in self._events:
            if isinstance(event, yaml.CollectionEndEvent):
                return
            yield self._node(event, depth + 1)

    def _mapping(self, depth: int) -> dict[str, Node]:
        own: dict[str, Node] = {}
        merged: dict[str, Node] = {}
        children = self._children(depth)
        for key, value in zip(children, children, strict=True):
            if not isinstance(key.value, str):
                self._problems.add(key.error("a key must be a word", "write `key: value`"))
            elif key.value == "<<":
                for source in replace(value, key="<<").items():
                    merged = source.mapping() | merged
            elif key.value in own:
                first = own[key.value].line
                self._problems.add(
                    key.error(f"{key.value!r} is already set on line {first}", "keep one of them")
                )
            else:
                own[key.value] = Node(value.value, key.file, key.line, key.value)
        return merged | own
