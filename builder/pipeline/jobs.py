"""Runs one job per image, side by side. One that fails or is interrupted still gets a result."""

import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from enum import Enum
from io import StringIO
from pathlib import Path
from typing import IO

from builder.compat.arch import Arch, Archs
from builder.engine.buildx import Watcher
from builder.engine.cancel import Cancel, CancelledError
from builder.errors import Exit, ImgbuildError, host_fault
from builder.evidence import Evidence, Record, kinds_of, shown
from builder.findings import Code, Finding, Verdict
from builder.smoke.report import Report

_POLL = 0.2


class Status(Enum):
    PASSED = "passed"
    UNCHANGED = "unchanged"
    FAILED = "failed"
    CANCELLED = "cancelled"


@dataclass(frozen=True, kw_only=True)
class Result:
    id: str
    image: str
    status: Status
    exit: Exit
    digest: str | None
    #: REPOSITORY@DIGEST, where the work touched a registry.
    reference: str | None
    records: tuple[Record, ...]
    verdicts: Mapping[Arch, Verdict]
    reports: tuple[Report, ...]
    findings: tuple[Finding, ...]
    log: Path | None
    seconds: float

    @property
    def evidence(self) -> list[str]:
        return kinds_of(self.records)


@dataclass(frozen=True)
class Step:
    id: str
    description: str


Event = Step | Result


@dataclass(kw_only=True)
class Job:
    """What the work on one image is given, and what it has found so far."""

    id: str
    archs: Archs
    log: IO[str]
    cancel: Cancel
    emit: Callable[[Event], None]
    digest: str | None = None
    reference: str | None = None
    #: For an image that is only in a registry.
    remote_records: tuple[Record, ...] = ()
    #: True if it turned out that there was nothing to do.
    is_unchanged: bool = False
    verdicts: dict[Arch, Verdict] = field(default_factory=dict)
    reports: list[Report] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)

    def step(self, description: str) -> None:
        self.emit(Step(self.id, description))

    def watcher(self, prefix: str = "") -> Watcher:
        return Watcher(log=self.log, on_step=lambda s: self.step(prefix + s), cancel=self.cancel)


@dataclass(frozen=True, kw_only=True)
class Task:
    id: str
    image: str
    #: Those that its result speaks of, where the image serves more. With none, all of them.
    archs: Archs = ()
    log: Path | None = None
    #: Raises ImgbuildError if the image does not pass.
    work: Callable[[Job], None]


def run_tasks(tasks: Sequence[Task], jobs: int, emit: Callable[[Event], None]) -> list[Result]:
    """On KeyboardInterrupt, waits for each job to clean up, and returns them as cancelled."""
    cancel = Cancel()
    with ThreadPoolExecutor(jobs) as pool:
        futures = [pool.submit(_run, task, cancel, emit) for task in tasks]
        while True:
            try:
                if not wait(futures, _POLL).not_done:
                    return [future.result() for future in futures]
            except KeyboardInterrupt:
                cancel.set()


def _run(task: Task, cancel: Cancel, emit: Callable[[Event], None]) -> Result:
    started = time.monotonic()
    earlier = task.log.read_bytes() if task.log and task.log.is_file() else b""
    if task.log:
        task.log.parent.mkdir(parents=True, exist_ok=True)
    with task.log.open("w", encoding="utf-8", buffering=1) if task.log else StringIO() as log:
        job = Job(id=task.id, archs=task.archs, log=log, cancel=cancel, emit=emit)
        status, code = _attempt(task, job)
    if task.log and status is Status.UNCHANGED:
        # The log of the run that made the image is still its log.
        task.log.write_bytes(earlier + task.log.read_bytes())
    result = Result(
        id=task.id,
        image=task.image,
        status=status,
        exit=code,
        digest=job.digest,
        reference=job.reference,
        records=_records(job),
        verdicts=job.verdicts,
        reports=tuple(job.reports),
        findings=tuple(sorted(job.findings, key=lambda finding: not finding.is_error)),
        log=task.log,
        seconds=time.monotonic() - started,
    )
    emit(result)
    return result


def _records(job: Job) -> tuple[Record, ...]:
    """What was shown for another target of the same image says nothing of this one."""
    records = shown(Evidence(job.digest).records() if job.digest else job.remote_records)
    return tuple(record for record in records if not job.archs or record.speaks_of(job.archs))


def _attempt(task: Task, job: Job) -> tuple[Status, Exit]:
    try:
        job.cancel.pause()
        task.work(job)
    except CancelledError:
        job.findings.append(
            Finding(code=Code.CANCELLED, message="interrupted", fix="run the command again")
        )
        return Status.CANCELLED, Exit.INTERRUPTED
    except (ImgbuildError, OSError) as caught:
        error = host_fault(caught) if isinstance(caught, OSError) else caught
        job.findings += error.findings
        return Status.FAILED, error.exit
    return Status.UNCHANGED if job.is_unchanged else Status.PASSED, Exit.YES
