"""The probes of probe.cpp, through a framework's own calls, which framework.py makes.

    probe.py load CUDA CUDNN   the framework and its libraries load, and have these versions
    probe.py devices           one line per card: index, arch, name
    probe.py kernel | gemm | convolution   on the GPU
    probe.py numbers           those three on the CPU

The last line printed says what happened. Exit 0: right. 1: wrong. 3: no device.
This runs on the image's Python, which can be as old as 3.6.
"""

import ctypes
import os
import sys
import traceback

RIGHT, WRONG, NO_DEVICE = 0, 1, 3
TOLERANCE = 1e-3
MAJOR_ATTRIBUTE, MINOR_ATTRIBUTE = 75, 76


def pattern(seed, *shape):
    """Multiples of 1/8 from -1 to 1. They are exact in TF32 too, so tensor cores get no leeway."""
    import numpy

    return (numpy.random.RandomState(seed).randint(-8, 9, shape) / 8).astype("float32")


def kernel(framework, device):
    x, y = pattern(1, 4096), pattern(2, 4096)
    return framework.multiply_add(x, y, device), x * y + x


def gemm(framework, device):
    """Batched, because that is the call that fails when cuBLAS has no code for the card."""
    a, b = pattern(3, 8, 128, 64), pattern(4, 8, 64, 96)
    return framework.matmul(a, b, device), (a[..., None] * b[:, None]).sum(axis=2)


def convolution(framework, device):
    """3x3 with no padding. Images are NCHW, and filters OIHW."""
    import numpy

    x, w = pattern(5, 4, 16, 18, 18), pattern(6, 32, 16, 3, 3)
    expected = sum(
        numpy.einsum("nchw,fc->nfhw", x[..., r : r + 16, s : s + 16], w[..., r, s])
        for r in range(3)
        for s in range(3)
    )
    return framework.convolve(x, w, device), expected


def compare(works, device):
    import framework
    import numpy

    count, worst = 0, 0.0
    for work in works:
        actual, expected = map(numpy.asarray, work(framework, device))
        if actual.shape != expected.shape:
            return WRONG, f"wrong numbers: {work.__name__} gave the shape {actual.shape}"
        error = numpy.abs(actual - expected).max()
        if not error <= TOLERANCE:
            return WRONG, f"wrong numbers: {work.__name__} is off by {error:g}"
        count, worst = count + actual.size, max(worst, error)
    return RIGHT, f"{count} values match NumPy's; the largest error is {worst:g}"


def load(expected_cuda, expected_cudnn):
    import framework

    if hasattr(framework, "versions"):
        cuda, cudnn = framework.versions()
    else:
        cuda, cudnn = open_libraries(expected_cuda, expected_cudnn)
    said = f"{framework.NAME}, CUDA {cuda or 'of unknown version'}, cuDNN {cudnn}"
    if cuda not in (None, expected_cuda) or str(cudnn) != expected_cudnn:
        return WRONG, f"{said}, where CUDA {expected_cuda} and cuDNN {expected_cudnn} are expected"
    return RIGHT, said


def open_libraries(cuda, cudnn):
    """For a framework that opens them only once it has found a driver."""
    major = int(cuda.split(".")[0])
    runtime = ctypes.CDLL(f"libcudart.so.{cuda if major < 11 else '11.0' if major < 12 else major}")
    ctypes.CDLL(f"libcublas.so.{cuda if major < 10 or cuda == '10.0' else major}")
    number = ctypes.c_int()
    if cudnn != "none":
        ctypes.CDLL(f"libcudnn.so.{cudnn}").cudnnGetProperty(0, ctypes.byref(number))
        cudnn = number.value
    # An old runtime does not tell its version without a driver.
    if runtime.cudaRuntimeGetVersion(ctypes.byref(number)):
        return None, cudnn
    return f"{number.value // 1000}.{number.value % 1000 // 10}", cudnn


def devices():
    """From the driver, so that a framework which hangs on a card does not hide it."""
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return NO_DEVICE, "no device: there is no NVIDIA driver"
    count = ctypes.c_int()
    status = driver.cuInit(0) or driver.cuDeviceGetCount(ctypes.byref(count))
    if status or not count.value:
        return NO_DEVICE, f"no device: none is visible (the driver's status is {status})"
    lines = []
    for index in range(count.value):
        device, major, minor = ctypes.c_int(), ctypes.c_int(), ctypes.c_int()
        name = ctypes.create_string_buffer(256)
        status = (
            driver.cuDeviceGet(ctypes.byref(device), index)
            or driver.cuDeviceGetName(name, len(name), device)
            or driver.cuDeviceGetAttribute(ctypes.byref(major), MAJOR_ATTRIBUTE, device)
            or driver.cuDeviceGetAttribute(ctypes.byref(minor), MINOR_ATTRIBUTE, device)
        )
        if status:
            return WRONG, f"the driver cannot describe device {index}: its status is {status}"
        lines.append(f"{index} sm_{major.value}{minor.value} {name.value.decode()}")
    return RIGHT, "\n".join(lines)


def run(name, *arguments):
    works = {each.__name__: each for each in (kernel, gemm, convolution)}
    if name == "numbers":
        return compare(works.values(), "cpu")
    if name in works:
        return compare([works[name]], "gpu")
    return {"load": load, "devices": devices}[name](*arguments)


if __name__ == "__main__":
    try:
        status, said = run(*sys.argv[1:])
    except Exception as error:
        traceback.print_exc()
        status, said = WRONG, " ".join(f"{type(error).__name__}: {error}".split())[:300]
    sys.stderr.flush()
    print(said, flush=True)
    # A framework's threads can go on printing, and the last line must stay the last.
    os._exit(status)
