"""Whether the rows at one end of a curve scatter more than those at the other."""

import numpy as np
from scipy.special import fdtrc

from seqdice.arrays import Floats

UNEVEN_SCATTER = "The scatter is uneven"

_LEAST_RATIO = 3  # of standard deviations; with many rows, a harmless one would be significant
_LEVEL = 0.001
_LEAST_DF = 3


def scatter_notes(fitted: Floats, y: Floats) -> list[str]:
    """A note if so, by Goldfeld and Quandt's F test of the lowest third against the highest."""
    low, high = np.quantile(fitted, [1 / 3, 2 / 3])
    ends = [_scatter(fitted[rows], y[rows]) for rows in (fitted <= low, fitted >= high)]
    (least, least_df), (most, most_df) = sorted(ends)
    rounding = (1e-9 * np.abs(y).max()) ** 2
    if min(least_df, most_df) < _LEAST_DF or least <= rounding or most < _LEAST_RATIO**2 * least:
        return []
    if 2 * fdtrc(most_df, least_df, most / least) > _LEVEL:
        return []
    end = "high" if ends[1] > ends[0] else "low"
    return [
        f"{UNEVEN_SCATTER}: {np.sqrt(most / least):,.0f} times as wide at the {end} end of the "
        "response. Intervals and limits take it as even, so give --weights, or fit a logarithm."
    ]


def _scatter(fitted: Floats, y: Floats) -> tuple[float, int]:
    """The variance about a line of these rows' own, so that misfit adds little; and its df."""
    line = np.c_[np.ones(len(y)), fitted - fitted[0]]
    coef, _, rank, _ = np.linalg.lstsq(line, y)
    df = len(y) - int(rank)
    return float(((y - line @ coef) ** 2).sum()) / max(1, df), df
