"""Keeps an entry's own packages from replacing the framework that was solved."""

import re
from collections.abc import Iterable, Iterator

from builder.compat.version import Version
from builder.document import Node
from builder.errors import InputError
from builder.recipes.recipe import Recipe, Release, Wheel, project_of

_LINUX = {
    "os_name": "posix",
    "sys_platform": "linux",
    "platform_system": "Linux",
    "platform_machine": "x86_64",
}


def refuse_apt_framework(recipe: Recipe, at: Node, package: str) -> str:
    name = re.split(r"[:=/]", package)[0]
    if all(name in release.packages for release in recipe.releases):
        raise _would_replace(at, name, recipe.name)
    return package


def refuse_pip_framework(recipe: Recipe, line: Node) -> Node:
    """What can be told before any release is chosen."""
    name = project_of(line.text())
    if all(name in each.packages and not each.wheels for each in recipe.releases):
        raise _would_replace(line, name, recipe.name)
    return line


def lines_beside(release: Release, python: Version | None, lines: Iterable[Node]) -> Iterator[str]:
    """The requirements to install. One that the framework's own wheel meets is left out."""
    wheels = {wheel.project: wheel for wheel in release.wheels}
    for line in lines:
        name = project_of(line.text())
        is_framework = name in wheels or name in release.packages
        if not is_framework or _adds_to(name, wheels.get(name), release, python, line):
            yield line.text()


def _adds_to(
    name: str, wheel: Wheel | None, release: Release, python: Version | None, line: Node
) -> bool:
    from packaging.requirements import InvalidRequirement, Requirement

    solved = str(wheel) if wheel else f"{release.framework} {release.version}"
    try:
        wanted = Requirement(line.text().partition(" --")[0])
    except InvalidRequirement:
        raise _would_replace(line, name, solved) from None
    machine = _LINUX | ({"python_version": str(python.cut(2))} if python else {})
    try:
        if wanted.marker and not wanted.marker.evaluate(machine):
            return False
    except (ValueError, KeyError):
        raise line.error(
            f"pip cannot evaluate `{wanted.marker}`", "mend it, or remove it"
        ) from None
    if release.meets(wanted):
        return bool(wanted.extras)
    raise _would_replace(line, wanted.name + str(wanted.specifier), solved)


def _would_replace(at: Node, package: str, framework: str) -> InputError:
    return at.error(
        f"the package {package} would replace the {framework} that imgbuild installs",
        "remove it, and choose with `version:` or `source:`",
    )
