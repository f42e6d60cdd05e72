"""False discovery rates."""

import numpy as np
from numpy.typing import NDArray


def benjamini_hochberg(
    p: NDArray[np.float64], tests: int, copies: NDArray[np.int64] | None = None
) -> NDArray[np.float64]:
    """The q-values of `p`, which are the smallest p-values of so many tests, in so many `copies`.

    >>> benjamini_hochberg(np.array([0.04, 0.01, 0.03]), 3)
    array([0.04, 0.03, 0.04])
    """
    order = np.argsort(p, kind="stable")
    ranks = np.arange(1, len(p) + 1) if copies is None else copies[order].cumsum()
    bounds = p[order] * (tests / ranks)
    q = np.empty(len(p))
    q[order] = np.minimum.accumulate(np.minimum(bounds, 1)[::-1])[::-1]
    return q
