from builder.pipeline.disk import DiskPlan


def test_too_little_disk_is_a_warning_and_unknown_disk_is_none():
    def codes(free):
        return [
            each.code.value for each in DiskPlan(builds=[([], 30), ([], 9)], free=free).findings
        ]

    assert (codes(38), codes(40), codes(None)) == (["low-disk"], [], [])
