"""Where imgbuild keeps what outlasts a run."""

import os
from pathlib import Path


def state_folder() -> Path:
    return _folder("STATE", ".local/state")


def cache_folder() -> Path:
    """Deleting it loses only time."""
    return _folder("CACHE", ".cache")


def _folder(kind: str, under_home: str) -> Path:
    if own := os.environ.get(f"IMGBUILD_{kind}_DIR"):
        return Path(own)
    shared = os.environ.get(f"XDG_{kind}_HOME") or os.environ.get("LOCALAPPDATA")
    return (Path(shared) if shared else Path.home() / under_home) / "imgbuild"
