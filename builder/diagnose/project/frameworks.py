"""Which recipes a project's packages stand for. The recipes' own data says."""

import re
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cache, reduce
from operator import and_

from packaging.specifiers import SpecifierSet

from builder.diagnose.project.model import PYTHONS, Dependency, Project, Role, exact
from builder.recipes.catalogue import Catalogue
from builder.recipes.recipe import Recipe, project_of


class Kinship(IntEnum):
    """How a package belongs to a recipe, the closest first."""

    OWN = 0
    ALIAS = 1
    #: It would replace the framework. Its versions may be its own.
    RIVAL = 2


@dataclass(frozen=True, kw_only=True)
class Wish:
    recipe: Recipe
    versions: SpecifierSet = field(default_factory=SpecifierSet)
    #: As the user or the project put it, for messages.
    said: str
    #: From --version, which is a prefix and not a range.
    typed: str | None = None


def is_plain_base(recipe: Recipe) -> bool:
    """It has a compiler and no framework: a place for the project's own code."""
    release = recipe.releases[0]
    return release.ships_nvcc and not (release.wheels or release.source or release.packages)


@cache
def _names(recipe: Recipe) -> dict[str, Kinship]:
    names: dict[str, Kinship] = {}
    for release in recipe.releases:
        inherited = release.below.packages if release.below else ()
        names |= {project_of(n): Kinship.RIVAL for n in release.packages if n not in inherited}
    names |= {project_of(alias): Kinship.ALIAS for alias in recipe.aliases}
    wheels = (release.wheel.project for release in recipe.releases if release.wheel)
    return names | dict.fromkeys((project_of(recipe.name), *wheels), Kinship.OWN)


def owner_of(dependency: Dependency, recipes: Catalogue) -> tuple[Recipe, Kinship] | None:
    names = [dependency.name]
    if dependency.role is Role.CONDA:
        names.append(re.sub(r"-(?:gpu|cpu|base)$", "", dependency.name))
    for name in names:
        owners = [(r, _names(r)[name]) for r in recipes.values() if name in _names(r)]
        if owners := [(recipe, kin) for recipe, kin in owners if not is_plain_base(recipe)]:
            # A successor lists its forerunner's packages too, and must not take them over.
            heirs = {each.needs.successor for recipe, _ in owners for each in recipe.releases}
            return min(owners, key=lambda owner: (owner[1], owner[0].name in heirs))
    return None


def wishes_of(project: Project, recipes: Catalogue) -> list[Wish]:
    """One for each framework that it needs, or else for each that it has in an extra."""
    owned: dict[Recipe, list[tuple[Dependency, Kinship]]] = {}
    for dependency in project.dependencies:
        applies = any(map(dependency.applies, project.pythons or PYTHONS))
        if applies and (owner := owner_of(dependency, recipes)):
            owned.setdefault(owner[0], []).append((dependency, owner[1]))
    for roles in ((Role.NEEDED, Role.CONDA), (Role.OPTIONAL,)):
        wishes = [
            _wish(recipe, [e for e in found if e[0].role in (*roles, Role.CONSTRAINT)], project)
            for recipe, found in owned.items()
            if any(dependency.role in roles for dependency, _ in found)
        ]
        if wishes:
            return wishes
    return []


def _wish(recipe: Recipe, found: list[tuple[Dependency, Kinship]], project: Project) -> Wish:
    """Where markers give each Python its own pin, the newest Python's counts."""
    pythons = project.pythons or PYTHONS
    python = next(p for p in pythons if any(each.applies(p) for each, _ in found))
    found = [(each, kin) for each, kin in found if each.applies(python)]
    found.sort(key=lambda pair: (not pair[0].versions, pair[1]))
    first, kinship = found[0]
    same = [e for e, _ in found if e.name == first.name and e.role in (first.role, Role.CONSTRAINT)]
    # Extras are alternatives, where the lines of one list all hold.
    same = same[:1] if first.role is Role.OPTIONAL else same
    versions = reduce(and_, (each.versions for each in same))
    pin = exact(versions)
    has_own_numbers = kinship is Kinship.RIVAL or not recipe.releases[0].wheel
    if has_own_numbers and pin and not recipe.releases_of(pin):
        versions = SpecifierSet()
    return Wish(recipe=recipe, versions=versions, said=f"{first.name}{versions}")
