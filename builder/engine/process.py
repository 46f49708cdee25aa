"""Docker's command line as a child process, which ends when the work is cancelled."""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import IO

from builder.engine.cancel import Cancel

_POLL = 0.1
_GRACE = 10

Process = subprocess.Popen[bytes]


@contextmanager
def running(
    command: Sequence[str],
    cancel: Cancel,
    *,
    errors: IO[bytes] | None = None,
    environment: Mapping[str, str] | None = None,
) -> Iterator[Process]:
    """In a session of its own, so that Ctrl-C reaches imgbuild alone and is not a failure.

    Its standard error goes to `errors`, or else with its output.
    """
    cancel.pause()
    with subprocess.Popen(
        command,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=errors or subprocess.STDOUT,
        start_new_session=True,
    ) as process:
        threading.Thread(target=_stop_on_cancel, args=(process, cancel), daemon=True).start()
        try:
            yield process
        except BaseException:
            _stop(process)
            cancel.pause()
            raise
    cancel.pause()


def _stop_on_cancel(process: Process, cancel: Cancel) -> None:
    while process.poll() is None:
        if cancel.wait(_POLL):
            _stop(process)


def _stop(process: Process) -> None:
    """A plugin is a child of the command line, so the whole group gets the signal."""
    if sys.platform == "win32":
        process.terminate()
        return
    for number in (signal.SIGTERM, signal.SIGKILL):
        with suppress(ProcessLookupError, subprocess.TimeoutExpired):
            if process.poll() is None:
                os.killpg(process.pid, number)
            process.wait(_GRACE)
