"""The Boltzmann-Gibbs distribution over states that can be listed."""

import math
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import rel_entr, xlogy

from seqdice.arrays import Floats, frozen
from seqdice.checks import as_counts, as_finite, as_floats, as_probabilities, finite, require
from seqdice.errors import InputError
from seqdice.immutable import Immutable
from seqdice.io.archive import Archive, Contents, Saveable
from seqdice.labels import in_order, labels_of
from seqdice.numerics.em import posterior_of
from seqdice.table import Table


class Gibbs(Immutable, Saveable):
    """pᵢ = gᵢ exp(−βEᵢ) / Z: of all distributions with its mean energy, that of most entropy.

    Level i stands for `degeneracies[i]` states, and `entropy` is that of the states. An energy of
    +inf is a forbidden level. Baldi and Brunak, *Bioinformatics*, chapter 3.

    >>> Gibbs([0, math.log(3)]).probabilities
    array([0.75, 0.25])
    """

    def __init__(
        self, energies: ArrayLike, beta: float = 1.0, degeneracies: ArrayLike | None = None
    ) -> None:
        self.energies, self.beta = frozen(as_floats(energies, "Energies")), finite(beta, "beta")
        require(self.energies > -np.inf, self.energies, "Energies", "numbers, or +inf")
        counts = np.ones(self.energies.shape) if degeneracies is None else degeneracies
        self._levels = labels_of(energies)
        self.degeneracies = self._by_level(as_counts(counts, what="Degeneracies"), counts)
        if self.energies.ndim != 1 or self.degeneracies.shape != self.energies.shape:
            raise InputError("Energies and degeneracies are one number for each level.")
        self._allowed = (self.energies < np.inf) & (self.degeneracies > 0)
        if not self._allowed.any():
            raise InputError("Every level is forbidden.")

        # Energies are measured from the most favoured, so that an offset costs no digits.
        self._origin = float((np.min if beta >= 0 else np.max)(self.energies[self._allowed]))
        self._excess = np.where(self._allowed, self.energies - self._origin, 0)
        log_weights = xlogy(1, self.degeneracies * self._allowed) - self.beta * self._excess
        log_sum, probabilities = posterior_of(log_weights)
        self._log_sum, self.probabilities = float(log_sum), frozen(probabilities)
        self._mean_excess = float((probabilities * self._excess).sum())

    def _by_level(self, values: Floats, given: Any) -> Floats:
        """Matched to the energies by label."""
        return in_order(values, given, self._levels, "The levels")

    @classmethod
    def from_mean(
        cls, energies: ArrayLike, mean: float, degeneracies: ArrayLike | None = None
    ) -> Self:
        """At the β that gives this mean energy. It is negative for a mean above that at β = 0.

        >>> round(Gibbs.from_mean([1, 2, 3, 4, 5, 6], 4.5).beta, 5)
        -0.37105
        """
        from scipy.optimize import brentq

        flat = cls(energies, 0, degeneracies)
        low, high = (extreme(flat.energies[flat._allowed]) for extreme in (np.min, np.max))
        if not low < finite(mean, "mean") < high and not low == mean == high:
            raise InputError(
                f"No β gives the mean {mean:g}; it must lie strictly between {low:g} and {high:g}."
            )

        def excess(beta: float) -> float:
            return (gibbs := flat.at(beta))._mean_excess + (gibbs._origin - mean)

        if (start := excess(0)) == 0:
            return flat
        far = math.copysign(1 / (high - low), start)
        while np.sign(excess(far)) == np.sign(start):
            far *= 2
        return flat.at(brentq(excess, 0, far, xtol=1e-17 / (high - low), rtol=1e-15, maxiter=500))

    def at(self, beta: float) -> Self:
        """The same levels at another β."""
        return type(self)(self.energies, beta, self.degeneracies)._amend(_levels=self._levels)

    def __repr__(self) -> str:
        return f"<Gibbs over {len(self.energies):,} levels, β = {self.beta:.6g}>"

    @property
    def log_partition(self) -> float:
        return self._log_sum - self.beta * self._origin

    @property
    def free_energy(self) -> float:
        """F = −ln Z / β = ⟨E⟩ − H/β."""
        return self._origin - per_beta(self._log_sum, self.beta)

    @property
    def mean_energy(self) -> float:
        """−d ln Z / dβ."""
        return self._origin + self._mean_excess

    @property
    def energy_variance(self) -> float:
        """d² ln Z / dβ²."""
        deviations = self._excess - self._mean_excess
        return float((self.probabilities * deviations * deviations).sum())

    @property
    def heat_capacity(self) -> float:
        """β² Var E."""
        return self.beta**2 * self.energy_variance

    @property
    def entropy(self) -> float:
        return self._log_sum + self.beta * self._mean_excess

    def free_energy_of(self, probabilities: ArrayLike) -> float:
        """F(Q) = ⟨E⟩ − H/β under any distribution Q over the levels. It is F + KL(Q ‖ P) / β."""
        q = self._by_level(as_probabilities(probabilities, len(self.energies)), probabilities)
        entropy = -float(rel_entr(q, self.degeneracies * self._allowed).sum())
        return self._origin + (float((q * self._excess).sum()) - per_beta(entropy, self.beta))

    def sweep(self, betas: ArrayLike) -> Table:
        """The free energy, mean energy, entropy and heat capacity at each β."""
        return sweep_of(self.at, betas)

    def _to_archive(self) -> Contents:
        arrays = {"energies": self.energies, "degeneracies": self.degeneracies}
        return {"beta": self.beta}, arrays

    @classmethod
    def _from_archive(cls, archive: Archive) -> Self:
        return cls(archive.arrays["energies"], archive.meta["beta"], archive.arrays["degeneracies"])


def per_beta(value: float, beta: float) -> float:
    """At β = 0, the limit from above."""
    return value / beta if beta else value and math.copysign(math.inf, value)


def sweep_of(state_at: Callable[[float], Any], betas: ArrayLike) -> Table:
    values = as_finite(betas, "betas").ravel()
    names = ("free_energy", "mean_energy", "entropy", "heat_capacity")
    rows = [[getattr(state, name) for name in names] for state in map(state_at, values.tolist())]
    return Table(beta=values, **dict(zip(names, np.transpose(rows), strict=True)))
