"""The Dirichlet prior on a die's probabilities."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaincinv, gammaln, xlogy

from seqdice.arrays import Floats
from seqdice.checks import as_counts, as_floats, as_probabilities, fraction, non_negative, require
from seqdice.dice import evidence
from seqdice.dice.divergence import log_same_die
from seqdice.errors import InputError
from seqdice.immutable import Immutable
from seqdice.io.archive import Archive, Contents, Saveable
from seqdice.labels import faces_of, in_order, require_same_rows
from seqdice.seeds import Rng, generator


class Dirichlet(Immutable, Saveable):
    """The density ∏ pᵢ^(αᵢ − 1) / B(α). Faces are the last axis; any others hold separate dice.

    Baldi and Brunak, *Bioinformatics: The Machine Learning Approach*, chapter 3.

    >>> Dirichlet([1, 1]).posterior([[3, 0], [1, 1]]).mean()
    array([[0.8, 0.2],
           [0.5, 0.5]])
    """

    def __init__(self, alpha: ArrayLike) -> None:
        self.alpha: Floats = in_order(as_floats(alpha, "alpha"), alpha, None, "alpha")
        self._labels = faces_of(alpha)  # which later pandas objects are matched to
        require((self.alpha > 0) & (self.alpha < 1e100), self.alpha, "alpha", "finite and above 0")
        if self.size < 2:
            raise InputError("A die has at least 2 faces, so alpha needs at least 2 entries.")

    @classmethod
    def from_mean(cls, mean: ArrayLike, strength: float) -> Self:
        """α = strength · mean. The prior weighs as much as `strength` observations."""
        shares = as_probabilities(mean, what="The mean", labels=faces_of(mean) or ())
        return cls(non_negative(strength, "strength") * shares)._amend(_labels=faces_of(mean))

    @classmethod
    def fit(cls, counts: ArrayLike) -> Self:
        """The prior with the most evidence, if each row comes from a die of its own.

        Each α lies in [1e-6, 1e9]. The top means that the rows vary no more than one die's would.
        """
        from seqdice.dice.priors.max_evidence import CountRows

        rows = CountRows(in_order(as_counts(counts), counts, None, "Counts"))
        return cls(rows.fitted_alpha())._amend(_labels=faces_of(counts))

    @property
    def size(self) -> int:
        return self.alpha.shape[-1]

    @property
    def strength(self) -> Any:
        return self.alpha.sum(axis=-1)

    def __repr__(self) -> str:
        return f"Dirichlet({np.array2string(self.alpha, precision=4, separator=', ')})"

    def _counts(self, counts: ArrayLike, like: ArrayLike | None = None) -> Floats:
        return matching_counts(counts, self.alpha.shape, self._labels or faces_of(like))

    def posterior(self, counts: ArrayLike) -> "Dirichlet":
        return Dirichlet(self.alpha + self._counts(counts))._amend(
            _labels=self._labels or faces_of(counts)
        )

    def mean(self) -> Floats:
        return self.alpha / self.strength[..., None]

    def mode(self) -> Floats:
        """(α − 1) / Σ(α − 1): a posterior's MAP estimate. An error where there is none."""
        check_bounded(self.alpha)
        excess = self.alpha - 1
        if not (totals := excess.sum(axis=-1, keepdims=True)).all():
            raise InputError(
                "There is no single MAP estimate: every α is 1, so the density is flat."
            )
        return excess / totals

    def interval(self, level: float = 0.95) -> Floats:
        """The central credible interval of each probability, as a last axis of (low, high)."""
        alpha = self.alpha[..., None]
        return np.asarray(betaincinv(alpha, evidence.others(self.alpha)[..., None], tails(level)))

    def log_density(self, probabilities: ArrayLike) -> Floats:
        labels = self._labels or ()
        kernel = xlogy(self.alpha - 1, as_probabilities(probabilities, self.size, labels=labels))
        return (kernel - gammaln(self.alpha)).sum(axis=-1) + gammaln(self.strength)

    def log_evidence(self, counts: ArrayLike) -> Floats:
        """Log probability of a sequence with these letter counts: ln B(α + n) − ln B(α).

        >>> print(Dirichlet([1, 1]).log_evidence([1, 0]).round(4))
        -0.6931
        """
        return evidence.log_evidence(self.alpha, self._counts(counts))

    def log_bayes_factor(self, first: ArrayLike, second: ArrayLike) -> Floats:
        """ln P(counts | one die) − ln P(counts | two dice). Above 0 favours one."""
        require_same_dice(first, second)
        return log_same_die(self.alpha, self._counts(first), self._counts(second, like=first))

    def sample(self, size: int | None = None, rng: Rng = None) -> Floats:
        """Dice drawn from this distribution, along a new first axis if `size` is given."""
        shape = self.alpha.shape if size is None else (size, *self.alpha.shape)
        draw = generator(rng)
        # Gamma(α) = Gamma(α + 1) · U^(1/α), whose logarithm does not underflow at small α.
        logs = (
            np.log(draw.gamma(self.alpha + 1, size=shape))
            - draw.exponential(size=shape) / self.alpha
        )
        dice = np.exp(logs - logs.max(axis=-1, keepdims=True))
        return dice / dice.sum(axis=-1, keepdims=True)

    def _to_archive(self) -> Contents:
        return {}, {"alpha": self.alpha}

    @classmethod
    def _from_archive(cls, archive: Archive) -> Self:
        return cls(archive.arrays["alpha"])


def require_same_dice(first: Any, second: Any) -> None:
    """Two frames have a row for each die, and must list them alike."""
    if getattr(first, "ndim", 1) == getattr(second, "ndim", 1) == 2:
        require_same_rows(first=first, second=second)


def matching_counts(counts: ArrayLike, shape: tuple[int, ...], labels: list[str] | None) -> Floats:
    """Counts that broadcast against dice of this shape, whose faces may have `labels`."""
    checked = in_order(as_counts(counts, shape[-1]), counts, labels, "Counts")
    try:
        np.broadcast_shapes(checked.shape, shape)
    except ValueError:
        raise InputError(
            f"Counts of shape {checked.shape} do not fit dice of shape {shape}."
        ) from None
    return checked


def check_bounded(alpha: Floats) -> None:
    if (alpha < 1).any():
        place = np.argwhere(alpha < 1)[0].tolist()
        raise InputError(
            f"There is no MAP estimate: α is {alpha[*place]:.4g} at {place}, and below 1 the "
            "density grows without bound as that probability nears 0. Use the posterior mean."
        )


def tails(level: float) -> Floats:
    return (1 + np.array([-1, 1]) * fraction(level, "level")) / 2
