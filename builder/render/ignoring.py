"""A source folder's .dockerignore, as Docker reads it."""

import posixpath
import re
from pathlib import Path

from builder.document import read_text

_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}
_TOKENS = re.compile(r"\*\*/|\*\*|\[\^?(?:\w-\w|\w)+\]|\\?.")


class Ignored:
    def __init__(self, folder: Path) -> None:
        file = folder / ".dockerignore"
        lines = [line.strip() for line in read_text(file).split("\n")] if file.is_file() else []
        #: Each pattern, and whether it leaves out or takes back in.
        self._rules = [
            (_compile(line.removeprefix("!")), not line.startswith("!"))
            for line in lines
            if line and not line.startswith("#")
        ]
        self.has_exceptions = not all(leaves_out for _, leaves_out in self._rules)

    def __contains__(self, path: str) -> bool:
        """The last pattern that matches the path, or a folder above it, holds."""
        return next((out for pattern, out in reversed(self._rules) if pattern.match(path)), False)


def _compile(pattern: str) -> re.Pattern[str]:
    def translate(token: str) -> str:
        is_class = len(token) > 2 and token[0] == "["
        if is_class and all(a <= b for a, b in re.findall(r"(\w)-(\w)", token)):
            return token
        return _WILDCARDS.get(token) or re.escape(token.removeprefix("\\") or token)

    tokens = _TOKENS.findall(posixpath.normpath(pattern.strip()).lstrip("/"))
    return re.compile("".join(map(translate, tokens)) + "(?:/|$)")
