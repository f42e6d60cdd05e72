"""Output that appears whole or not at all."""

import errno
import io
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, BinaryIO, NoReturn, Self

from seqdice.io.compression import COMPRESSED_SUFFIXES, write_compressed
from seqdice.io.streams import FilePath, descriptor_of

Destination = FilePath | IO[bytes]


class _Onward(io.BufferedWriter):
    """For a descriptor that may be appending, where a writer must not go back to mend a header."""

    def seek(self, *_: int) -> NoReturn:
        raise io.UnsupportedOperation


def _is_stream(path: FilePath) -> bool:
    """A pipe or a device is written to, and must not be replaced."""
    return os.path.exists(path) and not os.path.isfile(path)


@contextmanager
def _draft_beside(path: FilePath) -> Iterator[tuple[Path, Path]]:
    """The file that `path` leads to, and the name of its draft, which is gone afterwards."""
    target = Path(path).resolve()
    # A rename needs no right to the file itself, so ask for that right here.
    if target.exists() and not (os.access(target, os.W_OK) and target.stat().st_mode & 0o222):
        raise PermissionError(errno.EACCES, "it is read-only", os.fspath(path))
    draft = target.with_name(f".seqdice-{os.urandom(6).hex()}.part")
    try:
        yield target, draft
    except OSError as error:
        if error.filename in (None, str(draft)):
            error.filename = os.fspath(path)
        raise
    finally:
        if draft.exists():
            draft.unlink()


def check_writable(path: FilePath) -> None:
    """Raise now the OSError that `open_output` would raise after the work."""
    if descriptor_of(path) is None and not _is_stream(path):
        with _draft_beside(path) as (_, draft):
            draft.touch()


@contextmanager
def open_output(path: FilePath) -> Iterator[BinaryIO]:
    """Write beside `path` and rename at the end, so that a failure leaves the old file whole."""
    if (descriptor := descriptor_of(path)) is not None:
        # Opening /dev/stdout anew would cut short a log that the shell has opened for appending.
        with _Onward(io.FileIO(descriptor, "w", closefd=False)) as onward:
            yield onward
    elif _is_stream(path):
        with open(path, "wb") as file:
            yield file
    else:
        with _draft_beside(path) as (target, draft):
            with open(draft, "xb") as file:
                if target.exists():
                    shutil.copymode(target, draft)
                yield file
            os.replace(draft, target)


def is_compressed_name(path: FilePath) -> bool:
    return Path(path).suffix.lower() in COMPRESSED_SUFFIXES


def content_suffix(path: Destination) -> str:
    """The suffix before any that asks for compression, in lower case. An open file has none."""
    if not isinstance(path, str | os.PathLike):
        return ""
    return Path(Path(path).stem if is_compressed_name(path) else path).suffix.lower()


def write_file(chunks: Iterable[bytes], path: Destination) -> None:
    """Write to an open file; or to a named one, compressed if the name says so."""
    if not isinstance(path, str | os.PathLike):
        path.writelines(chunks)
        return
    with open_output(path) as file:
        if is_compressed_name(path):
            write_compressed(chunks, file, Path(path).suffix.lower())
        else:
            file.writelines(chunks)


class PieceWriter:
    """`write_file` for a job that has several outputs, or whose threads can do the compressing."""

    def __init__(self, file: IO[bytes], compression: str | None = None) -> None:
        self.write = file.write  # takes what is `prepared`
        self._file = file
        self._compression = compression

    @classmethod
    @contextmanager
    def opened(cls, path: Destination) -> Iterator[Self]:
        if not isinstance(path, str | os.PathLike):
            yield cls(path)
            return
        compression = Path(path).suffix.lower() if is_compressed_name(path) else None
        with open_output(path) as file:
            yield cls(file, compression)

    def prepared(self, text: bytes) -> bytes:
        """A piece as it is to be stored. Any thread may call this."""
        if not (text and self._compression):
            return text
        write_compressed([text], piece := io.BytesIO(), self._compression, is_last=False)
        return piece.getvalue()

    def finish(self) -> None:
        """After the last piece."""
        if self._compression:
            write_compressed([], self._file, self._compression)
        self._file.flush()
