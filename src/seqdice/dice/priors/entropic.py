"""The entropic prior on a die's probabilities."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import wrightomega

from seqdice.arrays import Floats
from seqdice.checks import as_counts, non_negative
from seqdice.dice.priors.base import BasePrior
from seqdice.errors import ConvergenceError, InputError
from seqdice.io.archive import Archive, Contents
from seqdice.labels import in_order
from seqdice.numerics.special import quiet_log


class EntropicPrior(BasePrior):
    """The density ∝ exp(λ · H(p)), where H is the entropy. It draws a die towards a fair one.

    Its posterior has no closed form, so it gives the MAP estimate, and no mean or evidence.

    Parameters
    ----------
    strength : float
        λ, above 0. It applies to a die of any number of faces.

    Examples
    --------
    >>> EntropicPrior(2).map_estimate([3, 0]).round(3)
    array([0.853, 0.147])
    """

    _archive_mark = "strength"

    def __init__(self, strength: float) -> None:
        self.strength = non_negative(strength, "The entropic prior's strength")
        if not 1e-100 < self.strength < 1e100:
            raise InputError('The strength must be above 0. For no prior, use estimate="ml".')

    def __repr__(self) -> str:
        return f"EntropicPrior({self.strength:g})"

    def map_estimate(self, counts: ArrayLike) -> Floats:
        """The probabilities p of highest posterior density, which maximise Σ nᵢ ln pᵢ + λ H(p).

        Parameters
        ----------
        counts : array of shape (..., faces)
            How often each face came up, n. Leading axes hold separate dice.

        Returns
        -------
        array of shape (..., faces)

        Notes
        -----
        At the maximum, nᵢ/pᵢ − λ ln pᵢ is the same for all i. With m = n/λ and that constant as
        λt, pᵢ = mᵢ/ωᵢ, where ωᵢ + ln ωᵢ = t + ln mᵢ (Wright's omega function). ln Σpᵢ is convex and
        falls with t, so Newton's method reaches its root from t = Σmᵢ, which is below.
        """
        scaled = in_order(as_counts(counts), counts, None, "Counts") / self.strength
        constant = scaled.sum(axis=-1, keepdims=True)
        for _ in range(100):
            omega = wrightomega(constant + quiet_log(scaled))
            # m/ω is also exp(ω − t), which holds where m is 0 and keeps its digits at small ω.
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
