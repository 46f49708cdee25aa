"""Installed outside the checkout, imgbuild still has its matrix, templates, facts and recipes."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.cli import snapshot
from tests.support.rig import ROOT


def run(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture
def repository(tmp_path):
    """The working tree as a git repository of its own, so that edits count before a commit."""
    folder = tmp_path / "repository"
    shutil.copytree(ROOT, folder, ignore=shutil.ignore_patterns(".?*", "build", "__pycache__"))
    git = ("git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@example.test")
    for arguments in (["init"], ["add", "."], ["commit", "-m", "all"]):
        run(*git, *arguments)
    return folder


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_it_renders_what_the_checkout_renders(cli, repository, origin):
    run(sys.executable, "-m", "venv", "--without-pip", "venv")
    programs = Path("venv", "Scripts" if os.name == "nt" else "bin").absolute()
    pip = (sys.executable, "-m", "pip")
    if origin == "wheel":
        run(*pip, "wheel", "--no-deps", repository)
        (package,) = Path().glob("imgbuild-*.whl")
    else:
        package = f"git+{repository.as_uri()}"
    run(*pip, "--python", "venv", "install", "--no-compile", package)
    repository.rename("moved")
    run(programs / "imgbuild", "render", "-o", "installed")
    cli("render", "-o", "checkout")
    assert snapshot("installed") == snapshot("checkout") != {}
