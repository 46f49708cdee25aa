"""Progress on standard error: a live line per target on a terminal, else a line per step."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import click

from builder.cli.output import plain
from builder.pipeline.jobs import Event, Step


def _line(event: Event) -> str:
    if isinstance(event, Step):
        return f"{event.id}: {plain(event.description)}"
    return f"{event.id}: {event.status.value} after {event.seconds:.0f} s"


@contextmanager
def showing_progress() -> Iterator[Callable[[Event], None]]:
    if not sys.stderr.isatty() or os.environ.get("TERM") in ("dumb", "unknown"):
        yield lambda event: click.echo(_line(event), err=True)
        return

    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TaskID, TextColumn, TimeElapsedColumn
    from rich.table import Column

    console = Console(stderr=True)
    line = TextColumn(
        "{task.description}", markup=False, table_column=Column(no_wrap=True, ratio=1)
    )
    columns = (SpinnerColumn(), TimeElapsedColumn(), line)
    with Progress(*columns, console=console, transient=True, expand=True) as progress:
        running: dict[str, TaskID] = {}

        def show(event: Event) -> None:
            if event.id not in running:
                running[event.id] = progress.add_task("", total=None)
            if isinstance(event, Step):
                progress.update(running[event.id], description=_line(event))
            else:
                progress.remove_task(running.pop(event.id))
                console.print(_line(event), markup=False, highlight=False)

        yield show
