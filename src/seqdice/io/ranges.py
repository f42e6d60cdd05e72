"""Ranges of a plain or a BGZF file, whose plain bytes can be read without the rest of the file.

BGZF is gzip in blocks of at most 64 KiB, each with a header that can be told by sight. A range has
the blocks that start in it. So no index is needed, and ranges that cover a file have it all once.
"""

import io
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO, NamedTuple

from seqdice.errors import InputError
from seqdice.io.compression import BGZF_LARGEST_BLOCK, bgzf_block_in
from seqdice.io.streams import FilePath, FileVersion, InputStream, display_name, new_buffer
from seqdice.parallel import slices

_BGZF_RATIO = 8  # a range of BGZF is so much shorter, for about as much work


class FileRange(NamedTuple):
    """Stored bytes of a file. It pickles, and is opened by whichever thread or process reads it."""

    path: FilePath
    version: FileVersion
    start: int
    stop: int
    is_bgzf: bool

    @contextmanager
    def open(self) -> Iterator["OpenRange"]:
        with open(self.path, "rb", buffering=0) as file:
            self.version.require_unchanged(file.fileno(), display_name(self.path))
            yield OpenRange(file, self)


def ranges_of(path: FilePath, stream: InputStream, size: int) -> list[FileRange]:
    """Ranges of about `size` plain bytes; none if the file is small, or must be read in order."""
    if stream.compressed and not stream.is_bgzf:
        return []
    version = FileVersion.of(path)
    parts = slices(version.size, max(1, size // _BGZF_RATIO) if stream.is_bgzf else size)
    ranges = [FileRange(path, version, part.start, part.stop, stream.is_bgzf) for part in parts]
    return ranges if len(ranges) > 1 else []


class OpenRange:
    """The plain bytes of a range, and of what comes before it."""

    def __init__(self, file: BinaryIO, stored: FileRange) -> None:
        self._file = file
        self._name = display_name(stored.path)
        self._is_bgzf = stored.is_bgzf
        self._start, self._stop = stored.start, stored.stop
        end = stored.version.size
        if stored.is_bgzf:
            self._start = self._next_block(stored.start, stored.stop)
            # Ordinary gzip may lie among the blocks. It goes with the block before it.
            self._stop = (
                self._next_block(stored.stop, end) if self._start < stored.stop else self._start
            )
        self.is_empty = self._start == self._stop
        self.is_last = self._stop == end and not self.is_empty
        self.lacks_end_marker = False  # known once the last range has been read

    def _stored(self, start: int, stop: int) -> bytes:
        self._file.seek(start)
        return self._file.read(stop - start)

    def _next_block(self, start: int, stop: int) -> int:
        """Where the first block starts that does so between these offsets; or else `stop`."""
        if start == 0:  # whatever size its header gives, or looking back would never end
            return 0
        for offset in range(start, stop, BGZF_LARGEST_BLOCK):
            found = bgzf_block_in(self._stored(offset, offset + 2 * BGZF_LARGEST_BLOCK + 32))
            if found is not None:
                return min(offset + found, stop)
        return stop

    def _inflated(self, start: int, stop: int) -> InputStream:
        stream = InputStream(self._name, io.BytesIO(self._stored(start, stop)))
        stream.needs_end_marker = False
        return stream

    def chunks(self, size: int) -> Iterator[memoryview]:
        """The range's plain bytes, `size` at a time. Each chunk overwrites the one before."""
        if self._is_bgzf:
            stream = self._inflated(self._start, self._stop)
            yield from stream.chunks(size, reuse=True)
            self.lacks_end_marker = stream.lacks_end_marker
            return
        buffer = new_buffer(size)
        self._file.seek(self._start)
        for part in slices(self._stop - self._start, size):
            chunk = buffer[: part.stop - part.start]
            if self._file.readinto(chunk) < len(chunk):  # type: ignore[attr-defined]
                raise InputError(f"{self._name} shrank while it was being read.")
            yield chunk

    def before(self, size: int) -> tuple[bytes, bool]:
        """The `size` plain bytes before the range, or fewer; and whether those start the file."""
        if not self._is_bgzf:
            return self._stored(max(0, self._start - size), self._start), size >= self._start
        found: deque[bytes] = deque()
        length = 0
        stop = self._start
        reach = max(size // 4, BGZF_LARGEST_BLOCK // 2)  # in stored bytes
        while length < size and stop > 0:
            start = self._next_block(max(0, stop - reach), stop)
            if start == stop:
                reach *= 2
                continue
            found.appendleft(self._inflated(start, stop).readall())
            length += len(found[0])
            stop = start
        return b"".join(found)[-size:], stop == 0 and length <= size
