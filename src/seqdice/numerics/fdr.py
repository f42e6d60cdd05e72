"""False discovery rates.

SciPy's `false_discovery_control` needs the p-value of every test. A scan makes billions of tests
and keeps only the few that pass, so the procedure is written here for a truncated list.
"""

import numpy as np
from numpy.typing import NDArray

from seqdice.arrays import Floats


def benjamini_hochberg(p: Floats, tests: int, copies: NDArray[np.int64] | None = None) -> Floats:
    """The q-values of the smallest p-values among so many tests (Benjamini and Hochberg, 1995).

    The q of a p-value is the least of p · tests / rank over it and all larger ones. Those that
    were left off the list could only lower that, so the result errs on the safe side.

    Parameters
    ----------
    p : array of shape (n,)
        In any order.
    tests : int
        How many tests were made, with those that are not listed.
    copies : array of shape (n,), optional
        How many tests gave each p-value; by default one.

    Examples
    --------
    >>> benjamini_hochberg(np.array([0.04, 0.01, 0.03]), 3)
    array([0.04, 0.03, 0.04])
    """
    order = np.argsort(p, kind="stable")
    ranks = np.arange(1, len(p) + 1) if copies is None else copies[order].cumsum()
    bounds = p[order] * (tests / ranks)
    q = np.empty(len(p))
    q[order] = np.minimum.accumulate(np.minimum(bounds, 1)[::-1])[::-1]
    return q
