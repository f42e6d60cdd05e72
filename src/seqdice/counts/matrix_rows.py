"""The word counts of spans, as dense or sparse rows that add."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seqdice import _kernels
from seqdice.arrays import narrowed
from seqdice.counts.sorted.merging import merged
from seqdice.counts.sorted.segments import Counted, Counts
from seqdice.io.sequences.blocks import Codes, Offsets
from seqdice.io.sequences.windows import WindowSpans, WindowStatistic
from seqdice.machine import require_memory
from seqdice.words import KEY, Keys, Words

_BYTES_TO_ADD_A_WORD = 80


@dataclass(frozen=True)
class SparseRows:
    """Row i has the keys and counts from ``edges[i]`` to ``edges[i + 1]``, in order of key."""

    edges: Offsets
    keys: Keys
    counts: Counts

    @classmethod
    def of(cls, row: Counted) -> "SparseRows":
        keys, counts = row
        return cls(np.array([0, len(keys)]), keys, counts)

    @classmethod
    def concatenate(cls, batches: list["SparseRows"]) -> "SparseRows":
        if len(batches) == 1:
            return batches[0]
        lengths = np.concatenate([np.diff(batch.edges) for batch in batches])
        keys = np.concatenate([batch.keys for batch in batches])
        counts = np.concatenate([batch.counts for batch in batches])
        return cls(np.append(0, lengths.cumsum()), keys, counts)

    @property
    def size(self) -> int:
        return len(self.keys)

    def __len__(self) -> int:
        return len(self.edges) - 1

    def __getitem__(self, rows: slice) -> "SparseRows":
        start, stop, _ = rows.indices(len(self))
        edges = self.edges[start : stop + 1]
        cells = slice(edges[0], edges[-1])
        return SparseRows(edges - edges[0], self.keys[cells], self.counts[cells])

    def where(self, kept: NDArray[np.bool_]) -> "SparseRows":
        lengths = np.diff(self.edges)
        cells = np.repeat(kept, lengths)
        return SparseRows(
            np.append(0, lengths[kept].cumsum()), self.keys[cells], self.counts[cells]
        )

    def row(self, row: int) -> Counted:
        cells = slice(self.edges[row], self.edges[row + 1])
        return self.keys[cells], self.counts[cells]

    def plus(self, other: "SparseRows") -> "SparseRows":
        """The sum, row by row, of a few rows."""
        sums = [merged(self.row(row), other.row(row), "sum") for row in range(len(self))]
        return SparseRows.concatenate(list(map(SparseRows.of, sums)))


@dataclass(frozen=True)
class RowCounter:
    """Counts the words that lie wholly inside a record or a window."""

    words: Words
    sparse: bool
    max_memory: int | None

    def statistic(self, width: int, step: int) -> WindowStatistic:
        overlap = self.words.k - 1
        if self.sparse:
            return WindowStatistic(
                self._sparse_rows, overlap, width, step, 1, self._add, SparseRows.concatenate
            )
        return WindowStatistic(
            self._dense_rows, overlap, width, step, self.words.possible, self._add
        )

    @cached_property
    def columns(self) -> Keys:
        """The key of every word, or of every canonical word."""
        keys = self.words.all_keys()
        return keys[keys == self.words.counted_under(keys)]

    @cached_property
    def column_of_key(self) -> NDArray[np.int32]:
        """The inverse of `columns`."""
        columns = np.zeros(self.words.possible, np.int32)
        columns[self.columns] = np.arange(len(self.columns))
        return columns

    @cached_property
    def _columns_to_count_in(self) -> Offsets:
        """For each word as it is read: its column, or on both strands its two."""
        keys = self.words.all_keys()
        if self.words.strand == "both":
            return np.c_[keys, self.words.other_strand(keys)].view(np.int64)
        return self.column_of_key[self.words.counted_under(keys), None].astype(np.int64)

    def _first_codes(self, spans: WindowSpans) -> Offsets:
        """A word that ends in the span may start before it, but not before its window.

        A file's first block has no lead, yet on a cluster it has an empty span of the last record.
        """
        return np.maximum(0, spans.starts - np.minimum(spans.before, self.words.k - 1))

    def _dense_rows(self, codes: Codes, spans: WindowSpans) -> NDArray[Any]:
        k, size = self.words.k, self.words.alphabet.size
        rows = np.zeros((len(spans.starts), len(self.columns)), np.int64)
        scratch = np.zeros(self.words.possible, np.int64)
        starts, columns = self._first_codes(spans), self._columns_to_count_in
        _kernels.byte_counters.count_rows(
            codes, starts, spans.stops, k, size, columns, scratch, rows
        )
        return narrowed(rows)  # while they are in cache

    def _sparse_rows(self, codes: Codes, spans: WindowSpans) -> SparseRows:
        k, size, strand = self.words.k, self.words.alphabet.size, self.words.strand_number
        starts = self._first_codes(spans)
        room = 2 * int((spans.stops - starts).sum()) + 1  # for both strands
        keys, counts = np.empty(room, KEY), np.empty(room, np.uint64)
        edges = np.empty(len(starts) + 1, np.int64)
        _kernels.sorting.count_spans(
            codes, starts, spans.stops, k, size, strand, keys, counts, edges
        )
        return SparseRows(edges, keys[: edges[-1]].copy(), counts[: edges[-1]].copy())

    def _add(self, first: Any, second: Any) -> Any:
        """The sum, row by row, of the few rows that the end of a block has cut."""
        if not self.sparse:
            return narrowed(np.add(first, second, dtype=np.int64))
        what = f"A row of {first.size:,} distinct words or more"
        require_memory(_BYTES_TO_ADD_A_WORD * first.size, what, self.max_memory)
        return first.plus(second)
