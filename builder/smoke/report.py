"""Reads what the smoke test printed. It passes only if it says so and did the work."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from builder.compat.arch import Arch
from builder.engine.client import Run
from builder.findings import Code, Finding

_CHECK = re.compile(r"(PASS|FAIL|SKIP) (\S+) ?(.*)")
_STATUSES = {"PASS": "passed", "FAIL": "failed", "SKIP": "skipped"}

# What a failed check said, and then the code and the fix. The first that matches holds.
_CAUSES = (
    ("timed out", Code.TIMED_OUT, "a stall means JIT or a busy card; else raise --time-limit"),
    ("falls back to the CPU", Code.CPU_FALLBACK, "check that it is built with GPU support"),
    ("no kernel image|invalid device function", Code.NO_KERNEL_IMAGE, "build for this card's arch"),
    ("out of memory|ALLOC_FAILED", Code.OUT_OF_MEMORY, "stop other programs on this GPU"),
    ("invalid device ordinal", Code.BAD_DEVICE_ORDINAL, "check CUDA_VISIBLE_DEVICES"),
    ("lacks a library|cannot open shared", Code.MISSING_LIBRARY, "add its package under `apt:`"),
    ("not linked with", Code.SMOKE_TEST_FAILED, "set `cudnn: none`, or the recipe's `uses_cudnn`"),
    ("are expected", Code.SMOKE_TEST_FAILED, "make `cuda:` and `cudnn:` say what the base holds"),
)


@dataclass(frozen=True, kw_only=True)
class Card:
    index: int
    arch: Arch
    name: str
    is_served: bool


@dataclass(frozen=True, kw_only=True)
class Check:
    name: str
    #: passed, failed or skipped
    status: str
    detail: str
    output: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Report:
    #: None in CPU mode.
    card: Card | None
    checks: tuple[Check, ...]
    #: Errors. With none, the test passed.
    findings: tuple[Finding, ...]
    driver: str | None
    first_kernel_ms: int | None
    jit_cache_bytes: int | None

    @property
    def has_trained(self) -> bool:
        return any(check.name == "train" and check.status == "passed" for check in self.checks)


def read_cards(output: str) -> list[Card]:
    lines = re.findall(r"^INFO card (\d+) sm_(\d+) (served|unserved) ?(.*)$", output, re.MULTILINE)
    return [
        Card(index=int(index), arch=Arch(int(arch)), name=name, is_served=served == "served")
        for index, arch, served, name in lines
    ]


def read_report(run: Run, card: Card | None) -> Report:
    checks: list[Check] = []
    for line in run.output.splitlines():
        if match := _CHECK.fullmatch(line):
            checks.append(Check(name=match[2], status=_STATUSES[match[1]], detail=match[3]))
        elif line.startswith("| ") and checks:
            checks[-1] = replace(checks[-1], output=(*checks[-1].output, line[2:]))
    info = dict(re.findall(r"^INFO (\S+) (\S+)$", run.output, re.MULTILINE))

    def number(name: str) -> int | None:
        return int(info[name]) if info.get(name, "").isdecimal() else None

    findings = tuple(_failed(check) for check in checks if check.status == "failed")
    return Report(
        card=card,
        checks=tuple(checks),
        findings=findings or tuple(_unfinished(run, checks, info.get("result"), card)),
        driver=info.get("driver"),
        first_kernel_ms=number("first-kernel-ms"),
        jit_cache_bytes=number("jit-cache-bytes"),
    )


def _failed(check: Check) -> Finding:
    text = "\n".join((check.detail, *check.output))
    code, fix = next(
        ((code, fix) for pattern, code, fix in _CAUSES if re.search(pattern, text)),
        (Code.SMOKE_TEST_FAILED, "do not use this image; try a newer CUDA and cuDNN"),
    )
    message = f"the smoke test's {check.name} check failed: {check.detail}"
    return Finding(code=code, message=message, fix=fix, excerpt=check.output)


def _unfinished(
    run: Run, checks: list[Check], result: str | None, card: Card | None
) -> Iterator[Finding]:
    passed = {check.name for check in checks if check.status == "passed"}
    required = {"load", "device", "gemm"} if card else {"load"}
    if run.status is None:
        yield _failed(Check(name="last", status="failed", detail="timed out, and was killed"))
    elif run.status or result != "passed" or not required <= passed:
        yield Finding(
            code=Code.SMOKE_TEST_FAILED,
            message=f"the smoke test ended with status {run.status} before it had done its checks",
            fix="check that the image still has sh, awk and coreutils on its PATH",
            excerpt=tuple(run.output.splitlines()[-10:]),
        )
