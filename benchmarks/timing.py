"""Whole processes, side by side."""

import compileall
import statistics
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import builder

IMGBUILD = Path(sys.executable).with_name("imgbuild")

# As pip does when it installs a wheel.
compileall.compile_dir(Path(builder.__file__).parent, quiet=1)


def seconds(command, **options):
    started = time.perf_counter()
    result = subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, **options)
    elapsed = time.perf_counter() - started
    # An audit's "no" and "cannot tell" are answers, and print nothing to standard error.
    assert result.returncode == 0 or not result.stderr, result.stderr.decode()
    return elapsed


def compare(name, theirs, ours, runs):
    """Takes turns, after a run of each that warms the page cache. Both return their seconds."""
    report(name, [(theirs(), ours()) for _ in range(runs + 1)][1:])


def report(name, pairs):
    ratios = [before / after for before, after in pairs]
    before, after = map(statistics.median, zip(*pairs, strict=True))
    print(
        f"{name}: {before:.3f} s against {after:.3f} s, {statistics.median(ratios):.2f} times as "
        f"fast ({min(ratios):.2f} to {max(ratios):.2f})",
        flush=True,
    )


def own_megabytes(command, status=None, **options):
    """The peak of its anonymous memory, so without mapped files."""
    peak = 0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, **options) as process:
        while process.poll() is None:
            with suppress(OSError, IndexError):
                listed = Path(f"/proc/{process.pid}/status").read_text()
                peak = max(peak, int(listed.split("RssAnon:")[1].split()[0]))
            time.sleep(0.002)
    assert status in (None, process.returncode), process.returncode
    return peak * 1024 / 1e6
