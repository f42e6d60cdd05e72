"""The counts of the words of sequences, from an index that is built once it is worth its cost.

_kernels/counts/lookup.pyx draws the index.
"""

import threading
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from seqdice import _kernels
from seqdice.counts.sorted.memory import mapped_array
from seqdice.counts.sorted.merging import by_prefix
from seqdice.counts.sorted.segments import PARTITIONS, Counts
from seqdice.io.sequences.blocks import Codes, Offsets
from seqdice.io.sequences.source import Sequences
from seqdice.parallel import Workers
from seqdice.words import KEY, Keys

if TYPE_CHECKING:
    from seqdice.counts.kmers import KmerCounts

_SLOTS = 8  # of 8 bytes, in a line
_WORDS_PER_LINE = 5  # on average; with more, many lines overflow
_COST_WITHOUT_INDEX = 4096  # indexing so many words takes about as long as finding one without


class Index:
    """All words of a table, in 13 bytes each."""

    def __init__(self, table: "KmerCounts", sequences: Sequences) -> None:
        """`sequences` gives the limits on threads and memory."""
        most_lines = table.distinct // _WORDS_PER_LINE + PARTITIONS
        sequences.require_memory(8 * _SLOTS * most_lines, f"An index of {table.distinct:,} words")
        self._shift = table._split.shift
        self.cap = 2 ** (64 - max(1, self._shift)) - 1

        def measure(prefix: int) -> tuple[int, int]:
            """How many words it has, and their greatest count."""
            size = greatest = 0
            for _, counts in table.partition(prefix):
                size += len(counts)
                greatest = max(greatest, int(counts.max()))
            return size, greatest

        def enter(prefix: int) -> None:
            region = self._regions[prefix : prefix + 2]
            filled = np.zeros(region[1] - region[0], np.uint8)
            for keys, counts in table.partition(prefix):
                _kernels.lookup.enter(keys, counts, self._shift, region, self._lines, filled)

        with Workers(sequences.threads) as workers:
            sizes, greatest = zip(*by_prefix(measure, workers), strict=True)
            self.has_capped_counts = max(greatest) > self.cap
            self._regions = np.append(0, np.cumsum(np.array(sizes) // _WORDS_PER_LINE + 1))
            self._lines = mapped_array(np.uint64, most_lines, _SLOTS, is_read_at_random=True)
            by_prefix(enter, workers)

    def look_up(self, keys: Keys) -> Counts:
        """Counts above `cap` are capped."""
        counts = np.empty(len(keys), np.uint64)
        if len(keys):
            _kernels.lookup.look_up(keys, self._shift, self._regions, self._lines, counts)
        return counts


class IndexCache:
    """What a table keeps between jobs, so that it is indexed once. It pickles as a new one."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.index: Index | None = None
        self.looked_up = 0  # words

    def __reduce__(self) -> tuple[type["IndexCache"], tuple[()]]:
        return IndexCache, ()


class Found(NamedTuple):
    """The count of each valid word of some spans. Span i has those from ``edges[i]`` on."""

    counts: Counts
    edges: Offsets

    @property
    def words_by_span(self) -> Offsets:
        return np.diff(self.edges)

    @property
    def found_by_span(self) -> Offsets:
        found = np.empty(len(self.edges) - 1, np.int64)
        _kernels.lookup.count_found(self.counts, self.edges, found)
        return found


class Finder:
    """Finds the words of `sequences` in a table. Threads may share one."""

    def __init__(self, counts: "KmerCounts", sequences: Sequences) -> None:
        sequences.require_one_process()
        self.k = counts.k
        self._counts = counts
        self._sequences = sequences
        self._cache = counts._index_cache

    def in_spans(self, codes: Codes, starts: Offsets, stops: Offsets) -> Found:
        """The words that end in each span."""
        keys = np.empty(int((stops - starts).sum()) + 1, KEY)
        edges = np.empty(len(starts) + 1, np.int64)
        _kernels.sorting.list_words(
            codes,
            starts=np.maximum(0, starts - (self.k - 1)),
            stops=stops,
            k=self.k,
            size=self._counts.alphabet.size,
            canonical=self._counts.strand == "canonical",
            keys=keys,
            edges=edges,
        )
        return Found(self._counts_of(keys[: edges[-1]]), edges)

    def _counts_of(self, keys: Keys) -> Counts:
        cache, table = self._cache, self._counts
        with cache.lock:
            cache.looked_up += len(keys)
            if cache.index is None and _COST_WITHOUT_INDEX * cache.looked_up > table.distinct:
                cache.index = Index(table, self._sequences)
        if cache.index is None:
            return table.lookup(keys)
        counts = cache.index.look_up(keys)
        if cache.index.has_capped_counts and (is_capped := counts == cache.index.cap).any():
            counts[is_capped] = table.lookup(keys[is_capped])
        return counts
