"""Sequences in memory as parts: long ones are cut, and short ones gathered, into blocks."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from typing import NamedTuple, Protocol

import numpy as np

from seqdice import _kernels
from seqdice.alphabet import PROTEIN
from seqdice.errors import InputError
from seqdice.io.sequences import blocks, fastx_parser
from seqdice.io.sequences.blocks import Block, Coding, DecodedPart, Offsets, Part, line_starts

Text = str | bytes | bytearray | memoryview
Pair = tuple[str, Text]
"""A record's name and its sequence."""

_BYTES_FOR_A_RECORD = 16  # counted towards a block, so that empty records fill one too


class StoredText(Protocol):
    """A sequence that stays in its file until a slice is asked for."""

    def __len__(self) -> int: ...
    def __getitem__(self, key: slice, /) -> bytes: ...


class BlockText(NamedTuple):
    """The text of one block, and the offsets in it and names of the records that open there."""

    text: bytes
    starts: Offsets
    name_lines: bytes

    def name_at(self, offset: int, earlier_name: bytes = b"") -> str:
        """The name of the record that has this offset, which may have opened earlier."""
        names = [earlier_name, *self.name_lines.split(b"\n")]
        return names[bisect_right(self.starts, offset)].decode(errors="surrogateescape")

    def cut(self, size: int) -> Iterator["BlockText"]:
        """The same records, with at most `size` bytes of text at a time."""
        if len(self.text) <= size:
            yield self
            return
        lines = line_starts(self.name_lines)
        for start in range(0, len(self.text) + 1, size):  # an empty record may open at the very end
            first, last = self.starts.searchsorted([start, start + size])
            names = self.name_lines[lines[first] : lines[last]]
            yield BlockText(self.text[start : start + size], self.starts[first:last] - start, names)


class DecodedRecords(NamedTuple):
    """Records that are blocks already, because we made them or have read them before."""

    blocks: Iterable[Block]
    coding: Coding

    def parts(self, coding: Coding) -> Iterator[Part]:
        """By way of their text, since the new coding may have another alphabet."""
        short = (cut for block in self.blocks for cut in block.cut(blocks.BLOCK_SIZE))
        return decoded(map(self._text_of, short), coding)

    def _text_of(self, block: Block) -> BlockText:
        starts = block.record_starts - np.arange(block.records)  # the marks are not spelled
        return BlockText(self.coding.spell(block.codes), starts, block.name_lines)


def parts(
    records: Iterable[tuple[str, Text | StoredText]], coding: Coding, file_name: str | None = None
) -> Iterator[Part]:
    """The parts of these records, in order. `file_name` is for messages, if they come from one."""
    return decoded(_gathered(records), coding, file_name)


def _gathered(records: Iterable[tuple[str, Text | StoredText]]) -> Iterator[BlockText]:
    block_size = blocks.BLOCK_SIZE
    texts: list[bytes] = []
    starts: list[int] = []
    names: list[str] = []
    size = 0
    for name, sequence in records:
        starts.append(size)
        names.append(name)
        for offset in range(0, len(sequence) or 1, block_size):
            text = sequence[offset : offset + block_size]
            # A copy, since a generator may refill its buffer before this block is full.
            text = text.encode(errors="surrogatepass") if isinstance(text, str) else bytes(text)
            texts.append(text)
            size += len(text)
            if size + _BYTES_FOR_A_RECORD * len(starts) >= block_size:
                yield BlockText(b"".join(texts), np.array(starts, np.int64), _name_lines(names))
                texts, starts, names, size = [], [], [], 0
    yield BlockText(b"".join(texts), np.array(starts, np.int64), _name_lines(names))


def decoded(
    texts: Iterable[BlockText], coding: Coding, file_name: str | None = None
) -> Iterator[DecodedPart]:
    """A part for each of these consecutive texts."""
    earlier = np.empty(0, np.uint8)
    name, position = b"", 0  # the record in which decoding stands, and where in it
    place = "sequence" if file_name is None else f"{file_name}, sequence"
    for block_text in texts:
        text, starts, name_lines = block_text
        if coding.alphabet == PROTEIN and (found := fastx_parser.find_placeholder(text)):
            at_fault = block_text.name_at(found.start(), name)
            raise InputError(f"{place} {at_fault!r}: {fastx_parser.placeholder_cause(found[0])}")
        codes, lead = coding.buffer_after(earlier, len(text) + len(starts))
        written, end = _kernels.decode.decode_sequences(text, starts, coding.table, codes[lead:])
        opened = bisect_right(starts, end)
        position = end - starts[opened - 1] if opened else position + end
        if end < len(text):
            at_fault = block_text.name_at(end, name)
            cause = coding.not_a_letter(text[end])
            raise InputError(f"{place} {at_fault!r}, position {position}: {cause}")
        if opened:
            name = name_lines[name_lines.rfind(b"\n", 0, -1) + 1 : -1]
        earlier = codes[: lead + written]
        yield DecodedPart(Block(earlier, lead, name_lines), len(text))


def _name_lines(names: list[str]) -> bytes:
    """A line end inside a name becomes a space."""
    lines = "\n".join([*names, ""])
    if lines.count("\n") > len(names):
        lines = "".join(name.replace("\n", " ") + "\n" for name in names)
    return lines.replace("\r", " ").encode(errors="surrogateescape")
