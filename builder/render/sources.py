"""Gets a framework's source into a build: what the context must hold, and what the steps do."""

import os
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path, PurePosixPath

from builder.errors import bad_input
from builder.recipes.source import Archive, Download, Folder, LocalGit, RemoteGit, Source
from builder.render.context import Content, Link
from builder.render.files import PARTIAL_FILES
from builder.render.ignoring import Ignored
from builder.render.manifest import MANIFEST, TOP, context_folders, owned

_ARCHIVE = "source.archive"
#: By the first bytes of what each unpacks. Every image has tar and gzip.
_UNPACKERS = {b"BZ": "bzip2", b"PK": "unzip", b"\xfd7": "xz-utils"}


@dataclass(frozen=True, kw_only=True)
class SourceSteps:
    """What source.j2 renders. With no git, download or archive, the tree is the folder `source`."""

    git: RemoteGit | None = None
    download: Download | None = None
    archive: str | None = None
    patches: bool
    workdir: PurePosixPath
    #: The apt packages that these steps need.
    packages: list[str]
    files: dict[str, Content] = field(default_factory=dict)


def source_steps(source: Source) -> SourceSteps:
    origin = source.origin
    packages = ["make", "patch"] if source.patches else ["make"]
    files: dict[str, Content] = {
        f"patches/{number:03}.patch": patch for number, patch in enumerate(source.patches, 1)
    }
    match origin:
        case RemoteGit():
            packages += ["ca-certificates", "git"]
        case Download():
            packages += ["ca-certificates", "curl", *_UNPACKERS.values()]
        case Archive():
            packages += _unpackers_of(origin.path)
            files[_ARCHIVE] = origin.path
        case LocalGit():
            files[_ARCHIVE] = _export(origin)
        case Folder():
            files |= _tree(origin.path)
    return SourceSteps(
        git=origin if isinstance(origin, RemoteGit) else None,
        download=origin if isinstance(origin, Download) else None,
        archive=_ARCHIVE if _ARCHIVE in files else None,
        patches=bool(source.patches),
        workdir=PurePosixPath("/src", source.subdir),
        packages=packages,
        files=files,
    )


def _unpackers_of(archive: Path) -> list[str]:
    with archive.open("rb") as file:
        package = _UNPACKERS.get(file.read(2))
    return [package] if package else []


@cache
def _export(origin: LocalGit) -> bytes:
    """A build cannot reach this machine's repositories, so the commit goes in as an archive."""
    command = ["git", "-C", str(origin.path), "-c", "core.autocrlf=false"]
    command += ["archive", "--format=tar", "--prefix=source/", origin.ref]
    try:
        result = subprocess.run(command, capture_output=True, check=False)
    except OSError:
        raise bad_input("a local git source needs git", "install it, or use `path:`") from None
    if result.returncode:
        said = result.stderr.decode(errors="replace").strip()
        raise bad_input(
            f"git cannot export {origin.ref} from {origin.path}: {said}", "check `git:` and `ref:`"
        )
    return result.stdout


def _tree(root: Path) -> dict[str, Content]:
    files = {
        f"source/{path.relative_to(root).as_posix()}": item
        for path, item in _walk(root, root, Ignored(root), set())
    }
    if not files:
        raise bad_input(f"the source folder {root} is empty", "check `source:`")
    return files


def _walk(
    folder: Path, root: Path, ignored: Ignored, output: set[Path]
) -> Iterator[tuple[Path, Content]]:
    """Leaves out git's records, and imgbuild's output where that lies inside the tree."""
    output = output | _output_in(folder)
    for path in sorted(folder.iterdir()):
        if path in output:
            continue
        is_folder = path.is_dir() and not path.is_symlink()
        is_ignored = path.relative_to(root).as_posix() in ignored
        if path.name == ".git" or (is_ignored and not (is_folder and ignored.has_exceptions)):
            continue
        if path.is_symlink():
            yield path, Link(os.fspath(path.readlink()))
        elif path.is_file():
            yield path, path
        elif is_folder:
            yield from _walk(path, root, ignored, output)


def _output_in(folder: Path) -> set[Path]:
    """If it is an output folder, all there that is imgbuild's. A project may have a build/ too."""
    if not (names := owned(folder, TOP)):
        return set()
    others = (*folder.glob("logs/*.log"), *folder.glob(PARTIAL_FILES), folder / MANIFEST)
    return {*(folder / name for name in names), *context_folders(folder), *others}
