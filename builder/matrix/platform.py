"""The `base`, `os` and `driver` keys."""

import difflib
import re
from dataclasses import replace

from builder.compat.bases import NVIDIA_REPOSITORY, CondaForge, Nvidia, OwnImages, Provider
from builder.compat.facts import Facts
from builder.compat.stack import parse_driver
from builder.document import Fields, Node, Problems
from builder.errors import choose_from
from builder.matrix.model import Axes, Platform
from builder.recipes.values import parse_word, read_image, read_repository

PLATFORM_KEYS = ("base", "os", "driver")

_RELEASE = "0123456789."
_KEYS_OF_PROVIDER = {
    "nvidia": ("mirror",),
    "conda-forge": ("os_image",),
    "own": ("image", "devel", "runtime"),
}


def read_platform(
    fields: Fields,
    inherited: Platform,
    *,
    axes: Axes | None,
    repository: str,
    facts: Facts,
    problems: Problems,
) -> Platform:
    """`axes` are the entry's, or None at the top of the file."""
    platform = replace(
        inherited,
        system=fields.get("os", lambda node: _system(node, facts), inherited.system),
        driver=fields.get("driver", lambda node: node.parse(parse_driver), inherited.driver),
    )
    if "base" in fields:
        with problems.gather():
            keys = [key for each in _KEYS_OF_PROVIDER.values() for key in each]
            base = Fields(
                _long_form(fields["base"]), ["provider", *keys, "micromamba_image"], problems
            )
            platform = replace(
                platform,
                provider=_provider(base, axes, repository),
                micromamba_image=base.get(
                    "micromamba_image", read_image, platform.micromamba_image
                ),
            )
    if isinstance(platform.provider, OwnImages) and "os" not in fields:
        # The file's `os` chooses among bases, and says nothing of an image of one's own.
        return replace(platform, system=None)
    return platform


def _system(node: Node, facts: Facts) -> str:
    """`Ubuntu 22.04 LTS`, `ubuntu:22.04` and `22.04` are all ubuntu22.04."""
    typed = node.parse(lambda text: parse_word(re.sub(r"[\s:-]", "", text))).removesuffix("lts")
    # An OS outside the facts is allowed, but one that is nearly in them is a slip.
    families = {name.rstrip(_RELEASE) for name in facts.system_names}
    family = typed.rstrip(_RELEASE)
    if family not in families and difflib.get_close_matches(family, families, cutoff=0.8):
        raise node.error(f"there is no OS {typed!r}", choose_from(typed, facts.system_names))
    fitting = [name for name in facts.system_names if re.sub("^[a-z]+", "", name) == typed]
    return fitting[0] if len(fitting) == 1 else typed


def _long_form(node: Node) -> Node:
    """A single value is a provider; or, with a tag, an image; or else a mirror."""
    if isinstance(node.value, dict):
        return node
    text = node.text().strip()
    last = text.rpartition("/")[2]
    key = "image" if ":" in last else "mirror" if "/" in text else "provider"
    return replace(node, value={key: node})


def _provider(base: Fields, axes: Axes | None, repository: str) -> Provider:
    implied = {name for name, keys in _KEYS_OF_PROVIDER.items() if any(k in base for k in keys)}
    if "provider" in base:
        name, names = base["provider"].word(), ("nvidia", "conda-forge")
        if name not in names:
            raise base["provider"].error(f"there is no provider {name!r}", choose_from(name, names))
        implied.add(name)
    if len(implied) > 1:
        raise base.node.error(
            "this base mixes the keys of different providers",
            "`mirror` goes with nvidia, `os_image` with conda-forge, and `image` stands alone",
        )
    if implied == {"conda-forge"}:
        os_image = base.get("os_image", read_image, None)
        return CondaForge(repository=f"{repository}-base", os_image=os_image)
    if implied == {"own"}:
        return _own_images(base, axes)
    return Nvidia(repository=base.get("mirror", read_repository, NVIDIA_REPOSITORY))


def _own_images(base: Fields, axes: Axes | None) -> OwnImages:
    if axes is None or len(axes.cuda) != 1 or len(axes.cudnn) != 1 or len(axes.cuda[0].parts) < 2:
        raise base.node.error(
            "imgbuild cannot know which CUDA and cuDNN an image of your own holds",
            "put `base:` in an entry with one `cuda: X.Y` and one `cudnn:` (or `none`)",
        )
    devel, runtime = (
        read_image(base[key if key in base or "image" not in base else "image"])
        for key in ("devel", "runtime")
    )
    return OwnImages(devel=devel, runtime=runtime, cuda=axes.cuda[0], cudnn=axes.cudnn[0])
