from builder.evidence import BUILT, GPU_TESTED, Evidence, shown
from builder.folders import state_folder


def test_records_are_kept_by_digest_and_arch():
    Evidence("sha256:a").add(GPU_TESTED, "sm_86", gpu="RTX 3090", driver="570.26")
    Evidence("sha256:a").add(GPU_TESTED, "sm_75", gpu="T4", driver="570.26")
    Evidence("sha256:a").add(GPU_TESTED, "sm_75", passed=False)
    (record,) = shown(Evidence("sha256:a").records())
    assert (record.arch, record.gpu, record.driver) == ("sm_86", "RTX 3090", "570.26")
    assert Evidence("sha256:b").records() == ()


def test_a_damaged_record_counts_for_nothing():
    Evidence("sha256:a").add(BUILT, "sm_86")
    (path,) = state_folder().rglob("*.json")
    path.write_text('{"kind": "bui')
    assert Evidence("sha256:a").records() == ()
