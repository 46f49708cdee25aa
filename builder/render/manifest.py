"""The list, in each folder that imgbuild writes, of the files there that are its own."""

import json
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

MANIFEST = ".imgbuild-files"
#: The name of the output folder itself, among the folders under it.
TOP = "."


def manifest_of(folder: str, names: Iterable[str]) -> bytes:
    return json.dumps({"folder": folder, "files": sorted(names)}, indent=0).encode()


def owned(path: Path, folder: str) -> set[str]:
    """Empty, unless `path` was written as `folder`: a copy under another name is the user's."""
    try:
        manifest = json.loads((path / MANIFEST).read_bytes())
        names = manifest["files"] if manifest["folder"] == folder else ()
        return {name for name in names if _is_inside(PurePosixPath(name))}
    except (OSError, ValueError, TypeError, KeyError):
        return set()


def context_folders(output: Path) -> list[Path]:
    """Those under an output folder that have a manifest."""
    manifests = (*output.glob(f"*/{MANIFEST}"), *output.glob(f"bases/*/{MANIFEST}"))
    return [manifest.parent for manifest in manifests]


def _is_inside(path: PurePosixPath) -> bool:
    return not path.is_absolute() and ".." not in path.parts
