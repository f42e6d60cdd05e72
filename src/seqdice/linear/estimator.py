"""What the normal equations say of any linear function of the coefficients.

Let Q be an orthonormal basis of the weighted terms. Every estimate is zᵀQᵀy for some vector z, its
*whitened* form, so that its variance is σ²‖z‖². Predictions, contrasts, tests and leverages all go
by way of that form. They are worked out from the fit's own origin; from the printed coefficients
they would cancel.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from seqdice import _kernels
from seqdice.arrays import Floats
from seqdice.linear.gram import Gram
from seqdice.linear.rows import Rows
from seqdice.linear.solver import DATA_NOISE, SUM_NOISE, factored, solve
from seqdice.linear.statistic import Design
from seqdice.parallel import Workers, slices

Places = NDArray[np.intp]

_NUMBERS_AT_ONCE = 1 << 20


class Estimates(NamedTuple):
    """Of some linear functions. Those that the data cannot identify have values all the same."""

    values: Floats
    whitened: Any  # a row for each, in an array or a sparse array
    is_known: NDArray[np.bool_]


class Gain(NamedTuple):
    """What some terms explain beyond those that came before."""

    df: int
    squares: float
    estimates: Estimates | None  # df functions that are all 0 if the terms explain nothing


def squared_norms(rows: Any) -> Floats:
    """Of each row of an array or a sparse array."""
    return np.asarray((rows * rows).sum(axis=1))


class Estimator(ABC):
    """The solution of a design's normal equations. Its vectors follow the design's `terms`."""

    design: Design
    gram: Gram
    kept: NDArray[np.bool_]  # whether each term is not aliased
    coef: Floats
    rss: float
    explained: float  # as in `Solution`, and so is the next
    has_constant: bool

    @property
    def rank(self) -> int:
        return int(self.kept.sum())

    @property
    def df_resid(self) -> int:
        return self.gram.rows - self.rank

    def parts(self, rows: Rows) -> list[slice]:
        """Of a size that suits `at_rows`."""
        width = max(self.gram.monomials.size, rows.shape[1] * (not rows.sparse))
        return slices(rows.shape[0], max(1, _NUMBERS_AT_ONCE // width))

    @property
    @abstractmethod
    def whitened_coef(self) -> Any:
        """The whitened form of each coefficient, if those that are aliased are held at 0."""

    @property
    @abstractmethod
    def nearly_aliased(self) -> Places:
        """The terms, apart from powers, of which the earlier ones leave less than 1%."""

    @abstractmethod
    def at_rows(self, rows: Rows, part: slice) -> Estimates:
        """The mean of y at some rows of inputs."""

    @abstractmethod
    def of_coefficients(self, weights: csr_array) -> Estimates:
        """Σ weight · coefficient, for each row of weights."""

    @abstractmethod
    def gains(self, groups: Sequence[Places], workers: Workers) -> list[Gain]:
        """What each group of terms adds to the intercept and the groups before it.

        After those comes the gain of all the other terms.
        """


class DenseEstimator(Estimator):
    """With every term in the cross-products."""

    def __init__(self, design: Design, gram: Gram, workers: Workers) -> None:
        self.design = design
        self.gram = gram
        self.solution = solve(gram, design.intercept, workers)
        # The solution always begins with the constant, even if the model has no intercept.
        self._first = 0 if design.intercept else 1
        self.kept = self.solution.kept[self._first :]
        self.coef = self.solution.coef[self._first :]
        self.rss = self.solution.rss
        self.explained = self.solution.explained
        self.has_constant = self.solution.has_constant

    @property
    def whitened_coef(self) -> Any:
        return self.solution.root[:, self._first :].T

    @property
    def nearly_aliased(self) -> Places:
        norms = self.gram.spreads if self.design.intercept else self.gram.norms
        nearly = (self.solution.lengths < 0.01 * norms[:-1]) & self.solution.kept
        return np.flatnonzero(nearly[self.gram.monomials.input_columns]) + 1 - self._first

    def at_rows(self, rows: Rows, part: slice) -> Estimates:
        rows.check_finite(part)
        functions = self.design.functions
        columns: Any = self.centred(functions.finite_terms(rows, part) if functions else rows[part])
        return self.of_centred(csr_array(columns) if rows.sparse else columns)

    def of_coefficients(self, weights: csr_array) -> Estimates:
        padded = np.pad(weights.toarray(), [(0, 0), (self._first, 0)])
        columns = self.shifted(padded)
        typical = self.gram.norms[:-1] / np.sqrt(self.gram.weight)
        sizes = np.abs(columns) / np.where(typical > 0, typical, 1)
        return self.of_centred(columns, np.minimum(sizes.max(axis=1), 1))

    @np.errstate(over="ignore", invalid="ignore")
    def centred(self, inputs: Floats) -> Floats:
        """Every column but y for these rows, measured from the origin."""
        monomials = self.gram.monomials
        return monomials.evaluate(inputs - self.solution.origin[monomials.input_columns])

    def shifted(self, columns: Floats) -> Floats:
        """Rows of every column but y, or sums of such rows, measured from the origin instead."""
        origin = self.solution.origin
        matrix = np.zeros((2, len(origin), len(columns)))
        matrix[0, :-1] = columns.T
        _kernels.algebra.shear(matrix, self.gram.monomials.shears, np.zeros_like(origin), origin)
        return matrix[0, :-1].T

    @cached_property
    def _whitening(self) -> Floats:
        residuals, lengths, kept = (
            self.solution.residuals,
            self.solution.lengths,
            self.solution.kept,
        )
        return np.ascontiguousarray((residuals[kept] / lengths[kept, None]).T)

    @np.errstate(over="ignore", invalid="ignore")  # a row that overflows is not known
    def of_centred(self, columns: Any, sizes: Any = 1) -> Estimates:
        """For rows as `centred` or `shifted` gives them, of these `sizes` beside a row of data."""
        solution = self.solution
        constants = columns @ np.eye(1, columns.shape[1])[0]
        values = constants * solution.origin[-1] + columns @ solution.centred_coef
        whitened = columns @ self._whitening
        lengths = np.sqrt(squared_norms(whitened))

        # A row is identified if it obeys each linear relation that the data obey, as far as the
        # rounding of both lets one tell. A constant that is not kept is merely not in the model.
        null = solution.residuals[1:][~solution.kept[1:]]
        slack = (SUM_NOISE + DATA_NOISE) * abs(columns) @ np.abs(null).T
        slack += np.outer(
            lengths + sizes / np.sqrt(self.gram.weight), np.abs(null) @ solution.noise
        )
        breaks_a_relation = (np.abs(columns @ null.T) > 8 * slack).any(axis=1)
        return Estimates(values, whitened, np.isfinite(lengths) & ~breaks_a_relation)

    def gains(self, groups: Sequence[Places], workers: Workers) -> list[Gain]:
        """The sums are factored anew in this order, so that an aliased term has its turn."""
        size = self.gram.monomials.size
        chosen = [np.arange(1 - self._first), *(group + self._first for group in groups)]
        chosen.append(np.setdiff1d(np.arange(1, size - 1), np.concatenate(chosen)))
        order = np.append(np.concatenate(chosen), size - 1)
        gram = self.gram.about(self.solution.origin)
        triangle, kept = factored(gram, order, np.append(self.solution.noise, 0), workers)

        gains = []
        edges = np.cumsum(list(map(len, chosen)))
        for start, stop in pairwise(edges):
            rows = np.zeros((int(kept[start:stop].sum()), size))
            rows[:, order] = triangle[start:stop][kept[start:stop]]
            effects = rows[:, -1]
            estimates = Estimates(effects, rows[:, :-1] @ self._whitening, np.ones(len(rows), bool))
            gains.append(Gain(len(rows), float(effects @ effects), estimates))
        return gains
