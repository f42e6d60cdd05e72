"""Stationary states of any transition matrix."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.sparse import csr_array, issparse

from seqdice.arrays import Floats, frozen
from seqdice.chains.power import MAX_ITERATIONS
from seqdice.chains.solution import Method, Settings, StationarySolution
from seqdice.chains.sparse_chain import SparseChain, only_class
from seqdice.checks import as_floats, check_entries, check_sums, rounding_of
from seqdice.errors import InputError
from seqdice.io.formats.transitions.opening import read_matrix
from seqdice.io.formats.transitions.states import match_states
from seqdice.io.streams import display_name
from seqdice.labels import by_state
from seqdice.machine import require_memory
from seqdice.notes import note
from seqdice.parallel import Progress, Workers

_NORMALIZE = "For counts or rounded rows pass --normalize (normalize=True)."
_TRANSPOSE = "The columns sum to 1, so transpose the matrix: a row is the state that a step leaves."


def _sums_by_column(rows: csr_array, sums: Floats) -> bool:
    """Whether the columns are distributions, in fractions or per cent, and the rows are not.

    Normalising the rows of such a matrix would give another chain without a word.
    """
    columns = rows.sum(axis=0)
    total = 100 if np.median(columns) > 10 else 1
    # Each entry may have been rounded to two decimals of a fraction, and the errors partly cancel.
    slack = min(0.05, 0.01 * np.sqrt(np.bincount(rows.indices).max(initial=0)))
    by_column, by_row = np.abs(columns / total - 1).max(), np.abs(sums / total - 1).max()
    return bool(by_column <= slack and by_row > 2 * by_column + 2e-3)


class _CheckedMatrix:
    """A user's matrix or file, checked: sparse `rows` that sum to 1, and the states' `labels`."""

    def __init__(self, matrix: Any, normalize: bool) -> None:
        self.labels: Sequence[str] | None = None
        self._prefix = ""  # of messages
        if isinstance(matrix, str | os.PathLike):
            self._prefix = f"{display_name(matrix)}: "
            matrix, self.labels = read_matrix(matrix)
        given = matrix
        if not issparse(matrix):
            matrix = as_floats(matrix, f"{self._prefix}The matrix")
        if matrix.ndim != 2 or not 0 < matrix.shape[0] == matrix.shape[1]:
            raise InputError(f"{self._prefix}The matrix must be square; got shape {matrix.shape}.")
        if matrix.dtype.kind not in "biuf":
            raise InputError(f"{self._prefix}The matrix must be real; got {matrix.dtype}.")
        if self.labels is None:
            matrix, labels = by_state(matrix, given, "The matrix")
            if labels:  # pandas' crosstab may have added margins
                notes: list[str] = []
                matrix, self.labels = match_states(matrix, labels, labels, "The matrix", notes)
                for sentence in notes:
                    note(sentence)
        self.rows = self._stochastic(matrix, normalize, rounding_of(given))

    def _stochastic(self, matrix: Any, normalize: bool, tolerance: float) -> csr_array:
        """The matrix as rows that sum to 1 and store no zeros. The user's own is not changed."""
        rows: Any = csr_array(matrix.astype(float, copy=False))
        try:
            rows.check_format()
        except ValueError as error:
            raise InputError(f"{self._prefix}The sparse matrix is damaged: {error}.") from None
        if not rows.has_canonical_format or not rows.data.all():
            rows = rows.copy()
            rows.sum_duplicates()
            rows.eliminate_zeros()

        def entry_name(at: int) -> str:
            row = int(np.searchsorted(rows.indptr, at, "right")) - 1
            return f"{self._row_name(row)}, column {rows.indices[at]}"

        check_entries(rows.data, entry_name)
        sums = rows @ np.ones(rows.shape[0])
        if normalize and not (valid := (sums > 0) & (sums < np.inf)).all():
            row = int(valid.argmin())
            raise InputError(
                f"{self._row_name(row)} sums to {sums[row]:g}, and cannot be normalised."
            )
        if np.abs(sums - 1).max() > tolerance and _sums_by_column(rows, sums):
            check_sums(sums, tolerance, self._row_name, _TRANSPOSE)
        if not normalize:
            check_sums(sums, tolerance, self._row_name, _NORMALIZE)
        if np.abs(sums - 1).max() < 1e-15:
            return rows
        scaled = rows.data / np.repeat(sums, np.diff(rows.indptr))
        return csr_array((scaled, rows.indices, rows.indptr), shape=rows.shape)

    def _row_name(self, row: int) -> str:
        label = f" ({self.labels[row]!r})" if self.labels else ""
        return f"{self._prefix}Row {row}{label}"

    def solve(
        self,
        method: Method,
        max_iterations: int,
        threads: int | None,
        max_memory: int | None,
        progress: Progress | None,
        *,
        every_class: bool = False,
    ) -> list[StationarySolution]:
        """A solution for each closed class. Unless `every_class`, several are an error."""
        chain = SparseChain(self.rows)
        with Workers(threads) as workers:
            settings = Settings(method, max_iterations, workers, max_memory, progress)
            classes = chain.closed_classes(workers)
            if not every_class:
                advice = "For one answer a class, use --all (sd.stationary_distributions)."
                only_class(classes, self._state_name, advice)
            needed = 16 * len(classes) * chain.size
            require_memory(needed, f"A row for each of {len(classes):,} closed classes", max_memory)
            solutions = (chain.solve_class(states, settings) for states in classes)
            labels = frozen(np.array(self.labels, object) if self.labels else np.arange(chain.size))
            return [replace(solution, states=labels) for solution in solutions]

    def _state_name(self, state: int) -> str:
        return repr(self.labels[state]) if self.labels else f"state {state}"


def solve_stationary(
    P: Any,
    method: Method = "auto",
    *,
    normalize: bool = False,
    max_iterations: int = MAX_ITERATIONS,
    threads: int | None = None,
    max_memory: int | None = None,
    progress: Progress | None = None,
) -> StationarySolution:
    """The stationary distribution of a chain, with the method, iterations, residual and period.

    Parameters
    ----------
    P, method, normalize, max_iterations, threads, max_memory, progress
        As for `stationary`, which raises the same errors.

    Returns
    -------
    StationarySolution

    Examples
    --------
    >>> solution = solve_stationary([[0, 1], [1, 0]])
    >>> solution.distribution, solution.method, solution.period
    (array([0.5, 0.5]), 'gth', 2)
    """
    matrix = _CheckedMatrix(P, normalize)
    return matrix.solve(method, max_iterations, threads, max_memory, progress)[0]


def stationary(
    P: Any,
    method: Method = "auto",
    *,
    normalize: bool = False,
    max_iterations: int = MAX_ITERATIONS,
    threads: int | None = None,
    max_memory: int | None = None,
    progress: Progress | None = None,
) -> Floats:
    """The distribution π with πP = π, for a dense or sparse matrix or a matrix file.

    Parameters
    ----------
    P : array, sparse matrix, data frame, str or Path
        Of shape (states, states). ``P[i, j]`` is the probability of a step from i to j, so each
        row sums to 1. A file may also be a list of transitions.
    method : "auto", "gth" or "power"
        "gth" is Grassmann-Taksar-Heyman elimination, which gives each component a small relative
        error. "power" is power iteration, to an L1 error of 1e-11. "auto" eliminates up to 4,096
        states and iterates beyond, and tries the other method if the first cannot be used.
    normalize : bool
        Divide each row by its sum, to accept counts or rounded rows.
    max_iterations : int
        The most steps of power iteration.
    threads
        As for `Sequences`.
    max_memory : int, optional
        The most bytes for the band that elimination works in, and for the result. It is never
        more than the process may use. The sparse copies of `P` are not counted.
    progress : callable, optional
        Called with the steps of power iteration so far, and `max_iterations`. Elimination does
        not call it.

    Returns
    -------
    array of shape (states,)
        It is 0 for the states that the chain leaves for good.

    Raises
    ------
    NotUniqueError
        If the chain has several closed classes. `stationary_distributions` solves each.
    ConvergenceError
        If the chain mixes too slowly to iterate and is too large to eliminate, or if the answer
        depends on probabilities below 1e-290.

    Examples
    --------
    >>> stationary([[0, 1, 0], [0.25, 0, 0.75], [0, 1, 0]])
    array([0.125, 0.5  , 0.375])
    """
    matrix = _CheckedMatrix(P, normalize)
    return matrix.solve(method, max_iterations, threads, max_memory, progress)[0].distribution


def stationary_solutions(
    P: Any,
    method: Method = "auto",
    *,
    normalize: bool = False,
    max_iterations: int = MAX_ITERATIONS,
    threads: int | None = None,
    max_memory: int | None = None,
    progress: Progress | None = None,
) -> list[StationarySolution]:
    """The stationary distribution of each closed class, with how it was found.

    Parameters
    ----------
    P, method, normalize, max_iterations, threads, max_memory, progress
        As for `stationary_distributions`.

    Returns
    -------
    list of StationarySolution
        In the order of the classes' first states. Each has an entry for every state of the chain.

    Examples
    --------
    >>> [each.period for each in stationary_solutions([[1, 0, 0], [0, 0, 1], [0, 1, 0]])]
    [1, 2]
    """
    matrix = _CheckedMatrix(P, normalize)
    return matrix.solve(method, max_iterations, threads, max_memory, progress, every_class=True)


def stationary_distributions(
    P: Any,
    method: Method = "auto",
    *,
    normalize: bool = False,
    max_iterations: int = MAX_ITERATIONS,
    threads: int | None = None,
    max_memory: int | None = None,
    progress: Progress | None = None,
) -> Floats:
    """The stationary distribution of each closed class. Every stationary state mixes these.

    A closed class is a set of states that lead to each other and to nothing else.

    Parameters
    ----------
    P, method, normalize, max_iterations, threads, max_memory, progress
        As for `stationary`. The steps for `progress` start again with each class.

    Returns
    -------
    array of shape (classes, states)
        The classes are in the order of their first states.

    Examples
    --------
    >>> stationary_distributions([[1, 0, 0], [0.5, 0, 0.5], [0, 0, 1]])
    array([[1., 0., 0.],
           [0., 0., 1.]])
    """
    matrix = _CheckedMatrix(P, normalize)
    solutions = matrix.solve(
        method, max_iterations, threads, max_memory, progress, every_class=True
    )
    return np.array([solution.distribution for solution in solutions])
