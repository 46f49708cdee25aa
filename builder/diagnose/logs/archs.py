"""Errors that read the same whether an arch is too new or too old. The facts tell which."""

from collections.abc import Iterator
from dataclasses import replace

from builder.compat.arch import Arch
from builder.compat.facts import Facts
from builder.compat.rows import ArchRow
from builder.compat.version import Version
from builder.diagnose.logs.clues import Clue, read_arch
from builder.diagnose.logs.reading import Reading, version_of
from builder.diagnose.logs.scan import Hit
from builder.diagnose.logs.signatures import Certainty
from builder.findings import Code, Finding

#: Every toolkit that people still use knows the archs before this one, or has dropped them.
_PASCAL = Arch(60)
#: Prebuilt frameworks have long left out the archs before this one.
_MAXWELL = Arch(50)


def rejected_arch(hit: Hit) -> Arch | None:
    text = hit.values.get("rejected", "")
    return Arch.match(text) or read_arch(text)


def refine(
    finding: Finding, hit: Hit, reading: Reading, facts: Facts
) -> Iterator[tuple[Finding, Certainty]]:
    if rejected := rejected_arch(hit):
        yield from _rejected(finding, rejected, reading, facts)
    elif finding.code is Code.NO_KERNEL_IMAGE and reading.cards:
        yield _no_code(finding, reading)
    else:
        yield finding, Certainty.CERTAIN


def _shown(finding: Finding, *clues: Clue | None) -> Finding:
    lines = (line for clue in clues if clue and clue.hit for line in clue.hit.excerpt)
    return replace(finding, excerpt=tuple(dict.fromkeys((*lines, *finding.excerpt))))


def _rejected(
    finding: Finding, arch: Arch, reading: Reading, facts: Facts
) -> Iterator[tuple[Finding, Certainty]]:
    """A compiler refused this arch."""
    row = facts.arch(arch)
    if row is None:
        yield finding, Certainty.LIKELY
        return
    clue = reading.nvcc or reading.cuda
    cuda = version_of(clue)
    is_older = cuda is not None and (row.nvcc.starts_after(cuda) or not facts.toolkit(cuda))
    if cuda and row.nvcc.ends_before(cuda):
        yield _dropped(_shown(finding, clue), row, f"CUDA {cuda}", reading), Certainty.CERTAIN
    elif cuda and is_older and arch >= _PASCAL and cuda.major <= facts.toolkit_versions[-1].major:
        yield _too_old(_shown(finding, clue), row, f"CUDA {cuda}", reading), Certainty.CERTAIN
    elif row.nvcc.last is None:
        yield _too_old(finding, row, "the CUDA compiler that ran", reading), Certainty.CERTAIN
    elif arch < _PASCAL:
        yield _dropped(finding, row, "the CUDA compiler that ran", reading), Certainty.CERTAIN
    else:
        both = [_too_old, _dropped]
        if _could_be_after(row.nvcc.last, reading, facts):
            both.reverse()
        for make, certainty in zip(both, (Certainty.LIKELY, Certainty.POSSIBLE), strict=True):
            yield make(finding, row, "the CUDA compiler that ran", reading), certainty


def _could_be_after(last: Version, reading: Reading, facts: Facts) -> bool:
    """Whether the host is recent enough for a toolkit after this one to be the likelier."""
    toolkit, driver, newest = facts.toolkit(last), version_of(reading.driver), reading.driver_cuda
    if newest:
        return last.before(Version.parse(newest.value))
    if driver and toolkit and toolkit.driver:
        return driver.major > toolkit.driver.major
    rows = filter(None, map(facts.arch, reading.archs))
    return any(row.nvcc.last is None for row in rows)


def _too_old(finding: Finding, row: ArchRow, compiler: str, reading: Reading) -> Finding:
    first = row.nvcc.first
    message = f"{compiler} cannot compile for {row.arch}"
    fix = f"use CUDA {first} or later" if first else "use a newer CUDA"
    if reading.driver_cuda and not row.nvcc.starts_after(Version.parse(reading.driver_cuda.value)):
        fix += f". The CUDA {reading.driver_cuda.value} in nvidia-smi is the driver's, not nvcc's"
    elif not reading.nvcc:
        fix += ", and see which one is on the PATH with `nvcc --version`"
    return replace(
        finding,
        code=Code.TOOLKIT_TOO_OLD,
        message=f"{message}; that came with {first}" if first else message,
        fix=fix,
    )


def _dropped(finding: Finding, row: ArchRow, compiler: str, reading: Reading) -> Finding:
    older = f"use CUDA {row.nvcc.last} or earlier"
    remove = f"remove {row.arch.virtual} from the build's arch flags"
    if not reading.cards:
        fix = f"{remove}; if your card is {row.arch}, {older}"
    else:
        fix = older if row.arch in reading.archs else f"{remove}: your card does not need it"
    message = f"{compiler} has dropped {row.arch} ({row.family})"
    return replace(finding, code=Code.ARCH_DROPPED, message=message, fix=fix)


def _no_code(finding: Finding, reading: Reading) -> tuple[Finding, Certainty]:
    """The program holds no code for one of the cards."""
    built, oldest = reading.built, min(reading.archs)
    unserved = [a for a in reading.archs if not any(code.could_serve(a) for code in built)]
    finding = _shown(finding, *reading.cards)
    dropped = replace(
        finding,
        code=Code.ARCH_DROPPED,
        message=f"this build has dropped {oldest}",
        fix="use an older release, or a build for an older CUDA, or hide that card",
    )
    if reading.oldest and oldest < reading.oldest:
        message = f"{dropped.message}: its code starts at {reading.oldest}"
        return replace(dropped, message=message), Certainty.CERTAIN
    if built and unserved:
        message = f"this build has no code for {unserved[0]}, only for {', '.join(map(str, built))}"
        return replace(finding, message=message), Certainty.CERTAIN
    if oldest < _MAXWELL and not reading.compiles:
        return dropped, Certainty.LIKELY
    return finding, Certainty.CERTAIN
