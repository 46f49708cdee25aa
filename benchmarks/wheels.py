"""PyTorch for four archs, against the same by hand. Needs the rig, and 30 GB of disk.

python -m benchmarks.wheels
"""

import uuid
from collections import defaultdict
from pathlib import PurePosixPath

from benchmarks.by_hand import bake, devel_and_runtime, gigabytes, on_the_rig, write_by_hand
from benchmarks.timing import IMGBUILD, seconds

ARCHS = ["sm_86", "sm_75", "sm_90", "sm_120"]

BY_HAND = """\
FROM {devel}
RUN apt-get update && apt-get install -y --no-install-recommends python3-venv && \\
    rm -rf /var/lib/apt/lists/* && python3 -m venv /opt/python
RUN --mount=type=secret,id=ca-bundle PIP_CERT=/run/secrets/ca-bundle \\
    /opt/python/bin/pip install --no-cache-dir {wheel} torchvision
"""

_CUDA_LIBRARIES = r"""
find / -xdev -type f -not -path '*/stubs/*' -regextype posix-extended \
    -regex '.*/lib(cu(blas|dart|dnn|fft|rand|solver|sparse)|nccl|nvJitLink|nvrtc)[^/]*\.so.*'
"""


def shipped_twice(rig, image):
    """The CUDA libraries of which it has one from pip and one from elsewhere."""
    from_pip = defaultdict(set)
    for path in rig.sh(image, _CUDA_LIBRARIES).stdout.splitlines():
        from_pip[PurePosixPath(path).name.split(".")[0]].add("/site-packages/" in path)
    assert from_pip, f"{image} has no CUDA at all"
    return [name for name, origins in from_pip.items() if len(origins) == 2]


def main(rig):
    devel, _ = devel_and_runtime(rig)
    # Nothing is cached on an OS image that no build has seen, once the downloads are dropped.
    rig.docker("buildx", "prune", "--force", "--filter=type=exec.cachemount")
    system = f"{rig.registry}/bench/os:{uuid.uuid4().hex}"
    dockerfile = f"FROM {rig.registry}/library/debian:12\nENV COLD={system}"
    rig.docker("buildx", "build", f"--tag={system}", "-", input=dockerfile)

    def build(archs):
        entry = {"framework": "pytorch", "cuda": None, "cudnn": None, "arch": archs}
        base = {"provider": "conda-forge", "os_image": system}
        matrix = rig.matrix(entry | {"base": base}, repository=f"{rig.registry}/bench/imgbuild")
        command = [IMGBUILD, "build", "-f", matrix, "-o", rig.scratch / "build"]
        return seconds(command, env=rig.environment), rig.imgbuild("list", "-f", matrix).json

    (first, _), (more, listed) = build(ARCHS[:1]), build(ARCHS)
    tags = [target["image"] for target in listed["targets"]]
    images = {rig.inspect(tag)["Id"] for tag in tags}
    print(f"{len(tags)} tags on {len(images)} image")
    print(f"the first: {first:.0f} s; the others: {more:.1f} s, {more / first:.1%}", flush=True)

    (wheel,) = listed["targets"][0]["wheels"]
    dockerfiles = {"pytorch": BY_HAND.format(devel=devel, wheel=wheel)}
    (by_hand,) = write_by_hand(rig, rig.scratch, dockerfiles)
    bake(rig, rig.scratch)
    for name, image in (("by hand", by_hand), ("imgbuild", tags[0])):
        twice = len(shipped_twice(rig, image))
        print(f"{name}, {wheel}: {gigabytes(rig, image):.1f} GB, {twice} CUDA libraries twice")


if __name__ == "__main__":
    with on_the_rig() as found:
        main(found)
