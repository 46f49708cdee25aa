"""The apt and pip steps of a release: one for each framework, so that images share the lower."""

from collections.abc import Iterator
from dataclasses import dataclass

from builder.recipes.recipe import Release, project_of


@dataclass(frozen=True, kw_only=True)
class Install:
    framework: str
    apt: tuple[str, ...]
    #: With those of the steps before, so that pip may undo none of them.
    requirements: tuple[str, ...]
    without_dependencies: tuple[str, ...]
    adds_to_pip: bool
    constraints: tuple[str, ...]
    #: The file in the context that holds them.
    constraints_file: str


def installs(release: Release, locked: tuple[str, ...] = ()) -> Iterator[Install]:
    """The packages of a lock file take the place of the recipe's constraints."""
    for number, layer in enumerate(release.layers, 1):
        below, wheel = layer.below, layer.wheel
        installed = {*(each.project for each in layer.wheels), *map(project_of, layer.constraints)}
        yield Install(
            framework=f"{layer.framework} {layer.version}",
            apt=tuple(sorted({*layer.apt} - {*(below.apt if below else ())})),
            requirements=(
                *(str(each) for each in layer.wheels if each.with_dependencies),
                *layer.pip,
            ),
            without_dependencies=(str(wheel),) if wheel and not wheel.with_dependencies else (),
            adds_to_pip=bool(wheel) or layer.pip != (below.pip if below else ()),
            constraints=(
                *(f"{each.project}=={each.full_version}" for each in layer.wheels),
                *(locked or layer.constraints),
                # No version meets this, so nothing can bring in a second copy of the framework.
                *(f"{name}<0" for name in dict.fromkeys(layer.packages) if name not in installed),
            ),
            constraints_file=f"constraints/{number}.txt",
        )
