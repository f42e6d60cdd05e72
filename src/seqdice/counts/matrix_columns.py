"""Choosing the columns of a count matrix: fixed beforehand, or by how many rows have each word."""

from dataclasses import replace
from typing import Any

import numpy as np

from seqdice.alphabet import Alphabet
from seqdice.counts.kmers import KmerCounts
from seqdice.counts.matrix import KmerMatrix
from seqdice.counts.matrix_rows import SparseRows
from seqdice.errors import InputError
from seqdice.io.archive import load
from seqdice.io.sequences.inputs import is_path
from seqdice.words import KEY, Keys, Strand, Words


class GivenColumns:
    """What a user gave as columns: a matrix or counts, which know their words, or bare words."""

    def __init__(self, given: Any) -> None:
        self._given = load(given, KmerMatrix, KmerCounts) if is_path(given) else given
        self.words: Words | None = None
        if isinstance(self._given, KmerMatrix | KmerCounts):
            self.words = self._given._words
            return
        self._given = np.array(list(given) if np.iterable(given) else given, str)
        if self._given.ndim != 1 or not len(self._given):
            raise InputError("columns must be a matrix, counts, their archive, or a list of words.")

    def settings(
        self, k: int | None, alphabet: Alphabet | None, strand: Strand | None
    ) -> tuple[int, Alphabet | None, Strand | None]:
        """These, with what was left open filled in."""
        if self.words is None:
            return len(self._given[0]) if k is None else k, alphabet, strand
        words = self.words
        asked = Words(
            words.k if k is None else k, alphabet or words.alphabet, strand or words.strand
        )
        if asked != words:
            raise InputError(f"The columns are of other words ({words}) than the rows ({asked}).")
        return words.k, words.alphabet, words.strand

    def keys(self, words: Words) -> Keys:
        if isinstance(self._given, KmerMatrix):
            return self._given.columns
        if isinstance(self._given, KmerCounts):
            return np.concatenate([np.empty(0, KEY), *(keys for keys, _ in self._given.blocks())])
        keys = words.counted_under(words.keys_of(self._given))
        distinct, counts = np.unique(keys, return_counts=True)
        if len(distinct) < len(keys):
            (twice,) = words.spell(distinct[[counts.argmax()]])
            also = ", perhaps as its reverse complement" if words.strand == "canonical" else ""
            raise InputError(f"The columns have {twice} more than once{also}.")
        return keys


class FixedColumns:
    """Distinct keys, in any order."""

    def __init__(self, keys: Keys) -> None:
        self.keys = keys
        self._order = np.argsort(keys, kind="stable")  # which is quick if they are in order
        self._sorted = keys[self._order]

    def taken_from(self, rows: SparseRows) -> SparseRows:
        """The cells that are in these columns, with each key replaced by its column's place."""
        ranks = self._sorted.searchsorted(rows.keys)
        cells = np.flatnonzero(ranks < len(self.keys))
        cells = cells[self._sorted[ranks[cells]] == rows.keys[cells]]
        places = self._order[ranks[cells]].view(KEY)
        return SparseRows(cells.searchsorted(rows.edges), places, rows.counts[cells])


def with_common_columns(matrix: KmerMatrix, min_samples: int) -> KmerMatrix:
    """Only the columns whose word is in at least so many rows."""
    counts = matrix.counts
    if isinstance(counts, np.ndarray):
        samples = np.count_nonzero(counts, axis=0)
    else:
        samples = np.bincount(counts.indices, minlength=len(matrix.columns))
    kept = np.flatnonzero(samples >= min_samples)
    return replace(matrix, columns=matrix.columns[kept], counts=counts[:, kept])
