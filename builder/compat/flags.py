"""Arch flags in each build system's spelling: machine code for each arch, PTX for the newest."""

from collections.abc import Iterable
from dataclasses import dataclass

from builder.compat.arch import Arch


@dataclass(frozen=True, kw_only=True)
class ArchFlags:
    #: nvcc's arguments, one per item.
    gencode: tuple[str, ...]
    #: CMAKE_CUDA_ARCHITECTURES
    cmake: str
    #: TORCH_CUDA_ARCH_LIST
    torch: str

    @classmethod
    def of(cls, archs: Iterable[Arch]) -> "ArchFlags":
        ordered = sorted(set(archs))
        # Of sm_90 and sm_90a, the plain one gets the PTX: only that can serve a later card.
        newest = max(ordered, key=lambda arch: (arch.number, not arch.suffix))
        return cls(
            gencode=tuple(
                f"-gencode=arch={arch.virtual},code="
                + (f"[{arch},{arch.virtual}]" if arch == newest else str(arch))
                for arch in ordered
            ),
            cmake=";".join(arch.short + ("" if arch == newest else "-real") for arch in ordered),
            torch=";".join(arch.dotted + ("+PTX" if arch == newest else "") for arch in ordered),
        )
