"""Least squares over a stream of chunks."""

import threading
from dataclasses import replace
from typing import Any, Literal, Self

from seqdice.errors import InputError
from seqdice.io.archive import Archive, Contents, Saveable
from seqdice.labels import require_same_rows
from seqdice.linear.basis import Basis, Functions, Polynomial
from seqdice.linear.fit import LinearFit
from seqdice.linear.gram import Gram
from seqdice.linear.replicates import Replicates
from seqdice.linear.rows import vector
from seqdice.linear.statistic import Design, Statistic
from seqdice.linear.summation import Chunk, add_sparse, sum_dense
from seqdice.machine import usable_memory
from seqdice.parallel import Workers, thread_count

_DENSE_UP_TO = 32  # columns; so few are quicker filled in


class LeastSquares(Saveable):
    """Adds up the normal equations in double-double, a chunk of rows at a time.

    `basis` is a `Polynomial`, or a list or mapping of functions of the inputs. `replicates` also
    groups the rows that have equal inputs, for the lack-of-fit test.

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
    ) -> None:
        thread_count(threads)
        self._threads, self._lock = threads, threading.Lock()
        basis = Polynomial(1) if basis is None else basis
        design = Design(
            bool(intercept), basis if isinstance(basis, Polynomial) else Functions.of(basis)
        )
        self._statistic = Statistic(design, None, Replicates() if replicates else None)

    @classmethod
    def _holding(cls, statistic: Statistic, threads: int | None = None) -> Self:
        accumulator = cls(threads=threads)
        accumulator._statistic = statistic
        return accumulator

    @property
    def n(self) -> int:
        """The rows of positive weight so far."""
        return self._statistic.gram.rows if self._statistic.gram else 0

    def __repr__(self) -> str:
        return f"<LeastSquares of {self.n:,} rows>"

    def update(self, X: Any, y: Any, weights: Any = None) -> None:
        """Add rows. If this raises, nothing was added.

        `X` is an array, a data frame or a SciPy sparse matrix; a vector is one column. `weights`
        are inverse variances, and a row of weight 0 does not count. Threads may share an
        accumulator, and take turns.
        """
        require_same_rows(X=X, y=y, weights=weights)
        with self._lock:
            self._add_rows(X, y, weights)

    def _add_rows(self, X: Any, y: Any, weights: Any) -> None:
        design, inputs = self._statistic.design.read(X)
        if inputs.unused:
            raise InputError(f"X has a column {inputs.unused[0]!r} that the earlier rows lacked.")
        length = inputs.shape[0]
        chunk = Chunk(
            inputs,
            vector(y, "y", length),
            None if weights is None else vector(weights, "weights", length),
        )
        if length == 0:
            return
        monomials = design.monomials
        gram = self._statistic.gram or Gram.empty(monomials)
        # Each thread may have three parts' sums on hand.
        affordable = max(1, usable_memory() // (200 * monomials.size**2))
        with Workers(min(thread_count(self._threads), affordable)) as workers:
            replicates = self._statistic.replicates
            if replicates is not None:
                parts = chunk.parts(8 if inputs.sparse else 8 + inputs.shape[1])
                replicates = sum(workers.map(chunk.replicates, parts), replicates)
            if inputs.sparse and inputs.shape[1] > _DENSE_UP_TO and not design.functions:
                gram = add_sparse(gram, chunk, workers)
            else:
                gram += sum_dense(chunk, gram, design.functions, workers)
        self._statistic = Statistic(design, gram, replicates)

    def _snapshot(self) -> Statistic:
        """A copy from between two updates, since a sparse one changes the sums in place."""
        with self._lock:
            return self._statistic.copy()

    def __reduce__(self) -> tuple[Any, ...]:
        return self._holding, (self._snapshot(), self._threads)

    def __add__(self, other: Self) -> Self:
        if not isinstance(other, LeastSquares):
            return NotImplemented
        return self._holding(self._snapshot() + other._snapshot(), self._threads)

    def __radd__(self, zero: Literal[0]) -> Self:
        """Lets the built-in `sum` start."""
        return self.__copy__() if zero == 0 else NotImplemented

    def __copy__(self) -> Self:
        return self._holding(self._snapshot(), self._threads)

    def solve(self) -> LinearFit:
        """The fit to the rows so far. More may be added afterwards."""
        if self.n == 0:
            raise InputError("There are no rows of positive weight to fit.")
        return LinearFit(self._snapshot(), threads=self._threads)

    def with_basis(self, basis: Basis) -> Self:
        """A loaded accumulator with its basis functions, which an archive cannot hold."""
        design = self._statistic.design.with_basis(basis)
        return self._holding(replace(self._snapshot(), design=design), self._threads)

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
    threads: int | None = None,
) -> LinearFit:
    """Fit y = Σ aᵢ fᵢ(x) in one call. The arguments are those of `LeastSquares` and its `update`.

    >>> fit = least_squares([0, 1, 2, 3, 4], [1, 3, 2, 5, 4])
    >>> fit.terms, fit.coef, fit.pvalues.round(6)
    (['Intercept', 'x'], array([1.4, 0.8]), array([0.197523, 0.104088]))
    """
    accumulator = LeastSquares(intercept, basis, replicates, threads=threads)
    accumulator.update(X, y, weights)
    return accumulator.solve()
