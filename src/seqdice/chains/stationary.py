"""Stationary states of any transition matrix."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.sparse import csr_array, issparse

from seqdice.arrays import Floats
from seqdice.chains.power import MAX_ITERATIONS
from seqdice.chains.solution import Method, StationarySolution, check_method
from seqdice.chains.sparse_chain import Graph, closed_classes, only_class, solve_class
from seqdice.checks import as_floats, check_entries, check_sums, rounding_of, whole_number
from seqdice.errors import InputError
from seqdice.io.formats.transitions.files import read_matrix
from seqdice.io.formats.transitions.states import match_states
from seqdice.io.streams import display_name
from seqdice.labels import by_state
from seqdice.machine import require_memory
from seqdice.notes import note
from seqdice.parallel import Workers

_NORMALIZE = "For counts or rounded rows pass --normalize (normalize=True)."
_TRANSPOSE = "The columns sum to 1, so transpose the matrix: a row is the state that a step leaves."


def _sums_by_column(rows: csr_array, sums: Floats) -> bool:
    """Whether the columns are distributions, in shares or per cent, and the rows are not.

    Normalising the rows of such a matrix would give another chain without a word.
    """
    columns = rows.sum(axis=0)
    total = 100 if np.median(columns) > 10 else 1
    # Each entry may have been rounded to two decimals of a share, and the errors partly cancel.
    slack = min(0.05, 0.01 * np.sqrt(np.bincount(rows.indices).max(initial=0)))
    by_column, by_row = (np.abs(own / total - 1).max() for own in (columns, sums))
    return bool(by_column <= slack and by_row > 2 * by_column + 2e-3)


class Chain:
    """A checked matrix, as sparse rows that sum to 1 and store no zeros."""

    def __init__(self, matrix: Any, normalize: bool) -> None:
        self.labels: Sequence[str] | None = None
        self._source = ""
        if isinstance(matrix, str | os.PathLike):
            self._source = f"{display_name(matrix)}: "
            matrix, self.labels = read_matrix(matrix)
        given = matrix
        if not issparse(matrix):
            matrix = as_floats(matrix, f"{self._source}The matrix")
        if matrix.ndim != 2 or not 0 < matrix.shape[0] == matrix.shape[1]:
            raise InputError(f"{self._source}The matrix must be square; got shape {matrix.shape}.")
        if matrix.dtype.kind not in "biuf":
            raise InputError(f"{self._source}The matrix must be real; got {matrix.dtype}.")
        if self.labels is None:
            matrix, labels = by_state(matrix, given, "The matrix")
            if labels:  # pandas' crosstab may have added margins
                notes: list[str] = []
                matrix, self.labels = match_states(matrix, labels, labels, "The matrix", notes)
                for sentence in notes:
                    note(sentence)
        self.rows = self._stochastic(matrix, normalize, rounding_of(given))

    def _stochastic(self, matrix: Any, normalize: bool, tolerance: float) -> csr_array:
        rows: Any = csr_array(matrix.astype(float, copy=False))
        try:
            rows.check_format()
        except ValueError as error:
            raise InputError(f"{self._source}The sparse matrix is damaged: {error}.") from None
        if not rows.has_canonical_format or not rows.data.all():
            rows = rows.copy()
            rows.sum_duplicates()
            rows.eliminate_zeros()

        def entry(at: int) -> str:
            row = int(np.searchsorted(rows.indptr, at, "right")) - 1
            return f"{self._row(row)}, column {rows.indices[at]}"

        check_entries(rows.data, entry)
        sums = rows @ np.ones(rows.shape[0])
        if normalize and not (valid := (sums > 0) & (sums < np.inf)).all():
            row = int(valid.argmin())
            raise InputError(f"{self._row(row)} sums to {sums[row]:g}, and cannot be normalised.")
        if np.abs(sums - 1).max() > tolerance and _sums_by_column(rows, sums):
            check_sums(sums, tolerance, self._row, _TRANSPOSE)
        if not normalize:
            check_sums(sums, tolerance, self._row, _NORMALIZE)
        if np.abs(sums - 1).max() < 1e-15:
            return rows
        scaled = rows.data / np.repeat(sums, np.diff(rows.indptr))
        return csr_array((scaled, rows.indices, rows.indptr), shape=rows.shape)

    def _row(self, row: int) -> str:
        return f"{self._source}Row {row}" + (f" ({self.labels[row]!r})" if self.labels else "")

    def solve(
        self, every_class: bool, method: Method, max_iterations: int, threads: int | None
    ) -> list[StationarySolution]:
        check_method(method)
        whole_number(max_iterations, "max_iterations", 1)
        graph = Graph(self.rows)
        with Workers(threads) as workers:
            classes = closed_classes(graph, workers)
            if not every_class:
                advice = "For one answer a class, use --all (sd.stationary_distributions)."
                only_class(classes, self._state, advice)
            size = 16 * len(classes) * graph.states
            require_memory(size, f"A row for each of {len(classes):,} closed classes")
            return [solve_class(graph, own, method, max_iterations, workers) for own in classes]

    def _state(self, state: int) -> str:
        return repr(self.labels[state]) if self.labels else f"state {state}"


def solve_stationary(
    P: Any,
    method: Method = "auto",
    *,
    normalize: bool = False,
    max_iterations: int = MAX_ITERATIONS,
    threads: int | None = None,
) -> StationarySolution:
    """`stationary`, with the method that was used, its iterations, the residual and the period."""
    return Chain(P, normalize).solve(False, method, max_iterations, threads)[0]


def stationary(
    P: Any,
    method: Method = "auto",
    *,
    normalize: bool = False,
    max_iterations: int = MAX_ITERATIONS,
    threads: int | None = None,
) -> Floats:
    """The distribution π with πP = π, for a dense or sparse matrix or a matrix file.

    `method` is "gth" (elimination), "power" or "auto". `normalize` accepts counts or rounded rows.
    Raises NotUniqueError if there are several answers, and ConvergenceError if it cannot be sure.

    >>> stationary([[0, 1, 0], [0.25, 0, 0.75], [0, 1, 0]])
    array([0.125, 0.5  , 0.375])
    """
    return Chain(P, normalize).solve(False, method, max_iterations, threads)[0].distribution


def stationary_distributions(
    P: Any,
    method: Method = "auto",
    *,
    normalize: bool = False,
    max_iterations: int = MAX_ITERATIONS,
    threads: int | None = None,
) -> Floats:
    """One row for each closed class, by its first state. Every stationary state mixes these."""
    solutions = Chain(P, normalize).solve(True, method, max_iterations, threads)
    return np.array([solution.distribution for solution in solutions])
