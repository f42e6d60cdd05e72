"""GFF3 that ends in its own sequences, as Prokka and Bakta write it."""

import io
import re
from collections.abc import Iterator
from itertools import chain

from seqdice.errors import InputError
from seqdice.io.compression import ChunkReader
from seqdice.io.sequences import blocks, fastx
from seqdice.io.sequences.blocks import Coding, Part
from seqdice.io.sequences.stored import with_progress
from seqdice.io.signatures import GFF, identify, refusal
from seqdice.io.streams import InputStream

_MARK = b"##FASTA"
# The specification lets a header imply the mark.
_END_OF_ANNOTATION = re.compile(rb"\n(?:%b|>)" % _MARK)


def recognises(head: bytes) -> bool:
    return identify(head) is GFF


def parts(stream: InputStream, coding: Coding) -> Iterator[Part]:
    empty_lines = b"\n" * _skip_annotation(stream)  # which keep the line numbers right
    rest = chain[bytes | memoryview]([empty_lines], stream.chunks(blocks.BLOCK_SIZE, reuse=True))
    fasta = InputStream(stream.name, io.BufferedReader(ChunkReader(rest)))
    yield from with_progress(fastx.parts(fasta, coding), lambda: stream.stored_bytes_read)


def _skip_annotation(stream: InputStream) -> int:
    """Read up to the line on which the sequences start, and return how many lines came before."""
    lines = 0
    while text := stream.peek(blocks.BLOCK_SIZE + len(_MARK)):
        found = _END_OF_ANNOTATION.search(text.replace(b"\r", b"\n"))
        size = found.start() + 1 if found else blocks.BLOCK_SIZE
        # A CR at the end is counted next time, as its LF.
        lines += text.count(b"\n", 0, size) + text.count(b"\r", 0, size)
        lines -= text.count(b"\r\n", 0, size + 1)
        stream.read(size)
        if found:
            return lines
    raise InputError(refusal(stream.name, GFF, "sequences"))
