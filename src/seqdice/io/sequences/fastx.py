"""FASTA and FASTQ files as parts: byte ranges of a plain FASTA file, or blocks of any other."""

import os
import re
from codecs import BOM_UTF8
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import BinaryIO

import numpy as np

from seqdice import _kernels
from seqdice.errors import InputError
from seqdice.io.sequences.blocks import Block, Codes, Coding, Part, quote_byte
from seqdice.io.signatures import COLOUR_SPACE, HEAD_SIZE, identify, refusal
from seqdice.io.streams import FilePath, InputStream, display_name, file_size, open_input
from seqdice.notes import note

BLOCK_SIZE = 1 << 19
PART_SIZE = 1 << 23
LONGEST_LINE = 1 << 22  # of a header or comment; sequence lines have no limit

_FASTA_START = re.compile(rb"(?:\xef\xbb\xbf)?(?:[;#!][^\r\n]*+|\s)*+>")

# What Ensembl's BioMart writes in place of a sequence. All of it would pass for protein.
_PLACEHOLDER = re.compile(rb"Sequence ?unavailable|No ?UTR ?is ?annotated|Query ?ERROR")
_PLACEHOLDER_LINE = re.compile(rb"[\r\n](%b)" % _PLACEHOLDER.pattern)
_PLACEHOLDER_REACH = 24  # bytes, more than the longest


@dataclass(frozen=True)
class FileRange:
    """Part of a plain FASTA file. Ranges that cover the file have each of its words once.

    `size` and `modified` are the whole file's when it was divided.
    """

    path: FilePath
    start: int
    stop: int
    size: int
    modified: int


def divisible(path: FilePath) -> FileRange | None:
    """The whole of a plain FASTA file that is worth dividing."""
    if (file_size(path) or 0) <= PART_SIZE:
        return None
    status = os.stat(path)
    with open_input(path) as stream:
        head = b"" if stream.compressed else stream.read(HEAD_SIZE) or b""
    if not _FASTA_START.match(head) or identify(head):
        return None
    return FileRange(path, 0, status.st_size, status.st_size, status.st_mtime_ns)


def file_parts(source: FilePath | FileRange, coding: Coding) -> Iterator[Part]:
    """The parts of a file, or of a range of one, in order."""
    if isinstance(source, FileRange):
        yield from _range_parts(source, coding)
    elif whole := divisible(source):
        yield from _range_parts(whole, coding)
    else:
        with open_input(source) as stream:
            yield from _stream_parts(stream, coding)


def find_placeholder(text: bytes) -> re.Match[bytes] | None:
    """The first in some protein, with no line ends to go by."""
    # Each has a U, which proteins seldom do, and one byte is far quicker to look for.
    return _PLACEHOLDER.search(text) if b"u" in text or b"U" in text else None


def placeholder_cause(found: bytes) -> str:
    return f"{found.decode()!r} stands in for a missing sequence. Remove such records."


class _Parser:
    """Text to blocks, with a message for whatever stops the decoder."""

    def __init__(self, name: str, coding: Coding, resume_after: int | None = None) -> None:
        self._name, self._coding = name, coding
        self._decoder = _kernels.decode.Decoder(coding.table, LONGEST_LINE, resume_after)
        self._at_start = resume_after is None
        self._last_text = b"\n" if resume_after is None else bytes([resume_after])
        self.earlier: Codes = np.empty(0, np.uint8)

    @property
    def is_fastq(self) -> bool:
        return self._decoder.fastq

    def parse(self, text: memoryview) -> Block:
        if self._at_start:
            self._refuse_other_formats(bytes(text[:HEAD_SIZE]))
            text = text[len(BOM_UTF8) :] if bytes(text[:3]) == BOM_UTF8 else text
        self._at_start = False
        codes, lead = self._coding.buffer_after(self.earlier, len(text))
        written, names = 0, b""
        if text:
            decoder = self._decoder
            line, spaces = decoder.line, decoder.spaces
            written, names = decoder.feed(text, codes[lead:])
            # Spaces are rare in a sequence, so the search is seldom paid for.
            near_space = decoder.spaces > spaces or (spaces and b" " in self._last_text)
            if near_space or decoder.fault:
                self._refuse_placeholders(self._last_text + text, line)
            self._last_text = (self._last_text + text[-_PLACEHOLDER_REACH:])[-_PLACEHOLDER_REACH:]
        self._check()
        self.earlier = codes[: lead + written]
        return Block(self.earlier, lead, names)

    def finish(self) -> Block:
        """The end of the file, which also ends its last line."""
        block = self.parse(memoryview(b"" if self._last_text[-1] in b"\r\n" else b"\n"))
        self._decoder.finish()
        self._check()
        return block

    def _refuse_other_formats(self, head: bytes) -> None:
        found = identify(head)
        if found and not (found is COLOUR_SPACE and "0" in self._coding.alphabet.codes):
            raise InputError(refusal(self._name, found, "sequences"))

    def _refuse_placeholders(self, text: bytes, line: int) -> None:
        """`text` starts with the end of the last call's, after which came this `line`."""
        if not self.is_fastq and (found := _PLACEHOLDER_LINE.search(text)):
            line += len(text[len(self._last_text) : found.start(1)].splitlines())
            if line <= self._decoder.line:  # or an earlier fault comes first
                raise InputError(f"{self._name}, line {line}: {placeholder_cause(found[1])}")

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
    reported, stream.needs_end_marker = 0, False
    while size := stream.readinto(text):
        yield Part([parser.parse(text[:size])], stream.stored_bytes_read - reported)
        reported = stream.stored_bytes_read
    # Some sequencers' software leaves the marker out. FASTQ can show that it ends on a whole read.
    if not parser.is_fastq:
        stream.require_end_marker()
    last = parser.finish()
    if stream.lacks_end_marker:
        note(f"{stream.name} ends on a whole read, but its BGZF end marker is missing.")
    yield Part([last], stream.stored_bytes_read - reported)


def _range_parts(whole: FileRange, coding: Coding) -> Iterator[Part]:
    """Each part opens the file for itself, in whichever thread iterates over its blocks."""
    path, inode = whole.path, os.stat(whole.path).st_ino

    def reopened() -> BinaryIO:
        file = open(path, "rb")  # noqa: SIM115
        status = os.fstat(file.fileno())
        if (status.st_ino, status.st_size, status.st_mtime_ns) != (
            inode,
            whole.size,
            whole.modified,
        ):
            file.close()
            raise InputError(f"{display_name(path)} was changed or replaced while it was read.")
        return file

    @cache  # two parts share each cut, which on a long line takes a search
    def cut(offset: int) -> int:
        with reopened() as file:
            return offset if offset == whole.size else _cut_before(file, offset)

    for start, stop in pairwise([*range(whole.start, whole.stop, PART_SIZE), whole.stop]):
        blocks = _range_blocks(reopened, cut, start, stop, stop == whole.size, coding)
        yield Part(blocks, stop - start)


def _range_blocks(
    reopened: Callable[[], BinaryIO],
    cut: Callable[[int], int],
    start: int,
    stop: int,
    is_last: bool,
    coding: Coding,
) -> Iterator[Block]:
    """The blocks between the cuts at `start` and `stop`."""
    start, stop = cut(start), cut(stop)
    with reopened() as file:
        try:
            parser = _parser_at(file, start, coding)
            yield from _parse(file, start, stop, parser)
            if is_last:
                yield parser.finish()
        except InputError:
            # Only a pass from the start knows the line, and whether an earlier range failed.
            with open_input(file.name) as stream:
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
    file.seek(max(0, offset - 1))
    in_long_line = offset > 0 and file.read(1) not in b"\r\n"  # no other line is ever cut
    while True:
        start = max(0, offset - reach)
        if not (in_long_line and reach < LONGEST_LINE):
            start = _cut_before(file, start)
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
