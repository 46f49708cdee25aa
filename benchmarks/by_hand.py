"""The baseline of the build benchmarks: a single-stage Dockerfile for each cell, and bake."""

import json
import os
import tempfile
from contextlib import contextmanager
from pathlib import Path

from benchmarks.timing import seconds
from tests.support.rig import Rig


@contextmanager
def on_the_rig():
    """With state and a cache of its own. The images that it tags under `bench` are removed."""
    with tempfile.TemporaryDirectory() as folder:
        rig = Rig.find(os.environ | {"IMGBUILD_CACHE_DIR": f"{folder}/cache"}, Path(folder))
        assert rig, "run `scripts/rig up && . .rig/env`"
        try:
            yield rig
        finally:
            if tags := [tag for tag in rig.tags() if tag.startswith(f"{rig.registry}/bench")]:
                rig.docker("rmi", *tags)


def devel_and_runtime(rig):
    """The rig's bases for CUDA 12.8 and cuDNN 9, which a first build assembles."""
    matrix = rig.matrix({"framework": "cuda", "version": "runtime"})
    assert rig.imgbuild("build", "-f", matrix).code == 0
    (target,) = rig.imgbuild("list", "-f", matrix).json["targets"]
    return target["devel_base"], target["base"]


def write_by_hand(rig, folder, dockerfiles):
    """One context for all, so that bake shares whatever they have in common."""
    targets = {}
    for name, dockerfile in dockerfiles.items():
        (folder / f"{name}.Dockerfile").write_text(dockerfile)
        targets[name] = {
            "dockerfile": f"{name}.Dockerfile",
            "tags": [f"{rig.registry}/bench/by-hand:{name}"],
            "network": "host",
            "secret": [f"id=ca-bundle,src={rig.environment['IMGBUILD_CA_BUNDLE']}"],
        }
    document = {"group": {"default": {"targets": list(targets)}}, "target": targets}
    (folder / "docker-bake.json").write_text(json.dumps(document))
    return [target["tags"][0] for target in targets.values()]


def bake(rig, folder):
    command = ["docker", "buildx", "bake", "--allow=fs.read=*", "--allow=network.host"]
    return seconds(command, cwd=folder, env=rig.environment)


def gigabytes(rig, image):
    return rig.inspect(image)["Size"] / 1e9
