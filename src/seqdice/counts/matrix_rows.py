"""Word counts for each record or window, as a stream of finished rows."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, pairwise
from typing import Any, NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from seqdice import _kernels
from seqdice.alphabet import Alphabet
from seqdice.arrays import narrowed
from seqdice.counts.sorted.segments import Counted, added
from seqdice.io.sequences.blocks import Offsets
from seqdice.io.sequences.records import Located
from seqdice.machine import require_memory
from seqdice.parallel import Workers
from seqdice.words import Keys, Strand, other_strand

_CELLS_PER_TASK = 1 << 20
_NO_LIMIT = 1 << 60


class SparseRows(NamedTuple):
    ends: Offsets
    words: Keys
    counts: Keys

    def row(self, row: int) -> Counted:
        cells = slice(self.ends[row], self.ends[row + 1])
        return self.words[cells], self.counts[cells]


class Rows(NamedTuple):
    names: NDArray[np.object_]  # of their records
    starts: Offsets
    stops: Offsets
    counts: NDArray[np.int64] | SparseRows


class _Task(NamedTuple):
    """Rows, and the part of one block that each covers."""

    located: Located
    records: Offsets
    starts: Offsets
    stops: Offsets  # so far
    first_codes: Offsets
    last_codes: Offsets
    resumed: NDArray[np.bool_]  # an earlier block may have had some of the row
    finished: NDArray[np.bool_]


@dataclass(frozen=True)
class RowCounter:
    """Without a `window`, a row is a record."""

    k: int
    alphabet: Alphabet
    strand: Strand
    window: int | None
    step: int | None
    sparse: bool

    @cached_property
    def columns(self) -> Keys:
        """Every word, or every canonical word."""
        words = np.arange(self.alphabet.size**self.k, dtype=np.uint64)
        return words[words <= other_strand(words, self.k)] if self.strand == "canonical" else words

    @cached_property
    def _columns_of_words(self) -> Offsets:
        words = np.arange(self.alphabet.size**self.k, dtype=np.uint64)
        if self.strand == "forward":
            return words.view(np.int64)[:, None]
        both = np.c_[words, other_strand(words, self.k)]
        return (
            both.view(np.int64)
            if self.strand == "both"
            else self.columns.searchsorted(both.min(axis=1))[:, None]
        )

    def rows(self, blocks: Iterator[Located], workers: Workers) -> Iterator[Rows]:
        unfinished: dict[tuple[int, int], list[Any]] = {}
        for task, counts in workers.map(self._count, self._tasks(blocks)):
            whole: dict[int, Any] = {}
            for row in np.flatnonzero(task.resumed | ~task.finished).tolist():  # few: at block ends
                key = int(task.records[row]), int(task.starts[row])
                pieces = unfinished.pop(key, [])
                self._add_piece(pieces, counts.row(row) if self.sparse else counts[row])
                if task.finished[row]:
                    whole[row] = added(pieces) if self.sparse else pieces[0]
                else:
                    unfinished[key] = pieces
            # A window that adds nothing to the one before it, at a record's end, is no row.
            window, step = self._shape
            kept = task.finished & ((task.starts == 0) | (task.starts - step + window < task.stops))
            chosen = np.flatnonzero(kept)
            names = task.located.names(task.records[chosen])
            yield Rows(
                names, task.starts[chosen], task.stops[chosen], _picked(counts, whole, chosen)
            )

    @property
    def _shape(self) -> tuple[int, int]:
        window = min(self.window or _NO_LIMIT, _NO_LIMIT)
        return window, min(self.step or window, _NO_LIMIT)

    def _add_piece(self, pieces: list[Any], piece: Any) -> None:
        if not self.sparse:
            pieces[:] = [piece.astype(np.int64) + sum(pieces)]
            return
        words = sum(len(own) for own, _ in pieces)
        require_memory(80 * words, f"A row of {words:,} distinct words or more")
        pieces.append((piece[0].copy(), piece[1].copy()))
        while len(pieces) > 1 and len(pieces[-2][0]) <= 2 * len(pieces[-1][0]):
            pieces[-2:] = [added(pieces[-2:])]

    def _tasks(self, blocks: Iterator[Located]) -> Iterator[_Task]:
        window, step = self._shape
        for located, following in pairwise(chain(blocks, [None])):
            assert located is not None
            starts, stops, records, positions = located.spans
            ends = positions + stops - starts
            first = np.maximum(0, (positions - window) // step + 1)
            counts = np.maximum(-(-ends // step) - first, 0 if self.window else 1)
            piece = np.repeat(np.arange(len(counts)), counts)
            left = (first[piece] + np.arange(len(piece)) - (counts.cumsum() - counts)[piece]) * step
            right = np.minimum(left + window, ends[piece])

            shift = (starts - positions)[piece]
            first_codes = np.maximum(left, positions[piece] - (self.k - 1)) + shift
            goes_on = (piece == len(counts) - 1) & (following is not None)
            resumed = (piece == 0) & (left <= positions[0])
            finished = ~goes_on | (left + window <= right)
            columns: tuple[Any, ...] = (
                records[piece],
                left,
                right,
                first_codes,
                right + shift,
                resumed,
                finished,
            )

            cells = right + shift - first_codes + (1 if self.sparse else self.alphabet.size**self.k)
            cuts = np.flatnonzero(np.diff(cells.cumsum() // _CELLS_PER_TASK)) + 1
            for start, stop in pairwise([0, *cuts, len(piece)]):
                yield _Task(located, *(column[start:stop] for column in columns))

    def _count(self, task: _Task) -> tuple[_Task, Any]:
        spans = (
            task.located.block.codes,
            task.first_codes,
            task.last_codes,
            self.k,
            self.alphabet.size,
        )
        if not self.sparse:
            rows = np.zeros((len(task.starts), len(self.columns)), np.int64)
            scratch = np.zeros(len(self._columns_of_words), np.int64)
            _kernels.byte_counters.count_rows(*spans, self._columns_of_words, scratch, rows)
            return task, narrowed(rows)  # while they are in cache
        room = 2 * int((task.last_codes - task.first_codes).sum()) + 1
        words, counts = np.empty((2, room), np.uint64)
        ends = np.empty(len(task.starts) + 1, np.int64)
        _kernels.sorting.count_spans(
            *spans, get_args(Strand).index(self.strand), words, counts, ends
        )
        return task, SparseRows(ends, words, counts)


def _picked(counts: Any, whole: dict[int, Any], chosen: Offsets) -> NDArray[np.int64] | SparseRows:
    """The chosen rows, with the `whole` ones, which come first, in place of their last pieces."""
    if not isinstance(counts, SparseRows):
        for row, own in whole.items():
            counts = counts.astype(np.result_type(counts, narrowed(own)), copy=False)
            counts[row] = own
        return counts if len(chosen) == len(counts) else counts[chosen]
    joined = [whole[row] for row in chosen[: len(whole)].tolist() if row in whole]
    lengths, is_plain = np.diff(counts.ends), np.zeros(len(counts.ends) - 1, bool)
    is_plain[chosen[len(joined) :]] = True
    cells = np.flatnonzero(np.repeat(is_plain, lengths))
    ends = (
        np.r_[0, [len(words) for words, _ in joined], lengths[is_plain]].cumsum().astype(np.int64)
    )
    blocks = [*joined, (counts.words[cells], counts.counts[cells])]
    return SparseRows(ends, *map(np.concatenate, zip(*blocks, strict=True)))
