"""Streams that go only forward."""

import gzip
import zlib
from collections.abc import Callable

from builder.audit.limits import MIB, Allowance, refusal

#: Returns at most so many bytes, and none at the end.
Read = Callable[[int], bytes]

CHUNK = MIB


class Stream:
    def __init__(self, read: Read) -> None:
        self._read = read
        self._ahead = b""

    def read(self, size: int) -> bytes:
        """Fewer bytes only at the end."""
        parts = [self._ahead[:size]] if self._ahead else []
        self._ahead = self._ahead[size:]
        size -= sum(map(len, parts))
        while size > 0 and (part := self._read(size)):
            parts.append(part)
            size -= len(part)
        return b"".join(parts)

    def peek(self, size: int) -> bytes:
        head = self.read(size)
        self.unread(head)
        return head

    def unread(self, data: bytes) -> None:
        self._ahead = data + self._ahead

    def skip_zeros(self) -> bool:
        """Whether anything follows them."""
        step = 64
        while chunk := self.read(step):
            if rest := chunk.lstrip(b"\0"):
                self.unread(rest)
                return True
            step = 2**16
        return False

    def drain(self) -> None:
        while self.read(CHUNK):
            pass

    def take(self, size: int) -> "Stream":
        """The next `size` bytes, which must all be there."""

        def read(wanted: int) -> bytes:
            nonlocal size
            wanted = min(wanted, size)
            data = self.read(wanted)
            if len(data) < wanted:
                raise refusal("it is cut off")
            size -= wanted
            return data

        return Stream(read)


def metered(unpack: Read, failure: type[Exception], allowance: Allowance) -> Stream:
    """Counts what a decompressor yields, and turns its failures into a refusal."""

    def read(size: int) -> bytes:
        try:
            data = unpack(min(size, CHUNK))
        except (failure, zlib.error, gzip.BadGzipFile, EOFError) as error:
            raise refusal(f"its compressed data is cut off or corrupt ({error})") from None
        allowance.spend(len(data))
        return data

    return Stream(read)
