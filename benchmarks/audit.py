"""`imgbuild audit` against cuobjdump and `docker save`.

python -m benchmarks.audit [IMAGE]
"""

import os
import shutil
import sys
import tempfile
import zipfile
from functools import partial
from pathlib import Path

from benchmarks.timing import IMGBUILD, compare, own_megabytes, seconds
from tests.support.packages import fetch

LIBRARIES = {
    "cudnn=8.0.5.39=ha5ca753_1": "lib/libcudnn_cnn_infer.so.8.0.5",
    "torch==1.7.1 3.8 manylinux1_x86_64": "torch/lib/libtorch_cuda.so",
    "tensorflow-gpu==1.15.5 3.7 manylinux2010_x86_64": (
        "tensorflow_core/python/_pywrap_tensorflow_internal.so"
    ),
    "tensorflow==2.10.1 3.10 manylinux2014_x86_64": (
        "tensorflow/python/_pywrap_tensorflow_internal.so"
    ),
}


def audit(subject):
    return [IMGBUILD, "audit", subject, "--arch", "sm_86"]


def libraries(scratch):
    cuobjdump = fetch("cuda-cuobjdump=12.8", scratch / "tool") / "bin/cuobjdump"
    for spec, member in LIBRARIES.items():
        package = fetch(spec, scratch / "package")
        if package.is_dir():
            path = package / member
        else:
            with zipfile.ZipFile(package) as wheel:
                path = wheel.extract(member, scratch / "package")
        os.sync()
        theirs = partial(seconds, [cuobjdump, "-lelf", "-lptx", path])
        compare(spec.split()[0], theirs, partial(seconds, audit(path)), runs=11)
        print(f"  {own_megabytes(audit(package)):.0f} MB of memory for the whole package")
        shutil.rmtree(scratch / "package")


def image(name, scratch):
    def new_cache():
        return os.environ | {"IMGBUILD_CACHE_DIR": tempfile.mkdtemp(dir=scratch)}

    def first_audit():
        return seconds(audit(name), env=new_cache())

    compare("docker save", partial(seconds, ["docker", "save", name]), first_audit, runs=5)
    again = partial(seconds, audit(name), env=new_cache())
    compare("the same image again", first_audit, again, runs=3)
    print(f"  {own_megabytes(audit(name), env=new_cache()):.0f} MB of memory")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        libraries(Path(folder))
        for each in sys.argv[1:]:
            image(each, Path(folder))
