"""Logarithms of rising factorials, x⁽ⁿ⁾ = x (x + 1) … (x + n − 1) = Γ(x + n) / Γ(x).

They are apart from the other special functions so that importing them does not load SciPy.
"""

import numpy as np
from numpy.typing import ArrayLike

from seqdice._kernels.dice import log_gamma_ratios
from seqdice.arrays import Floats


def log_rising(x: ArrayLike, n: ArrayLike) -> Floats:
    """ln Γ(x + n) − ln Γ(x), without the cancellation that the difference has at large x.

    >>> print(np.exp(log_rising(3, 4)).round(9))  # 3·4·5·6
    360.0
    """
    x, n = np.broadcast_arrays(np.asarray(x, float), np.asarray(n, float))
    result = np.empty(x.shape)
    log_gamma_ratios.log_rising(x.reshape(-1), n.reshape(-1), result.reshape(-1))
    return result
