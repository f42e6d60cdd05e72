"""Counting into dense tables, for every word length up to k at once."""

import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from seqdice import _kernels
from seqdice._kernels.counts.words import add_prefixes, pool_strands
from seqdice.counts.sorted.segments import Counted, KeySplit
from seqdice.io.sequences.blocks import Block, Seen
from seqdice.parallel import Workers, slices
from seqdice.words import Strand

Table = NDArray[np.uint64]

LARGEST_TABLE = 4**14


@dataclass(frozen=True, eq=False)
class DenseCounts:
    """A count for every word of each length from 1."""

    tables: Sequence[Table]

    def __post_init__(self) -> None:
        for table in self.tables:
            table.flags.writeable = False

    def __reduce__(self) -> tuple[type["DenseCounts"], tuple[Sequence[Table]]]:
        return DenseCounts, (self.tables,)

    @property
    def total(self) -> int:
        return int(self.tables[-1].sum())

    @property
    def distinct(self) -> int:
        return int(np.count_nonzero(self.tables[-1]))

    def lookup(self, words: Table) -> Table:
        return self.tables[-1][words]

    def partition(self, prefix: int) -> Iterator[Counted]:
        shift = KeySplit.of(len(self.tables[-1])).shift
        counts = self.tables[-1][prefix << shift : prefix + 1 << shift]
        if len(words := np.flatnonzero(counts)):
            yield (words + (prefix << shift)).view(np.uint64), counts[words]


def pooled(tables: Sequence[Table], strand: Strand) -> DenseCounts:
    """Turn forward tables into those of `strand`, in place."""
    if strand != "forward":
        for length, table in enumerate(tables, 1):
            pool_strands(table, length, strand == "canonical")
    return DenseCounts(tables)


@dataclass(frozen=True)
class Layout:
    """How runs are cut into pieces, each of `stride` k-mers; see byte_counters.pyx."""

    size: int
    k: int

    @property
    def stride(self) -> int:
        # Increments dominate the time, so make pieces as wide as a core's cache allows.
        return max(1, min(6, 10 - self.k)) if self.size == 4 else 1

    @property
    def width(self) -> int:
        return self.k + self.stride - 1

    @property
    def level_ends(self) -> list[int]:
        return list(accumulate(self.size**length for length in range(self.width + 1)))

    @property
    def slots(self) -> int:
        return self.level_ends[-1]

    def bytes_needed(self, threads: int) -> int:
        return self.slots * (8 + threads)


class DenseCounter:
    """Each thread counts in bytes of its own, and carries what wraps into one 64-bit table."""

    def __init__(self, layout: Layout, workers: Workers) -> None:
        self._layout, self._workers = layout, workers
        self._shape = layout.size, layout.width, layout.stride
        self._count_pieces = _kernels.byte_counters.count_pieces
        self._totals = np.empty(layout.slots, np.int64)
        # Touched now, in pieces: one block's carries could take seconds to fault it all in.
        workers.run(lambda part: self._totals[part].fill(0), slices(layout.slots, 1 << 20))
        self._counters: list[NDArray[np.uint8]] = []
        self._own = threading.local()
        self._lock = threading.Lock()

    def add(self, block: Block) -> Seen:
        """Count the words that end in this block. Its lead is k − 1 codes."""
        own, length = self._own, len(block.codes)
        if not hasattr(own, "counters"):
            own.counters, own.wrapped = np.zeros(len(self._totals), np.uint8), ()
            self._counters.append(own.counters)
        if len(own.wrapped) < length:
            own.wrapped = np.empty(2 * length, np.uint32)
            own.packed = np.empty(length // 2 + 32, np.uint8)
        wraps, repeated = self._count_pieces(
            block.codes, block.lead, *self._shape, own.counters, own.wrapped, own.packed
        )
        with self._lock:
            np.add.at(self._totals, own.wrapped[:wraps], 256)
            self._totals[repeated] -= 1
        return block.seen

    def finish(self) -> list[Table]:
        """The counts of the words of 1 to k letters."""

        def gather(part: slice) -> None:
            for counters in self._counters:
                self._totals[part] += counters[part]

        self._workers.run(gather, slices(len(self._totals), 1 << 20))
        layout = self._layout
        levels = np.split(self._totals.view(np.uint64), layout.level_ends[:-1])

        # First count, for each letter, the word from there to the end of its piece or run. Every
        # letter of a run's end starts such a word, and so do the first `stride` of a piece.
        for length in range(layout.width - 1, 1, -1):
            for rests in levels[length].reshape(layout.size, -1):
                levels[length - 1] += rests
        pieces = levels[layout.width]
        for length in range(layout.width - 1, layout.k - 1, -1):
            pieces = pieces.reshape(layout.size, -1).sum(axis=0)
            levels[length] += pieces

        # Each occurrence of a word of up to k letters is now the start of exactly one of those.
        for length in range(layout.width - 1, 0, -1):
            add_prefixes(levels[length + 1], levels[length])
        return levels[1 : layout.k + 1]
