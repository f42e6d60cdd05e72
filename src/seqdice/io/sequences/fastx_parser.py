"""FASTA and FASTQ text to blocks, with a message for each fault."""

import re
from codecs import BOM_UTF8

import numpy as np

from seqdice import _kernels
from seqdice.errors import InputError
from seqdice.io.sequences.blocks import Block, Codes, Coding, Offsets, quote_byte
from seqdice.io.signatures import COLOUR_SPACE, HEAD_SIZE, identify, refusal

LONGEST_LINE = 1 << 22  # of a header or comment; sequence lines have no limit

# What Ensembl's BioMart writes in place of a sequence. All of it would pass for protein.
_PLACEHOLDER = re.compile(rb"Sequence ?unavailable|No ?UTR ?is ?annotated|Query ?ERROR")
_PLACEHOLDER_LINE = re.compile(rb"[\r\n](%b)" % _PLACEHOLDER.pattern)
_PLACEHOLDER_REACH = 24  # bytes, more than the longest


def find_placeholder(text: bytes) -> re.Match[bytes] | None:
    """The first of BioMart's placeholders in protein text that has no line ends to go by."""
    # Each has a U, which proteins seldom do, and one byte is far quicker to look for.
    return _PLACEHOLDER.search(text) if b"u" in text or b"U" in text else None


def placeholder_cause(found: bytes) -> str:
    return f"{found.decode()!r} stands in for a missing sequence. Remove such records."


def refuse_other_formats(name: str, head: bytes, coding: Coding) -> None:
    found = identify(head)
    if found and not (found is COLOUR_SPACE and "0" in coding.alphabet.codes):
        raise InputError(refusal(name, found, "sequences"))


class Parser:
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

    @property
    def records(self) -> int:
        """How many have opened."""
        return self._decoder.records

    def parse(self, text: memoryview, headers: Offsets | None = None) -> Block:
        """`headers` is as for the decoder's `feed`, and leaves out a byte-order mark."""
        if self._at_start:
            text = text[len(BOM_UTF8) :] if bytes(text[:3]) == BOM_UTF8 else text
        self._at_start = False
        codes, lead = self._coding.buffer_after(self.earlier, len(text))
        written, names = 0, b""
        if text:
            decoder = self._decoder
            line, spaces = decoder.line, decoder.spaces
            written, names = decoder.feed(text, codes[lead:], headers)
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
            "FASTA starts with a '>' line and FASTQ with an '@' line, in ASCII or UTF-8. "
            "A file of peaks goes beside its genome, as --regions.",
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
    refuse_other_formats(name, text[:HEAD_SIZE], coding)
    parser = Parser(name, coding)
    block = parser.parse(memoryview(text + b"\n"))
    parser.finish()
    return block
