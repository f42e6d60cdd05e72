"""FASTA and FASTQ, in parts that threads can decode for themselves.

    a large plain or BGZF file     ranges, each read, inflated and decoded by one thread
    any other file                 one thread at a time inflates it, and all decode
    a pipe, or wrapped FASTQ       the calling thread decodes it, and the others run the kernels

Only a pass from the start knows the line of a fault, and whether it is the first. So a part that
meets one makes that pass, which is why a pipe is not divided.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Literal, NamedTuple

from seqdice.errors import InputError
from seqdice.io.ranges import FileRange, ranges_of
from seqdice.io.sequences import blocks
from seqdice.io.sequences.blocks import Block, Coding, DecodedPart, Part
from seqdice.io.sequences.fastx_parser import Parser, refuse_other_formats
from seqdice.io.sequences.fastx_resume import parser_after
from seqdice.io.signatures import HEAD_SIZE, identify
from seqdice.io.streams import FilePath, InputStream, display_name, open_input
from seqdice.notes import note

_FASTA_START = re.compile(rb"(?:\xef\xbb\xbf)?(?:[;#!][^\r\n]*+|\s)*+>")
_FOUR_LINES = re.compile(rb"(?:\xef\xbb\xbf)?\s*+(?:@.*+\n.*+\n\+.*+\n.*+\n\s*+){2}")
_LONGEST_FIRST_READS = 1 << 21  # bytes; a file of longer ones, such as contigs, is not divided
_BLOCKS_IN_A_PART = 4  # of a stream


def recognises(head: bytes) -> bool:
    """This format takes whatever is left, and then says what else the file is."""
    return True


def parts(stream: InputStream, coding: Coding) -> Iterator[Part]:
    """The parts of a file that is read from its start to its end."""
    refuse_other_formats(stream.name, stream.peek(HEAD_SIZE), coding)
    path = stream.path
    is_large_file = path is not None and len(stream.peek(blocks.BLOCK_SIZE)) == blocks.BLOCK_SIZE
    if not (path and is_large_file and (kind := _divisible_kind(stream))):
        yield from _decoded_parts(stream, coding)
        return
    with _first_fault_reported(path, coding):
        yield from _undecoded_parts(path, stream, coding, kind == "FASTQ")


def ranges(path: FilePath, stream: InputStream) -> list[Part]:
    """The ranges of a large plain or BGZF file, or none for any other."""
    stored = ranges_of(path, stream, blocks.PART_SIZE)
    kind = _divisible_kind(stream) if stored else None
    return [_Range(each, kind == "FASTQ") for each in stored if kind]


def _divisible_kind(stream: InputStream) -> Literal["FASTA", "FASTQ"] | None:
    head = stream.peek(HEAD_SIZE)
    if identify(head):
        return None
    if _FASTA_START.match(head):
        return "FASTA"
    if _FOUR_LINES.match(head) or _FOUR_LINES.match(stream.peek(_LONGEST_FIRST_READS)):
        return "FASTQ"
    return None


def _decoded_parts(stream: InputStream, coding: Coding) -> Iterator[Part]:
    parser = Parser(stream.name, coding)
    stream.needs_end_marker = False
    reported = 0
    for chunk in stream.chunks(blocks.BLOCK_SIZE, reuse=True):
        yield DecodedPart(parser.parse(chunk), stream.stored_bytes_read - reported)
        reported = stream.stored_bytes_read
    last = finished(parser, stream.name, stream.lacks_end_marker)
    yield DecodedPart(last, stream.stored_bytes_read - reported)


def finished(parser: Parser, name: str, lacks_end_marker: bool) -> Block:
    """The last block of a file, provided that the file is whole."""
    # Some sequencers' software leaves the marker out. FASTQ can show that it ends on a whole read.
    if lacks_end_marker and not parser.is_fastq:
        raise InputError(f"{name} is truncated: its BGZF end marker is missing.")
    last = parser.finish()
    if lacks_end_marker:
        note(f"{name} ends on a whole read, but its BGZF end marker is missing.")
    return last


@contextmanager
def _first_fault_reported(path: FilePath, coding: Coding) -> Iterator[None]:
    try:
        yield
    except InputError:
        with open_input(path) as stream:
            for _ in _decoded_parts(stream, coding):
                pass
        raise InputError(
            f"{display_name(path)} could not be divided among threads: it is being written, or it "
            "mixes wrapped reads with others. Pass it through a pipe: cat FILE | seqdice ... -"
        ) from None


class _Range(NamedTuple):
    stored: FileRange
    is_fastq: bool

    @property
    def size(self) -> int:
        return self.stored.stop - self.stored.start

    def blocks(self, coding: Coding) -> Iterator[Block]:
        name = display_name(self.stored.path)
        with self.stored.open() as text, _first_fault_reported(self.stored.path, coding):
            if text.is_empty:
                return
            parser = parser_after(text.before, name, coding, self.is_fastq)
            assert parser is not None  # since a range can look back as far as it needs
            yield from map(parser.parse, text.chunks(blocks.BLOCK_SIZE))
            if text.is_last:
                yield finished(parser, name, text.lacks_end_marker)


class _Chunks(NamedTuple):
    """Inflated text, with a parser that stands just before it."""

    path: FilePath
    parser: Parser
    chunks: list[memoryview]
    size: int
    ended: InputStream | None = None  # if this is the last of it

    def blocks(self, coding: Coding) -> Iterator[Block]:
        with _first_fault_reported(self.path, coding):
            yield from map(self.parser.parse, self.chunks)
            if self.ended:
                yield finished(self.parser, self.ended.name, self.ended.lacks_end_marker)


def _undecoded_parts(
    path: FilePath, stream: InputStream, coding: Coding, is_fastq: bool
) -> Iterator[Part]:
    """A part grows until its own text shows where the next one's parser stands."""
    parser = Parser(stream.name, coding)
    stream.needs_end_marker = False
    chunks: list[memoryview] = []
    enough = _BLOCKS_IN_A_PART
    reported = 0
    for chunk in stream.chunks(blocks.BLOCK_SIZE):
        chunks.append(chunk)
        if len(chunks) < enough:
            continue
        following = parser_after(partial(_end_of, chunks), stream.name, coding, is_fastq)
        if following is None:
            enough *= 2
            continue
        yield _Chunks(path, parser, chunks, stream.stored_bytes_read - reported)
        parser, chunks = following, []
        enough = _BLOCKS_IN_A_PART
        reported = stream.stored_bytes_read
    yield _Chunks(path, parser, chunks, stream.stored_bytes_read - reported, ended=stream)


def _end_of(chunks: list[memoryview], size: int) -> tuple[bytes, bool]:
    """Their last `size` bytes. They are not known to start the file."""
    last = []
    for chunk in reversed(chunks):
        if size > 0:
            last.append(chunk[-size:])
            size -= len(chunk)
    return b"".join(reversed(last)), False
