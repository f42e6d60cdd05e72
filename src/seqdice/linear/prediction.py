"""The fitted function at new inputs."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array

from seqdice.arrays import Floats
from seqdice.linear.rows import Rows, check_finite
from seqdice.linear.solver import DATA_NOISE, SUM_NOISE, Solution
from seqdice.linear.statistic import Design
from seqdice.parallel import slices


@np.errstate(over="ignore", invalid="ignore")  # a row that overflows becomes NaN
def predict(design: Design, solution: Solution, weight: float, rows: Rows) -> tuple[Floats, Floats]:
    """The mean and the leverage fᵀCf of each row; NaN where the data cannot identify them.

    Both are worked out from the fit's own origin. From the printed coefficients they would cancel.
    """
    monomials, kept = design.monomials, solution.kept
    origin = solution.origin[1 : monomials.inputs + 1]
    whitening = np.ascontiguousarray((solution.residuals[kept] / solution.lengths[kept, None]).T)
    aliased = ~kept
    aliased[0] = False
    null = solution.residuals[aliased]
    null_noise = np.abs(null) @ solution.noise

    def columns_of(part: slice) -> Any:
        rows.check_finite(part)
        inputs = rows[part]
        if design.functions:
            inputs = design.functions(inputs)
            check_finite(inputs, part.start, "The basis", design.functions.names)
        columns = monomials.evaluate(inputs - origin)
        return csr_array(columns) if rows.sparse else columns

    mean, leverage = np.empty((2, rows.shape[0]))
    for part in slices(rows.shape[0], max(1, (1 << 20) // max(monomials.size, rows.shape[1]))):
        columns = columns_of(part)
        mean[part] = solution.origin[-1] + columns @ solution.centred_coef
        leverage[part] = np.square(columns @ whitening).sum(axis=1)

        # A row is identified if it obeys each linear relation that the data obey, as far as the
        # rounding of both lets one tell.
        slack = (SUM_NOISE + DATA_NOISE) * abs(columns) @ np.abs(null).T
        slack += null_noise * (np.sqrt(leverage[part, None]) + 1 / np.sqrt(weight))
        unknown = (np.abs(columns @ null.T) > 8 * slack).any(axis=1) | ~np.isfinite(leverage[part])
        mean[part][unknown] = leverage[part][unknown] = np.nan
    return mean, leverage
