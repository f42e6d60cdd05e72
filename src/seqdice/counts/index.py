"""The counts of the words of sequences, from an index that is built once it is worth its cost.

_kernels/counts/lookup.pyx draws the index.
"""

import threading
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from seqdice import _kernels
from seqdice.counts.sorted.merging import PREFIX_GROUPS
from seqdice.counts.sorted.segments import PREFIX_BITS, Counts
from seqdice.counts.sorted.storage import mapped
from seqdice.io.sequences.blocks import Codes, Offsets
from seqdice.io.sequences.source import Sequences
from seqdice.parallel import Workers
from seqdice.words import KEY, Keys

if TYPE_CHECKING:
    from seqdice.counts.kmers import KmerCounts

_KEY_BITS = 8 * np.dtype(KEY).itemsize
_LEAST_COUNT_BITS = 16
_COST_WITHOUT_INDEX = 4096  # indexing so many words takes about as long as finding one without


class Index:
    """All words of a table, in 10 to 12 bytes each."""

    def __init__(self, counts: "KmerCounts", sequences: Sequences) -> None:
        """`sequences` gives the limits on threads and memory."""
        key_bits = (counts._words.possible - 1).bit_length()
        # Cells have 2 to 4 words on average. None spans two prefixes, which threads fill apart.
        cell_bits = max(PREFIX_BITS, counts.distinct.bit_length() - 2)
        self._shift = max(0, min(key_bits - cell_bits, _KEY_BITS - _LEAST_COUNT_BITS))
        self._count_bits = _KEY_BITS - max(1, self._shift)
        self.cap = (1 << self._count_bits) - 1
        cells = 1 << (key_bits - self._shift)
        length = (counts.distinct + 1) + (cells + 1)
        sequences.require_memory(8 * length, f"An index of {counts.distinct:,} words")
        numbers = np.frombuffer(mapped(8 * length), np.uint64)
        self._entries = numbers[: counts.distinct + 1]
        self._starts = numbers[counts.distinct + 1 :].view(np.int64)
        with Workers(sequences.threads) as workers:
            self.has_capped_counts = self._fill(counts, workers) > self.cap

    def _fill(self, table: "KmerCounts", workers: Workers) -> int:
        """Return the greatest count."""

        def measure(prefixes: range) -> tuple[int, int]:
            size = greatest = 0
            for prefix in prefixes:
                for _, counts in table.partition(prefix):
                    size += len(counts)
                    greatest = max(greatest, int(counts.max()))
            return size, greatest

        def enter(part: tuple[range, int]) -> None:
            prefixes, place = part
            for prefix in prefixes:
                for keys, counts in table.partition(prefix):
                    entries, sizes = self._entries[place:], self._starts[1:]
                    _kernels.lookup.enter(
                        keys, counts, self._shift, self._count_bits, entries, sizes
                    )
                    place += len(keys)

        sizes, greatest = zip(*workers.map(measure, PREFIX_GROUPS), strict=True)
        workers.run(enter, zip(PREFIX_GROUPS, np.cumsum([0, *sizes[:-1]]).tolist(), strict=True))
        np.cumsum(self._starts, out=self._starts)
        return int(max(greatest))

    def look_up(self, keys: Keys) -> Counts:
        """Counts above `cap` are capped."""
        counts = np.empty(len(keys), np.uint64)
        if len(keys):
            _kernels.lookup.look_up(
                keys, self._shift, self._count_bits, self._entries, self._starts, counts
            )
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
