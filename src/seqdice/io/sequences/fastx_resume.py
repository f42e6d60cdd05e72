"""Starting to parse FASTA or FASTQ at any byte, without reading the file from its start.

A parser can stop and go on anywhere. So it is enough to find some place a little earlier at which
its state is certain, and to parse from there. That also gives the first block its lead.
"""

import re
from collections.abc import Callable, Iterator
from itertools import chain, count

from seqdice.errors import InputError
from seqdice.io.sequences import fastx_parser
from seqdice.io.sequences.blocks import Coding
from seqdice.io.sequences.fastx_parser import Parser

Before = Callable[[int], tuple[bytes, bool]]
"""From a number of bytes: so many before the place, or fewer, and whether they start the file."""

_POSSIBLE_HEADER = re.compile(rb"[\r\n]@")
_READS_TO_BE_SURE = 3


def parser_after(before: Before, name: str, coding: Coding, is_fastq: bool) -> Parser | None:
    """A parser that stands where one from the start would. None if `before` has too little."""
    resume = _resume_fastq if is_fastq else _resume_fasta
    for reach in _reaches(coding, is_fastq):
        text, starts_file = before(reach)
        if starts_file:
            parser = Parser(name, coding)
            if text:
                parser.parse(memoryview(text))
            return parser
        resumed = resume(text, name, coding)
        if resumed and len(resumed.earlier) >= coding.overlap:
            return resumed
        if len(text) < reach:
            break
    return None


def _reaches(coding: Coding, is_fastq: bool) -> Iterator[int]:
    """How far back to look, in turn. Line ends, headers and qualities add nothing to the lead."""
    least = 2 * coding.overlap + min(2048, fastx_parser.LONGEST_LINE)
    if is_fastq:
        return (least * 4**step for step in count())
    past_any_header = (fastx_parser.LONGEST_LINE + 1 + least * 4**step for step in count())
    return chain([least, 16 * least], past_any_header)


def _resume_fasta(text: bytes, name: str, coding: Coding) -> Parser | None:
    """From the start of a line; or from inside one that is too long to be a header or a comment."""
    longest = fastx_parser.LONGEST_LINE
    line_ends = [at for end in b"\n\r" if (at := text.find(end, 0, longest)) >= 0]
    last_skipped = min(line_ends, default=longest)
    if last_skipped >= len(text):
        return None
    parser = Parser(name, coding, resume_after=text[last_skipped])
    parser.parse(memoryview(text)[last_skipped + 1 :])
    return parser


def _resume_fastq(text: bytes, name: str, coding: Coding) -> Parser | None:
    """From the first line with an '@' after which the text is FASTQ.

    A quality can start with '@' too. But in reads of four lines, the next line is then a header,
    which is no sequence: the parser stops there. Several good reads rule out a wrapped quality.
    """
    for found in _POSSIBLE_HEADER.finditer(text):
        parser = Parser(name, coding)
        try:
            parser.parse(memoryview(text)[found.start() + 1 :])
        except InputError:
            if parser.records >= _READS_TO_BE_SURE:  # then the fault is real
                raise
        else:
            return parser if parser.records >= _READS_TO_BE_SURE else None
    return None
