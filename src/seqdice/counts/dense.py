"""Counting into dense tables, for every word length up to k at once."""

import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from seqdice import _kernels
from seqdice._kernels.counts.words import add_prefixes, pool_strands
from seqdice.counts.sorted.segments import Counted, Counts, KeySplit
from seqdice.io.sequences.blocks import Block, Seen
from seqdice.parallel import Workers, slices
from seqdice.words import KEY, Keys, Strand

LARGEST_TABLE = 4**14


@dataclass(frozen=True, eq=False)
class DenseCounts:
    """A count for every word of each length from 1."""

    tables: Sequence[Counts]

    def __post_init__(self) -> None:
        for table in self.tables:
            table.flags.writeable = False

    def __reduce__(self) -> tuple[type["DenseCounts"], tuple[Sequence[Counts]]]:
        """Through the constructor, since arrays come out of a pickle writable."""
        return DenseCounts, (self.tables,)

    @property
    def total(self) -> int:
        return int(self.tables[-1].sum())

    @property
    def distinct(self) -> int:
        return int(np.count_nonzero(self.tables[-1]))

    def lookup(self, keys: Keys) -> Counts:
        return self.tables[-1][keys]

    def partition(self, prefix: int) -> Iterator[Counted]:
        split = KeySplit.of(len(self.tables[-1]))
        first_key = split.first_key(prefix)
        counts = self.tables[-1][first_key : split.first_key(prefix + 1)]
        if len(seen := np.flatnonzero(counts)):
            yield (first_key + seen).view(KEY), counts[seen]


def pooled(tables: Sequence[Counts], strand: Strand) -> DenseCounts:
    """Turn forward tables into those of `strand`, in place."""
    if strand != "forward":
        for length, table in enumerate(tables, 1):
            pool_strands(table, length, strand == "canonical")
    return DenseCounts(tables)


@dataclass(frozen=True)
class Layout:
    """How the kernel cuts a run into tiles of `width` letters, each of which has `stride` k-mers.

    _kernels/counts/byte_counters.pyx draws them, and the table of slots that they are counted in.
    """

    size: int  # of the alphabet
    k: int

    @property
    def stride(self) -> int:
        # Increments dominate the time, so make tiles as wide as a core's cache allows.
        return max(1, min(6, 10 - self.k)) if self.size == 4 else 1

    @property
    def width(self) -> int:
        return self.k + self.stride - 1

    @property
    def length_ends(self) -> list[int]:
        """Where the slots of each length end."""
        return list(accumulate(self.size**length for length in range(self.width + 1)))

    @property
    def slots(self) -> int:
        return self.length_ends[-1]

    def bytes_needed(self, threads: int) -> int:
        return self.slots * (8 + threads)


class DenseCounter:
    """Each thread counts in bytes of its own, and carries what wraps into one 64-bit table."""

    def __init__(self, layout: Layout, workers: Workers) -> None:
        self._layout = layout
        self._workers = workers
        self._count_tiles = _kernels.byte_counters.count_tiles
        self._totals = np.empty(layout.slots, np.int64)
        # Touched now, in parts: one block's carries could take seconds to fault it all in.
        workers.run(lambda part: self._totals[part].fill(0), slices(layout.slots, 1 << 20))
        self._counters: list[NDArray[np.uint8]] = []
        self._per_thread = threading.local()
        self._lock = threading.Lock()

    def add(self, block: Block) -> Seen:
        """Count the words that end in this block. Its lead is k − 1 codes."""
        layout, mine = self._layout, self._per_thread
        if not hasattr(mine, "counters"):
            mine.counters = np.zeros(len(self._totals), np.uint8)
            mine.wrapped = ()
            self._counters.append(mine.counters)
        if len(mine.wrapped) < len(block.codes):
            mine.wrapped = np.empty(2 * len(block.codes), np.uint32)
            mine.packed = np.empty(len(block.codes) // 2 + 32, np.uint8)
        # The block before has counted the lead as a run's end, and `repeated` is the slot of that.
        wraps, repeated = self._count_tiles(
            block.codes,
            block.lead,
            layout.size,
            layout.width,
            layout.stride,
            mine.counters,
            mine.wrapped,
            mine.packed,
        )
        with self._lock:
            _kernels.byte_counters.carry(mine.wrapped[:wraps], self._totals)
            self._totals[repeated] -= 1
        return block.seen

    def finish(self) -> list[Counts]:
        """The counts of the words of 1 to k letters."""

        def gather(part: slice) -> None:
            for counters in self._counters:
                self._totals[part] += counters[part]

        self._workers.run(gather, slices(len(self._totals), 1 << 20))
        layout = self._layout
        by_length = np.split(self._totals.view(np.uint64), layout.length_ends[:-1])

        # First count, for each letter, the word from there to the end of its tile or run. Every
        # letter of a run's end starts such a word, and so do the first `stride` of a tile.
        for length in range(layout.width - 1, 1, -1):
            for after_first_letter in by_length[length].reshape(layout.size, -1):
                by_length[length - 1] += after_first_letter
        tiles = by_length[layout.width]
        for length in range(layout.width - 1, layout.k - 1, -1):
            tiles = tiles.reshape(layout.size, -1).sum(axis=0)  # without their first letter
            by_length[length] += tiles

        # Each occurrence of a word of up to k letters is now the start of exactly one of those.
        for length in range(layout.width - 1, 0, -1):
            add_prefixes(by_length[length + 1], by_length[length])
        return by_length[1 : layout.k + 1]
