"""Special functions and sums, in forms that keep their digits."""

import numpy as np
from scipy.special import gammaln, xlogy

from seqdice.arrays import Floats
from seqdice.numerics.rising_factorials import log_rising


def quiet_log(x: Floats) -> Floats:
    """ln x, which at 0 is −inf without a warning."""
    return xlogy(1, x)


def log_multisets(x: Floats, n: Floats) -> Floats:
    """ln (x⁽ⁿ⁾ / n!), the log of the number of multisets of n items of x kinds.

    That number is Γ(x + n + 1) / (Γ(x) Γ(n + 1) (x + n)). The larger of the two gamma functions
    below is cancelled against the one above, so the terms stay small if either x or n is.
    """
    smaller = np.minimum(x, n + 1)
    return log_rising(np.maximum(x, n + 1), smaller) - gammaln(smaller) - np.log(x + n)


def gamma_remainder(x: Floats) -> Floats:
    """ln Γ(x) − x ln x + x, which is O(ln x). From 100 it is Stirling's series."""
    small, large = np.minimum(x, 100), np.maximum(x, 100)
    correction = (1 / 12 - (1 / 360 - 1 / 1260 / large**2) / large**2) / large
    series = np.log(2 * np.pi / large) / 2 + correction
    return np.where(x < 100, gammaln(small) - small * np.log(small) + small, series)


def sum_of_others(values: Floats) -> Floats:
    """For each entry, the sum of the rest of its row, with no subtraction to lose digits."""
    padded = np.pad(values, [(0, 0)] * (values.ndim - 1) + [(1, 1)])  # a 0 at each end
    before = padded.cumsum(axis=-1)[..., :-2]
    return before + np.flip(np.flip(padded, -1).cumsum(axis=-1)[..., :-2], -1)


def log_sum_and_shares(log_weights: Floats) -> tuple[Floats, Floats]:
    """From log weights: ln Σ weights along the last axis, and the weights divided by that sum."""
    top = log_weights.max(axis=-1, keepdims=True)
    weights = np.exp(log_weights - top)
    total = weights.sum(axis=-1, keepdims=True)
    return (top + np.log(total))[..., 0], weights / total
