import json
from dataclasses import dataclass
from pathlib import Path

import click

from builder.cli.main import imgbuild


@dataclass(frozen=True, repr=False)
class Outcome:
    code: int
    out: str
    err: str

    def __repr__(self):
        return f"exit {self.code}\n{self.out[-6000:]}\n{self.err[-3000:]}"

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def ids(self):
        return [target["id"] for target in self.json["targets"]]

    @property
    def libraries(self):
        return {library["path"]: library for library in self.json["libraries"]}

    @property
    def verdict(self):
        (verdict,) = self.json["verdicts"].values()
        return verdict


def codes(holder, severity="error"):
    """The finding codes of a document, a target, a skipped cell or an image."""
    return [each["code"] for each in holder["findings"] if each["severity"] == severity]


def snapshot(folder):
    """The bytes and the mode of every file in a folder."""
    paths = (path for path in Path(folder).rglob("*") if path.is_file())
    return {str(p.relative_to(folder)): (p.read_bytes(), p.stat().st_mode) for p in paths}


def commands(group=imgbuild, path=()):
    """Each command, with the words that lead to it."""
    yield group, path
    context = click.Context(group)
    for name in group.list_commands(context) if isinstance(group, click.Group) else ():
        yield from commands(group.get_command(context, name), (*path, name))
