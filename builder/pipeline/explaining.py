"""A failed build or smoke test gets the same explanation as a user's own log."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

from builder.errors import Exit, ImgbuildError
from builder.matrix.cells import Target
from builder.matrix.model import Matrix
from builder.pipeline.jobs import Job, Task


def explained(tasks: Iterable[Task], targets: Iterable[Target], matrix: Matrix) -> list[Task]:
    by_id = {target.id: target for target in targets}
    return [replace(each, work=partial(_work, each, by_id.get(each.id), matrix)) for each in tasks]


def _work(task: Task, target: Target | None, matrix: Matrix, job: Job) -> None:
    try:
        task.work(job)
    except ImgbuildError as error:
        if task.log is None or error.exit is not Exit.NO:
            raise
        from builder.diagnose.logs.explanation import explain_failure

        causes = explain_failure(task.log, target, matrix, known=error.findings)
        raise ImgbuildError(*error.findings, *causes) from None
