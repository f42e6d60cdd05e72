"""The Boltzmann-Gibbs distribution over states that can be listed."""

import math
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import rel_entr

from seqdice.arrays import Floats
from seqdice.checks import as_counts, as_finite, as_floats, as_probabilities, finite, require
from seqdice.errors import InputError
from seqdice.immutable import Immutable
from seqdice.io.archive import Archive, Contents, Saveable
from seqdice.labels import in_order, labels_of
from seqdice.numerics.special import log_sum_and_shares, quiet_log
from seqdice.table import Table


class Gibbs(Immutable, Saveable):
    """The Boltzmann-Gibbs distribution pᵢ = gᵢ exp(−βEᵢ) / Z over a list of energy levels.

    Of all distributions with its mean energy, it has the most entropy. See Baldi and Brunak,
    *Bioinformatics: The Machine Learning Approach*, chapter 3.

    Parameters
    ----------
    energies : array of shape (levels,)
        E. An energy of +inf is forbidden.
    beta : float
        The inverse temperature β, in the inverse of the energies' unit. It may be 0 or negative.
    degeneracies : array of shape (levels,), optional
        g, the number of states that have each energy; by default 1.

    Attributes
    ----------
    probabilities : array of shape (levels,)
        p, for all the states of each energy together.

    Examples
    --------
    >>> Gibbs([0, math.log(3)]).probabilities
    array([0.75, 0.25])
    """

    def __init__(
        self, energies: ArrayLike, beta: float = 1.0, degeneracies: ArrayLike | None = None
    ) -> None:
        self.energies = as_floats(energies, "Energies")
        self.beta = finite(beta, "beta")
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
        self._zero_energy = float((np.min if beta >= 0 else np.max)(self.energies[self._allowed]))
        self._excess = np.where(self._allowed, self.energies - self._zero_energy, 0)
        log_weights = quiet_log(self.degeneracies * self._allowed) - self.beta * self._excess
        log_sum, self.probabilities = log_sum_and_shares(log_weights)
        self._log_sum = float(log_sum)  # ln Z, if the origin had the energy 0
        self._mean_excess = float((self.probabilities * self._excess).sum())

    def _by_level(self, values: Floats, given: Any) -> Floats:
        """`values` in the order of the energies, if those and `given` are labelled."""
        return in_order(values, given, self._levels, "The levels")

    @classmethod
    def from_mean(
        cls, energies: ArrayLike, mean: float, degeneracies: ArrayLike | None = None
    ) -> Self:
        """The distribution at the β that gives this mean energy.

        Parameters
        ----------
        energies : array of shape (levels,)
            As for `Gibbs`.
        mean : float
            It must lie strictly between the least and the greatest allowed energy.
        degeneracies : array of shape (levels,), optional
            As for `Gibbs`.

        Returns
        -------
        Gibbs
            Its β is negative for a mean above that at β = 0.

        Examples
        --------
        >>> round(Gibbs.from_mean([1, 2, 3, 4, 5, 6], 4.5).beta, 5)
        -0.37105
        """
        from scipy.optimize import brentq

        flat = cls(energies, 0, degeneracies)
        low, high = flat.energies[flat._allowed].min(), flat.energies[flat._allowed].max()
        if not low < finite(mean, "mean") < high and not low == mean == high:
            raise InputError(
                f"No β gives the mean {mean:g}; it must lie strictly between {low:g} and {high:g}."
            )

        def excess(beta: float) -> float:
            gibbs = flat.at(beta)
            return gibbs._mean_excess + (gibbs._zero_energy - mean)  # a large offset cancels first

        if (start := excess(0)) == 0:
            return flat
        far = math.copysign(1 / (high - low), start)  # doubled until it is past the root
        while np.sign(excess(far)) == np.sign(start):
            far *= 2
        return flat.at(brentq(excess, 0, far, xtol=1e-17 / (high - low), rtol=1e-15, maxiter=500))

    def at(self, beta: float) -> Self:
        """The same energies at another temperature.

        Parameters
        ----------
        beta : float
            The inverse temperature.

        Returns
        -------
        Gibbs
        """
        return type(self)(self.energies, beta, self.degeneracies)._amend(_levels=self._levels)

    def __repr__(self) -> str:
        return f"<Gibbs over {len(self.energies):,} levels, β = {self.beta:.6g}>"

    @property
    def log_partition(self) -> float:
        """ln Z = ln Σ g exp(−βE)."""
        return self._log_sum - self.beta * self._zero_energy

    @property
    def free_energy(self) -> float:
        """The free energy F = −ln Z / β = ⟨E⟩ − H/β."""
        return self._zero_energy - per_beta(self._log_sum, self.beta)

    @property
    def mean_energy(self) -> float:
        """The mean energy ⟨E⟩ = −d ln Z / dβ."""
        return self._zero_energy + self._mean_excess

    @property
    def energy_variance(self) -> float:
        """The variance of the energy, d² ln Z / dβ²."""
        deviations = self._excess - self._mean_excess
        return float((self.probabilities * deviations * deviations).sum())

    @property
    def heat_capacity(self) -> float:
        """The heat capacity β² Var E, in units of Boltzmann's constant."""
        return self.beta**2 * self.energy_variance

    @property
    def entropy(self) -> float:
        """H = ln Z + β⟨E⟩, in nats. It is the entropy of the states, and not of the energies."""
        return self._log_sum + self.beta * self._mean_excess

    def free_energy_of(self, probabilities: ArrayLike) -> float:
        """The free energy ⟨E⟩ − H/β of any distribution Q, which is F + KL(Q ‖ P) / β.

        Parameters
        ----------
        probabilities : array of shape (levels,)
            Q. Each entry is spread evenly over the states of its energy.

        Returns
        -------
        float
            For β above 0 it is least where Q is this distribution.
        """
        q = self._by_level(as_probabilities(probabilities, len(self.energies)), probabilities)
        entropy = -float(rel_entr(q, self.degeneracies * self._allowed).sum())
        return self._zero_energy + (float((q * self._excess).sum()) - per_beta(entropy, self.beta))

    def sweep(self, betas: ArrayLike) -> Table:
        """The thermodynamic quantities over a range of temperatures.

        Parameters
        ----------
        betas : array of shape (n,)
            Inverse temperatures.

        Returns
        -------
        Table
            With the columns beta, free_energy, mean_energy, entropy and heat_capacity.
        """
        return sweep_of(self.at, betas)

    def _to_archive(self) -> Contents:
        meta = {"beta": self.beta, "labels": self._levels}
        return meta, {"energies": self.energies, "degeneracies": self.degeneracies}

    @classmethod
    def _from_archive(cls, archive: Archive) -> Self:
        energies = archive.arrays["energies"]
        gibbs = cls(energies, archive.meta["beta"], archive.arrays["degeneracies"])
        return gibbs._amend(_levels=archive.labels(energies.shape[-1]))


def per_beta(value: float, beta: float) -> float:
    """value / β; and at β = 0, its limit from above."""
    if beta == 0:
        return math.copysign(math.inf, value) if value else value
    return value / beta


def sweep_of(state_at: Callable[[float], Any], betas: ArrayLike) -> Table:
    """The table that `sweep` gives, from the attributes of `state_at(β)`."""
    values = as_finite(betas, "betas").ravel()
    names = ("free_energy", "mean_energy", "entropy", "heat_capacity")
    rows = [[getattr(state, name) for name in names] for state in map(state_at, values.tolist())]
    return Table(beta=values, **dict(zip(names, np.transpose(rows), strict=True)))
