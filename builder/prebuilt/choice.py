"""The choice among images, with its reasons, or else the command that builds one."""

import shlex
from dataclasses import replace

from builder.compat.arch import spell
from builder.errors import ImgbuildError
from builder.evidence import CPU_TESTED, shown, tested_cards
from builder.findings import Code, Finding, Severity
from builder.prebuilt.fit import Fit, Wish

_MOST_REASONS = 8


def choose(ranked: list[Fit], wish: Wish, place: str) -> tuple[Fit, list[Finding]]:
    """`place` is where the images are, for messages."""
    fitting = [fit for fit in ranked if fit.fits]
    refusals = [
        replace(finding, message=f"{fit.id} {finding.message}")
        for fit in ranked
        for finding in fit.findings
        if finding.is_error
    ]
    # An image for the card, that only the driver or a failed test speaks against, says the most.
    refusals = sorted(refusals, key=lambda each: each.code is Code.GPU_NOT_SERVED)[:_MOST_REASONS]
    if not fitting:
        raise ImgbuildError(*refusals, _nothing_fits(wish, place, bool(ranked)))
    notes = (
        replace(each, code=Code.PASSED_OVER, severity=Severity.NOTE)
        for each in refusals
        if each.code is not Code.GPU_NOT_SERVED
    )
    return fitting[0], [_why_chosen(fitting[0], wish, len(fitting) - 1), *notes]


def _nothing_fits(wish: Wish, place: str, has_any: bool) -> Finding:
    flags = {
        "--arch": spell(wish.cards),
        "--version": wish.version,
        "--cuda": wish.cuda,
        "--cudnn": wish.cudnn,
        "--driver": wish.driver,
    }
    words = [word for flag, value in flags.items() if value for word in (flag, str(value))]
    return Finding(
        code=Code.NOTHING_FITS,
        message=f"no {wish.name} image in {place} fits {spell(wish.cards) or 'this host'}"
        if has_any
        else f"{place} has no such {wish.name} image",
        fix=f"build one: {shlex.join(['imgbuild', 'build', wish.name, *words])}",
    )


def _why_chosen(fit: Fit, wish: Wish, others: int) -> Finding:
    """Says exactly how it is known."""
    offer = fit.offer
    tested = sorted(tested_cards(offer.records, fit.archs))
    kinds = {record.kind for record in shown(offer.records) if record.speaks_of(fit.archs)}
    reasons = [f"it is audited for {spell(fit.archs)}"]
    if wish.cards and fit.archs != wish.cards:
        reasons[0] += f", whose code runs on {spell(wish.cards)}"
    if tested:
        reasons.append(f"it was tested on {spell(tested)}")
    else:
        reasons.append(f"it was tested {'only on a CPU' if CPU_TESTED in kinds else 'on no GPU'}")
    host = f"the host has {wish.driver}" if wish.driver else "the host's was not given"
    reasons.append(f"it needs driver {offer.label('min-driver')}, and {host}")
    best = f", the best of {others + 1} that fit" if others else ""
    return Finding(
        code=Code.CHOSEN,
        severity=Severity.NOTE,
        message=f"chose {fit.id}{best}: {'; '.join(reasons)}",
        fix="--version, --cuda and --cudnn narrow the choice",
    )
