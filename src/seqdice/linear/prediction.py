"""The fitted function at new inputs."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array

from seqdice.arrays import Floats
from seqdice.linear.rows import Rows
from seqdice.linear.solver import DATA_NOISE, SUM_NOISE, Solution
from seqdice.linear.statistic import Design
from seqdice.parallel import slices


@np.errstate(over="ignore", invalid="ignore")  # a row that overflows becomes NaN
def predict(design: Design, solution: Solution, weight: float, rows: Rows) -> tuple[Floats, Floats]:
    """The mean and the leverage fᵀCf of each row; NaN where the data cannot identify them.

    Both are worked out from the fit's own origin. From the printed coefficients they would cancel.
    `weight` is the total of the fitted rows.
    """
    monomials, kept = design.monomials, solution.kept
    origin = solution.origin[monomials.input_columns]
    # The leverage of a row f is the squared length of f @ whitening.
    whitening = np.ascontiguousarray((solution.residuals[kept] / solution.lengths[kept, None]).T)
    aliased = ~kept
    aliased[0] = False  # a constant that is not kept is merely not in the model
    null = solution.residuals[aliased]
    null_noise = np.abs(null) @ solution.noise

    mean, leverage = np.empty((2, rows.shape[0]))
    for part in slices(rows.shape[0], max(1, (1 << 20) // max(monomials.size, rows.shape[1]))):
        rows.check_finite(part)
        inputs = design.functions.finite_terms(rows, part) if design.functions else rows[part]
        columns: Any = monomials.evaluate(inputs - origin)
        if rows.sparse:
            columns = csr_array(columns)
        mean[part] = solution.origin[-1] + columns @ solution.centred_coef
        leverage[part] = np.square(columns @ whitening).sum(axis=1)

        # A row is identified if it obeys each linear relation that the data obey, as far as the
        # rounding of both lets one tell.
        slack = (SUM_NOISE + DATA_NOISE) * abs(columns) @ np.abs(null).T
        slack += null_noise * (np.sqrt(leverage[part, None]) + 1 / np.sqrt(weight))
        unknown = (np.abs(columns @ null.T) > 8 * slack).any(axis=1) | ~np.isfinite(leverage[part])
        mean[part][unknown] = leverage[part][unknown] = np.nan
    return mean, leverage
