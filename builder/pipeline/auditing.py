"""The audit as a step of a build: the image's evidence follows what it showed."""

from collections.abc import Sequence
from dataclasses import dataclass

from builder.audit.report import audit
from builder.compat.facts import Facts
from builder.engine.client import Image
from builder.errors import CannotTellError, ImgbuildError
from builder.evidence import AUDITED, Evidence
from builder.findings import answer
from builder.matrix.cells import Target
from builder.pipeline.jobs import Job
from builder.pipeline.reading import ImageReader


@dataclass(frozen=True, kw_only=True)
class Auditor:
    reader: ImageReader
    facts: Facts
    optional: Sequence[str]

    def audit(self, target: Target, image: Image, job: Job) -> None:
        """Raises unless the answer is yes."""
        job.step("audit")
        result = audit(
            self.reader.read(image, job.cancel),
            target.stack.archs,
            self.facts,
            allow_jit=target.stack.allow_jit,
            optional=self.optional,
            required=(*target.release.programs, *target.release.gpu_code),
        )
        job.verdicts = {arch: result.verdicts[arch.card] for arch in target.stack.archs}
        for library in (library for library in result.libraries if library.decides):
            found = (f"{each.verdict.value} on {card}" for card, each in library.coverage.items())
            job.log.write(f"audit: {library.path!r}: {', '.join(found)}\n")

        ok, evidence = answer(result.findings), Evidence(image.id)
        for arch, verdict in job.verdicts.items():
            evidence.add(AUDITED, str(arch), passed=bool(ok), verdict=verdict.value)
        if not ok:
            raise (CannotTellError if ok is None else ImgbuildError)(*result.findings)
        job.findings += result.findings
