"""Blocks in terms of records: where each record's span lies, or joined until records are whole."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from seqdice.io.sequences.blocks import Block, Codes, Offsets
from seqdice.machine import require_memory


class Spans(NamedTuple):
    """Stretches of one block's codes, each inside one record."""

    starts: Offsets  # in the codes
    stops: Offsets
    records: Offsets  # their numbers, which rise through the input
    positions: Offsets  # of the start, in its record

    @property
    def end_positions(self) -> Offsets:
        return self.positions + self.stops - self.starts


class Place(NamedTuple):
    """Where reading stands after some input."""

    records: int = 0  # how many have opened, which is the number of the next
    position: int = 0  # in the last of them
    name: str | None = None  # of the last of them

    @classmethod
    def across(cls, block: Block) -> "Place":
        """The place after this block, if it were all of the input."""
        if not block.records:
            return cls(position=len(block.codes) - block.lead)
        name = block.name_lines[:-1].rpartition(b"\n")[2].decode(errors="surrogateescape")
        return cls(block.records, len(block.codes) - int(block.record_starts[-1]) - 1, name)

    def then(self, more: "Place") -> "Place":
        """The place after this input, followed by input that would by itself lead to `more`."""
        if more.records:
            return more._replace(records=self.records + more.records)
        return self._replace(position=self.position + more.position)


class Located(NamedTuple):
    """A block, the place before it, and the span that it has of each record, empty ones too."""

    block: Block
    place: Place
    spans: Spans

    @classmethod
    def of(cls, block: Block, place: Place) -> "Located":
        # The first span goes on with the record that is open, and each mark starts another.
        starts, stops, positions = np.zeros((3, 1 + block.records), np.int64)
        starts[0] = block.lead
        positions[0] = place.position
        stops[-1] = len(block.codes)
        if block.records:
            starts[1:] = block.record_starts + 1
            stops[:-1] = block.record_starts
        records = np.arange(place.records - 1, place.records + block.records)
        kept = slice(1 if place.name is None else 0, None)
        return cls(block, place, Spans(starts[kept], stops[kept], records[kept], positions[kept]))

    def names(self, records: Offsets) -> NDArray[np.object_]:
        """The names of records that have a span here, from their numbers."""
        names = np.array([self.place.name, *self.block.names], object)
        return names[records - (self.place.records - 1)]


def whole_records(blocks: Iterable[Block], max_memory: int | None = None) -> Iterator[Block]:
    """Blocks that end where a record does, so a long record is held whole. They have no lead."""
    open_codes: list[Codes] = []  # of the record that may go on in the next block
    open_name = b""
    open_length = 0

    def joined(name_lines: bytes) -> Block:
        codes = np.concatenate(open_codes)
        open_codes.clear()  # now, or a long record would be held twice while it is worked on
        return Block(codes, 0, name_lines)

    for block in blocks:
        if not block.records:
            open_codes.append(block.codes[block.lead :])
            open_length += len(open_codes[-1])
            what = f"A record of {open_length:,} positions or more"
            require_memory(2 * open_length, what, max_memory)  # in parts, and then joined
            continue
        last_start = block.record_starts[-1]
        last_line = block.name_lines.rfind(b"\n", 0, -1) + 1
        if name_lines := open_name + block.name_lines[:last_line]:
            open_codes.append(block.codes[block.lead : last_start])
            yield joined(name_lines)
        open_codes.append(block.codes[last_start:])
        open_name = block.name_lines[last_line:]
        open_length = len(open_codes[-1])
    if open_name:
        yield joined(open_name)
