"""FASTA and FASTQ. Threads share a plain FASTA file by byte ranges; the rest is one stream."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import BinaryIO, NamedTuple

import numpy as np

from seqdice import _kernels
from seqdice.errors import InputError
from seqdice.io.sequences import blocks
from seqdice.io.sequences.blocks import Block, Codes, Coding, DecodedPart, Part, quote_byte
from seqdice.io.signatures import COLOUR_SPACE, HEAD_SIZE, identify, refusal
from seqdice.io.streams import FilePath, FileVersion, InputStream, display_name, open_input
from seqdice.notes import note
from seqdice.parallel import slices

LONGEST_LINE = 1 << 22  # of a header or comment; sequence lines have no limit

_FASTA_START = re.compile(rb"(?:\xef\xbb\xbf)?(?:[;#!][^\r\n]*+|\s)*+>")

# What Ensembl's BioMart writes in place of a sequence. All of it would pass for protein.
_PLACEHOLDER = re.compile(rb"Sequence ?unavailable|No ?UTR ?is ?annotated|Query ?ERROR")
_PLACEHOLDER_LINE = re.compile(rb"[\r\n](%b)" % _PLACEHOLDER.pattern)
_PLACEHOLDER_REACH = 24  # bytes, more than the longest


def recognises(head: bytes) -> bool:
    """This format takes whatever is left, and its parser then says what else the file is."""
    return True


def parts(stream: InputStream, coding: Coding) -> Iterator[Part]:
    """Read and decode in the calling thread, and leave each block's kernel to a worker."""
    parser = _Parser(stream.name, coding)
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


def find_placeholder(text: bytes) -> re.Match[bytes] | None:
    """The first of BioMart's placeholders in protein text that has no line ends to go by."""
    # Each has a U, which proteins seldom do, and one byte is far quicker to look for.
    return _PLACEHOLDER.search(text) if b"u" in text or b"U" in text else None


def placeholder_cause(found: bytes) -> str:
    return f"{found.decode()!r} stands in for a missing sequence. Remove such records."


class _Parser:
    """Text to blocks, with a message for whatever stops the decoder."""

    def __init__(self, name: str, coding: Coding, resume_after: int | None = None) -> None:
        """With `resume_after`, start inside a FASTA sequence, just after a byte of that value."""
        self._name = name
        self._coding = coding
        self._decoder = _kernels.decode.Decoder(coding.table, LONGEST_LINE, resume_after)
        self._at_start = resume_after is None
        self._last_text = b"\n" if resume_after is None else bytes([resume_after])
        self.earlier: Codes = np.empty(0, np.uint8)  # the last block, for the lead of the next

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


def _parser_at(file: BinaryIO, offset: int, coding: Coding) -> _Parser:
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
        parser = _Parser(name, coding, resume_after=file.read(1)[0] if start else None)
        for _ in _parse(file, start, offset, parser):
            pass
        if start == 0 or len(parser.earlier) >= coding.overlap:
            return parser
        reach = 16 * (offset - start)


def _parse(file: BinaryIO, start: int, stop: int, parser: _Parser) -> Iterator[Block]:
    text = np.empty(min(blocks.BLOCK_SIZE, stop - start), np.uint8).data
    file.seek(start)
    for offset in range(start, stop, blocks.BLOCK_SIZE):
        size = min(blocks.BLOCK_SIZE, stop - offset)
        if file.readinto(text[:size]) < size:  # type: ignore[attr-defined]
            raise InputError(f"{display_name(file.name)} shrank while it was being read.")
        yield parser.parse(text[:size])
