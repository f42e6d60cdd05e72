"""Input files as streams of plain bytes: decompressed by content, and checked to their end."""

import io
import os
import re
import stat
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, BinaryIO

from seqdice.errors import InputError, MissingFileError

FilePath = str | os.PathLike[str]

_GZIP_MAGIC = b"\x1f\x8b"
_OTHER_MAGIC = (b"BZh", b"\xfd7zXZ\x00", b"\x28\xb5\x2f\xfd")  # bzip2, xz, zstd

# SAM specification, section 4.1. The group is the block's size less one.
_BGZF_HEADER = re.compile(rb"\x1f\x8b\x08\x04.{6}\x06\x00BC\x02\x00(..)", re.DOTALL)
_BGZF_LARGEST_BLOCK = 1 << 16


def display_name(path: FilePath) -> str:
    return "standard input" if path == "-" else os.fspath(path)


def file_size(path: FilePath) -> int | None:
    """The size of a regular file, or None for a pipe. Refuses what cannot be opened."""
    if path == "-":
        return None
    try:
        status = os.stat(path)
    except (OSError, ValueError) as error:
        raise _cannot_open(path, error) from None
    if stat.S_ISDIR(status.st_mode):
        raise InputError(f"{display_name(path)} is a folder, not a file.")
    return status.st_size if stat.S_ISREG(status.st_mode) else None


def _cannot_open(path: FilePath, error: Exception) -> InputError:
    name = display_name(path)
    if re.fullmatch(r"(?i:[ACGTUN\s-]{3,})|[A-Z*\s-]{10,}|[>@].*\n(?s:.*)", name):
        return MissingFileError(
            f"No file is named {name[:30] + '...' * (len(name) > 30)!r}, which looks like a "
            'sequence. A str names a file; pass a sequence as bytes or as {"name": sequence}.'
        )
    kind = MissingFileError if isinstance(error, FileNotFoundError) else InputError
    return kind(f"{name}: {getattr(error, 'strerror', error)}.")


class _RawTap(io.RawIOBase):
    """The stored bytes on their way to the decompressor. It has no name for xopen to trust."""

    def __init__(self, file: io.BufferedIOBase) -> None:
        self._file = file
        self.magic = self._unread = file.read(6)
        self.position = 0
        self._tail = b""

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        view = memoryview(buffer)
        head, self._unread = self._unread[: len(view)], self._unread[len(view) :]
        view[: len(head)] = head
        size = len(head)
        # Looping here, not inside readinto(), lets Ctrl-C through between two reads of a pipe.
        while size < len(view) and (more := self._file.readinto1(view[size:])):
            size += more
        self.position += size
        if self.magic.startswith(_GZIP_MAGIC):
            self._tail = (self._tail + view[:size])[-_BGZF_LARGEST_BLOCK:]
        return size

    def lacks_bgzf_end(self) -> bool:
        """Whether the last gzip member is a BGZF block with data, instead of the empty marker."""
        return self._tail[-4:] != bytes(4) and any(
            header.start() + int.from_bytes(header[1], "little") + 1 == len(self._tail)
            for header in _BGZF_HEADER.finditer(self._tail)
        )


class InputStream(io.RawIOBase):
    """A file's plain bytes. A read fills its buffer unless the file ends, and damage raises."""

    def __init__(self, name: str, file: io.BufferedIOBase) -> None:
        self.name = name
        self._tap = _RawTap(file)
        self.compressed = self._tap.magic.startswith((_GZIP_MAGIC, *_OTHER_MAGIC))
        self._plain: Any = _decompressor(self._tap) if self.compressed else self._tap

    @property
    def stored_bytes_read(self) -> int:
        return self._tap.position

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            size: int = self._plain.readinto(buffer)
        except MemoryError:
            raise
        except Exception as error:  # each codec has its own type
            raise InputError(f"{self.name} is truncated or damaged: {error}.") from error
        if size < len(buffer) and self._tap.lacks_bgzf_end():
            raise InputError(f"{self.name} is truncated: its BGZF end marker is missing.")
        return size


def _decompressor(tap: _RawTap) -> BinaryIO:
    from xopen import xopen  # 15 ms that a plain file should not pay

    # Only without threads does xopen report every truncation.
    stream = xopen(io.BufferedReader(tap, 1 << 17), "rb", threads=0)
    if tap.magic.startswith(_OTHER_MAGIC):
        # These take damage near the start of a later stream for the end of the file, and have no
        # public way to say otherwise.
        codec: Any = getattr(stream, "raw", stream)
        codec._buffer.raw._trailing_error = ()
    return stream


@contextmanager
def open_input(path: FilePath) -> Iterator[InputStream]:
    """Open a file, or standard input for ``-``."""
    with ExitStack() as stack:
        try:
            file: Any = sys.stdin.buffer if path == "-" else stack.enter_context(open(path, "rb"))
        except OSError as error:
            raise _cannot_open(path, error) from None
        yield InputStream(display_name(path), file)
