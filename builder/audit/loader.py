"""Where the dynamic loader looks for libraries."""

import posixpath
from collections.abc import Iterable

from builder.audit.binary import Binary
from builder.audit.tree import LOADER_CONFIG, VENV_MARK, Tree, Words

_DEFAULT_FOLDERS = tuple(
    f"{prefix}/{folder}"
    for prefix in ("", "/usr")
    for folder in ("lib", "lib64", "lib/x86_64-linux-gnu", "lib/aarch64-linux-gnu")
)


def common_folders(tree: Tree) -> set[str]:
    """Those that it searches for every program."""
    configured = [folder for _, folders in tree.words(LOADER_CONFIG) for folder in folders]
    return _resolved(tree, (*tree.library_path, *configured, *_DEFAULT_FOLDERS))


def own_folders(tree: Tree, path: str, binary: Binary) -> set[str]:
    """Those that a binary names for its own needs."""
    origin = posixpath.dirname(path)
    folders = (each.replace("${ORIGIN}", "$ORIGIN") for each in binary.run_paths)
    return _resolved(tree, (each.replace("$ORIGIN", origin) for each in folders))


def _resolved(tree: Tree, folders: Iterable[str]) -> set[str]:
    """A relative one depends on where the program is started."""
    return {found for each in folders if each.startswith("/") and (found := tree.resolve(each))}


def parents(tree: Tree, environment: str) -> set[str]:
    """A venv runs the Python of another environment, which looks in that one."""
    mark = tree.entries.get(environment.rstrip("/") + VENV_MARK)
    if not isinstance(mark, Words):
        return set()
    pythons = (f"{folder}/python" for folder in (*mark.words, f"{environment}/bin"))
    return set(map(tree.environment, _resolved(tree, pythons)))
