"""Options that several commands share."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

F = TypeVar("F", bound=Callable[..., Any])

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
# `main` looks for this flag itself, because it must also hold for errors in parsing the others.
debug_option = click.option(
    "--debug", is_flag=True, expose_value=False, help="Show a traceback for an error."
)
allow_jit_option = click.option(
    "--allow-jit", is_flag=True, help="Accept PTX that works after a stall."
)
optional_option = click.option(
    "--optional",
    metavar="GLOB",
    multiple=True,
    help="A library that does not decide the audit's verdict, as in 'libextra*'.",
)


def cards_option(text: str, name: str = "gpus") -> Callable[[F], F]:
    return click.option("--gpu", "--arch", name, metavar="NAME", multiple=True, help=text)
