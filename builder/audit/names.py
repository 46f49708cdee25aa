"""What the name of one of NVIDIA's libraries says: libcublas.so.10.0.130, cudnn64_7.dll."""

import re
from typing import NamedTuple

from builder.compat.version import Version

_STEM = (
    r"cudart|cublas(?:lt)?|cudnn(?:_[a-z_]+)?|cufftw?|cufile|cupti|curand|cusolver(?:mg)?"
    r"|cusparse(?:lt)?|nccl|npp[a-z]+|nvblas|nvjitlink|nvjpeg|nvrtc|nvshmem_host|nvtoolsext"
)
# A wheel's own copy has a hash in its name.
_LINUX = re.compile(rf"lib({_STEM})(?:[-.][0-9a-f]{{8}})?\.so((?:\.[0-9]{{1,9}}){{0,5}})")
_WINDOWS = re.compile(rf"({_STEM})64_([0-9]{{1,3}})(?:_[0-9]+)?\.dll")
_LIBRARY = re.compile(r"\.(?:so(?:\.[0-9]+)*|dll|pyd|a|fatbin)$", re.IGNORECASE)
_DRIVER = re.compile(r"libcuda\.so(?:\.[0-9]+)*")
_ARCHIVE = re.compile(r"\.(?:whl|egg|zip|jar|conda|deb|rpm|sif|7z|t[gx]z|tbz2?|tar(?:\.\w{1,4})?)$")
#: Every Python comes with these.
_INSTALLERS = ("pip-", "setuptools-", "wheel-")
_TEST_DATA = re.compile(r"[/_]test(?:s|data)?/")
_OF_THE_DRIVER = re.compile(r"nvidia|^lib(?:cuda\.so|cudadebugger|nvcuvid|nvoptix)")


class CudaName(NamedTuple):
    stem: str
    version: Version | None


def cuda_name(name: str) -> CudaName | None:
    """None for any other library, and for the driver's, which comes from the host."""
    if match := _LINUX.fullmatch(name.lower()):
        return CudaName(match[1], Version.parse(match[2][1:]) if match[2] else None)
    if match := _WINDOWS.fullmatch(name.lower()):
        # 100 is 10.0 and 92 is 9.2, but 12 is 12.
        digits = match[2]
        has_minor = int(digits) >= 20
        return CudaName(
            match[1], Version.parse(f"{digits[:-1]}.{digits[-1]}" if has_minor else digits)
        )
    return None


def is_driver(name: str) -> bool:
    return _DRIVER.fullmatch(name) is not None


def comes_with_driver(name: str) -> bool:
    """NVIDIA's runtime mounts these over empty files, which `docker commit` then keeps."""
    return _OF_THE_DRIVER.search(name) is not None


def is_package(path: str) -> bool:
    """An archive that may hold libraries. Frameworks ship hundreds of zips for their tests."""
    name = path.rpartition("/")[2]
    if not _ARCHIVE.search(name) or name.startswith(_INSTALLERS):
        return False
    return not (name.endswith((".zip", ".egg")) and _TEST_DATA.search(path))


def is_library(name: str) -> bool:
    return _LIBRARY.search(name) is not None
