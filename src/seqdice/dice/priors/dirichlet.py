"""The Dirichlet prior on a die's probabilities."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaincinv, gammaln, xlogy

from seqdice.arrays import Floats
from seqdice.checks import as_counts, as_floats, as_probabilities, fraction, non_negative, require
from seqdice.dice import evidence
from seqdice.dice.divergence import log_same_die
from seqdice.dice.priors.base import ConjugatePrior
from seqdice.errors import InputError
from seqdice.io.archive import Archive, Contents
from seqdice.labels import faces_of, in_order
from seqdice.numerics.special import log_sum_and_shares, sum_of_others
from seqdice.seeds import Rng, generator


class Dirichlet(ConjugatePrior):
    """The density ∏ pᵢ^(αᵢ − 1) / B(α) over a die's probabilities p.

    Here B(α) = ∏ Γ(αᵢ) / Γ(Σα). See Baldi and Brunak, *Bioinformatics: The Machine Learning
    Approach*, chapter 3.

    Parameters
    ----------
    alpha : array of shape (..., faces)
        The pseudocount of each face, above 0. Leading axes hold separate dice, and broadcast
        against those of the methods' arguments.

    Examples
    --------
    >>> Dirichlet([1, 1]).posterior([[3, 0], [1, 1]]).mean()
    array([[0.8, 0.2],
           [0.5, 0.5]])
    """

    _archive_mark = "alpha"

    def __init__(self, alpha: ArrayLike) -> None:
        self.alpha: Floats = in_order(as_floats(alpha, "alpha"), alpha, None, "alpha")
        self._labels = faces_of(alpha)
        self._shape = self.alpha.shape
        require((self.alpha > 0) & (self.alpha < 1e100), self.alpha, "alpha", "finite and above 0")
        if self.size < 2:
            raise InputError("A die has at least 2 faces, so alpha needs at least 2 entries.")

    @classmethod
    def from_mean(cls, mean: ArrayLike, strength: float) -> Self:
        """The prior with α = strength · mean.

        Parameters
        ----------
        mean : array of shape (..., faces)
            Probabilities above 0 that sum to 1.
        strength : float
            How many observations the prior weighs as much as.

        Returns
        -------
        Dirichlet
        """
        checked = as_probabilities(mean, what="The mean", labels=faces_of(mean) or ())
        return cls(non_negative(strength, "strength") * checked)._amend(_labels=faces_of(mean))

    @classmethod
    def fit(cls, counts: ArrayLike) -> Self:
        """The prior with the most evidence, if each row of counts comes from a die of its own.

        Parameters
        ----------
        counts : array of shape (rows, faces)
            How often each face came up on each die.

        Returns
        -------
        Dirichlet
            Each α lies in [1e-6, 1e9]. The top means that the rows vary no more than one die's
            would.

        Raises
        ------
        ConvergenceError
            If the search stalls short of a maximum.
        """
        from seqdice.dice.priors.max_evidence import CountRows  # SciPy's optimisers load slowly

        rows = CountRows(in_order(as_counts(counts), counts, None, "Counts"))
        return cls(rows.fitted_alpha())._amend(_labels=faces_of(counts))

    @property
    def strength(self) -> Any:
        """Σα for each die: the number of observations that the prior weighs as much as."""
        return self.alpha.sum(axis=-1)

    def __repr__(self) -> str:
        return f"Dirichlet({np.array2string(self.alpha, precision=4, separator=', ')})"

    def posterior(self, counts: ArrayLike) -> "Dirichlet":
        """The distribution after these counts n have been seen: Dirichlet(α + n).

        Parameters
        ----------
        counts : array of shape (..., faces)
            How often each face came up. Leading axes hold separate dice.

        Returns
        -------
        Dirichlet
        """
        after = Dirichlet(self.alpha + self._counts(counts))
        return after._amend(_labels=self._labels or faces_of(counts))

    def mean(self) -> Floats:
        """The expected probabilities, α / Σα.

        Returns
        -------
        array of shape (..., faces)
        """
        return self.alpha / self.strength[..., None]

    def mode(self) -> Floats:
        """The probabilities of highest density, (α − 1) / Σ(α − 1): a posterior's MAP estimate.

        Returns
        -------
        array of shape (..., faces)

        Raises
        ------
        InputError
            If there is no such point, because an α is below 1 or all are 1.
        """
        check_has_mode(self.alpha, self.alpha)
        excess = self.alpha - 1
        return excess / excess.sum(axis=-1, keepdims=True)

    def interval(self, level: float = 0.95) -> Floats:
        """The central credible interval of each probability, from its beta distribution.

        Parameters
        ----------
        level : float
            The probability inside each interval, between 0 and 1.

        Returns
        -------
        array of shape (..., faces, 2)
            The low and the high end.
        """
        others = sum_of_others(self.alpha)
        return np.asarray(betaincinv(self.alpha[..., None], others[..., None], tails(level)))

    def log_density(self, probabilities: ArrayLike) -> Floats:
        """The log density at these probabilities p: Σ (αᵢ − 1) ln pᵢ − ln B(α).

        Parameters
        ----------
        probabilities : array of shape (..., faces)
            Rows that sum to 1.

        Returns
        -------
        array of shape (...)
        """
        p = as_probabilities(probabilities, self.size, labels=self._labels or ())
        return (xlogy(self.alpha - 1, p) - gammaln(self.alpha)).sum(-1) + gammaln(self.strength)

    def log_evidence(self, counts: ArrayLike) -> Floats:
        """Log probability of a sequence with these letter counts: ln B(α + n) − ln B(α).

        Parameters
        ----------
        counts : array of shape (..., faces)
            How often each face came up. Leading axes hold separate sequences.

        Returns
        -------
        array of shape (...)
            In nats.

        Examples
        --------
        >>> print(Dirichlet([1, 1]).log_evidence([1, 0]).round(4))
        -0.6931
        """
        return evidence.log_evidence(self.alpha, self._counts(counts))

    def log_bayes_factor(self, first: ArrayLike, second: ArrayLike) -> Floats:
        """The evidence that two sets of counts come from one die, against two dice.

        Parameters
        ----------
        first, second : array of shape (..., faces)
            How often each face came up in each set.

        Returns
        -------
        array of shape (...)
            ln P(counts | one die) − ln P(counts | two dice), with each die drawn from this prior.
            Above 0 favours one.
        """
        first_counts, second_counts = self._both_counts(first, second)
        return log_same_die(self.alpha, first_counts, second_counts)

    def sample(self, size: int | None = None, rng: Rng = None) -> Floats:
        """Draw dice from this distribution.

        Parameters
        ----------
        size : int, optional
            How many draws, along a new first axis. By default one, with no such axis.
        rng : int or numpy.random.Generator, optional
            A seed, or a generator to draw from.

        Returns
        -------
        array of shape (..., faces) or (size, ..., faces)
            Rows of probabilities.
        """
        shape = self.alpha.shape if size is None else (size, *self.alpha.shape)
        draw = generator(rng)
        # Gamma(α) = Gamma(α + 1) · U^(1/α), whose logarithm does not underflow at small α.
        log_gammas = np.log(draw.gamma(self.alpha + 1, size=shape))
        return log_sum_and_shares(log_gammas - draw.exponential(size=shape) / self.alpha)[1]

    def _to_archive(self) -> Contents:
        return {"labels": self._labels}, {"alpha": self.alpha}

    @classmethod
    def _from_archive(cls, archive: Archive) -> Self:
        prior = cls(archive.arrays["alpha"])
        return prior._amend(_labels=archive.labels(prior.size))


def check_has_mode(alpha: Floats, largest: Floats) -> None:
    """Refuse a density that is unbounded or flat. `largest` has each face's largest α in a die."""
    if (alpha < 1).any():
        place = np.argwhere(alpha < 1)[0].tolist()
        raise InputError(
            f"There is no MAP estimate: α is {alpha[*place]:.4g} at {place}, and below 1 the "
            "density grows without bound as that probability nears 0. Use the posterior mean."
        )
    if (largest <= 1).all(axis=-1).any():
        raise InputError("There is no single MAP estimate: every α is 1, so the density is flat.")


def tails(level: float) -> Floats:
    """The probabilities below the two ends of a central interval: 0.025 and 0.975 for 0.95."""
    return (1 + np.array([-1, 1]) * fraction(level, "level")) / 2
