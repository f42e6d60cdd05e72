"""Sorted lists of words and counts, partitioned by prefix and stored compactly."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from seqdice import _kernels
from seqdice.counts.sorted.storage import Arena, Budget, InMemory, Sink, SpillFile, Stored
from seqdice.io.temporary import Folder
from seqdice.parallel import slices
from seqdice.words import KEY, Keys

PREFIX_BITS = 10
PARTITIONS = 1 << PREFIX_BITS
SEGMENT_WORDS = 1 << 16

Counts = NDArray[np.uint64]
Counted = tuple[Keys, Counts]
"""Distinct keys in order, and their counts."""


class KeySplit(NamedTuple):
    """A key is a prefix, which is its partition, and then `shift` bits of suffix."""

    shift: int

    @classmethod
    def of(cls, possible: int) -> "KeySplit":
        """For so many possible words."""
        return cls(max(0, (possible - 1).bit_length() - PREFIX_BITS))

    def first_key(self, prefix: int) -> int:
        return prefix << self.shift

    @property
    def bytes_per_word(self) -> int:
        """For a whole suffix, and one more for a count or a weight."""
        return -(-self.shift // 8) + 1

    def most_bytes(self, words: int, total: int = 0) -> int:
        """Of the segments of so many words with this total count, but for their small headers."""
        large = min(words, total // _kernels.packing.LARGE_COUNT)
        return words * self.bytes_per_word + 8 * large


class Partitioned(Protocol):
    """Counts that can be gone through one prefix at a time."""

    def partition(self, prefix: int) -> Iterator[Counted]: ...


@dataclass(frozen=True)
class Segment:
    """Up to SEGMENT_WORDS consecutive words with one prefix.

    _kernels/counts/packing.pyx has the layout of what is `stored`.
    """

    last_key: int
    distinct: int
    total: int
    stored: Stored

    def counted(self) -> Counted:
        keys, counts = np.empty(self.distinct, KEY), np.empty(self.distinct, np.uint64)
        _kernels.packing.unpack(self.stored.read(), keys, counts)
        return keys, counts

    def lookup(self, sorted_keys: Keys) -> Counts:
        counts = np.empty(len(sorted_keys), np.uint64)
        _kernels.packing.look_up(self.stored.read(), sorted_keys, counts)
        return counts


def segments_of(lists: Iterable[Counted], sink: Sink) -> list[Segment]:
    """The segments of one partition, from its consecutive lists."""
    segments = []
    packing = _kernels.packing
    for all_keys, all_counts in lists:
        for part in slices(len(all_keys), SEGMENT_WORDS):
            keys, counts = all_keys[part], all_counts[part]
            size, total = packing.measure(keys, counts)
            data = sink.reserve(size)
            packing.pack(keys, counts, data)
            segments.append(Segment(int(keys[-1]), len(keys), total, sink.keep(data)))
    return segments


@dataclass(frozen=True, eq=False)
class SortedCounts:
    """The words that occur, in order, with their counts."""

    split: KeySplit
    segments: list[list[Segment]]  # by prefix
    folder: Folder | None = None  # kept alive for the segments that are in it

    @classmethod
    def empty(cls, split: KeySplit) -> "SortedCounts":
        return cls(split, [[] for _ in range(PARTITIONS)])

    @property
    def distinct(self) -> int:
        return sum(segment.distinct for segment in chain.from_iterable(self.segments))

    @property
    def total(self) -> int:
        return sum(segment.total for segment in chain.from_iterable(self.segments))

    @property
    def bytes_held(self) -> int:
        """In memory."""
        stored = (segment.stored for segment in chain.from_iterable(self.segments))
        return sum(len(each.data) for each in stored if isinstance(each, InMemory))

    def partition(self, prefix: int) -> Iterator[Counted]:
        return map(Segment.counted, self.segments[prefix])

    def lookup(self, keys: Keys) -> Counts:
        """The keys are sorted first, so that each segment is read at most once."""
        found = np.zeros(len(keys), np.uint64)
        order = np.argsort(keys)
        wanted = keys[order]
        for prefix in np.unique(wanted >> KEY(self.split.shift)).tolist():
            start = wanted.searchsorted(KEY(self.split.first_key(prefix)))
            for segment in self.segments[prefix]:
                stop = wanted.searchsorted(KEY(segment.last_key), "right")
                if start < stop:
                    found[order[start:stop]] = segment.lookup(wanted[start:stop])
                start = stop
        return found

    def on_disk(self, folder: Folder) -> "SortedCounts":
        """A copy in one file."""
        file = SpillFile(folder.path)
        segments = list(chain.from_iterable(self.segments))
        places = iter(file.keep_all(segment.stored.read() for segment in segments))
        moved = [[replace(each, stored=next(places)) for each in some] for some in self.segments]
        return SortedCounts(self.split, moved, folder)

    def in_memory(self) -> "SortedCounts":
        """A copy that needs no files."""

        def loaded(segment: Segment) -> Segment:
            return replace(segment, stored=InMemory(segment.stored.read()))

        return SortedCounts(self.split, [list(map(loaded, some)) for some in self.segments])


def sink_for(most_bytes: int, budget: Budget, folder: Folder) -> Sink:
    """Memory, if so many bytes are at most a third of it: a sum has two terms beside it."""
    fits = 3 * most_bytes <= budget.memory
    return Arena(most_bytes=most_bytes) if fits else SpillFile(folder.path)
