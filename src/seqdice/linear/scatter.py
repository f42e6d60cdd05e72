"""Whether the rows at one end of a curve scatter more than those at the other."""

import numpy as np
from scipy.special import fdtrc

from seqdice.arrays import Floats

UNEVEN_SCATTER = "The scatter is uneven"

_LEAST_RATIO = 3  # of standard deviations; with many rows, a harmless one would be significant
_LEVEL = 0.001
_LEAST_DF = 3


def scatter_notes(x: Floats, y: Floats, name: str) -> list[str]:
    """A note if so, by an F test of the lowest third of x against the highest. `name` is x's."""
    low, high = np.quantile(x, [1 / 3, 2 / 3])
    ends = [_scatter(x[rows], y[rows]) for rows in (x <= low, x >= high)]
    (least, least_df), (most, most_df) = sorted(ends)
    rounding = (1e-9 * np.abs(y).max()) ** 2
    if min(least_df, most_df) < _LEAST_DF or least <= rounding or most < _LEAST_RATIO**2 * least:
        return []
    if 2 * fdtrc(most_df, least_df, most / least) > _LEVEL:
        return []
    end = "high" if ends[1] > ends[0] else "low"
    return [
        f"{UNEVEN_SCATTER}: {np.sqrt(most / least):,.0f} times as wide where {name} is {end}. "
        "Intervals and limits take it as even, so give --weights, or fit a logarithm."
    ]


def _scatter(x: Floats, y: Floats) -> tuple[float, int]:
    """The variance of y and its df, with no model, whose misfit would pass for scatter."""
    x, firsts, groups, sizes = np.unique(
        x, return_index=True, return_inverse=True, return_counts=True
    )
    if (df := len(y) - len(x)) >= _LEAST_DF:  # among replicates
        means = np.bincount(groups, y) / sizes
        return float(((y - means[groups]) ** 2).sum()) / df, df
    if len(x) < 3:
        return 0.0, 0
    # Each row against the line through its neighbours. These overlap, so half are counted as free.
    y = y[firsts]
    left = (x[2:] - x[1:-1]) / (x[2:] - x[:-2])
    misses = y[1:-1] - left * y[:-2] - (1 - left) * y[2:]
    return float(np.mean(misses**2 / (1 + left**2 + (1 - left) ** 2))), len(misses) // 2
