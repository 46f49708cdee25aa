"""Faults of the host in mid-build. The next run carries on."""

import shutil
import subprocess
from contextlib import contextmanager

from tests.support.cli import Outcome, codes
from tests.support.registries import second_engine


def finish(process):
    out, err = process.communicate(timeout=600)
    return Outcome(process.returncode, out, err)


def assert_nothing_left_behind(lab, output):
    assert [tag for tag in lab.rig.tags() if f"{lab.path}:unchecked-" in tag] == []
    assert lab.rig.docker("ps", "-aq", "--filter=label=imgbuild.temporary").stdout == ""
    assert list(output.rglob("*.partial")) == []


def test_two_runs_at_once_in_one_folder_both_pass(lab, tmp_path):
    arguments = ("build", "-f", lab.matrix({"arch": ["sm_61", "sm_86"]}), "-o", tmp_path, "--json")
    outcomes = [finish(each) for each in [lab.rig.start(*arguments) for _ in "12"]]
    assert [outcome.code for outcome in outcomes] == [0, 0], outcomes
    assert_nothing_left_behind(lab, tmp_path)
    again = lab.rig.imgbuild(*arguments[:-1])
    assert [image["status"] for image in again.json["images"]] == ["unchanged"] * 2


@contextmanager
def small_disk(folder):
    folder.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=32k", "tmpfs", folder], check=True)
    try:
        yield lambda: subprocess.run(["mount", "-o", "remount,size=8m", folder], check=True)
    finally:
        subprocess.run(["umount", folder], check=True)


def test_a_full_disk_exits_3_and_leaves_no_half_of_a_file(lab, tmp_path):
    output, matrix = tmp_path / "out", lab.matrix()
    with small_disk(output) as make_room:
        full = lab.rig.imgbuild("build", "-f", matrix, "-o", output)
        assert (full.code, codes(full.json), "No space" in full.out) == (3, ["host-fault"], True)
        assert_nothing_left_behind(lab, output)
        make_room()
        assert lab.rig.imgbuild("build", "-f", matrix, "-o", output).code == 0


def test_an_engine_that_goes_away_in_mid_build_is_the_hosts_fault(lab, tmp_path):
    recipe = shutil.copytree(lab.recipe, tmp_path / "linefit")
    template = (recipe / "Dockerfile.j2").read_text()
    (recipe / "Dockerfile.j2").write_text(template.replace("RUN ", "RUN sleep 600; "))
    with second_engine(lab.rig) as host:
        matrix = lab.matrix(recipes=str(recipe))
        process = lab.rig.start("build", "-f", matrix, "--json", DOCKER_HOST=host)
        assert any("sleep 600" in line for line in process.stderr)
    outcome = finish(process)
    (image,) = outcome.json["images"]
    assert (outcome.code, codes(image), image["evidence"]) == (3, ["no-engine"], [])
