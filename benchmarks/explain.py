"""`imgbuild explain` on logs of 10 and 100 MB: its time is linear, and its memory flat.

python -m benchmarks.explain
"""

import os
import random
import sys
import tempfile
from pathlib import Path

from benchmarks.timing import own_megabytes

STORIES = sorted(Path(__file__).parent.parent.glob("examples/*/log.txt"))


def training():
    rng = random.Random(0)
    return "".join(
        f"2024-01-01 10:{n // 60 % 60:02}:{n % 60:02} step {n} on cuda:0 loss: {rng.random():.4f}\n"
        for n in range(20_000)
    )


#: What fills each log before its error, and its encoding.
SHAPES = {
    "training": (training, "utf-8"),
    "UTF-16 with colours": (lambda: training().replace("loss", "\x1b[32mloss\x1b[0m"), "utf-16"),
    "one line": (lambda: training().replace("\n", " "), "utf-8"),
    "banners and errors": (lambda: "".join(path.read_text() for path in STORIES), "utf-8"),
}


def write(path, filler, encoding, megabytes):
    with path.open("w", encoding=encoding) as file:
        while file.tell() < megabytes * 1e6:
            file.write(filler)
        file.write(STORIES[0].read_text())


def measure(path):
    """In processor time, which other work on the machine changes least."""
    before = os.times()
    megabytes = own_megabytes([sys.executable, "-m", "builder", "explain", str(path)])
    after = os.times()
    seconds = sum(after[2:4]) - sum(before[2:4])
    return f"{seconds:.1f} s, {megabytes:.0f} MB"


if __name__ == "__main__":
    print(f"a short log: {measure(STORIES[0])}")
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "log.txt")
        for name, (filler, encoding) in SHAPES.items():
            for megabytes in (10, 100):
                write(log, filler(), encoding, megabytes)
                print(f"{name}, {megabytes} MB: {measure(log)}", flush=True)
