"""What has to be read of a source, and what the reading gives.

Overlapping intervals merge into one *cover*, so that no letter is kept twice:

    record      ................................................
    intervals       [-------)          [----)
                        [--------)
    covers          [------------)     [----)
    kept            [------------)[----)

Records whose names differ only by "chr" are one *group* and have the same covers, since it shows
only at the end of the source which of them an interval means.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import count, repeat
from typing import Any, NamedTuple

import numpy as np

from seqdice._kernels.io.stretches import copy_stretches
from seqdice.arrays import ranges
from seqdice.errors import InputError
from seqdice.io.annotations.annotation import Annotation
from seqdice.io.sequences import blocks
from seqdice.io.sequences.blocks import INVALID, Block, Codes, Coding, Offsets
from seqdice.io.sequences.coordinates import LONGEST_RECORD
from seqdice.io.sequences.records import Located, Place

NO_GROUP = -1

_PREFIX = re.compile(r"\n(?:chr|Chr|CHR)")


class Excerpt(NamedTuple):
    """The covered letters of some input. Its first span goes on with the record that was open."""

    names: list[str]  # of the records that open, each with a further span
    groups: Offsets  # of each span
    reached: Offsets  # how many positions of each span's record have now gone by
    sizes: Offsets  # how many of the codes are each span's
    codes: Codes


def _gathered(codes: Codes, starts: Offsets, lengths: Offsets) -> Codes:
    ends = lengths.cumsum()
    gathered = np.empty(ends[-1] if len(ends) else 0, np.uint8)
    copy_stretches(codes, starts, lengths, ends - lengths, gathered)
    return gathered


def _stems(names: list[str]) -> list[str]:
    return _PREFIX.sub("\n", "\n".join(["", *names])).split("\n")[1:]


class Covers:
    """The covers of an annotation, on one axis that gives LONGEST_RECORD positions to each group.

    `groups` has an entry for each of the annotation's records. `offsets` says where each interval
    starts among the kept letters of its record.
    """

    def __init__(self, annotation: Annotation) -> None:
        self._group_of_stem = dict(zip(dict.fromkeys(_stems(annotation.record_names)), count()))
        self.groups = self.groups_of(annotation.record_names)
        zeros = self.groups[annotation.records] * LONGEST_RECORD
        starts = zeros + annotation.starts.clip(0, LONGEST_RECORD - 1)
        stops = zeros + annotation.stops.clip(0, LONGEST_RECORD - 1)
        order = np.argsort(starts)
        self._interval_starts = starts[order]
        reach = np.maximum.accumulate(stops[order])
        opens = np.append(True, self._interval_starts[1:] > reach[:-1])
        self._starts = self._interval_starts[opens]
        self._stops = reach[np.append(opens[1:], True)]

        kept_before = np.append(0, np.cumsum(self._stops - self._starts))
        covers = np.empty_like(order)
        covers[order] = opens.cumsum() - 1
        before_record = kept_before[self._starts.searchsorted(zeros)]
        self.offsets = kept_before[covers] - before_record + starts - self._starts[covers]
        # Adding the group's zero makes the running maximum start afresh in each group.
        self._last_users = np.maximum.accumulate(zeros[order] + order) - zeros[order]

    def groups_of(self, names: list[str]) -> Offsets:
        found = map(self._group_of_stem.get, _stems(names), repeat(NO_GROUP))
        return np.fromiter(found, np.int64, len(names))

    def last_user(self, excerpt: Excerpt) -> int:
        """No interval after this one in the annotation needs any of the excerpt's codes."""
        ends = (excerpt.groups * LONGEST_RECORD + excerpt.reached)[excerpt.sizes > 0]
        return int(self._last_users[self._interval_starts.searchsorted(ends) - 1].max())

    def within(
        self, groups: Offsets, starts: Offsets, stops: Offsets
    ) -> tuple[Offsets, Offsets, Offsets]:
        """The covered stretches of some spans: each one's span, its start there, and its length."""
        zeros = groups * LONGEST_RECORD  # below every cover, for NO_GROUP
        starts, stops = zeros + starts, zeros + stops
        firsts = self._stops.searchsorted(starts, "right")
        spans, covers = ranges(firsts, np.maximum(0, self._starts.searchsorted(stops) - firsts))
        lefts = np.maximum(self._starts[covers], starts[spans])
        return spans, lefts - starts[spans], np.minimum(self._stops[covers], stops[spans]) - lefts

    def _within_one(self, group: int, start: int, stop: int) -> tuple[Offsets, Offsets]:
        """`within`, for one span."""
        start, stop = group * LONGEST_RECORD + start, group * LONGEST_RECORD + stop
        some = slice(self._stops.searchsorted(start, "right"), self._starts.searchsorted(stop))
        lefts = np.maximum(self._starts[some], start)
        return lefts - start, np.minimum(self._stops[some], stop) - lefts

    def of_stream(self, stream: Iterable[Block]) -> Iterator[Excerpt]:
        """An excerpt of each of these blocks, which have no lead."""
        place = Place(name="")  # with a name, the first block has a first span like any other
        groups = np.array([NO_GROUP])
        for block in stream:
            before, place = place, place.then(Place.across(block))
            if not block.records:  # as in most of a genome, and in far fewer calls of NumPy
                yield self._of_one_span(block, groups[-1:], before.position)
                continue
            spans = Located.of(block, before).spans
            names = block.names
            groups = np.append(groups[-1], self.groups_of(names))
            reached = spans.end_positions
            owners, offsets, lengths = self.within(groups, spans.positions, reached)
            sizes = np.bincount(owners, lengths, len(groups)).astype(np.int64)
            codes = _gathered(block.codes, spans.starts[owners] + offsets, lengths)
            yield Excerpt(names, groups, reached, sizes, codes)

    def _of_one_span(self, block: Block, group: Offsets, position: int) -> Excerpt:
        reached = position + len(block.codes)
        offsets, lengths = self._within_one(int(group[0]), position, reached)
        codes = _gathered(block.codes, offsets, lengths)
        return Excerpt([], group, np.array([reached]), np.array([len(codes)]), codes)

    def of_mapping(self, records: Mapping[str, Any], coding: Coding) -> Iterator[Excerpt]:
        """The excerpts of records that can be sliced, of which nothing else is read."""
        names = list(records)
        groups = self.groups_of(names)
        nothing = np.empty(0, np.uint8)
        others = np.array(names, object)[groups == NO_GROUP].tolist()
        zeros = np.zeros(len(others) + 1, np.int64)
        yield Excerpt(others, zeros + NO_GROUP, zeros, zeros, nothing)
        zeros = np.zeros(2, np.int64)
        for at in np.flatnonzero(groups != NO_GROUP).tolist():
            yield Excerpt([names[at]], np.array([NO_GROUP, groups[at]]), zeros, zeros, nothing)
            yield from self._of_record(names[at], records[names[at]], groups[at : at + 1], coding)

    def _of_record(
        self, name: str, record: Any, group: Offsets, coding: Coding
    ) -> Iterator[Excerpt]:
        for start in range(0, len(record), blocks.PART_SIZE):
            reached = np.array([min(start + blocks.PART_SIZE, len(record))])
            offsets, lengths = self._within_one(int(group[0]), start, int(reached[0]))
            wanted = map(slice, (start + offsets).tolist(), (start + offsets + lengths).tolist())
            text = b"".join(map(record.__getitem__, wanted))
            codes = text.translate(coding.table)
            if (bad := codes.find(INVALID)) >= 0:
                raise InputError(f"sequence {name!r}: {coding.not_a_letter(text[bad])}")
            yield Excerpt(
                [], group, reached, np.array([len(codes)]), np.frombuffer(codes, np.uint8)
            )
