"""The statistic of least squares: the weighted cross-products of 1, the terms and y."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from seqdice import _kernels
from seqdice.arrays import Floats
from seqdice.errors import InputError
from seqdice.linear.monomials import Monomials
from seqdice.linear.precision import rounding_errors, spread_rows
from seqdice.machine import require_memory


@dataclass(frozen=True, eq=False)
class Gram:
    """Cross-products in double-double, with each variable measured from an origin near its mean.

    That way timestamps keep as many digits as small numbers do.
    """

    monomials: Monomials
    sums: Floats  # (high and low, column, column); only the lower triangle counts
    origin: Floats  # by column; 0 for the constant and the products
    peaks: Floats  # the largest that each diagonal entry has been, which its error goes with
    nonzero: Floats  # by column: 1 if the variable was ever other than 0
    sample: Floats  # a few rows of the inputs, which show how they were rounded; never saved
    saved_rounding: Floats  # `rounding`, for rows that came from an archive, which has no sample
    rows: int = 0  # of positive weight
    log_weights: float = 0.0  # Σ ln w over those

    @classmethod
    def empty(cls, monomials: Monomials) -> Self:
        """The statistic of no rows."""
        size = monomials.size
        require_memory(bytes_to_fit(size - 2), f"A fit of {size - 2:,} terms")
        origin, peaks, nonzero = np.zeros((3, size))
        sums = np.zeros((2, size, size))
        sample = np.empty((0, monomials.inputs))
        return cls(monomials, sums, origin, peaks, nonzero, sample, np.full(size, np.inf))

    @property
    def weight(self) -> float:
        """The total weight of the rows."""
        return float(self.sums[0, 0, 0])

    @property
    def norms(self) -> Floats:
        """The largest norm that each column has had, which bounds its rounding errors."""
        return np.sqrt(np.maximum(self.peaks, self.sums[0].diagonal()))

    @property
    def spreads(self) -> Floats:
        """The norms of the columns about their means."""
        squares = self.sums[0].diagonal() - self.sums[0, :, 0] * (self.sums[0, :, 0] / self.weight)
        return np.sqrt(np.maximum(squares, 0))

    @property
    def rounding(self) -> Floats:
        """The `rounding_errors` of each column. The input of a polynomial counts as exact."""
        errors = self.saved_rounding.copy()
        inputs = self.monomials.input_columns
        errors[inputs] = np.minimum(errors[inputs], rounding_errors(self.sample))
        errors[self.monomials.powered_columns] = 0
        return errors

    def with_sample(self, rows: Floats) -> Self:
        """The same sums, with these rows of inputs drawn into the sample."""
        if not len(rows):
            return self
        joined = np.vstack([self.sample, rows])
        return replace(self, sample=joined[spread_rows(len(joined))])

    @property
    def means(self) -> Floats:
        """The weighted mean of each variable, by column; 0 for the constant and the products."""
        means = np.zeros_like(self.origin)
        variables = self.monomials.variables
        means[variables] = self.origin[variables] + self.sums[0, variables, 0] / self.weight
        return means

    def same_response(self, other: Self) -> bool:
        """Whether both have the same number of rows, total weight and Σ w y²."""

        def totals(gram: Self) -> list[float]:
            # With y = u + c, Σ w y² = Σ w u² + c (2 Σ w u + c Σ w).
            c, sum_u, sum_uu = gram.origin[-1], gram.sums[0, -1, 0], gram.sums[0, -1, -1]
            return [gram.weight, sum_uu + c * (2 * sum_u + c * gram.weight)]

        return self.rows == other.rows and np.allclose(totals(self), totals(other), 1e-11, atol=0)

    def symmetric(self) -> Floats:
        """A copy of the sums with both triangles filled."""
        lower = np.tri(self.monomials.size, dtype=bool)
        return np.ascontiguousarray(np.where(lower, self.sums, self.sums.transpose(0, 2, 1)))

    def about(self, origin: Floats) -> Self:
        """The same data from another origin: T G Tᵀ, where T expands (u + δ)ᵉ."""
        if not self.rows or np.array_equal(origin, self.origin):
            return replace(self, origin=origin)
        sums = self.symmetric()
        _kernels.algebra.shear(sums, self.monomials.shears, self.origin, origin)
        sums = sums.transpose(0, 2, 1).copy()
        _kernels.algebra.shear(sums, self.monomials.shears, self.origin, origin)
        peaks = np.maximum(self.peaks, self.sums[0].diagonal())
        return replace(self, sums=sums, origin=origin, peaks=peaks)

    def __add__(self, other: Self) -> Self:
        """The statistic of the rows of both. If their origins differ, it is about the mean."""
        if not self.rows or not other.rows:
            filled = self if self.rows else other
            return replace(filled, sums=filled.sums.copy())
        origin = self.origin
        if not np.array_equal(origin, other.origin):
            fraction = other.weight / (self.weight + other.weight)
            origin = self.means + fraction * (other.means - self.means)
        ours, theirs = self.about(origin), other.about(origin)
        sums = ours.sums.copy()
        _kernels.algebra.add_lower(sums, theirs.sums)
        check_overflow(sums[0].diagonal())
        return replace(
            ours.with_sample(other.sample),
            sums=sums,
            peaks=ours.peaks + theirs.peaks,
            nonzero=np.maximum(self.nonzero, other.nonzero),
            saved_rounding=np.minimum(self.saved_rounding, other.saved_rounding),
            rows=self.rows + other.rows,
            log_weights=self.log_weights + other.log_weights,
        )


def bytes_to_fit(terms: int) -> int:
    """The memory for the sums, and for the copies that adding and solving make: six in all.

    Beside the terms, the sums have a column for the constant and one for y.
    """
    return 96 * (terms + 2) ** 2


def check_overflow(squares: Floats) -> None:
    """Refuse sums of squares near the end of the range. No cross-product is larger than they."""
    if not (np.abs(squares) < 1e280).all():
        raise InputError("The sums of squares exceed 1e280. Rescale the data.")
