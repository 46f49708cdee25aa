"""The sections and the dynamic table of a 64-bit little-endian ELF file."""

import struct
from typing import NamedTuple

from builder.audit.layout import Layout
from builder.audit.limits import MAX_SECTIONS, DamageError
from builder.audit.view import View

MAGIC = b"\x7fELF"
#: All that CUDA runs on.
MAGIC_64_LITTLE = MAGIC + b"\x02\x01"

# type, program table, section table, program entry size and count, section entry size and count,
# the section that holds the names
_HEADER = struct.Struct("<16xH14xQQ6xHHHHH")
# type, offset, address, size in the file
_SEGMENT = struct.Struct("<I4xQQ8xQ16x")
# name, type, offset, size, link
_SECTION = struct.Struct("<II16xQQI20x")
_TAG = struct.Struct("<qQ")

_ET_REL, _ET_EXEC, _ET_DYN = 1, 2, 3
# POWER, x86-64 and Arm
_MACHINES = (21, 62, 183)
_PT_LOAD, _PT_DYNAMIC = 1, 2
_SHT_NOBITS = 8
_SHN_XINDEX = 0xFFFF
_DT_NEEDED, _DT_STRTAB, _DT_SONAME, _DT_RPATH, _DT_RUNPATH = 1, 5, 14, 15, 29
_MAX_TAGS = 1024
_LONGEST_NAME_OF_INTEREST = 24


class _Segment(NamedTuple):
    kind: int
    offset: int
    address: int
    size: int


def is_program(file: View) -> bool:
    """A program or a library, for a processor that CUDA runs on."""
    head = file.peek(0, 20)
    kind, machine = int.from_bytes(head[16:18], "little"), int.from_bytes(head[18:], "little")
    return head.startswith(MAGIC_64_LITTLE) and kind in (_ET_EXEC, _ET_DYN) and machine in _MACHINES


def read_elf(file: View) -> Layout:
    kind, programs, sections, program_size, program_count, section_size, count, names = file.unpack(
        _HEADER, 0, "the ELF header"
    )
    if (program_count and program_size != _SEGMENT.size) or (
        sections and section_size != _SECTION.size
    ):
        raise DamageError("its ELF header is not valid")
    layout = Layout(is_object=kind == _ET_REL, has_sections=bool(sections))
    if sections:
        _read_sections(file, sections, count, names, layout)
    segments = [
        _Segment(*file.unpack(_SEGMENT, programs + index * _SEGMENT.size, "the program table"))
        for index in range(program_count)
    ]
    # A file of debug symbols keeps the segments of a program that it does not hold.
    if not sections:
        for segment in segments:
            file.part(segment.offset, segment.size, "a segment")
    _read_dynamic(file, segments, layout)
    return layout


def _read_sections(file: View, offset: int, count: int, names_index: int, layout: Layout) -> None:
    # Numbers too large for the header stand in the first section's entry.
    _, _, _, first_size, first_link = file.unpack(_SECTION, offset, "the section table")
    count = count or first_size
    names_index = first_link if names_index == _SHN_XINDEX else names_index
    if count > MAX_SECTIONS or not 0 < names_index < count:
        raise DamageError("its section table is not valid")
    table = file.part(offset, count * _SECTION.size, "the section table")
    _, _, names_offset, names_size, _ = table.unpack(_SECTION, names_index * _SECTION.size, "names")
    names = file.part(names_offset, names_size, "the table of section names")

    # In a linked file, __nv_relfatbin is only what went into the device link.
    code = (".nv_fatbin", "__nv_relfatbin") if layout.is_object else (".nv_fatbin",)
    for index in range(1, count):
        name_offset, kind, start, size, _ = table.unpack(
            _SECTION, index * _SECTION.size, "sections"
        )
        name = names.string(name_offset, _LONGEST_NAME_OF_INTEREST)
        if kind != _SHT_NOBITS and name in (*code, ".rodata"):
            group = layout.data if name == ".rodata" else layout.code
            group.append(file.part(start, size, f"the section {name}"))


def _read_dynamic(file: View, segments: list[_Segment], layout: Layout) -> None:
    dynamic = next((segment for segment in segments if segment.kind == _PT_DYNAMIC), None)
    if dynamic is None:
        return
    table = file.peek(dynamic.offset, min(dynamic.size, _MAX_TAGS * _TAG.size))
    tags = []
    for tag, value in _TAG.iter_unpack(table[: len(table) // _TAG.size * _TAG.size]):
        if not tag:
            break
        tags.append((tag, value))
    address = next((value for tag, value in tags if tag == _DT_STRTAB), -1)
    for segment in segments:
        if segment.kind == _PT_LOAD and 0 <= address - segment.address < segment.size:
            start = segment.offset + address - segment.address
            break
    else:
        return
    for tag, value in tags:
        if tag == _DT_NEEDED:
            layout.needs.append(file.string(start + value))
        elif tag == _DT_SONAME:
            layout.soname = file.string(start + value)
        elif tag in (_DT_RPATH, _DT_RUNPATH):
            layout.run_paths = file.string(start + value).split(":")
