"""Sequences in memory as parts: long ones are cut, and short ones gathered, into blocks."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from seqdice import _kernels
from seqdice.alphabet import PROTEIN
from seqdice.errors import InputError
from seqdice.io.sequences import blocks, fastx_parser
from seqdice.io.sequences.blocks import Block, Coding, DecodedPart, Offsets, Part

Text = str | bytes | bytearray | memoryview
Pair = tuple[str, Text]
"""A record's name and its sequence."""

_BYTES_FOR_A_RECORD = 16  # counted towards a block, so that empty records fill one too


class _BlockText(NamedTuple):
    """The text of one block, and the offsets in it and names of the records that open there."""

    text: bytes
    starts: Offsets
    names: list[str]


class DecodedRecords(NamedTuple):
    """Records that are blocks already, because we made them or have read them before."""

    blocks: Iterable[Block]
    coding: Coding

    def parts(self, coding: Coding) -> Iterator[Part]:
        """By way of their text, since the new coding may have another alphabet."""
        short = (cut for block in self.blocks for cut in block.cut(blocks.BLOCK_SIZE))
        return _decoded(map(self._text_of, short), coding)

    def _text_of(self, block: Block) -> _BlockText:
        starts = block.record_starts - np.arange(block.records)  # the marks are not spelled
        return _BlockText(self.coding.spell(block.codes), starts, block.names)


def parts(records: Iterable[Pair], coding: Coding) -> Iterator[Part]:
    """The parts of these records, in order."""
    return _decoded(_gathered(records), coding)


def _gathered(records: Iterable[Pair]) -> Iterator[_BlockText]:
    block_size = blocks.BLOCK_SIZE
    texts: list[bytes] = []
    starts: list[int] = []
    names: list[str] = []
    size = 0
    for name, sequence in records:
        starts.append(size)
        names.append(name)
        for offset in range(0, len(sequence) or 1, block_size):
            text = (
                sequence if len(sequence) <= block_size else sequence[offset : offset + block_size]
            )
            # A copy, since a generator may refill its buffer before this block is full.
            text = text.encode(errors="surrogatepass") if isinstance(text, str) else bytes(text)
            texts.append(text)
            size += len(text)
            if size + _BYTES_FOR_A_RECORD * len(starts) >= block_size:
                yield _BlockText(b"".join(texts), np.array(starts, np.int64), names)
                texts, starts, names, size = [], [], [], 0
    yield _BlockText(b"".join(texts), np.array(starts, np.int64), names)


def _decoded(texts: Iterable[_BlockText], coding: Coding) -> Iterator[Part]:
    earlier = np.empty(0, np.uint8)
    name, position = "", 0  # the record in which decoding stands, and where in it
    for text, starts, names in texts:
        if coding.alphabet == PROTEIN and (found := fastx_parser.find_placeholder(text)):
            name = [name, *names][bisect_right(starts, found.start())]
            raise InputError(f"sequence {name!r}: {fastx_parser.placeholder_cause(found[0])}")
        codes, lead = coding.buffer_after(earlier, len(text) + len(starts))
        written, end = _kernels.decode.decode_sequences(text, starts, coding.table, codes[lead:])
        if opened := bisect_right(starts, end):
            name = names[opened - 1]
            position = end - starts[opened - 1]
        else:
            position += end
        if end < len(text):
            cause = coding.not_a_letter(text[end])
            raise InputError(f"sequence {name!r}, position {position}: {cause}")
        earlier = codes[: lead + written]
        yield DecodedPart(Block(earlier, lead, _name_lines(names)), len(text))


def _name_lines(names: list[str]) -> bytes:
    """A line end inside a name becomes a space."""
    lines = "\n".join([*names, ""])
    if lines.count("\n") > len(names):
        lines = "".join(name.replace("\n", " ") + "\n" for name in names)
    return lines.replace("\r", " ").encode(errors="surrogateescape")
