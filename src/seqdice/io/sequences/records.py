"""Blocks in terms of records: where their pieces lie, or joined until the records are whole."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from seqdice.alphabet import Alphabet
from seqdice.errors import InputError
from seqdice.io.sequences.blocks import Block, Coding
from seqdice.io.sequences.source import Source, describe, map_blocks
from seqdice.machine import require_memory
from seqdice.parallel import Progress, Workers

Offsets = NDArray[np.int64]


class Spans(NamedTuple):
    """Stretches of one block's codes, each inside one record."""

    starts: Offsets  # in the codes
    stops: Offsets
    records: Offsets  # counted from the start of the input
    positions: Offsets  # of the start, in its record

    def windows(self, width: int) -> "Spans":
        """Cut at every multiple of `width` in the record. An empty span gives nothing."""
        lengths = self.stops - self.starts
        first, last = self.positions // width, (self.positions + lengths - 1) // width
        counts = np.where(lengths > 0, last - first + 1, 0)
        owner = np.repeat(np.arange(len(counts)), counts)
        window = first[owner] + np.arange(len(owner)) - (np.cumsum(counts) - counts)[owner]
        shift = (self.starts - self.positions)[owner]
        starts = np.maximum(window * width + shift, self.starts[owner])
        stops = np.minimum((window + 1) * width + shift, self.stops[owner])
        return Spans(starts, stops, self.records[owner], starts - shift)


@dataclass(frozen=True)
class Located:
    """A block, and the piece that it has of each record, empty ones too."""

    block: Block
    pieces: Spans
    continued: list[str]  # the name of the record that began in an earlier block, if there is one

    def names(self, records: Offsets) -> NDArray[np.object_]:
        names = np.array(self.continued + self.block.names, object)
        return names[records - self.pieces.records[0]]


def located_blocks(
    source: Source, coding: Coding, workers: Workers, progress: Progress | None
) -> Iterator[Located]:
    """Threads decode the blocks. Only here, in order, does it show where each one lies."""
    records, position, name = 0, 0, list[str]()

    def with_starts(block: Block) -> tuple[Block, Offsets]:
        return block, block.record_starts

    for block, marks in map_blocks(with_starts, source, coding, workers, progress):
        starts, stops = np.append(block.lead, marks + 1), np.append(marks, len(block.codes))
        positions = np.zeros(len(starts), np.int64)
        positions[0] = position
        pieces = Spans(starts, stops, np.arange(len(starts)) + records - 1, positions)
        yield Located(block, pieces if name else Spans(*(own[1:] for own in pieces)), name)
        records, position = records + len(marks), int(positions[-1] + stops[-1] - starts[-1])
        if len(marks):
            name = [block.name_lines[:-1].rpartition(b"\n")[2].decode(errors="surrogateescape")]
    if not records:
        raise InputError(f"{describe(source)}: there are no sequences.")


def whole_records(blocks: Iterable[Located]) -> Iterator[Block]:
    """Blocks that end where a record does, so a long record is held whole. They have no lead."""
    held, names = list[NDArray[np.uint8]](), b""
    for located in blocks:
        block = located.block
        if not block.name_lines:
            held.append(block.codes[block.lead :])
            continue
        cut = located.pieces.starts[-1] - 1
        name_cut = block.name_lines.rfind(b"\n", 0, -1) + 1
        if names := names + block.name_lines[:name_cut]:
            codes, held = np.concatenate([*held, block.codes[block.lead : cut]]), []
            yield Block(codes, 0, names)
        held, names = [block.codes[cut:]], block.name_lines[name_cut:]
    codes, held = np.concatenate(held), []
    yield Block(codes, 0, names)


class HeldRecords(NamedTuple):
    """A source's whole records in memory, a byte for each position, for more than one pass."""

    name: str
    blocks: list[Block]

    @classmethod
    def read(
        cls,
        source: Source,
        alphabet: Alphabet,
        skip_masked: bool,
        threads: int | None,
        progress: Progress | None,
    ) -> "HeldRecords":
        held, size = cls(describe(source), []), 0
        with Workers(threads) as workers:
            for block in whole_records(
                located_blocks(source, Coding(alphabet, skip_masked, 0), workers, progress)
            ):
                size += len(block.codes)
                require_memory(size + 4 * len(block.codes), f"Holding {size:,} positions or more")
                held.blocks.append(block)
        return held
