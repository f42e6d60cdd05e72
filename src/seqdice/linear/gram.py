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
    saved_rounding: Floats  # `rounding`, for rows that came from an archive
    rows: int  # of positive weight
    log_weights: float  # Σ ln w over those

    @classmethod
    def empty(cls, monomials: Monomials) -> Self:
        size = monomials.size
        require_memory(bytes_to_fit(monomials), f"A fit of {size - 2:,} terms")
        origin, peaks, nonzero = np.zeros((3, size))
        sums, rounding = np.zeros((2, size, size)), np.full(size, np.inf)
        sample = np.empty((0, monomials.inputs))
        return cls(monomials, sums, origin, peaks, nonzero, sample, rounding, 0, log_weights=0.0)

    @property
    def weight(self) -> float:
        return float(self.sums[0, 0, 0])

    @property
    def norms(self) -> Floats:
        """Of the columns, as large as any rounding error has seen them."""
        return np.sqrt(np.maximum(self.peaks, self.sums[0].diagonal()))

    @property
    def spreads(self) -> Floats:
        """The norms of the columns about their means."""
        squares = self.sums[0].diagonal() - self.sums[0, :, 0] * (self.sums[0, :, 0] / self.weight)
        return np.sqrt(np.maximum(squares, 0))

    @property
    def rounding(self) -> Floats:
        """By column, the `rounding_errors`. Powers are exact in their input, so that has none."""
        errors, inputs = self.saved_rounding.copy(), slice(1, self.monomials.inputs + 1)
        errors[inputs] = np.minimum(errors[inputs], rounding_errors(self.sample))
        errors[[place + 1 for place in self.monomials.powered]] = 0
        return errors

    def with_sample(self, rows: Floats) -> Self:
        """With these rows of inputs among its sample."""
        if not len(rows):
            return self
        joined = np.vstack([self.sample, rows])
        return replace(self, sample=joined[spread_rows(len(joined))])

    @property
    def means(self) -> Floats:
        """Of the variables, by column."""
        means = np.zeros_like(self.origin)
        variables = self.monomials.variables
        means[variables] = self.origin[variables] + self.sums[0, variables, 0] / self.weight
        return means

    def same_response(self, other: Self) -> bool:
        """Whether both have the same number of rows, total weight and Σ w y²."""

        def totals(gram: Self) -> list[float]:
            origin, (first, *_, last) = gram.origin[-1], gram.sums[0, -1]
            return [gram.weight, last + origin * (2 * first + origin * gram.weight)]

        return self.rows == other.rows and np.allclose(totals(self), totals(other), 1e-11, 0)

    def symmetric(self) -> Floats:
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
        if not self.rows or not other.rows:
            filled = self if self.rows else other
            return replace(filled, sums=filled.sums.copy())
        origin = self.origin
        if not np.array_equal(origin, other.origin):
            share = other.weight / (self.weight + other.weight)
            origin = self.means + share * (other.means - self.means)
        ours, theirs = self.about(origin), other.about(origin)
        sums = ours.sums.copy()
        _kernels.algebra.add_lower(sums, theirs.sums)
        total = type(self)(
            self.monomials,
            sums,
            origin,
            ours.peaks + theirs.peaks,
            np.maximum(self.nonzero, other.nonzero),
            self.with_sample(other.sample).sample,
            np.minimum(self.saved_rounding, other.saved_rounding),
            self.rows + other.rows,
            self.log_weights + other.log_weights,
        )
        check_overflow(sums[0].diagonal())
        return total


def bytes_to_fit(monomials: Monomials) -> int:
    """The memory for the sums, and for the copies that adding and solving make: six in all."""
    return 96 * monomials.size**2


def check_overflow(squares: Floats) -> None:
    """No cross-product is larger than the sums of squares, so they are all that needs a look."""
    if not (np.abs(squares) < 1e280).all():
        raise InputError("The sums of squares exceed 1e280. Rescale the data.")
