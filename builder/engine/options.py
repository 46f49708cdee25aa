"""What the user hands on to buildx."""

import re
from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class BuildxOptions:
    #: None for the engine's own.
    builder: str | None = None
    cache_from: tuple[str, ...] = ()
    cache_to: tuple[str, ...] = ()
    sbom: str | None = None
    provenance: str | None = None

    @property
    def attestations(self) -> list[str]:
        asked = {"sbom": self.sbom, "provenance": self.provenance}
        return [
            f"--{kind}={value}" for kind, value in asked.items() if value not in (None, "false")
        ]

    def caches(self, **names: str) -> list[str]:
        """With each `{name}` filled in."""
        flags = [f"--cache-from={each}" for each in self.cache_from]
        flags += [f"--cache-to={each}" for each in self.cache_to]
        return [re.sub(r"\{(\w+)\}", lambda m: names.get(m[1], m[0]), flag) for flag in flags]
