"""FASTA and FASTQ files as parts: byte ranges of a plain FASTA file, or blocks of any other."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import BinaryIO

import numpy as np

from seqdice import _kernels
from seqdice.errors import InputError
from seqdice.io.blocks import Block, Codes, Coding, Part, quote_byte
from seqdice.io.streams import FilePath, InputStream, display_name, file_size, open_input

BLOCK_SIZE = 1 << 19
PART_SIZE = 1 << 23
LONGEST_LINE = 1 << 20  # of a header or comment; sequence lines have no limit

_FASTA_START = re.compile(rb"(?:\xef\xbb\xbf)?(?:[;#!][^\r\n]*+|\s)*+>")


@dataclass(frozen=True)
class FileRange:
    """Part of a plain FASTA file. Ranges that cover the file have each of its words once."""

    path: FilePath
    start: int
    stop: int


def divisible_size(path: FilePath) -> int:
    """The size of a plain FASTA file that is worth dividing, and otherwise 0."""
    size = file_size(path)
    if size is None or size <= PART_SIZE:
        return 0
    with open_input(path) as stream:
        return size if not stream.compressed and _FASTA_START.match(stream.read(4096) or b"") else 0


def file_parts(source: FilePath | FileRange, coding: Coding) -> Iterator[Part]:
    if not isinstance(source, FileRange):
        source = FileRange(source, 0, divisible_size(source))
    path = source.path
    if source.stop:
        size = max(file_size(path) or 0, source.stop)
        for start, stop in pairwise([*range(source.start, source.stop, PART_SIZE), source.stop]):
            yield Part(_range_blocks(path, start, stop, size, coding), stop - start)
    else:
        with open_input(path) as stream:
            yield from _stream_parts(stream, coding)


class _Parser:
    """Text to blocks, with a message for whatever stops the decoder."""

    def __init__(self, name: str, coding: Coding, resume_after: int | None = None) -> None:
        self._name, self._coding = name, coding
        self._decoder = _kernels.decode.Decoder(coding.table, LONGEST_LINE, resume_after)
        self._at_start = resume_after is None
        self._ends_in_line_end = True
        self.earlier: Codes = np.empty(0, np.uint8)

    def parse(self, text: memoryview) -> Block:
        if self._at_start and bytes(text[:3]) == BOM_UTF8:
            text = text[3:]
        self._at_start = False
        codes, lead = self._coding.buffer_after(self.earlier, len(text))
        written, names = 0, b""
        if text:
            written, names = self._decoder.feed(text, codes[lead:])
            self._ends_in_line_end = text[-1] in b"\r\n"
        self._check()
        self.earlier = codes[: lead + written]
        return Block(self.earlier, lead, names)

    def finish(self) -> Block:
        """The end of the file, which also ends its last line."""
        block = self.parse(memoryview(b"" if self._ends_in_line_end else b"\n"))
        self._decoder.finish()
        self._check()
        return block

    def _check(self) -> None:
        decoder = self._decoder
        if decoder.fault is None:
            return
        found = quote_byte(decoder.found)
        cause = {
            "letter": self._coding.not_a_letter(decoder.found),
            "no header": f"text before the first header, starting with {found}. "
            "FASTA starts with a '>' line and FASTQ with an '@' line, in ASCII or UTF-8.",
            "long line": f"a header or comment is longer than {LONGEST_LINE:,} bytes.",
            "no read header": f"found {found} where the next read's '@' line should start.",
            "other name": "the '+' line does not repeat the '@' line.",
            "blank": "a space or tab inside a FASTQ line.",
            "quality": f"{found} is not a quality character.",
            "quality length": f"the quality is not as long as the sequence ({decoder.length:,}).",
            "unfinished read": "the file ends inside this read, so it may be truncated.",
        }[decoder.fault]
        if decoder.fault == "letter" and chr(decoder.found) == ">" and not decoder.fastq:
            cause += " A header must start its own line."
        elif decoder.fault == "letter" and chr(decoder.found) == "@" and decoder.fastq:
            cause += " Is this read's '+' line missing?"
        record = f" (record {decoder.records})" if decoder.fastq and decoder.records else ""
        raise InputError(f"{self._name}, line {decoder.line}{record}: {cause}")


def text_block(name: str, text: bytes, coding: Coding) -> Block:
    """A whole file that is already in memory."""
    parser = _Parser(name, coding)
    block = parser.parse(memoryview(text + b"\n"))
    parser.finish()
    return block


def _stream_parts(stream: InputStream, coding: Coding) -> Iterator[Part]:
    """Read and decode in the calling thread, and leave each block's kernel to a worker."""
    parser = _Parser(stream.name, coding)
    text = memoryview(bytearray(BLOCK_SIZE))
    reported = 0
    while size := stream.readinto(text):
        yield Part([parser.parse(text[:size])], stream.stored_bytes_read - reported)
        reported = stream.stored_bytes_read
    yield Part([parser.finish()], stream.stored_bytes_read - reported)


def _range_blocks(
    path: FilePath, start: int, stop: int, size: int, coding: Coding
) -> Iterator[Block]:
    """The blocks of about `start` to `stop`, read by whichever thread iterates over them."""
    try:
        with open(path, "rb") as file:
            start = _cut_before(file, start)
            parser = _parser_at(file, start, coding)
            yield from _parse(
                file, start, size if stop == size else _cut_before(file, stop), parser
            )
            if stop == size:
                yield parser.finish()
    except InputError:
        # A range knows neither its line numbers nor whether an earlier one failed. One pass does.
        with open_input(path) as stream:
            for _ in _stream_parts(stream, coding):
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
        stop, step = start, min(16 * step, BLOCK_SIZE)
    return 0


def _parser_at(file: BinaryIO, offset: int, coding: Coding) -> _Parser:
    """A parser that has read far enough before `offset` to give the next block its lead."""
    name, reach = display_name(file.name), 2 * coding.overlap + 2
    while True:
        start = _cut_before(file, max(0, offset - reach))
        file.seek(max(0, start - 1))
        parser = _Parser(name, coding, resume_after=file.read(1)[0] if start else None)
        for _ in _parse(file, start, offset, parser):
            pass
        if start == 0 or len(parser.earlier) >= coding.overlap:
            return parser
        reach = 16 * (offset - start)


def _parse(file: BinaryIO, start: int, stop: int, parser: _Parser) -> Iterator[Block]:
    text = np.empty(min(BLOCK_SIZE, stop - start), np.uint8).data
    file.seek(start)
    for offset in range(start, stop, BLOCK_SIZE):
        size = min(BLOCK_SIZE, stop - offset)
        if file.readinto(text[:size]) < size:  # type: ignore[attr-defined]
            raise InputError(f"{display_name(file.name)} shrank while it was being read.")
        yield parser.parse(text[:size])
