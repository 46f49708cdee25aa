"""darknet for four archs, against the same by hand. Needs the rig.

python -m benchmarks.darknet
"""

import shutil
import tempfile
import uuid
from functools import partial
from pathlib import Path

from benchmarks.by_hand import bake, devel_and_runtime, gigabytes, on_the_rig, write_by_hand
from benchmarks.timing import IMGBUILD, compare, report, seconds
from tests.support.rig import ROOT

ARCHS = ["61", "75", "86", "120"]
ONE_MORE = "89"

BY_HAND = """\
FROM {devel}
ADD darknet.tar.xz /unpacked
COPY cudnn_compat.h /
RUN cd /unpacked/* && mkdir -p obj && \\
    make -j"$(nproc)" darknet GPU=1 CUDNN=1 CUDNN_HALF={half:d} \\
        CC="gcc -include /cudnn_compat.h" NVCC="nvcc -include /cudnn_compat.h" \\
        ARCH="-gencode=arch=compute_{arch},code=[sm_{arch},compute_{arch}]" && \\
    install darknet /usr/local/bin
"""

#: What darknet links, and the parts that cuDNN loads.
_NEEDED = """
{ ldd /usr/local/bin/darknet | grep -o '/.*libcu[^ ]*'; ls /usr/lib/*/libcudnn*.so.9; } |
    xargs readlink -f | sort -u | xargs du -cb | tail -n 1
"""


class Sides:
    """Both ways to build, on bases that are present and on which nothing is cached yet."""

    def __init__(self, rig, bases):
        self.rig, self.folder = rig, Path(tempfile.mkdtemp(dir=rig.scratch))
        mark = uuid.uuid4().hex
        self.devel, self.runtime = (f"{rig.registry}/bench/base:{mark}-{n}" for n in (1, 2))
        for base, tag in zip(bases, (self.devel, self.runtime), strict=True):
            dockerfile = f"FROM {base}\nENV COLD={mark}"
            rig.docker("buildx", "build", f"--tag={tag}", "-", input=dockerfile)
        shutil.copy(rig.folder / "darknet/darknet.tar.xz", self.folder)
        shutil.copy(ROOT / "templates/tools/cudnn_compat.h", self.folder)
        self.environment = rig.environment | {"IMGBUILD_CACHE_DIR": str(self.folder / "cache")}

    def by_hand(self, archs=ARCHS):
        dockerfiles = {
            f"sm{arch}": BY_HAND.format(devel=self.devel, arch=arch, half=int(arch) >= 70)
            for arch in archs
        }
        write_by_hand(self.rig, self.folder, dockerfiles)
        return bake(self.rig, self.folder)

    def imgbuild(self, command, archs=ARCHS):
        base = {"devel": self.devel, "runtime": self.runtime}
        entry = self.rig.darknet("darknet", arch=archs, base=base)
        matrix = self.rig.matrix(entry, repository=f"{self.rig.registry}/bench/imgbuild")
        arguments = ["-f", matrix, "-o", self.folder / "build"]
        return seconds([IMGBUILD, command, *arguments], env=self.environment)

    def build_step(self, archs=ARCHS):
        return self.imgbuild("render", archs) + bake(self.rig, self.folder / "build")


def sizes(rig):
    ours = next(tag for tag in rig.tags() if "bench/imgbuild" in tag and tag.endswith("sm86"))
    theirs = gigabytes(rig, f"{rig.registry}/bench/by-hand:sm86")
    needed = int(rig.sh(ours, _NEEDED).stdout.split()[0]) / 1e9
    for name, size in (("image", gigabytes(rig, ours)), ("its CUDA libraries alone", needed)):
        print(f"{name}: {theirs:.2f} GB against {size:.2f} GB, {size / theirs:.0%}")


def main(rig):
    bases = devel_and_runtime(rig)
    cold, one_more, more = [], [], [*ARCHS, ONE_MORE]
    for _ in range(3):
        sides = Sides(rig, bases)
        cold.append((sides.by_hand(), sides.build_step()))
        one_more.append((sides.by_hand(more), sides.build_step(more)))
    report("cold, the build step", cold)
    report("one more arch, the build step", one_more)

    checked = Sides(rig, bases)
    report("cold, with audit and tests", [(cold[-1][0], checked.imgbuild("build"))])
    compare("nothing changed", sides.by_hand, partial(checked.imgbuild, "build"), runs=11)
    sizes(rig)


if __name__ == "__main__":
    with on_the_rig() as found:
        main(found)
