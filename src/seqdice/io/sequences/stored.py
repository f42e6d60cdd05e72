"""The stored file behind a stream: seeking in it, and how much of it each part covers."""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import BinaryIO, NamedTuple

from seqdice.io.sequences.blocks import Block, Coding, DecodedPart, Part
from seqdice.io.streams import InputStream
from seqdice.io.temporary import writing_temporary


class Sized(NamedTuple):
    """A part with another size; or, with no part, just progress."""

    part: Part | None
    size: int

    def blocks(self, coding: Coding) -> Iterable[Block]:
        return [] if self.part is None else self.part.blocks(coding)


def with_progress(parts: Iterable[Part], position: Callable[[], int]) -> Iterator[Part]:
    """The parts, each as large as the advance of `position`, in stored bytes, while it was made."""
    reported = 0
    for part in parts:
        size = max(0, position() - reported)
        reported += size
        # A decoded part stays one, so that those of tiny files can be joined.
        yield DecodedPart(part.block, size) if isinstance(part, DecodedPart) else Sized(part, size)
    if (rest := position() - reported) > 0:
        yield Sized(None, rest)


class SeekableFile(NamedTuple):
    """A stream's plain bytes, in a file on disk."""

    name: str
    file: BinaryIO
    size: int
    stored_size: int  # differs from `size` if the input was compressed

    def with_progress(self, parts: Iterable[Part]) -> Iterator[Part]:
        """For parts that come from reading the file, by us or through its descriptor."""
        descriptor = self.file.fileno()

        def to_the_end() -> Iterator[Part]:
            yield from parts
            os.lseek(descriptor, 0, os.SEEK_END)

        def position() -> int:
            return (
                min(os.lseek(descriptor, 0, os.SEEK_CUR), self.size) * self.stored_size // self.size
            )

        return with_progress(to_the_end(), position)


@contextmanager
def seekable(stream: InputStream) -> Iterator[SeekableFile]:
    """The stream's own file, or a temporary copy of a pipe or of a compressed file."""
    if stream.path is not None and not stream.compressed:
        with open(stream.path, "rb") as file:
            size = os.fstat(file.fileno()).st_size
            yield SeekableFile(stream.name, file, size, size)
        return
    with tempfile.TemporaryFile() as copy:
        with writing_temporary():
            shutil.copyfileobj(stream, copy)
            copy.flush()
        size = copy.tell()
        copy.seek(0)
        yield SeekableFile(stream.name, copy, size, stream.stored_bytes_read)
