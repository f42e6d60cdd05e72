"""FASTA and FASTQ. Threads share a plain FASTA file by byte ranges; the rest is one stream."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import BinaryIO, NamedTuple

import numpy as np

from seqdice.errors import InputError
from seqdice.io.sequences import blocks
from seqdice.io.sequences.blocks import Block, Coding, DecodedPart, Part
from seqdice.io.sequences.fastx_parser import LONGEST_LINE, Parser
from seqdice.io.signatures import HEAD_SIZE, identify
from seqdice.io.streams import FilePath, FileVersion, InputStream, display_name, open_input
from seqdice.notes import note
from seqdice.parallel import slices

_FASTA_START = re.compile(rb"(?:\xef\xbb\xbf)?(?:[;#!][^\r\n]*+|\s)*+>")


def recognises(head: bytes) -> bool:
    """This format takes whatever is left, and its parser then says what else the file is."""
    return True


def parts(stream: InputStream, coding: Coding) -> Iterator[Part]:
    """Read and decode in the calling thread, and leave each block's kernel to a worker."""
    parser = Parser(stream.name, coding)
    text = memoryview(bytearray(blocks.BLOCK_SIZE))
    stream.needs_end_marker = False
    reported = 0
    while size := stream.readinto(text):
        yield DecodedPart(parser.parse(text[:size]), stream.stored_bytes_read - reported)
        reported = stream.stored_bytes_read
    # Some sequencers' software leaves the marker out. FASTQ can show that it ends on a whole read.
    if not parser.is_fastq:
        stream.require_end_marker()
    last = parser.finish()
    if stream.lacks_end_marker:
        note(f"{stream.name} ends on a whole read, but its BGZF end marker is missing.")
    yield DecodedPart(last, stream.stored_bytes_read - reported)


def ranges(path: FilePath, stream: InputStream) -> list[Part]:
    """The ranges of a plain FASTA file, or none for any other."""
    head = stream.peek(HEAD_SIZE)
    if stream.compressed or not _FASTA_START.match(head) or identify(head):
        return []
    file = _PlainFasta(path, FileVersion.of(path))
    return [_Range(file, part.start, part.stop) for part in slices(file.size, blocks.PART_SIZE)]


@dataclass(frozen=True)
class _PlainFasta:
    """A file whose ranges each open it for themselves, in whichever thread or process."""

    path: FilePath
    version: FileVersion
    _cuts: dict[int, int] = field(default_factory=dict)

    @property
    def size(self) -> int:
        return self.version.size

    @contextmanager
    def open(self) -> Iterator[BinaryIO]:
        with open(self.path, "rb") as file:
            self.version.require_unchanged(file.fileno(), display_name(self.path))
            yield file

    def cut(self, file: BinaryIO, offset: int) -> int:
        """Where ranges that meet at `offset` really do. It is kept, since both ask for it."""
        if offset not in self._cuts:
            self._cuts[offset] = offset if offset == self.size else _cut_before(file, offset)
        return self._cuts[offset]


class _Range(NamedTuple):
    """Bytes of a file. Ranges that cover the file have each of its words once."""

    fasta: _PlainFasta
    start: int
    stop: int

    @property
    def size(self) -> int:
        return self.stop - self.start

    def blocks(self, coding: Coding) -> Iterator[Block]:
        with self.fasta.open() as file:
            start, stop = self.fasta.cut(file, self.start), self.fasta.cut(file, self.stop)
            try:
                parser = _parser_at(file, start, coding)
                yield from _parse(file, start, stop, parser)
                if self.stop == self.fasta.size:
                    yield parser.finish()
            except InputError:
                # Only a pass from the start knows the line, and whether an earlier range failed.
                with open_input(self.fasta.path) as stream:
                    for _ in parts(stream, coding):
                        pass
                raise


def _cut_before(file: BinaryIO, offset: int) -> int:
    """An offset at or before this one that is not inside a header or comment.

    That is the start of the line, unless the line is too long to be either. If such a line is a
    header all the same, the range in which it starts sees enough of it to refuse it.
    """
    stop, step = offset, 256
    while stop > 0:
        if offset - stop > LONGEST_LINE:
            return offset
        start = max(0, stop - step, offset - LONGEST_LINE - 1)
        file.seek(start)
        text = file.read(stop - start)
        if (end := max(text.rfind(b"\n"), text.rfind(b"\r"))) >= 0:
            return start + end + 1
        stop, step = start, min(16 * step, blocks.BLOCK_SIZE)
    return 0


def _parser_at(file: BinaryIO, offset: int, coding: Coding) -> Parser:
    """A parser that has read far enough before `offset` to give the next block its lead.

    Line ends and headers give no codes, so it may have to try again from further back.
    """
    name = display_name(file.name)
    reach = 2 * coding.overlap + 2  # bytes
    file.seek(max(0, offset - 1))
    in_long_line = offset > 0 and file.read(1) not in b"\r\n"  # no other line is ever cut
    while True:
        start = max(0, offset - reach)
        if not (in_long_line and reach < LONGEST_LINE):
            start = _cut_before(file, start)
        file.seek(max(0, start - 1))
        parser = Parser(name, coding, resume_after=file.read(1)[0] if start else None)
        for _ in _parse(file, start, offset, parser):
            pass
        if start == 0 or len(parser.earlier) >= coding.overlap:
            return parser
        reach = 16 * (offset - start)


def _parse(file: BinaryIO, start: int, stop: int, parser: Parser) -> Iterator[Block]:
    text = np.empty(min(blocks.BLOCK_SIZE, stop - start), np.uint8).data
    file.seek(start)
    for offset in range(start, stop, blocks.BLOCK_SIZE):
        size = min(blocks.BLOCK_SIZE, stop - offset)
        if file.readinto(text[:size]) < size:  # type: ignore[attr-defined]
            raise InputError(f"{display_name(file.name)} shrank while it was being read.")
        yield parser.parse(text[:size])
