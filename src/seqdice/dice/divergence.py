"""Factorials as entropies, so that ratios of huge ones keep their digits (Loader, 2000).

With Γ(x) = xˣ e⁻ˣ exp r(x), the large factors of a multinomial or a beta function gather into
relative entropies, which are small when the probability is not, and only r(x) = O(ln x) is left.

Faces are the last axis of every argument, and the other axes broadcast.
"""

import numpy as np
from scipy.special import kl_div, xlog1py

from seqdice.arrays import Floats
from seqdice.numerics.special import gamma_remainder


def divergence(counts: Floats, probabilities: Floats) -> Floats:
    """N · KL(n/N ‖ p) for each row of counts n, whose total is N."""
    # It is Σ n ln(n/e) − (n − e), for e = Np. Where n is near e, the logarithm needs log1p.
    expected = counts.sum(axis=-1, keepdims=True) * probabilities
    excess = counts - expected
    is_near = np.abs(excess) < expected / 2
    if_near = xlog1py(counts, excess / np.where(is_near, expected, np.inf)) - excess
    return np.where(is_near, if_near, kl_div(counts, expected)).sum(axis=-1)


def log_multinomial(counts: Floats, probabilities: Floats) -> Floats:
    """ln (N! / ∏ nᵢ!) + Σ nᵢ ln pᵢ: the log probability of the counts, in any order of throws."""

    def remainder(n: Floats) -> Floats:  # ln n! − n ln n + n
        positive = np.where(n > 0, n, 1)
        return np.where(n > 0, gamma_remainder(positive) + np.log(positive), 0)

    remainders = remainder(counts.sum(axis=-1)) - remainder(counts).sum(axis=-1)
    return remainders - divergence(counts, probabilities)


def log_same_die(alpha: Floats, first: Floats, second: Floats) -> Floats:
    """The log Bayes factor that the counts n and m are of one die from Dirichlet(α), and not two.

    That is ln B(α + n + m) + ln B(α) − ln B(α + n) − ln B(α + m).
    """
    pooled = alpha + first + second
    mean = pooled / pooled.sum(axis=-1, keepdims=True)

    def term(x: Floats) -> Floats:  # ln B(x) − Σ xᵢ ln meanᵢ, and those sums cancel
        return divergence(x, mean) + gamma_remainder(x).sum(-1) - gamma_remainder(x.sum(-1))

    return term(pooled) + term(alpha) - term(alpha + first) - term(alpha + second)
