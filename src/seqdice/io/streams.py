"""Input files as streams of plain bytes: decompressed by content, and checked to their end."""

import io
import os
import re
import stat
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple

import numpy as np

from seqdice.errors import DiskError, InputError, MissingFileError
from seqdice.io.compression import (
    BGZF_LARGEST_BLOCK,
    MAGIC_SIZE,
    codec_of,
    decompressed,
    lacks_bgzf_end,
    starts_bgzf,
)

FilePath = str | os.PathLike[str]

NEEDS_FILES = "An executor needs files, not pipes, standard input or data in memory."

_DESCRIPTOR = re.compile(r"/(?:dev|proc/\d+(?:/task/\d+)?)/fd/(\d+)")
_MOST_LINKS = 40


def display_name(path: FilePath) -> str:
    return "standard input" if path == "-" else os.fspath(path)


def descriptor_of(path: FilePath) -> int | None:
    """The open descriptor that a name such as /dev/stdout or /dev/fd/3 stands for, if it does."""
    name = os.fspath(path)
    for _ in range(_MOST_LINKS):
        folder, last = os.path.split(name)
        if match := _DESCRIPTOR.fullmatch(os.path.join(os.path.realpath(folder), last)):
            return int(match[1])
        if not os.path.islink(name):
            break
        name = os.path.join(folder, os.readlink(name))
    return None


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


def is_file_for_all(path: FilePath) -> bool:
    """Whether any process that opens this name finds the same bytes, as often as it likes.

    A name such as /dev/stdin may lead to a regular file, but to another in each process.
    """
    return file_size(path) is not None and descriptor_of(path) is None


def shared_path(item: object) -> str:
    """The absolute path of an input that an executor's workers will open for themselves."""
    if not isinstance(item, str | os.PathLike) or not is_file_for_all(item):
        raise InputError(NEEDS_FILES)
    return os.path.abspath(item)


class FileVersion(NamedTuple):
    """What shows that a file which is opened again is the same, here or on another machine."""

    size: int
    modified: int
    inode: int
    machine: str  # each may number the inodes of a shared file system differently

    @classmethod
    def of(cls, file: FilePath | int) -> "FileVersion":
        """The present version of a file, by its name or its open descriptor."""
        status = os.stat(file)
        return cls(status.st_size, status.st_mtime_ns, status.st_ino, os.uname().nodename)

    def require_unchanged(self, file: FilePath | int, name: str) -> None:
        now = FileVersion.of(file)
        replaced = now.machine == self.machine and now.inode != self.inode
        if replaced or (now.size, now.modified) != (self.size, self.modified):
            raise InputError(f"{name} was changed or replaced while it was read.")


def _cannot_open(path: FilePath, error: Exception) -> InputError:
    name = display_name(path)
    if re.fullmatch(r"(?i:[ACGTUN\s-]{3,})|[A-Z*\s-]{10,}|[>@].*\n(?s:.*)", name):
        shown = name if len(name) <= 30 else f"{name[:30]}..."
        return MissingFileError(
            f"No file is named {shown!r}, which looks like a "
            'sequence. A str names a file; pass a sequence as bytes or as {"name": sequence}.'
        )
    kind = MissingFileError if isinstance(error, FileNotFoundError) else InputError
    return kind(f"{name}: {getattr(error, 'strerror', error)}.")


def new_buffer(size: int) -> memoryview:
    """Not zeroed, so that a tiny file touches little of it."""
    return np.empty(size, np.uint8).data


class _StoredBytes(io.RawIOBase):
    """The stored bytes on their way to the decompressor. It has no name for xopen to trust."""

    def __init__(self, file: io.BufferedIOBase) -> None:
        self._file = file
        self._unread = file.read(MAGIC_SIZE)
        self.codec = codec_of(self._unread)
        self.is_bgzf = starts_bgzf(self._unread)
        self.position = 0
        self.tail = b""  # of a gzip file so far, enough for its last BGZF block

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
        if self.codec == "gzip":
            self.tail = (self.tail + view[:size][-BGZF_LARGEST_BLOCK:])[-BGZF_LARGEST_BLOCK:]
        return size


class InputStream(io.RawIOBase):
    """A file's plain bytes. A read fills its buffer unless the file ends, and damage raises.

    So does BGZF without its end marker, unless the reader has set `needs_end_marker` to False
    because the content can show a cut by itself. It then finds out from `lacks_end_marker`.
    """

    def __init__(self, name: str, file: io.BufferedIOBase, path: FilePath | None = None) -> None:
        self.name = name
        self.path = path  # of a regular file; None for a pipe
        self._stored = stored = _StoredBytes(file)
        self.compressed = stored.codec is not None
        self.is_bgzf = stored.is_bgzf
        self._plain: Any = decompressed(stored, stored.codec) if stored.codec else stored
        self._peeked = b""
        self.needs_end_marker = True
        self.lacks_end_marker = False

    @property
    def stored_bytes_read(self) -> int:
        return self._stored.position

    def readable(self) -> bool:
        return True

    def peek(self, size: int) -> bytes:
        """The next `size` bytes, or all that are left, which the next read gives again."""
        if size > len(self._peeked):
            more = new_buffer(size - len(self._peeked))
            self._peeked += more[: self._decompress_into(more)]
        return self._peeked[:size]

    def readinto(self, buffer: Any) -> int:
        view = memoryview(buffer).cast("B")
        size = min(len(self._peeked), len(view))
        view[:size] = self._peeked[:size]
        self._peeked = self._peeked[size:]
        size += self._decompress_into(view[size:])
        if size < len(view):
            self.lacks_end_marker = lacks_bgzf_end(self._stored.tail)
            if self.needs_end_marker and self.lacks_end_marker:
                raise InputError(f"{self.name} is truncated: its BGZF end marker is missing.")
        return size

    def chunks(self, size: int, reuse: bool = False) -> Iterator[memoryview]:
        """The rest, `size` bytes at a time. With `reuse`, each chunk overwrites the one before."""
        buffer = new_buffer(size)
        while filled := self.readinto(buffer):
            yield buffer[:filled]
            buffer = buffer if reuse else new_buffer(size)

    def _decompress_into(self, view: memoryview) -> int:
        try:
            return self._plain.readinto(view)
        except (MemoryError, InputError, DiskError):  # which a stream inside this one explains
            raise
        except Exception as error:  # each codec has its own type
            raise InputError(f"{self.name} is truncated or damaged: {error}.") from error


@contextmanager
def open_input(path: FilePath) -> Iterator[InputStream]:
    """Open a file, or standard input for ``-``."""
    if path == "-" and sys.stdin is None:
        raise InputError("standard input is closed.")
    with ExitStack() as stack:
        try:
            file: Any = sys.stdin.buffer if path == "-" else stack.enter_context(open(path, "rb"))
        except OSError as error:
            raise _cannot_open(path, error) from None
        yield InputStream(display_name(path), file, None if file_size(path) is None else path)
