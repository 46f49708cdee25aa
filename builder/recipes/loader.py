"""Reads recipe.yaml. docs/own-recipes.md describes its keys."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from builder.compat.stack import Needs
from builder.compat.tables import check_schema, read_span
from builder.compat.version import Version
from builder.document import Fields, Node, Problems, read_yaml
from builder.recipes.recipe import ADAPTER, Recipe, Release, is_prefix, project_of
from builder.recipes.releases import BUILD_KEYS, Levels, read_release
from builder.recipes.values import parse_word, read_line, read_word

SCHEMA = 1

_OWN_SOURCE = "custom"
_VERSION_KEYS = ("version", "builds", *BUILD_KEYS)
_RECIPE_KEYS = ("schema", "description", "aliases", "alternatives", "options", "like", "versions")

#: What a recipe that builds on no other starts from.
_NOTHING = Release(
    framework="",
    version="",
    needs=Needs(framework="", compiles=False, preferred_cuda=Version.parse("12.8")),
)


def load_recipe(path: Path, other: Callable[[str], Recipe]) -> Recipe:
    """`other` gives a recipe that this one names."""
    problems = Problems()
    document = read_yaml(path, problems)
    top = Fields(document, (*_RECIPE_KEYS, *BUILD_KEYS), problems)
    check_schema(top, SCHEMA)
    name = replace(document, value=path.parent.name).parse(parse_word)
    like = top.get("like", lambda node: node.parse(other).releases[0].folders, ())
    reader = _Reader(name, (*like, path.parent), other, problems)

    versions = top.each("versions", lambda node: list(reader.version(top, node)))
    releases = tuple(release for version in versions for release in version)
    own_source: tuple[Release, ...] = ()
    with problems.gather():
        if "source" in top or any(each.source for each in releases):
            own_source = tuple(reader.releases(Levels([top]), _OWN_SOURCE))
    options = top.get("options", Node.mapping, dict[str, Node]()).values()
    below = {layer.framework: None for each in releases for layer in each.layers[:-1]}
    recipe = Recipe(
        name=name,
        description=top.get("description", read_line, name),
        aliases=top.each("aliases", Node.word),
        alternatives=top.each("alternatives", Node.word),
        options={key: value for each in below for key, value in other(each).options.items()}
        | dict(problems.each(list(options), _option)),
        releases=releases,
        own_source=own_source,
    )
    problems.raise_any()
    if not recipe.versions:
        raise document.error(
            "this recipe has no version to build", "add `versions: [{version: 1}]`"
        )
    for release in (each for each in releases if each.is_buildable):
        _require_smoke_test(release, document)
    return recipe


def _option(node: Node) -> tuple[str, bool | str]:
    """Its default shows whether it is a switch or a text."""
    if node.value is None:
        return node.key.lower(), ""
    return node.key.lower(), node.boolean() if node.word() in ("true", "false") else read_line(node)


def _require_smoke_test(release: Release, document: Node) -> None:
    if not release.has_file("smoke/train") and not release.has_file("smoke/train.py"):
        raise document.error(
            "this recipe has no smoke test", "add smoke/train or smoke/train.py beside this file"
        )
    if release.needs.brings and not release.has_file(ADAPTER):
        raise document.error(
            "a framework that brings its own CUDA can be probed only through its own calls",
            f"add {ADAPTER} beside this file",
        )


@dataclass(frozen=True)
class _Reader:
    name: str
    folders: tuple[Path, ...]
    other: Callable[[str], Recipe]
    problems: Problems

    def version(self, top: Fields, node: Node) -> Iterator[Release]:
        if not isinstance(node.value, dict):
            node = replace(node, value={"version": node})
        own = Fields(node, _VERSION_KEYS, self.problems)
        version = read_word(own["version"])
        builds = own.each("builds", lambda build: [Fields(build, BUILD_KEYS, self.problems)])
        for build in builds or [[]]:
            yield from self.releases(Levels([top, own, *build]), version)

    def releases(self, levels: Levels, version: str) -> Iterator[Release]:
        """One for each release that it can build on."""
        read = partial(read_release, levels, self.name, version, self.folders, self.problems)
        belows = levels.get("builds_on", self._below, [_NOTHING])
        if levels.get("buildable", Node.boolean, True):
            # It is written for an API, and so also runs on a successor that keeps it.
            successors = dict.fromkeys(filter(None, (each.needs.successor for each in belows)))
            belows = [*belows, *(r for name in successors for r in self.other(name).releases)]
        releases = [each for each in map(read, belows) if _is_possible(each)]
        if not releases and version != _OWN_SOURCE:
            raise levels.fields[-1].node.error(
                "nothing that this builds on meets its `cuda`, `cudnn`, `python` and pins",
                "widen them; and a framework that brings its own CUDA has no nvcc to compile with",
            )
        yield from releases

    def _below(self, node: Node) -> list[Release]:
        if not isinstance(node.value, dict):
            node = replace(node, value={"framework": node})
        fields = Fields(node, ("framework", "versions"), self.problems)
        recipe = fields["framework"].parse(self.other)
        releases = [each for each in recipe.releases if each.is_buildable]
        if "versions" in fields:
            releases = [each for each in releases if _is_among(each.version, fields["versions"])]
        if not releases:
            raise node.error(
                f"{recipe.name} has no such version", f"it has {', '.join(recipe.versions)}"
            )
        return releases


def _is_among(version: str, wanted: Node) -> bool:
    """One version, or a range of them."""
    if isinstance(wanted.value, str):
        return is_prefix(wanted.word(), version)
    return bool(re.fullmatch(r"[\d.]+", version)) and Version.parse(version) in read_span(wanted)


def _is_possible(release: Release) -> bool:
    """What a recipe asks for narrows down the releases that it builds on."""
    needs = release.needs
    if any(span and span.is_empty for span in (needs.python, needs.cuda, needs.cudnn)):
        return False
    if needs.brings and (needs.compiles or release.ships_nvcc):
        return False
    wheels = {wheel.project for wheel in release.wheels}
    pins = [each for each in (*release.pip, *release.constraints) if project_of(each) in wheels]
    return all(_meets(release, pin) for pin in pins)


def _meets(release: Release, pin: str) -> bool:
    from packaging.requirements import InvalidRequirement, Requirement

    try:
        return release.meets(Requirement(pin))
    except InvalidRequirement:
        return False
