"""Sorted lists of words and counts, partitioned by prefix and stored compactly."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, NamedTuple, Protocol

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
CAP = 255  # a count of this or more does not fit its byte, and is also kept in full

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
    def suffix_type(self) -> type[np.unsignedinteger[Any]]:
        """It may hold some bits of the prefix too."""
        return np.uint32 if self.shift <= 32 else KEY

    @property
    def suffix_bytes(self) -> int:
        return np.dtype(self.suffix_type).itemsize

    @property
    def bytes_per_word(self) -> int:
        """For its suffix and its capped count."""
        return self.suffix_bytes + 1


class Partitioned(Protocol):
    """Counts that can be gone through one prefix at a time."""

    def partition(self, prefix: int) -> Iterator[Counted]: ...


class Packed(NamedTuple):
    """The counts of some words with one prefix, as they are stored."""

    large: Counts  # in full, for those that are capped
    suffixes: NDArray[Any]
    capped: NDArray[np.uint8]

    def counted(self, first_key: int) -> Counted:
        counts = self.capped.astype(np.uint64)
        if len(self.large):
            counts[self.capped == CAP] = self.large
        return self.suffixes | KEY(first_key), counts

    def lookup(self, keys: Keys) -> Counts:
        """The counts of keys with this prefix, none of which comes after the last one here."""
        sought = keys.astype(self.suffixes.dtype)
        at = self.suffixes.searchsorted(sought)
        counts = np.where(self.suffixes[at] == sought, self.capped[at], 0).astype(np.uint64)
        if (is_large := counts == CAP).any():
            places_of_large = np.flatnonzero(self.capped == CAP)
            counts[is_large] = self.large[places_of_large.searchsorted(at[is_large])]
        return counts


@dataclass(frozen=True)
class Segment:
    """Up to SEGMENT_WORDS consecutive words with one prefix. What is `stored` is

    | 8 bytes for each `large` count | a suffix for each word | a capped count for each word |
    """

    last_key: int
    distinct: int
    total: int
    large: int
    stored: Stored

    def packed(self, split: KeySplit) -> Packed:
        data = self.stored.read()
        start, stop = 8 * self.large, len(data) - self.distinct
        large, suffixes, capped = data[:start], data[start:stop], data[stop:]
        return Packed(large.view(np.uint64), suffixes.view(split.suffix_type), capped)

    def counted(self, split: KeySplit) -> Counted:
        return self.packed(split).counted(split.first_key(self.last_key >> split.shift))


def pack(lists: Iterable[Counted], split: KeySplit, sink: Sink) -> list[Segment]:
    """The segments of one partition, from its consecutive lists."""
    segments = []
    narrow = _kernels.sorting.narrow
    for all_keys, all_counts in lists:
        for part in slices(len(all_keys), SEGMENT_WORDS):
            keys, counts = all_keys[part], all_counts[part]
            large = counts[counts >= CAP]
            data = sink.reserve(large.nbytes + len(keys) * split.bytes_per_word)
            data[: large.nbytes] = large.view(np.uint8)
            suffixes = data[large.nbytes : -len(keys)].view(split.suffix_type)
            total = narrow(keys, counts, suffixes, data[-len(keys) :])
            segments.append(Segment(int(keys[-1]), len(keys), total, len(large), sink.keep(data)))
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
        return (segment.counted(self.split) for segment in self.segments[prefix])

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
                    found[order[start:stop]] = segment.packed(self.split).lookup(wanted[start:stop])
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


def sink_for(distinct: int, split: KeySplit, budget: Budget, folder: Folder) -> Sink:
    """Memory, if so many words take at most a third of it: a sum has two terms beside it."""
    fits = 3 * distinct * split.bytes_per_word <= budget.memory
    return Arena() if fits else SpillFile(folder.path)
