"""A factor with many levels, taken out of the normal equations.

Its indicators are orthogonal, so they need no solving. Let level g have the weight n_g, and the
means m_g of the other terms and ȳ_g of y. The other terms' coefficients β come from their sums
within the levels (Frisch, Waugh and Lovell). A function with the weights a on the levels and f on
the other terms is then

    Σ a_g ȳ_g + (f − Σ a_g m_g) · β.

Its two parts are independent, so its whitened form is a_g / √n_g beside that of the second part.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array, diags_array, eye_array, hstack

from seqdice import _kernels
from seqdice.arrays import Floats
from seqdice.linear.estimator import DenseEstimator, Estimates, Estimator, Gain, Places
from seqdice.linear.gram import Gram
from seqdice.linear.rows import Rows
from seqdice.linear.solver import centred_squares
from seqdice.linear.statistic import Design, LevelSums
from seqdice.parallel import Workers


class AbsorbingEstimator(Estimator):
    """`gram` has the other terms only. Of two terms that are aliased, the factor's is kept."""

    def __init__(self, design: Design, gram: Gram, levels: LevelSums, workers: Workers) -> None:
        self.design = design
        self.gram = gram
        self._levels = levels
        self._weights = levels.sums[0, :, 0]
        self._means = levels.sums[0] / self._weights[:, None]
        self._within = DenseEstimator(levels.others(design), _within(gram, levels), workers)

        self._indicators = levels.inputs(design) + design.intercept  # places among the terms
        self._others = np.setdiff1d(
            np.arange(design.intercept, len(design.terms)), self._indicators
        )
        self._coefficients = self.of_coefficients(csr_array(eye_array(len(design.terms))))
        self.kept = np.ones(len(design.terms), bool)
        self.kept[self._others] = self._within.kept[1:]
        self.coef = self._coefficients.values
        self.coef[self._others] = self._within.coef[1:]  # which were shifted in double-double
        self.rss = self._within.rss
        self.explained = max(0.0, float(centred_squares(gram, workers).sum()) - self.rss)
        self.has_constant = True

    @property
    def whitened_coef(self) -> Any:
        return self._coefficients.whitened

    @property
    def nearly_aliased(self) -> Places:
        return self._others[self._within.nearly_aliased - 1]

    def at_rows(self, rows: Rows, part: slice) -> Estimates:
        rows.check_finite(part)
        inputs = rows.sparse_part(part) if rows.sparse else csr_array(rows[part])
        is_indicator = np.isin(np.arange(inputs.shape[1]), self._levels.inputs(self.design))
        columns = self._within.centred(inputs[:, ~is_indicator].toarray())
        return self._of_both(inputs[:, is_indicator], columns)

    def of_coefficients(self, weights: csr_array) -> Estimates:
        indicators = weights[:, self._indicators]
        constants = weights[:, [0]].toarray() if self.design.intercept else indicators.sum(axis=1)
        columns = np.column_stack([constants, weights[:, self._others].toarray()])
        return self._of_both(indicators, self._within.shifted(columns))

    def _of_both(self, indicators: Any, columns: Floats) -> Estimates:
        """From the weights on the factor's terms, and the other columns from their origin."""
        if self.design.intercept:  # the reference level has what the others leave of the constant
            reference = columns[:, 0] - indicators.sum(axis=1)
            indicators = hstack([csr_array(reference[:, None]), indicators], "csr")
        means = indicators @ self._means
        deviations = columns - means[:, :-1]
        deviations[:, 0] = 0
        within = self._within.of_centred(deviations)
        values = columns[:, 0] * self.gram.origin[-1] + (means[:, -1] + within.values)
        whitened = self._beside(indicators @ diags_array(self._weights**-0.5), within.whitened)
        return Estimates(values, whitened, within.is_known)

    @staticmethod
    def _beside(of_levels: Any, within: Floats) -> csr_array:
        """The first column within the levels is the constant's, and so is empty."""
        return csr_array(hstack([of_levels, csr_array(within[:, 1:])], "csr"))

    def gains(self, groups: Sequence[Places], workers: Workers) -> list[Gain]:
        """The factor must be in one of the groups. Those up to it have no `estimates`."""
        at = next(at for at, group in enumerate(groups) if self._indicators[0] in group)
        # The places of each group's other terms in the design within the levels, which has an
        # intercept and no factor; and in that without the factor, which may have neither.
        others = [1 + np.flatnonzero(np.isin(self._others, group)) for group in groups]
        earlier = [group - (not self.design.intercept) for group in others[:at]]
        without = self._without_the_factor.gains(earlier, workers)
        within = self._within.gains(others, workers)
        # The factor's group gains the fall in the RSS and the rise in the rank between the two.
        left_without = self._without_the_factor.rss + without[-1].squares
        left_within = self.rss + sum(gain.squares for gain in within[at + 1 :])
        df = len(self._indicators) + sum(gain.df for gain in within[: at + 1])
        df -= sum(gain.df for gain in without[:-1])
        gains = [gain._replace(estimates=None) for gain in without[:-1]]
        gains.append(Gain(df, max(0.0, left_without - left_within), None))
        for gain in within[at + 1 :]:
            assert gain.estimates is not None
            none = csr_array((gain.df, len(self._weights)))
            whitened = self._beside(none, gain.estimates.whitened)
            gains.append(gain._replace(estimates=gain.estimates._replace(whitened=whitened)))
        return gains

    @cached_property
    def _without_the_factor(self) -> Estimator:
        others = replace(self._within.design, intercept=self.design.intercept)
        return DenseEstimator(others, self.gram, Workers(1))


def _within(gram: Gram, levels: LevelSums) -> Gram:
    """The cross-products about each level's own means."""
    sums = gram.sums.copy()
    _kernels.algebra.remove_means(sums, levels.sums)
    sums[:, 1:, 0] = 0
    return replace(gram, sums=sums, peaks=gram.norms**2)
