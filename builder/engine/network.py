"""A company network's settings, in forms that reach a build and not its image."""

import shlex
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from builder.engine.references import DOCKER_HUB, Reference

_MIRRORS_VARIABLE = "IMGBUILD_MIRRORS_SECRET"


@dataclass(frozen=True, kw_only=True)
class Network:
    mode: str | None = None
    ca_bundle: Path | None = None
    apt_mirror: str | None = None
    conda_mirror: str | None = None
    pip_index: str | None = None
    #: HOST[/PATH] that holds Docker Hub's images under their own names.
    registry_mirror: str | None = None

    def environment(self) -> dict[str, str]:
        """For buildx. A URL may hold a password, so none goes on a command line."""
        mirrors = {
            "APT_MIRROR": self.apt_mirror,
            "CONDA_MIRROR": self.conda_mirror,
            "PIP_INDEX_URL": self.pip_index,
        }
        lines = [f"{name}={shlex.quote(url)}\n" for name, url in mirrors.items() if url]
        return {_MIRRORS_VARIABLE: "".join(lines)} if lines else {}

    def arguments(self, images: Iterable[str]) -> list[str]:
        """For `buildx build`, of a Dockerfile that pulls these images."""
        arguments = [f"--network={self.mode}"] if self.mode else []
        if self.ca_bundle:
            # The value is a line of CSV.
            source = str(self.ca_bundle.absolute()).replace('"', '""')
            arguments.append(f'--secret=id=ca-bundle,"src={source}"')
        if self.environment():
            arguments.append(f"--secret=id=mirrors,env={_MIRRORS_VARIABLE}")
        for image in images:
            if (mirrored := self.mirrored(image)) != image:
                arguments.append(f"--build-context={image}=docker-image://{mirrored}")
        return arguments

    def mirrored(self, image: str) -> str:
        """The name under which an image is really fetched."""
        reference = Reference.parse(image)
        if not self.registry_mirror or reference.host != DOCKER_HUB:
            return image
        mark = "@" if "@" in image else ":"
        return f"{self.registry_mirror}/{reference.path}{mark}{reference.version}"
