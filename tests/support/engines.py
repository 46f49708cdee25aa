"""A second real engine."""

import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.support.registries import wait_for

FAKE_RUNTIME = """#!{python}
import json, os, pathlib, sys
if "--bundle" in sys.argv:
    file = pathlib.Path(sys.argv[sys.argv.index("--bundle") + 1], "config.json")
    config = json.loads(file.read_text())
    config["process"]["env"] += pathlib.Path("{card}").read_text().split()
    file.write_text(json.dumps(config))
os.execvp("runc", ["runc", *sys.argv[1:]])
"""


class SecondEngine:
    """It keeps its images in containerd, and so can attest and export caches. Its runtime named
    nvidia gives a container the fake card in `rig.scratch / "card"`."""

    def __init__(self, rig):
        self.rig = rig
        self.run = Path(tempfile.mkdtemp(prefix="imgbuild-", dir="/run"))
        self.data = Path(tempfile.mkdtemp(dir=rig.folder))
        self.host = f"unix://{self.run}/docker.sock"
        (self.run / "daemon.json").write_text('{"features": {"containerd-snapshotter": true}}')
        runtime = FAKE_RUNTIME.format(python=sys.executable, card=rig.scratch / "card")
        (self.run / "nvidia").write_text(runtime)
        (self.run / "nvidia").chmod(0o755)

    def start(self):
        run = self.run
        command = ["dockerd", f"--config-file={run}/daemon.json", f"--host={self.host}"]
        command += [f"--data-root={self.data}", f"--exec-root={run}/exec", f"--pidfile={run}/pid"]
        command += ["--bridge=none", "--iptables=false", "--ip-forward=false", "--ip-masq=false"]
        command += [f"--add-runtime=nvidia={run}/nvidia"]
        with (self.rig.scratch / "second-engine.log").open("a") as log:
            self.process = subprocess.Popen(
                command, env=self.rig.environment, stdout=log, stderr=log
            )
        wait_for(self.answers, "dockerd")

    def answers(self):
        return self.rig.docker("-H", self.host, "info", check=False).returncode == 0

    def kill(self):
        self.process.kill()
        self.process.wait()

    def remove(self):
        self.process.terminate()
        self.process.wait(120)
        mounts = [line.split()[1] for line in Path("/proc/mounts").read_text().splitlines()]
        for mount in reversed(mounts):
            if any(Path(mount).is_relative_to(folder) for folder in (self.run, self.data)):
                subprocess.run(["umount", "--lazy", mount], check=True)
        subprocess.run(["rm", "-rf", self.run, self.data], check=True)


@contextmanager
def second_engine(rig):
    engine = SecondEngine(rig)
    try:
        engine.start()
        yield engine
    finally:
        engine.remove()
