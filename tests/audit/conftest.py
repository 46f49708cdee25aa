import tempfile
from pathlib import Path

import pytest

from tests.support.binaries import write


@pytest.fixture
def audit(cli, tmp_path):
    """`imgbuild audit --json` of a path, of a file with these bytes, or of a folder from a dict."""

    def run(subject, *arguments, arch="sm_86", name="subject"):
        if isinstance(subject, bytes | dict):
            subject = write(Path(tempfile.mkdtemp(dir=tmp_path)) / name, subject)
        return cli("audit", subject, *arguments, *(["--arch", arch] if arch else []), "--json")

    return run
