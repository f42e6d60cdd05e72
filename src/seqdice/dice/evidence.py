"""The evidence of counts under a Dirichlet prior.

A sequence with letter counts n has probability B(α + n) / B(α), which in rising factorials
x⁽ⁿ⁾ = Γ(x + n) / Γ(x) is ∏ αᵢ⁽ⁿⁱ⁾ / (Σα)⁽ᴺ⁾.
"""

import numpy as np

from seqdice.arrays import Floats
from seqdice.numerics.rising_factorials import log_rising


def log_evidence(alpha: Floats, counts: Floats) -> Floats:
    """ln B(α + n) − ln B(α), in nats: the log probability of a sequence with the letter counts n.

    Both arguments have the shape (..., faces) and broadcast. The result has the shape (...).
    """
    alpha, counts = np.broadcast_arrays(alpha, counts)
    after = alpha + counts
    total = counts.sum(axis=-1)
    by_letter = log_rising(alpha, counts)

    # Where one letter m has nearly everything, its factor and the divisor all but cancel. Their
    # ratio is also αₘ⁽ᵃ⁾ / (αₘ + nₘ)⁽ᵃ⁺ʳ⁾, where a and r are the sums of the other α and n.
    is_top = np.arange(after.shape[-1]) == after.argmax(axis=-1)[..., None]
    rest = after.sum(axis=-1, where=~is_top)  # a + r
    ratio = log_rising(alpha.sum(axis=-1, where=is_top), alpha.sum(axis=-1, where=~is_top))
    ratio -= log_rising(after.max(axis=-1), rest)
    plain = by_letter.sum(axis=-1, where=is_top) - log_rising(alpha.sum(axis=-1), total)
    return by_letter.sum(axis=-1, where=~is_top) + np.where(rest < total, ratio, plain)
