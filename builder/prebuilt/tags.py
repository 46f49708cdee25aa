"""The tags in a repository. Only a moving tag and a fixed one say that an image has passed."""

import re

from builder.compat.arch import Arch, Archs

_MOVING = re.compile(r".+-cuda\d+\.\d+-(?:cudnn\d+|nocudnn)(?:-sm\d+[af]?)+")


def is_moving(tag: str) -> bool:
    """A target's id. It names the last image of that target that passed."""
    return bool(_MOVING.fullmatch(tag))


def is_fixed(tag: str) -> bool:
    return bool(re.fullmatch(rf"{_MOVING.pattern}-[0-9a-f]{{9}}", tag))


def archs_in(name: str) -> Archs:
    """Those of the target whose moving or fixed tag this is."""
    return tuple(
        filter(None, map(Arch.match, re.findall(r"-(sm\w+)", name.rpartition("cudnn")[2])))
    )


def fixed_tag(target_id: str, digest: str) -> str:
    """Nine digits are what the longest id leaves of a tag's 128 characters."""
    return f"{target_id}-{_digits(digest)[:9]}"


def candidate_tag(inputs: str) -> str:
    """Where a build waits until it is published. Any machine can work it out from the matrix."""
    return f"candidate-{_digits(inputs)[:32]}"


def evidence_tag(digest: str, arch: str) -> str:
    """One for each arch, so that runners with different cards do not overwrite each other."""
    return f"{evidence_prefix(digest)}{arch}"


def evidence_prefix(digest: str) -> str:
    return f"evidence-{_digits(digest)}-"


def _digits(digest: str) -> str:
    return digest.partition(":")[2]
