"""Sorted lists of words and counts, partitioned by prefix and stored compactly."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol

import numpy as np

from seqdice import _kernels
from seqdice.counts.sorted.storage import Arena, Budget, InMemory, OnDisk, Sink, SpillFile, Stored
from seqdice.io.temporary import Folder
from seqdice.parallel import Workers, slices
from seqdice.words import Keys

PARTITIONS = 1024
SEGMENT_WORDS = 1 << 16
CAP = 255

Counted = tuple[Keys, Keys]
"""Distinct words in order, and their counts."""


class KeySplit(NamedTuple):
    """A word is a prefix, which is its partition, and `shift` bits of suffix."""

    shift: int

    @classmethod
    def of(cls, words: int) -> "KeySplit":
        return cls(max(0, (words - 1).bit_length() - 10))

    @property
    def suffix_type(self) -> type[np.unsignedinteger[Any]]:
        """It may hold some bits of the prefix too."""
        return np.uint32 if self.shift <= 32 else np.uint64

    @property
    def width(self) -> int:
        return np.dtype(self.suffix_type).itemsize


class Partitioned(Protocol):
    @property
    def distinct(self) -> int: ...
    def partition(self, prefix: int) -> Iterator[Counted]: ...


@dataclass(frozen=True)
class Segment:
    """Stored as the counts of CAP or more, then the suffixes, then all counts capped at CAP."""

    last: int  # word
    distinct: int
    total: int
    large: int
    stored: Stored

    def arrays(self, keys: KeySplit) -> tuple[Keys, Any, Any]:
        data = self.stored.read()
        large, suffixes, small = np.split(data, [8 * self.large, len(data) - self.distinct])
        return large.view(np.uint64), suffixes.view(keys.suffix_type), small

    def counted(self, keys: KeySplit) -> Counted:
        large, suffixes, small = self.arrays(keys)
        return widened(self.last >> keys.shift, keys, large, suffixes, small)


def widened(prefix: int, keys: KeySplit, large: Keys, suffixes: Any, small: Any) -> Counted:
    counts = small.astype(np.uint64)
    if len(large):
        counts[small == CAP] = large
    return suffixes | np.uint64(prefix << keys.shift), counts


def pack(blocks: Iterable[Counted], keys: KeySplit, sink: Sink) -> list[Segment]:
    """The segments of one partition."""
    segments, narrow = [], _kernels.sorting.narrow
    for all_words, all_counts in blocks:
        for part in slices(len(all_words), SEGMENT_WORDS):
            words, counts = all_words[part], all_counts[part]
            large, n = counts[counts >= CAP], len(words)
            data = sink.reserve(large.nbytes + n * (keys.width + 1))
            data[: large.nbytes] = large.view(np.uint8)
            total = narrow(words, counts, data[large.nbytes : -n].view(keys.suffix_type), data[-n:])
            segments.append(Segment(int(words[-1]), n, total, len(large), sink.keep(data)))
    return segments


def added(blocks: Sequence[Counted]) -> Counted:
    """The sum of one or more lists, by a tree of merges."""
    if len(blocks) == 1:
        return blocks[0]
    first, second = added(blocks[: len(blocks) // 2]), added(blocks[len(blocks) // 2 :])
    words, counts = np.empty((2, len(first[0]) + len(second[0])), np.uint64)
    n = _kernels.sorting.merge(*first, *second, words, counts)
    return words[:n], counts[:n]


def merged(streams: Iterable[Iterator[Counted]]) -> Iterator[Counted]:
    """The sum of sorted streams of blocks that are not empty, holding one block of each."""
    heads = [(stream, head) for stream in streams if (head := next(stream, None))]
    while heads:
        reach = 1 + 4 * SEGMENT_WORDS // len(heads)  # so that the tree of merges stays small
        complete = min(words[:reach][-1] for _, (words, _) in heads)  # none has more up to here
        taken, left = [], []
        for stream, (words, counts) in heads:
            cut = int(words.searchsorted(complete, "right"))
            taken.append((words[:cut], counts[:cut]))
            if head := (words[cut:], counts[cut:]) if cut < len(words) else next(stream, None):
                left.append((stream, head))
        heads = left
        yield added(taken)


@dataclass(frozen=True, eq=False)
class SortedCounts:
    keys: KeySplit
    segments: list[list[Segment]]  # by prefix
    folder: Folder | None = None  # kept alive for the segments that are in it

    @classmethod
    def empty(cls, keys: KeySplit) -> "SortedCounts":
        return cls(keys, [[] for _ in range(PARTITIONS)])

    def in_order(self) -> list[Segment]:
        return [segment for own in self.segments for segment in own]

    @property
    def distinct(self) -> int:
        return sum(segment.distinct for segment in self.in_order())

    @property
    def total(self) -> int:
        return sum(segment.total for segment in self.in_order())

    def partition(self, prefix: int) -> Iterator[Counted]:
        return (segment.counted(self.keys) for segment in self.segments[prefix])

    def lookup(self, words: Keys) -> Keys:
        found, order = np.zeros(len(words), np.uint64), np.argsort(words)
        wanted = words[order]
        prefixes = np.unique(wanted >> np.uint64(self.keys.shift)).tolist()
        for prefix in prefixes:
            start = wanted.searchsorted(np.uint64(prefix << self.keys.shift))
            for segment in self.segments[prefix]:
                stop = wanted.searchsorted(np.uint64(segment.last), "right")
                if start < stop:
                    large, suffixes, small = segment.arrays(self.keys)
                    sought = wanted[start:stop].astype(suffixes.dtype)
                    at = suffixes.searchsorted(sought)
                    counts = np.where(suffixes[at] == sought, small[at], 0).astype(np.uint64)
                    if (capped := counts == CAP).any():
                        counts[capped] = large[
                            np.flatnonzero(small == CAP).searchsorted(at[capped])
                        ]
                    found[order[start:stop]] = counts
                start = stop
        return found

    def only(self, prefixes: slice) -> "SortedCounts":
        part = SortedCounts.empty(self.keys)
        part.segments[prefixes] = self.segments[prefixes]
        return part

    def in_memory(self) -> "SortedCounts":
        """A copy that needs no files."""
        segments = [
            [replace(s, stored=InMemory(s.stored.read())) for s in own] for own in self.segments
        ]
        return SortedCounts(self.keys, segments)

    def delete_files(self) -> None:
        for path in {s.stored.path for s in self.in_order() if isinstance(s.stored, OnDisk)}:
            os.unlink(path)


def merge_width(budget: Budget, threads: int) -> int:
    """How many lists can be merged at once. Their blocks take a quarter of the budget."""
    return int(np.clip(budget.memory // (4 * threads * 16 * SEGMENT_WORDS), 4, 256))


def sum_of(
    tables: Sequence[Partitioned],
    keys: KeySplit,
    sink: Sink,
    workers: Workers,
    prefixes: Iterable[int] = range(PARTITIONS),
) -> SortedCounts:
    def add(prefix: int) -> list[Segment]:
        return pack(merged(table.partition(prefix) for table in tables), keys, sink)

    total, prefixes = SortedCounts.empty(keys), list(prefixes)
    for prefix, segments in zip(prefixes, workers.map(add, prefixes), strict=True):
        total.segments[prefix] = segments
    return total


def sink_for(words: int, keys: KeySplit, budget: Budget, folder: Folder) -> Sink:
    """Memory, if so many words take at most a third of it: a sum has two terms beside it."""
    return Arena() if 3 * words * (keys.width + 1) <= budget.memory else SpillFile(folder.path)
