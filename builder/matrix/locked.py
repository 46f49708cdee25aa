"""Between targets and the rows of a lock file."""

from dataclasses import replace

from builder.compat.arch import spell
from builder.matrix.cells import Cell, Target
from builder.matrix.lock import Lock, Row, Texts
from builder.matrix.model import Entry
from builder.recipes.recipe import Release, project_of
from builder.recipes.source import LocalGit, RemoteGit


def asked_of(entry: Entry, cell: Cell) -> Texts:
    """The driver is left out: a pin holds on every driver that it works on."""
    extras = entry.extras
    return _without_gaps(
        name=entry.name,
        framework=entry.recipe.name,
        version=cell.version,
        cuda=cell.cuda,
        cudnn=cell.cudnn,
        arch=spell(cell.archs),
        os=entry.platform.system,
        python=extras.python,
        pip=" | ".join(line.text() for line in extras.pip),
        options=" | ".join(f"{key}={value}" for key, value in sorted(extras.options.items())),
    )


def identity_of(release: Release) -> Texts:
    """With no patch of a wheel, so that a pin outlasts a recipe that learns of a newer one."""
    origin = release.source.origin if release.source else None
    return _without_gaps(
        layers=" ".join(
            "/".join(
                filter(None, (e.framework, e.version, e.local, e.wheel.name if e.wheel else None))
            )
            for e in release.layers
        ),
        pip=" | ".join(release.pip),
        git=origin.url if isinstance(origin, RemoteGit) else None,
        ref=origin.ref if isinstance(origin, RemoteGit | LocalGit) else None,
    )


def _without_gaps(**values: object) -> Texts:
    return {key: str(value) for key, value in values.items() if value}


def row_of(target: Target) -> Row:
    """The axes alone. What needs a registry, git or pip is added by whoever has them."""
    return Row(
        id=target.id,
        asked=asked_of(target.entry, target.asked),
        release=identity_of(target.release),
        cell=target.cell,
        system=target.base.system,
        bases=tuple(target.outside_images),
    )


def with_pins(release: Release, row: Row) -> Release:
    """At the row's commit, and with its wheels."""
    versions = {project_of(line): line.partition("==")[2] for line in row.packages}
    wheel, source = release.wheel, release.source
    if wheel and wheel.project in versions:
        wheel = replace(wheel, version=versions[wheel.project].partition("+")[0])
    if source and row.commit and isinstance(source.origin, RemoteGit | LocalGit):
        source = replace(source, origin=replace(source.origin, ref=row.commit))
    below = release.below and with_pins(release.below, row)
    return replace(release, wheel=wheel, source=source, below=below)


def with_digests(target: Target, lock: Lock) -> Target:
    def pinned(image: str) -> str:
        digest = lock.images.get(image)
        return f"{image}@{digest}" if digest and "@" not in image else image

    base = target.base
    if base.assembly:
        base = replace(
            base, assembly=replace(base.assembly, os_image=pinned(base.assembly.os_image))
        )
    else:
        base = replace(base, runtime=pinned(base.runtime), devel=base.devel and pinned(base.devel))
    return replace(target, base=base, micromamba_image=pinned(target.micromamba_image))
