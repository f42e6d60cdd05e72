"""Least squares over a stream of chunks."""

import threading
from dataclasses import replace
from typing import Any, Literal, Self

from seqdice.errors import InputError
from seqdice.io.archive import Archive, Contents, Saveable
from seqdice.labels import require_same_rows
from seqdice.linear.basis import Basis, Functions, Polynomial
from seqdice.linear.covariance import ErrorKind, error_kind
from seqdice.linear.fit import LinearFit
from seqdice.linear.gram import Gram, bytes_to_fit
from seqdice.linear.monomials import Monomials
from seqdice.linear.replicates import Replicates
from seqdice.linear.residuals import ResidualSums, observed_rows
from seqdice.linear.ridge import Ridge, checked_ridge
from seqdice.linear.rows import vector
from seqdice.linear.statistic import Design, Statistic, joint_extent
from seqdice.linear.summation import Chunk, add_sparse, affordable_threads, sum_dense
from seqdice.machine import memory_limit, require_memory
from seqdice.parallel import Progress, Workers, thread_count

_DENSE_UP_TO = 32  # columns; so few are quicker filled in


class LeastSquares(Saveable):
    """An accumulator that fits y = Σ aᵢ fᵢ(x) to rows that come a chunk at a time.

    It adds up the normal equations in double-double, so its memory follows the number of terms and
    not of rows. Accumulators of the same model add with ``+``, and can be pickled and saved.

    Parameters
    ----------
    intercept : bool
        Whether the model has a constant term.
    basis : Polynomial, or sequence or mapping of callable, optional
        The functions fᵢ; by default, the inputs themselves. A function gets some rows as an array
        of shape (rows, inputs), or as a vector if there is one input, and gives a number for each.
        A mapping's keys name the terms.
    replicates : bool
        Whether to group the rows that have equal inputs, for `LinearFit.lack_of_fit`. That takes
        memory for each distinct row.
    threads : int, optional
        As for `Sequences`.
    max_memory : int, optional
        The most bytes for the sums, their solution and the groups; by default, all that the process
        may use. A fit of p terms needs about 100 p². Your own arrays do not count, and nor do one
        thread's buffers of about 30 MB. ``a + b`` has the limit of `a`.

    Examples
    --------
    >>> first, second = LeastSquares(), LeastSquares()
    >>> first.update([0, 1, 2], [1, 3, 2])
    >>> second.update([3, 4], [5, 4])
    >>> (first + second).solve().coef
    array([1.4, 0.8])
    """

    def __init__(
        self,
        intercept: bool = True,
        basis: Basis | None = None,
        replicates: bool = False,
        *,
        threads: int | None = None,
        max_memory: float | None = None,
    ) -> None:
        thread_count(threads)  # refuse a bad option now, and not at the first update
        memory_limit(max_memory)
        self._threads = threads
        self._max_memory = max_memory
        self._lock = threading.Lock()
        basis = Polynomial(1) if basis is None else basis
        terms = basis if isinstance(basis, Polynomial) else Functions.of(basis)
        design = Design(bool(intercept), terms)
        self._statistic = Statistic(design, None, Replicates() if replicates else None)

    @classmethod
    def _holding(
        cls, statistic: Statistic, threads: int | None = None, max_memory: float | None = None
    ) -> Self:
        """An accumulator that owns this statistic."""
        accumulator = cls(threads=threads, max_memory=max_memory)
        accumulator._statistic = statistic
        return accumulator

    @property
    def n(self) -> int:
        """The number of rows of positive weight so far."""
        return self._statistic.gram.rows if self._statistic.gram else 0

    def __repr__(self) -> str:
        return f"<LeastSquares of {self.n:,} rows>"

    def update(self, X: Any, y: Any, weights: Any = None) -> None:
        """Add rows. If this raises, nothing was added.

        Threads may share an accumulator, and take turns.

        Parameters
        ----------
        X : array-like of shape (rows, inputs)
            An array or memory map, a data frame or mapping of columns, a SciPy sparse matrix, or
            `features.Features`. A vector is one column. Named columns are matched by name to those
            of the first rows.
        y : array-like of shape (rows,)
            The response.
        weights : array-like of shape (rows,), optional
            Inverse variances, up to a common factor. A row of weight 0 does not count.

        Raises
        ------
        InputError
            If a value is not finite, the columns differ from those of earlier rows, or the fit
            needs more than `max_memory`.
        """
        with self._lock:
            self._add_rows(X, y, weights)

    def _add_rows(self, X: Any, y: Any, weights: Any, progress: Progress | None = None) -> None:
        """Replace the statistic by one with these rows too. This does not take the lock."""
        require_same_rows(X=X, y=y, weights=weights)
        design, inputs = self._statistic.design.read(X)
        if inputs.unused:
            raise InputError(f"X has a column {inputs.unused[0]!r} that the earlier rows lacked.")
        length = inputs.shape[0]
        y = vector(y, "y", length)
        chunk = Chunk(inputs, y, None if weights is None else vector(weights, "weights", length))
        if length == 0:
            return
        monomials, replicates = design.monomials, self._statistic.replicates
        stays_sparse = inputs.sparse and inputs.shape[1] > _DENSE_UP_TO and not design.functions
        # To cut sparse rows into parts, their entries are counted by row and by column.
        counting_bytes = 32 * length + inputs.nbytes if stays_sparse else 0
        self._require_memory(monomials, replicates, counting_bytes)
        gram = self._statistic.gram or Gram.empty(monomials)
        passes = 1 if replicates is None else 2
        rows_done = 0

        def advance(part: slice) -> None:
            nonlocal rows_done
            rows_done += part.stop - part.start
            if progress is not None:
                progress(chunk.nbytes * rows_done // (passes * length), chunk.nbytes)

        with Workers(affordable_threads(monomials, self._threads, self._max_memory)) as workers:
            if replicates is not None:
                parts = chunk.parts(8 if inputs.sparse else 8 + inputs.shape[1])
                for part, groups in zip(parts, workers.map(chunk.replicates, parts), strict=True):
                    self._require_memory(monomials, replicates, groups.bytes_to_merge)
                    replicates += groups
                    advance(part)
            if stays_sparse:
                gram = add_sparse(gram, chunk, workers, advance)
            else:
                gram += sum_dense(chunk, gram, design.functions, workers, advance)
        extent = chunk.extent() if inputs.shape[1] == 1 else None
        if self._statistic.gram is not None:
            extent = joint_extent(self._statistic.extent, extent)
        self._statistic = Statistic(design, gram, replicates, extent=extent)

    def _require_memory(
        self, monomials: Monomials, replicates: Replicates | None, more_bytes: int = 0
    ) -> None:
        """Refuse to go on if the sums, the groups so far and `more_bytes` would not fit."""
        needed = bytes_to_fit(monomials.size - 2) + more_bytes
        what = f"A fit of {monomials.size - 2:,} terms"
        if replicates is not None:
            needed += replicates.bytes_to_merge
            what += ", with the groups of its replicates so far,"
        require_memory(needed, what, self._max_memory)

    def _snapshot(self) -> Statistic:
        """A copy from between two updates, since a sparse one changes the sums in place."""
        with self._lock:
            return self._statistic.copy()

    def __reduce__(self) -> tuple[Any, ...]:
        return self._holding, (self._snapshot(), self._threads, self._max_memory)

    def __add__(self, other: Self) -> Self:
        if not isinstance(other, LeastSquares):
            return NotImplemented
        return self._holding(self._snapshot() + other._snapshot(), self._threads, self._max_memory)

    def __radd__(self, zero: Literal[0]) -> Self:
        """Add to 0, which is where the built-in `sum` starts."""
        return self.__copy__() if zero == 0 else NotImplemented

    def __copy__(self) -> Self:
        return self._holding(self._snapshot(), self._threads, self._max_memory)

    def solve(self, ridge: Ridge = 0) -> LinearFit:
        """Fit the rows so far. More may be added afterwards.

        Parameters
        ----------
        ridge : float, "auto", "gcv" or "evidence"
            As for `least_squares`.

        Returns
        -------
        LinearFit
            Later updates do not change it.

        Raises
        ------
        InputError
            If no row has a positive weight.
        """
        if self.n == 0:
            raise InputError("There are no rows of positive weight to fit.")
        self._require_memory(self._statistic.design.monomials, self._statistic.replicates)
        return LinearFit(self._snapshot(), self._threads, checked_ridge(ridge))

    def with_basis(self, basis: Basis) -> Self:
        """Give a loaded accumulator its basis functions, which an archive cannot hold.

        Parameters
        ----------
        basis : sequence or mapping of callable
            The functions of the saved accumulator, with the same names and in the same order.

        Returns
        -------
        LeastSquares
            A copy, which can take more rows.
        """
        design = self._statistic.design.with_basis(basis)
        statistic = replace(self._snapshot(), design=design)
        return self._holding(statistic, self._threads, self._max_memory)

    def _to_archive(self) -> Contents:
        return self._snapshot().packed()

    @classmethod
    def _from_archive(cls, archive: Archive) -> Self:
        return cls._holding(Statistic.unpacked(archive))


def least_squares(
    X: Any,
    y: Any,
    weights: Any = None,
    intercept: bool = True,
    basis: Basis | None = None,
    replicates: bool = False,
    *,
    errors: ErrorKind = "classical",
    cluster: Any = None,
    ridge: Ridge = 0,
    threads: int | None = None,
    progress: Progress | None = None,
    max_memory: float | None = None,
) -> LinearFit:
    """Fit y = Σ aᵢ fᵢ(x) by weighted least squares, in one call.

    Parameters
    ----------
    X : array-like of shape (rows, inputs)
        An array or memory map, a data frame or mapping of columns, a SciPy sparse matrix, or
        `features.Features`. A vector is one column.
    y : array-like of shape (rows,)
        The response.
    weights : array-like of shape (rows,), optional
        Inverse variances, up to a common factor. A row of weight 0 does not count.
    intercept : bool
        Whether the model has a constant term.
    basis : Polynomial, or sequence or mapping of callable, optional
        The functions fᵢ, as for `LeastSquares`; by default, the inputs themselves.
    replicates : bool
        Whether to group the rows that have equal inputs, for `LinearFit.lack_of_fit`.
    errors : {"classical", "HC0", "HC1", "HC2", "HC3"}
        The last four stay true if the rows differ in variance, and take a second pass. HC3 is best
        with few rows.
    cluster : array-like of shape (rows,), optional
        Labels. The errors then allow for any dependence among the rows that share one.
    ridge : float, "auto", "gcv" or "evidence"
        A penalty of so much times the square of each coefficient but the intercept, on the terms as
        they are given. A word chooses it: "auto" is by evidence, and "gcv" by generalised
        cross-validation.
    threads : int, optional
        As for `Sequences`.
    progress : callable, optional
        Called as ``progress(done, total)`` with the bytes of `X`, `y` and `weights` gone through.
        With `replicates` there are two passes, and each counts for half.
    max_memory : int, optional
        In bytes, as for `LeastSquares`.

    Returns
    -------
    LinearFit
        The coefficients, with their errors, tests and predictions.

    Raises
    ------
    InputError
        If a value is not finite, the shapes disagree, or the fit needs more than `max_memory`.

    Examples
    --------
    >>> fit = least_squares([0, 1, 2, 3, 4], [1, 3, 2, 5, 4])
    >>> fit.terms, fit.coef, fit.pvalues.round(6)
    (['Intercept', 'x'], array([1.4, 0.8]), array([0.197523, 0.104088]))
    """
    accumulator = LeastSquares(intercept, basis, replicates, threads=threads, max_memory=max_memory)
    kind = error_kind(errors, cluster is not None, has_ridge=bool(checked_ridge(ridge)))
    accumulator._add_rows(X, y, weights, progress)
    fit = accumulator.solve(ridge)
    if kind == "classical":
        return fit
    rows = observed_rows(fit._statistic.design, X, y, weights, cluster)
    # One thread, since a user's basis functions need not be safe in several.
    sums = sum((ResidualSums.of(fit._estimator, kind, each) for each in rows), ResidualSums())
    return fit._with_residuals(sums, kind)
