import pytest

from builder.compat.arch import Arch
from builder.engine.client import Run
from builder.smoke.report import Card, read_report

CARD = Card(index=0, arch=Arch(86), name="A card", is_served=True)
ON_CPU = "PASS load ok\nSKIP gemm needs a GPU\nPASS train ok\nINFO result passed\n"


@pytest.mark.parametrize(
    ("status", "output", "card", "codes"),
    [
        (0, ON_CPU, None, []),
        (0, ON_CPU, CARD, ["smoke-test-failed"]),
        (0, "", None, ["smoke-test-failed"]),
        (137, ON_CPU, None, ["smoke-test-failed"]),
        (0, "PASS load ok\n", None, ["smoke-test-failed"]),
        (None, "PASS load ok\n", None, ["timed-out"]),
        (0, f"FAIL train aborted\n| CUDA Error: out of memory\n{ON_CPU}", None, ["out-of-memory"]),
    ],
)
def test_a_test_passes_only_if_it_did_its_work_and_says_so(status, output, card, codes):
    report = read_report(Run(status=status, output=output), card)
    assert [finding.code.value for finding in report.findings] == codes
