"""Where records lie in a genome. This is the one place that turns their positions into its own."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from seqdice.errors import InputError
from seqdice.io.sequences.blocks import Offsets
from seqdice.io.sequences.source import Sequences
from seqdice.notes import detail, note
from seqdice.parallel import Workers
from seqdice.table import Table

LONGEST_RECORD = 1 << 38  # positions, so that a record's number and a position fit one integer
_BYTES_OF_A_PLACE = 400  # while its name is parsed

# bedtools may put "name::" in front and the strand behind, and samtools marks the minus strand /rc.
_PLACE = re.compile(
    r"^(?:(?:.*::)?(.+):(\d[\d,]{0,10})-(\d[\d,]{0,10})(?:\([+.]?\)|(\(-\)|/rc))?|.*)$", re.M
)


class Origins(NamedTuple):
    """For each record of a source, by its number. One that is not placed is its own genome."""

    names: NDArray[Any]  # of the genome's record
    anchors: Offsets  # where the record starts to read, which on the minus strand is its stop
    is_minus: NDArray[np.bool_]
    is_placed: NDArray[np.bool_]

    @classmethod
    def empty(cls, records: int) -> "Origins":
        is_minus, is_placed = np.zeros((2, records), bool)
        return cls(np.empty(records, object), np.zeros(records, np.int64), is_minus, is_placed)

    @classmethod
    def of(
        cls,
        own_names: NDArray[Any],
        genome_names: NDArray[Any],
        starts: Offsets,
        stops: Offsets,
        is_minus: NDArray[np.bool_],
        is_placed: NDArray[np.bool_],
    ) -> "Origins":
        names = np.where(is_placed, genome_names, own_names)
        anchors = np.where(is_minus, stops, starts) * is_placed
        return cls(names, anchors, is_minus & is_placed, is_placed)

    def rows(self, chosen: slice) -> "Origins":
        return Origins._make(column[chosen] for column in self)

    def put(self, first: int, more: "Origins") -> None:
        for column, values in zip(self, more, strict=True):
            column[first : first + len(values)] = values

    def placed(
        self, records: Offsets, starts: Offsets, stops: Offsets
    ) -> tuple[NDArray[Any], Offsets, Offsets]:
        """Intervals of these records as names, starts and stops on the genome's forward strand."""
        anchors, is_minus = self.anchors[records], self.is_minus[records]
        return (
            self.names[records],
            np.where(is_minus, anchors - stops, anchors + starts),
            np.where(is_minus, anchors - starts, anchors + stops),
        )

    def moved(self, records: Offsets, rows: Table) -> Table:
        """Rows with `record`, `start` and `stop`, in the genome's terms."""
        names, starts, stops = self.placed(records, rows["start"], rows["stop"])
        return Table(**rows.to_dict() | {"record": names, "start": starts, "stop": stops})

    def genome_records(self) -> Offsets:
        """A number for each record's place, the same for all that lie on one record of a genome."""
        numbers = np.arange(len(self.names))
        backwards = numbers[self.is_placed][::-1]
        firsts = dict(zip(self.names[backwards], backwards.tolist(), strict=True))
        numbers[backwards] = list(map(firsts.__getitem__, self.names[backwards]))
        return numbers


@contextmanager
def with_origins(sequences: Sequences) -> Iterator[tuple[Sequences, Origins | None]]:
    """The sequences to read, and their origins if results are to be in genome coordinates.

    A record's origin is there by the time that any block of it has been read.
    """
    if sequences.genome_coordinates is False:
        yield sequences, None
    elif sequences.origins is not None or not sequences.genome_coordinates:
        yield sequences, sequences.origins
        _note_spliced(sequences)
    elif sequences.executor is not None:
        raise InputError("Coordinates from names are found in one process, not on an executor.")
    else:
        with sequences.replayable() as again:
            yield again, _from_names(again.changed(progress=None))


def _note_spliced(sequences: Sequences) -> None:
    if (origins := sequences.origins) is None:
        return
    count = np.count_nonzero(origins.names[~origins.is_placed])  # one left out has no name
    message = (
        f"Spliced features, {count:,} in all, keep their own names and positions, which are not "
        "the genome's, and which a browser cannot place."
    )
    if count and message not in sequences.origin_notes:
        sequences.origin_notes.add(message)
        note(message)


def _from_names(sequences: Sequences) -> Origins:
    """This takes a pass, since only a record's length shows whether its name counts from 1."""
    names, lengths = _names_and_lengths(sequences)
    fields = np.array(_PLACE.findall("\n".join(names)), object)
    genome_names, written_starts, written_stops, minus_marks = fields.T
    if (unplaced := genome_names == "").any():
        raise InputError(
            f"{sequences.name}: the name {names[unplaced.argmax()]!r} is not of the form "
            "record:start-stop, so it gives no genome coordinates."
        )
    starts, stops = _numbers(written_starts), _numbers(written_stops)
    bases = lengths - (stops - starts)
    # All must agree: a record from samtools that a chromosome's end cut by 1 looks 0-based.
    if (odd := (bases != bases[0]) | (bases < 0) | (bases > np.minimum(1, starts))).any():
        at = odd.argmax()
        counting = f"from {bases[0]}, as {names[0]!r} does" if at else "from 0 or from 1"
        raise InputError(
            f"{sequences.name}: {names[at]!r} has {lengths[at]:,} positions, which does not fit "
            f"its name if that counts {counting}. Is it spliced, or cut short?"
        )
    detail(f"The records' names count from {bases[0]}, to judge by their lengths.")
    is_placed = np.ones(len(names), bool)
    return Origins.of(
        genome_names, genome_names, starts - bases, stops, minus_marks != "", is_placed
    )


def _numbers(texts: NDArray[Any]) -> Offsets:
    return np.array(" ".join(texts).replace(",", "").split(), np.int64)


def _names_and_lengths(sequences: Sequences) -> tuple[list[str], Offsets]:
    names: list[str] = []
    spans = []
    with Workers(sequences.threads) as workers:
        for located in sequences.not_empty(sequences.located_blocks(0, workers)):
            names += located.block.names
            sequences.require_memory(_BYTES_OF_A_PLACE * len(names), "Placing the records")
            spans.append(np.array([located.spans.records, located.spans.end_positions]))
    records, ends = np.hstack(spans)
    lengths = np.zeros(len(names), np.int64)
    np.maximum.at(lengths, records, ends)
    return names, lengths
