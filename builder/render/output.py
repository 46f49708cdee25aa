"""Writes contexts to disk. It replaces and removes only what it wrote itself."""

import json
import os
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path, PurePosixPath

from builder.errors import bad_input
from builder.render.context import Context
from builder.render.files import write_file

#: In each folder that imgbuild writes: the names of the files there that are its own.
MANIFEST = ".imgbuild-files"


def write_contexts(contexts: Iterable[Context], output: Path) -> None:
    """Nothing is written if any file is in the way."""
    contexts = list(contexts)
    owned = [_owned(output / context.folder) for context in contexts]
    for context, names in zip(contexts, owned, strict=True):
        _refuse_strangers(output / context.folder, context.files.keys() - names)
    for context, names in zip(contexts, owned, strict=True):
        _write_context(context, output / context.folder, names)


def _refuse_strangers(folder: Path, names: set[str]) -> None:
    for name in sorted(names) if folder.exists() else ():
        path = folder / name
        # Another run may have listed and written it since the manifest was read.
        if (path.is_symlink() or path.is_file()) and name not in _owned(folder):
            raise bad_input(
                f"{path} is in the way, and imgbuild did not write it",
                "move it, or choose another folder with -o",
            )


def remove_stale(output: Path, current: Collection[str]) -> None:
    """The folders of targets and bases that are no more. A file of the user's keeps its folder."""
    for manifest in (*output.glob(f"*/{MANIFEST}"), *output.glob(f"bases/*/{MANIFEST}")):
        folder = manifest.parent
        is_stale = folder.relative_to(output).as_posix() not in current and not folder.is_symlink()
        # With no Dockerfile, it is another run's whole output.
        if is_stale and "Dockerfile" in (names := _owned(folder)):
            _remove(folder, [*names, MANIFEST])


def _remove(folder: Path, names: Iterable[str]) -> None:
    for name in names:
        (folder / name).unlink(missing_ok=True)
        with suppress(OSError):
            os.removedirs((folder / name).parent)


def _owned(folder: Path) -> set[str]:
    try:
        names = json.loads((folder / MANIFEST).read_bytes())
        return {name for name in names if _is_inside(PurePosixPath(name))}
    except (OSError, ValueError, TypeError):
        return set()


def _is_inside(path: PurePosixPath) -> bool:
    return not path.is_absolute() and ".." not in path.parts


def _write_context(context: Context, folder: Path, owned: set[str]) -> None:
    _remove(folder, owned - context.files.keys())
    # The manifest goes first, so that an interrupted run still knows its files.
    write_file(folder / MANIFEST, json.dumps(sorted(context.files), indent=0).encode())
    for name, content in context.files.items():
        write_file(f"{folder}/{name}", content)
