"""Factorials as entropies, so that ratios of huge ones keep their digits (Loader, 2000).

With Γ(x) = xˣ e⁻ˣ exp r(x), the large factors of a multinomial or a beta function gather into
relative entropies, which are small when the probability is not, and only r(x) = O(ln x) is left.
"""

import numpy as np
from scipy.special import gammaln, kl_div, xlog1py

from seqdice.arrays import Floats


def divergence(counts: Floats, probabilities: Floats) -> Floats:
    """N · KL(n/N ‖ p) for each row."""
    expected = counts.sum(axis=-1, keepdims=True) * probabilities
    excess = counts - expected
    near = np.abs(excess) < expected / 2
    close = xlog1py(counts, excess / np.where(near, expected, np.inf)) - excess
    return np.where(near, close, kl_div(counts, expected)).sum(axis=-1)


def _remainder(x: Floats) -> Floats:
    small, large = np.minimum(x, 100), np.maximum(x, 100)
    series = (
        np.log(2 * np.pi / large) / 2
        + (1 / 12 - (1 / 360 - 1 / 1260 / large**2) / large**2) / large
    )
    return np.where(x < 100, gammaln(small) - small * np.log(small) + small, series)


def log_multinomial(counts: Floats, probabilities: Floats) -> Floats:
    """ln (N! / ∏ nᵢ!) + Σ nᵢ ln pᵢ."""

    def of_factorial(n: Floats) -> Floats:
        positive = np.where(n > 0, n, 1)
        return np.where(n > 0, _remainder(positive) + np.log(positive), 0)

    rest = of_factorial(counts.sum(axis=-1)) - of_factorial(counts).sum(axis=-1)
    return rest - divergence(counts, probabilities)


def log_same_die(alpha: Floats, first: Floats, second: Floats) -> Floats:
    """ln B(α + n + m) + ln B(α) − ln B(α + n) − ln B(α + m)."""
    pooled = alpha + first + second
    mean = pooled / pooled.sum(axis=-1, keepdims=True)

    def term(x: Floats) -> Floats:  # ln B(x) − Σ xᵢ ln meanᵢ, and those sums cancel
        return divergence(x, mean) + _remainder(x).sum(axis=-1) - _remainder(x.sum(axis=-1))

    return term(pooled) + term(alpha) - term(alpha + first) - term(alpha + second)
