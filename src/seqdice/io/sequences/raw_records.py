"""Whole FASTA or FASTQ records with their text, for a job that writes some of them unchanged."""

from codecs import BOM_UTF8
from collections.abc import Generator, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from seqdice._kernels.io.mates import find_mates
from seqdice._kernels.io.stretches import copy_stretches
from seqdice.errors import InputError
from seqdice.io.sequences import blocks
from seqdice.io.sequences.blocks import Codes, Coding, Offsets, line_starts
from seqdice.io.sequences.fastx import finished
from seqdice.io.sequences.fastx_parser import Parser, refuse_other_formats
from seqdice.io.sequences.formats import is_fastx
from seqdice.io.signatures import HEAD_SIZE
from seqdice.io.streams import FilePath, InputStream, display_name, file_size, open_input
from seqdice.machine import require_memory
from seqdice.parallel import drawn_ahead

_MORE_THAN_A_PAIR = 3  # records
_BATCHES_AHEAD = 64  # of a pipe, whose reads may be so many times as long as their mates


class Ragged(NamedTuple):
    """Rows of bytes. Row i is ``data[edges[i]:edges[i + 1]]``."""

    data: Codes
    edges: Offsets

    def rows(self, start: int, stop: int) -> "Ragged":
        return Ragged(self.data, self.edges[start : stop + 1])

    def row(self, number: int) -> bytes:
        return self.data[self.edges[number] : self.edges[number + 1]].tobytes()


class RawRecords(NamedTuple):
    """A row for each record: its text up to the next header, its codes, and its name's line."""

    text: Ragged
    codes: Ragged
    names: Ragged

    @property
    def size(self) -> int:
        return len(self.text.edges) - 1

    def rows(self, start: int, stop: int) -> "RawRecords":
        return RawRecords._make(column.rows(start, stop) for column in self)

    def first_mates(self) -> Offsets:
        """The records that form a pair with the next. Three of one name are no pair."""
        is_linked = np.pad(_are_mates_of_next(self.names), 1)
        return np.flatnonzero(is_linked[1:-1] & ~is_linked[:-2] & ~is_linked[2:])


def _are_mates(first: Ragged, second: Ragged, expected: bool) -> NDArray[np.bool_]:
    are_pair = np.empty(len(first.edges) - 1, np.uint8)
    find_mates(first.data, first.edges, second.data, second.edges, expected, are_pair)
    return are_pair.view(bool)


def _are_mates_of_next(names: Ragged) -> NDArray[np.bool_]:
    count = len(names.edges) - 1
    return _are_mates(names.rows(0, count - 1), names.rows(1, count), expected=False)


def chosen_text(files: list[RawRecords], is_chosen: NDArray[np.bool_]) -> bytes:
    """The text of the chosen records. Those of several files, which are as many, alternate."""
    lengths = np.array([np.diff(each.text.edges)[is_chosen] for each in files])
    places = (lengths.T.cumsum().reshape(-1, len(files)).T - lengths).copy()
    text = np.empty(lengths.sum(), np.uint8)
    for records, its_lengths, its_places in zip(files, lengths, places, strict=True):
        starts = records.text.edges[:-1][is_chosen]
        copy_stretches(records.text.data, starts, its_lengths, its_places, text)
    return text.tobytes()


class _Growing:
    """Bytes that arrive in parts, with the places where rows start."""

    def __init__(self) -> None:
        self._parts: list[Codes] = []
        self._starts: list[Offsets] = []
        self.size = 0

    def append(self, part: Codes, starts: Offsets) -> None:
        """`starts` are counted from this part's start, so one in an earlier part is negative."""
        self._parts.append(part)
        self._starts.append(self.size + starts)
        self.size += len(part)

    def joined(self) -> Ragged:
        """The last row ends where the bytes do, so far."""
        return Ragged(np.concatenate(self._parts), np.concatenate([*self._starts, [self.size]]))

    def take(self, count: int) -> Ragged:
        """The first rows, which are then forgotten."""
        data, edges = self.joined()
        cut = edges[count]
        self._parts, self._starts = [data[cut:]], [edges[count:-1] - cut]
        self.size = len(data) - int(cut)
        return Ragged(data, edges[: count + 1])


class RawReader:
    """One pass through a file, in batches that never part the two reads of a pair."""

    def __init__(self, path: FilePath, coding: Coding, max_memory: int | None) -> None:
        self.path = path
        self.name = display_name(path)
        self.stored_bytes_read = 0
        self._coding = coding
        self._max_memory = max_memory
        self._parser = Parser(self.name, coding)

    @property
    def is_fastq(self) -> bool:
        """Known from the first batch on."""
        return self._parser.is_fastq

    def batches(self) -> Generator[RawRecords, None, None]:
        """None is empty."""
        text, codes, names = columns = _Growing(), _Growing(), _Growing()
        with open_input(self.path) as stream:
            for chunk in self._chunks(stream):
                headers = np.empty(len(chunk), np.int64)
                block = self._parser.parse(chunk, headers)
                text.append(np.frombuffer(chunk, np.uint8), headers[: block.records])
                codes.append(block.codes, block.record_starts)
                lines = np.frombuffer(block.name_lines, np.uint8)
                names.append(lines, line_starts(block.name_lines)[:-1])
                if not block.records:  # text and codes, in parts and joined, and the text to write
                    what = f"{self.name}: a record of {text.size:,} bytes or more"
                    require_memory(5 * text.size, what, self._max_memory)
                elif count := _settled_records(names.joined()):
                    yield RawRecords._make(column.take(count) for column in columns)
            finished(self._parser, self.name, stream.lacks_end_marker)
        if not self._parser.records:
            raise InputError(f"{self.name}: there are no sequences.")
        yield RawRecords._make(column.joined() for column in columns)

    def _chunks(self, stream: InputStream) -> Iterator[memoryview]:
        """The last line gets an end if it has none, since another record may be written next."""
        if not is_fastx(stream):
            raise InputError(
                f"{self.name} is not FASTA or FASTQ, whose records alone can be written "
                "unchanged. Convert it first, as with samtools fastq."
            )
        refuse_other_formats(self.name, stream.peek(HEAD_SIZE), self._coding)
        while stream.peek(len(BOM_UTF8)) == BOM_UTF8:
            stream.read(len(BOM_UTF8))
        stream.needs_end_marker = False
        chunk = memoryview(b"\n")
        for chunk in stream.chunks(blocks.BLOCK_SIZE):
            self.stored_bytes_read = stream.stored_bytes_read
            yield chunk
        if chunk[-1] not in b"\r\n":
            yield memoryview(b"\n")


def _settled_records(names: Ragged) -> int:
    """How many records precede the last one, which may go on, and those that are its mates."""
    count = len(names.edges) - 1
    settled = int(np.flatnonzero(~_are_mates_of_next(names)).max(initial=-1)) + 1
    # A long run of one name has no pairs. It may be cut wherever both parts still show that.
    is_long_run = count - settled >= 2 * _MORE_THAN_A_PAIR
    return count - _MORE_THAN_A_PAIR if is_long_run else settled


def in_step(readers: list[RawReader]) -> Generator[list[RawRecords], None, None]:
    """A batch of one file; or of each of two, with as many records, which must be mates."""
    if len(readers) == 1:
        yield from ([records] for records in readers[0].batches())
        return
    first, second = readers
    if any(map(file_size, [first.path, second.path])):
        yield from _matched(first, first.batches(), second, second.batches())
        return
    # One program may fill both pipes. It would wait on one while we wait on the other.
    with (
        drawn_ahead(first.batches(), _BATCHES_AHEAD) as ours,
        drawn_ahead(second.batches(), _BATCHES_AHEAD) as theirs,
    ):
        yield from _matched(first, ours, second, theirs)


def _matched(
    first: RawReader,
    our_batches: Iterator[RawRecords],
    second: RawReader,
    their_batches: Iterator[RawRecords],
) -> Iterator[list[RawRecords]]:
    ours, theirs = next(our_batches, None), next(their_batches, None)
    done = 0
    while ours and theirs:
        count = min(ours.size, theirs.size)
        both = [ours.rows(0, count), theirs.rows(0, count)]
        if not (are_pair := _are_mates(both[0].names, both[1].names, expected=True)).all():
            at = int(are_pair.argmin())
            our_name, their_name = (
                each.names.row(at).decode(errors="replace")[:-1] for each in both
            )
            raise InputError(
                f"Record {done + at + 1:,} is {our_name!r} in {first.name} and "
                f"{their_name!r} in {second.name}, so these files are not pairs in one "
                "order. Pair them again, or filter each by itself."
            )
        yield both
        done += count
        ours = ours.rows(count, ours.size) if count < ours.size else next(our_batches, None)
        theirs = (
            theirs.rows(count, theirs.size) if count < theirs.size else next(their_batches, None)
        )
    if ours or theirs:
        shorter, longer = (second, first) if ours else (first, second)
        raise InputError(
            f"{shorter.name} ends after {done:,} records, and {longer.name} goes on. "
            "Files of pairs must have as many."
        )
