"""The answer of `check`, for people and as JSON."""

import shlex
from collections.abc import Mapping
from functools import partial
from pathlib import Path

import click

from builder.advice.answers import Advice, describe
from builder.advice.commands import build_arguments
from builder.cli.output import coloured, plain, print_findings, print_json
from builder.cli.plans import target_json
from builder.compat.arch import Arch, spell
from builder.findings import Verdict, answer, verdict_of
from builder.matrix.cells import Target
from builder.matrix.model import Matrix

_HEADLINES = {
    True: ("Yes:", "green", "this has machine code for"),
    False: ("No:", "red", "this will not work on"),
    None: ("Unknown:", "yellow", "the facts cannot tell whether this works on"),
}
_STACK_KEYS = ("id", "framework", "version", "cuda", "cudnn", "cudnn_release", "arch", "min_driver")


def _command(target: Target, matrix: Matrix, file: Path | None) -> str:
    own_matrix = ["-f", str(file)] if file else []
    return shlex.join(["imgbuild", *build_arguments(target, matrix), *own_matrix])


def stack_json(target: Target, matrix: Matrix, file: Path | None) -> dict[str, object]:
    whole = target_json(target)
    return {key: whole[key] for key in _STACK_KEYS} | {"command": _command(target, matrix, file)}


def print_stack(label: str, target: Target, matrix: Matrix, file: Path | None) -> None:
    driver = f", driver {target.min_driver} or later" if target.min_driver else ""
    click.echo(f"\n{label}: {describe(target)}{driver}")
    click.echo(f"  {plain(_command(target, matrix, file))}")


def print_advice_json(advice: Advice, matrix: Matrix, file: Path | None) -> None:
    stack = partial(stack_json, matrix=matrix, file=file)
    print_json(
        answer(advice.findings),
        advice.findings,
        verdict=advice.verdict.value,
        arch=spell(advice.verdicts) or None,
        verdicts={str(card): verdict.value for card, verdict in advice.verdicts.items()},
        suggestion=advice.suggestion and stack(advice.suggestion),
        images=[stack(target) for target in advice.images],
        alternatives=[stack(target) for target in advice.alternatives],
    )


def print_advice(
    advice: Advice, names: Mapping[Arch, str], matrix: Matrix, file: Path | None
) -> None:
    """The answer first, and the next command last."""
    for archs, judgement in advice.judgements.items():
        word, colour, text = _HEADLINES[answer(judgement.findings if archs else advice.findings)]
        if answer(judgement.findings) and verdict_of(judgement.findings) is Verdict.JIT:
            text = "after a stall, this should work on"
        card = _card(archs[0], names[archs[0]]) if archs else "a GPU"
        click.echo(f"{coloured(word, colour)} {text} {plain(card)}.")
    if advice.findings:
        click.echo()
        print_findings(advice.findings, indent="  ", err=False)

    show = partial(print_stack, matrix=matrix, file=file)
    for number, target in enumerate(advice.images, 1):
        if len(advice.judgements) > 1:
            cards = ", ".join(map(str, target.stack.archs))
            show(f"Image {number} of {len(advice.images)}, for {cards}", target)
        elif advice.is_as_asked:
            show("To build it", target)
        elif answer(advice.findings):
            show("Nearest stack that imgbuild can build", target)
        else:
            show("Nearest stack that fits", target)
    for target in advice.alternatives:
        show(f"An alternative for {spell(target.stack.archs)}", target)


def _card(arch: Arch, typed: str) -> str:
    is_name = "+" not in typed and not Arch.match(typed)
    return f"the {typed.strip()} ({arch})" if is_name else str(arch)
