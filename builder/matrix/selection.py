"""Which cells a command means: those that the matrix lists, or else new ones solved for it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase

from builder.compat.bases import OwnImages
from builder.compat.stack import NoCudnn, cudnn_agrees
from builder.findings import Code, Finding, Severity
from builder.matrix.cells import Cell, Outcome, Target, cells_of
from builder.matrix.model import Axes, Entry, Exclusion
from builder.matrix.resolver import Resolver
from builder.recipes.recipe import is_prefix


@dataclass(frozen=True, kw_only=True)
class Selection:
    #: Names of frameworks or entries, or globs over ids.
    patterns: tuple[str, ...] = ()
    axes: Axes = field(default_factory=Axes)

    @property
    def has_axes(self) -> bool:
        return self.axes != Axes()


def is_named(pattern: str, outcome: Outcome) -> bool:
    entry = outcome.entry
    return pattern in (entry.recipe.name, entry.name) or fnmatchcase(outcome.id, pattern)


def _has(cell: Cell, wanted: Cell) -> bool:
    """Whether `cell` has every value that `wanted` sets."""
    return (
        (not wanted.version or is_prefix(wanted.version, cell.version or ""))
        and (not wanted.cuda or (cell.cuda is not None and wanted.cuda.agrees(cell.cuda)))
        and (
            not wanted.cudnn or (cell.cudnn is not None and cudnn_agrees(wanted.cudnn, cell.cudnn))
        )
        and set(wanted.archs) <= set(cell.archs)
    )


def is_excluded(outcome: Outcome, exclusions: Iterable[Exclusion]) -> bool:
    """Unlike --arch, an exclusion's arch means that whole image: sm_75 leaves sm_75+sm_86 in."""
    entry, cell = outcome.entry, outcome.cell
    return any(
        (not each.frameworks or entry.recipe.name in each.frameworks)
        and (not each.names or entry.name in each.names)
        and (not each.axes.arch or cell.archs in each.axes.arch)
        and any(_has(cell, wanted) for wanted in cells_of(replace(each.axes, arch=())))
        for each in exclusions
    )


def select_framework(entries: list[Entry], axes: Axes, resolver: Resolver) -> Iterator[Outcome]:
    """The outcomes of one framework's entries, for each combination of the flags' values."""
    exclusions = resolver.matrix.exclusions
    typed = [(entry, cell) for entry in entries for cell in cells_of(entry.axes)]
    outcomes = (resolver.resolve(entry, cell) for entry, cell in typed if entry.line)
    listed = [outcome for outcome in outcomes if not is_excluded(outcome, exclusions)]
    for wanted in cells_of(axes):
        found = [outcome for outcome in listed if _has(outcome.cell, wanted)]
        yield from found
        if wanted != Cell() and not any(isinstance(outcome, Target) for outcome in found):
            for outcome in _solve_anew(typed, wanted, resolver):
                # A skip that the matrix lists has already said why.
                if isinstance(outcome, Target) or not found:
                    yield outcome


def _solve_anew(
    typed: list[tuple[Entry, Cell]], wanted: Cell, resolver: Resolver
) -> Iterator[Outcome]:
    """One image for each name, version and arch, keeping as much of the matrix as will work."""
    groups: dict[object, dict[tuple[Entry, Cell], None]] = {}
    for entry, cell in typed:
        if _can_become(entry, cell, wanted):
            moved = Cell(
                version=cell.version
                if entry.extras.has_own_tree
                else wanted.version or cell.version,
                cuda=wanted.cuda or cell.cuda,
                cudnn=wanted.cudnn or cell.cudnn,
                archs=wanted.archs or cell.archs,
            )
            groups.setdefault((entry.name, moved.version, moved.archs), {})[entry, moved] = None
    for group in groups.values():
        last = None
        for entry, cell in _loosened(list(group), wanted):
            outcome = resolver.resolve(entry, cell)
            if not is_excluded(outcome, resolver.matrix.exclusions):
                last = outcome
                if isinstance(outcome, Target):
                    break
        if isinstance(last, Target):
            yield replace(last, findings=(_solved_anew(last, wanted), *last.findings))
        elif last:
            yield last


def _can_become(entry: Entry, cell: Cell, wanted: Cell) -> bool:
    """A tree of one's own has the version that it has, and an image its CUDA and cuDNN."""
    if isinstance(entry.platform.provider, OwnImages) and not _has(
        cell, Cell(cuda=wanted.cuda, cudnn=wanted.cudnn)
    ):
        return False
    if entry.extras.has_own_tree:
        return is_prefix(wanted.version, cell.version or entry.versions[0])
    return entry.has_version(wanted.version)


def _loosened(group: list[tuple[Entry, Cell]], wanted: Cell) -> Iterator[tuple[Entry, Cell]]:
    """The cells as listed, then with cuDNN open, then with CUDA open too. `none` stays."""
    yield from group
    group = [
        (entry, cell if cell.cudnn is NoCudnn.NONE else replace(cell, cudnn=wanted.cudnn))
        for entry, cell in group
    ]
    yield from group
    yield from ((entry, replace(cell, cuda=wanted.cuda)) for entry, cell in group)


def _solved_anew(target: Target, wanted: Cell) -> Finding:
    return Finding(
        code=Code.SOLVED_ANEW,
        severity=Severity.NOTE,
        message=f"the matrix has no {target.entry.name} target for {wanted}, so one was solved",
        fix="list it in the matrix to keep it",
    )
