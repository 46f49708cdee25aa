"""CUDA's fat binaries, read by their headers.

A section holds a run of containers, normally one per source file. A container holds a run of
entries, each the same code for one arch. NVIDIA does not publish the layout, so kinds and flags
that are not known here are passed over. docs/audit.md has the fields.
"""

import struct
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from builder.audit.limits import MAX_COMBINATIONS, MAX_ENTRIES, DamageError
from builder.audit.stubs import MAX_STUB, is_stub
from builder.audit.view import View
from builder.compat.arch import Arch

#: The magic number, version 1, and a header of 16 bytes.
MAGIC = bytes.fromhex("50ed55ba01001000")

_CONTAINER = struct.Struct("<8sQ")
# kind, header size, stored size, arch, flags, uncompressed size
_ENTRY = struct.Struct("<H2xIQ12xI8xQ8xQ")
_PTX, _CUBIN = 1, 2
_SUFFIXES = {0x100000: "a", 0x200000: "f"}
_SUFFIX_BITS = sum(_SUFFIXES)
_PLAUSIBLE_ARCHS = range(10, 1000)
_MAX_ENTRIES_PER_CONTAINER = 256
#: Each takes up to a millisecond. Later ones count as code, and so are judged.
_MAX_STUB_CHECKS = 2000
_PADDING_STEP = 2**16
#: Linux libraries have no gaps, and a container with any code in it is longer than this.
_MAX_GAP = 512

# An entry's kind, arch number and suffix bits.
_Key = tuple[int, int, int]


@dataclass(frozen=True, kw_only=True)
class Containers:
    """All the containers of a library that hold one combination of archs."""

    count: int
    sass: frozenset[Arch]
    #: The uncompressed bytes of PTX for each arch, over all of these containers.
    ptx: Mapping[Arch, int]
    #: False for a link stub, which says nothing of where the kernels run.
    has_kernels: bool


GpuCode = tuple[Containers, ...]


class Tally:
    """Reads the containers of one file, in any number of ranges, and sums them up."""

    def __init__(self) -> None:
        self._counts: Counter[tuple[frozenset[_Key], bool]] = Counter()
        self._sizes: dict[tuple[frozenset[_Key], bool], Counter[_Key]] = {}
        self._headers = 0
        self._stub_checks = 0

    def walk(self, section: View, *, is_padded: bool) -> None:
        """A range that holds nothing but containers, and zeros between them."""
        end = 0
        while end < section.size:
            start = _skip_zeros(section, end)
            if start - end == section.size or (start - end > _MAX_GAP and not is_padded):
                raise DamageError("its GPU code is overwritten with zeros")
            end = self._container(section, start) if start < section.size else start

    def search(self, data: View, *, strict: bool) -> None:
        """A range with containers among other data. Unless `strict`, a broken one is chance."""
        offset = 0
        while (found := data.find(MAGIC, offset)) is not None:
            try:
                offset = self._container(data, found)
            except DamageError:
                if strict or self._headers > MAX_ENTRIES:
                    raise
                offset = found + len(MAGIC)

    def total(self) -> GpuCode:
        return tuple(
            Containers(
                count=self._counts[keys, has_kernels],
                sass=frozenset(_arch(key) for key in keys if key[0] == _CUBIN),
                ptx={_arch(key): size for key, size in sizes.items() if key[0] == _PTX},
                has_kernels=has_kernels,
            )
            for (keys, has_kernels), sizes in self._sizes.items()
        )

    def _count_header(self) -> None:
        self._headers += 1
        if self._headers > MAX_ENTRIES:
            raise DamageError(f"it has over {MAX_ENTRIES:,} pieces of GPU code")

    def _container(self, data: View, offset: int) -> int:
        """Returns where it ends."""
        self._count_header()
        magic, size = data.unpack(_CONTAINER, offset, "a fat binary")
        if magic != MAGIC:
            raise DamageError("its GPU code section holds something that is not a fat binary")
        entries = data.part(offset + _CONTAINER.size, size, "a fat binary")
        sizes: dict[_Key, int] = {}
        last_cubin, may_be_stub, position = (0, 0, 0), True, 0
        while position < size:
            self._count_header()
            kind, header, stored, number, flags, whole = entries.unpack(
                _ENTRY, position, "an entry"
            )
            payload = position + header
            position = payload + stored
            if header < _ENTRY.size or position > size:
                raise DamageError("a fat binary's entries do not add up to its size")
            if kind not in (_PTX, _CUBIN):
                continue
            if number not in _PLAUSIBLE_ARCHS or not stored:
                raise DamageError("a fat binary has an entry with no arch or no code")
            key = kind, number, flags & _SUFFIX_BITS
            sizes[key] = sizes.get(key, 0) + (whole or stored)
            if len(sizes) > _MAX_ENTRIES_PER_CONTAINER:
                raise DamageError("a fat binary names more archs than there are")
            if may_be_stub := may_be_stub and kind == _CUBIN and max(whole, stored) <= MAX_STUB:
                last_cubin = payload, stored, flags
        if sizes:
            payload, stored, flags = last_cubin
            self._stub_checks += may_be_stub
            may_be_stub = may_be_stub and self._stub_checks <= _MAX_STUB_CHECKS
            self._add(sizes, not (may_be_stub and is_stub(entries.peek(payload, stored), flags)))
        return offset + _CONTAINER.size + entries.size

    def _add(self, sizes: Mapping[_Key, int], has_kernels: bool) -> None:
        combination = frozenset(sizes), has_kernels
        self._counts[combination] += 1
        self._sizes.setdefault(combination, Counter()).update(sizes)
        if len(self._sizes) > MAX_COMBINATIONS:
            raise DamageError(f"it has over {MAX_COMBINATIONS:,} combinations of archs")


def _arch(key: _Key) -> Arch:
    _, number, bits = key
    return Arch(number, next((suffix for bit, suffix in _SUFFIXES.items() if bits & bit), ""))


def _skip_zeros(data: View, offset: int) -> int:
    step = 64
    while (chunk := data.peek(offset, step)) and not (rest := chunk.lstrip(b"\0")):
        offset, step = offset + len(chunk), _PADDING_STEP
    return offset + len(chunk) - len(rest) if chunk else offset
