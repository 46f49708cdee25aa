"""Cubins with no kernel in them. nvcc's link step adds one, for its default arch if it is given
none, so that a library for sm_86 alone seems to be half sm_52."""

#: Uncompressed. Stubs have about a kilobyte.
MAX_STUB = 4096

_LZ4, _ZSTD = 0x2000, 0x8000
_LZ4_MORE, _LZ4_MIN_MATCH = 15, 4


def is_stub(payload: bytes, flags: int) -> bool:
    """What cannot be unpacked counts as code, and so is judged."""
    cubin = _lz4(payload) if flags & _LZ4 else _zstd(payload) if flags & _ZSTD else payload
    return cubin.startswith(b"\x7fELF") and b".symtab\0" in cubin and b".text" not in cubin


def _zstd(frame: bytes) -> bytes:
    import zstandard

    try:
        return zstandard.ZstdDecompressor().stream_reader(frame).read(MAX_STUB)
    except zstandard.ZstdError:
        return b""


def _lz4(block: bytes) -> bytes:
    """A block is runs of literal bytes, each followed by a copy of earlier output."""
    output, position = bytearray(), 0

    def length(first: int) -> int:
        nonlocal position
        total, more = first, first == _LZ4_MORE
        while more and position < len(block):
            total, more = total + block[position], block[position] == 0xFF
            position += 1
        return min(total, MAX_STUB)

    while position < len(block) and len(output) < MAX_STUB:
        token, position = block[position], position + 1
        literals = length(token >> 4)
        output += block[position : position + literals]
        position += literals + 2
        distance = int.from_bytes(block[position - 2 : position], "little")
        if not distance:
            break
        if distance > len(output):
            return b""
        copied = length(token & _LZ4_MORE) + _LZ4_MIN_MATCH
        output += (output[-distance:][:copied] * (copied // distance + 1))[:copied]
    return bytes(output)
