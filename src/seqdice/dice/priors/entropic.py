"""The entropic prior on a die's probabilities."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import wrightomega, xlogy

from seqdice.arrays import Floats
from seqdice.checks import as_counts, non_negative
from seqdice.errors import ConvergenceError, InputError
from seqdice.immutable import Immutable
from seqdice.io.archive import Archive, Contents, Saveable
from seqdice.labels import in_order


class EntropicPrior(Immutable, Saveable):
    """The density ∝ exp(λ · H(p)), for a `strength` λ > 0. It draws a die towards a fair one.

    Its posterior has no closed form, so it gives the MAP estimate, and no mean or evidence.

    >>> EntropicPrior(2).map_estimate([3, 0]).round(3)
    array([0.853, 0.147])
    """

    def __init__(self, strength: float) -> None:
        self.strength = non_negative(strength, "The entropic prior's strength")
        if not 1e-100 < self.strength < 1e100:
            raise InputError('The strength must be above 0. For no prior, use estimate="ml".')

    def __repr__(self) -> str:
        return f"EntropicPrior({self.strength:g})"

    def map_estimate(self, counts: ArrayLike) -> Floats:
        """For each row, the p for which nᵢ/pᵢ − λ ln pᵢ is the same for all i.

        With m = n/λ and that constant as λt, pᵢ = mᵢ/ωᵢ, where ωᵢ + ln ωᵢ = t + ln mᵢ. ln Σpᵢ is
        convex and falls with t, so Newton's method reaches its root from t = Σmᵢ, which is below.
        """
        scaled = in_order(as_counts(counts), counts, None, "Counts") / self.strength
        constant = scaled.sum(axis=-1, keepdims=True)
        for _ in range(100):
            omega = wrightomega(constant + xlogy(1, scaled))
            p = np.where(omega > 1, scaled / omega.clip(1), np.exp(omega.clip(0, 1) - constant))
            total = p.sum(axis=-1, keepdims=True)
            if np.abs(total - 1).max() < 1e-12:
                return p / total
            constant += total * np.log(total) / (p / (1 + omega)).sum(axis=-1, keepdims=True)
        raise ConvergenceError("Newton's method has not found the MAP estimate.")

    def _to_archive(self) -> Contents:
        return {}, {"strength": self.strength}

    @classmethod
    def _from_archive(cls, archive: Archive) -> Self:
        return cls(float(archive.arrays["strength"]))
