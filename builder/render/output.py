"""Writes contexts to disk. It replaces and removes only what it wrote itself."""

import filecmp
import json
import os
import shutil
import uuid
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path, PurePosixPath

from builder.errors import bad_input
from builder.render.context import Content, Context, Link, mode_of

#: In each folder that imgbuild writes: the names of the files there that are its own.
MANIFEST = ".imgbuild-files"


def write_contexts(contexts: Iterable[Context], output: Path) -> None:
    """Nothing is written if any file is in the way."""
    contexts = list(contexts)
    owned = [_owned(output / context.folder) for context in contexts]
    for context, names in zip(contexts, owned, strict=True):
        for name in sorted(context.files.keys() - names):
            path = output / context.folder / name
            if path.is_symlink() or path.is_file():
                raise bad_input(
                    f"{path} is in the way, and imgbuild did not write it",
                    "move it, or choose another folder with -o",
                )
    for context, names in zip(contexts, owned, strict=True):
        _write_context(context, output / context.folder, names)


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
        write_file(folder / name, content)


def write_file(path: Path, content: Content) -> None:
    """Through a rename, so that no reader sees half a file."""
    if _is_current(path, content):
        return
    _make_folder(path.parent)
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        if isinstance(content, Link):
            partial.symlink_to(content.target)
        else:
            if isinstance(content, Path):
                shutil.copyfile(content, partial)
            else:
                partial.write_bytes(content)
            partial.chmod(mode_of(content))
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def _is_current(path: Path, content: Content) -> bool:
    if isinstance(content, Link) or path.is_symlink() or not path.is_file():
        return False
    if path.stat().st_mode & 0o777 != mode_of(content):
        return False
    if isinstance(content, Path):
        return filecmp.cmp(content, path, shallow=False)
    return path.read_bytes() == content


def _make_folder(folder: Path) -> None:
    if not folder.is_dir():
        _make_folder(folder.parent)
        folder.mkdir(exist_ok=True)
        folder.chmod(0o755)
