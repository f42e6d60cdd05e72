"""Mixtures of Dirichlet priors (Sjölander and others, 1996)."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betainc, gammaln, logsumexp, xlogy

from seqdice.alphabet import Alphabet
from seqdice.arrays import Floats
from seqdice.checks import as_counts, as_probabilities, whole_number
from seqdice.dice import evidence
from seqdice.dice.divergence import log_same_die
from seqdice.dice.priors.dirichlet import (
    Dirichlet,
    check_bounded,
    matching_counts,
    require_same_dice,
    tails,
)
from seqdice.errors import ConvergenceError, InputError
from seqdice.immutable import Immutable
from seqdice.io.archive import Archive, Contents, Saveable
from seqdice.io.formats.priors import read_mixture, write_mixture
from seqdice.io.streams import FilePath, display_name
from seqdice.labels import faces_of, in_order, require_same_rows
from seqdice.numerics import em
from seqdice.numerics.kmeans import kmeans
from seqdice.seeds import Rng, generator


class DirichletMixture(Immutable, Saveable):
    """Σ weightₖ · Dirichlet(alphasₖ). Axes before those hold separate mixtures, as in a posterior.

    >>> prior = DirichletMixture([0.5, 0.5], [[9, 1], [1, 9]])
    >>> prior.posterior([1, 0]).weights.round(9)
    array([0.9, 0.1])
    """

    def __init__(self, weights: ArrayLike, alphas: ArrayLike) -> None:
        self.weights = as_probabilities(weights, what="The weights")
        require_same_rows(weights=weights, alphas=alphas)
        self._components = Dirichlet(alphas)
        self._labels = faces_of(alphas)  # which later pandas objects are matched to
        self.convergence: em.Convergence | None = None
        if self.alphas.shape[:-1] != self.weights.shape:
            raise InputError(
                f"alphas needs a row for each weight; got the shapes {self.weights.shape} and "
                f"{self.alphas.shape}."
            )

    @classmethod
    def fit(
        cls,
        counts: ArrayLike,
        components: int,
        rng: Rng = 0,
        *,
        starts: int = 5,
        max_iterations: int = em.MAX_ITERATIONS,
    ) -> Self:
        """The mixture with the most evidence for rows of counts, by EM; largest weight first."""
        from seqdice.dice.priors.max_evidence import BOUNDS, CountRows

        rows = CountRows(in_order(as_counts(counts), counts, None, "Counts"))
        draw = generator(rng)
        if whole_number(components, "components", 1) > len(rows.counts):
            raise InputError(
                f"{components} components need as many rows of counts; got {len(rows.counts)}."
            )

        def unpacked(point: Floats) -> tuple[Floats, Floats]:
            weights, alphas = np.split(point, [components])
            return weights / weights.sum(), alphas.reshape(components, -1).clip(*BOUNDS)

        def maximised(shares: Floats, alphas: Any) -> Floats:
            return np.concatenate([shares.mean(axis=0), *map(rows.best_alpha, shares.T, alphas)])

        def step(point: Floats) -> tuple[float, Floats]:
            weights, alphas = unpacked(point)
            joint = np.column_stack(list(map(rows.log_probabilities, alphas))) + xlogy(1, weights)
            logs, shares = em.posterior_of(joint)
            return -float(logs.sum()), maximised(shares, alphas)

        def start() -> Floats:
            profiles = np.sqrt(rows.counts / rows.counts.sum(axis=1, keepdims=True))
            groups = kmeans(profiles, np.ones(len(profiles)), components, draw)
            shares = 0.99 * np.eye(components)[groups] + 0.01 / components
            return maximised(shares, map(rows.first_guess, shares.T))

        points = [start() for _ in range(whole_number(starts, "starts", 1))]
        point, convergence = em.descend(step, points, max_iterations)
        weights, alphas = unpacked(point)
        order = np.argsort(-weights, kind="stable")
        mixture = cls(weights[order], alphas[order])
        mixture._amend(convergence=convergence, _labels=faces_of(counts))
        return convergence.checked(mixture)

    @classmethod
    def read(cls, path: FilePath) -> Self:
        """From a text file with a line for each component: its weight, then its α."""
        table = read_mixture(path)
        try:
            return cls(table[:, 0], table[:, 1:])
        except InputError as error:
            raise InputError(f"{display_name(path)}: {error}") from None

    def write(self, path: FilePath, alphabet: Alphabet | None = None) -> None:
        """In the layout that `read` takes."""
        if self.weights.ndim > 1:
            raise InputError("A file holds one mixture, and this has one for each row of counts.")
        write_mixture(path, np.c_[self.weights, self.alphas], alphabet)

    @property
    def alphas(self) -> Floats:
        return self._components.alpha

    @property
    def size(self) -> int:
        return self._components.size

    def __repr__(self) -> str:
        rows = f", for rows of shape {self.weights.shape[:-1]}" * (self.weights.ndim > 1)
        return f"<DirichletMixture of {self.weights.shape[-1]} over {self.size} faces{rows}>"

    def _counts(self, counts: ArrayLike, like: ArrayLike | None = None) -> Floats:
        """With an axis for the components."""
        shape = (*self.weights.shape[:-1], self.size)
        return matching_counts(counts, shape, self._labels or faces_of(like))[..., None, :]

    def _log_joint(self, counts: Floats) -> Floats:
        return xlogy(1, self.weights) + evidence.log_count_probability(self.alphas, counts)

    def posterior(self, counts: ArrayLike) -> "DirichletMixture":
        """Each component takes the counts, and its weight is multiplied by its evidence."""
        own = self._counts(counts)
        after = DirichletMixture(em.posterior_of(self._log_joint(own))[1], self.alphas + own)
        return after._amend(_labels=self._labels or faces_of(counts))

    def mean(self) -> Floats:
        return (self.weights[..., None] * self._components.mean()).sum(axis=-2)

    def mode(self) -> Floats:
        """The highest of the peaks that are reached by climbing from each component's."""
        check_bounded(np.where(self.weights[..., None] > 0, self.alphas, 1))
        excess = np.maximum(self.alphas - 1, 0)
        Dirichlet(1 + excess.max(axis=-2)).mode()  # refuses a flat density
        scale = (
            xlogy(1, self.weights)
            + gammaln(self._components.strength)
            - gammaln(self.alphas).sum(axis=-1)
        )
        peaks = Dirichlet(excess + 1e-9).mean()
        for _ in range(em.MAX_ITERATIONS):
            joint = scale[..., None, :] + xlogy(excess[..., None, :, :], peaks[..., None, :]).sum(
                axis=-1
            )
            heights, shares = em.posterior_of(joint)
            peaks, last = Dirichlet(shares @ excess + 1e-300).mean(), peaks
            if np.abs(peaks - last).max() < 1e-12:
                return np.take_along_axis(peaks, heights.argmax(axis=-1)[..., None, None], -2)[
                    ..., 0, :
                ]
        raise ConvergenceError("The density is too flat at its peak to place it. Use the mean.")

    def interval(self, level: float = 0.95) -> Floats:
        """The central credible interval of each probability, as a last axis of (low, high)."""
        ends, rest = self._components.interval(level), evidence.others(self.alphas)[..., None]
        low, high = ends.min(axis=-3).clip(1e-300), ends.max(axis=-3).clip(1e-300)
        for _ in range(60):  # bisection of the logarithm
            middle = np.sqrt(low) * np.sqrt(high)
            own = betainc(self.alphas[..., None], rest, middle[..., None, :, :].clip(0, 1))
            below = (self.weights[..., None, None] * own).sum(axis=-3) < tails(level)
            low, high = np.where(below, middle, low), np.where(below, high, middle)
        return high

    def log_evidence(self, counts: ArrayLike) -> Floats:
        """Log probability of a sequence with these letter counts."""
        own = evidence.log_evidence(self.alphas, self._counts(counts))
        return logsumexp(own + xlogy(1, self.weights), axis=-1)

    def log_bayes_factor(self, first: ArrayLike, second: ArrayLike) -> Floats:
        """ln P(counts | one die) − ln P(counts | two dice). Above 0 favours one."""
        require_same_dice(first, second)
        n, m = self._counts(first), self._counts(second, like=first)
        own = evidence.log_count_probability(self.alphas, m) + log_same_die(self.alphas, n, m)
        apart = logsumexp(self._log_joint(n), axis=-1) + logsumexp(self._log_joint(m), axis=-1)
        return logsumexp(self._log_joint(n) + own, axis=-1) - apart

    def sample(self, size: int | None = None, rng: Rng = None) -> Floats:
        """Dice drawn from this distribution, along a new first axis if `size` is given."""
        dice = self._components.sample(size, draw := generator(rng))
        chosen = (xlogy(1, self.weights) + draw.gumbel(size=dice.shape[:-1])).argmax(axis=-1)
        return np.take_along_axis(dice, chosen[..., None, None], -2)[..., 0, :]

    def _to_archive(self) -> Contents:
        meta = {"convergence": self.convergence and self.convergence.to_meta()}
        return meta, {"weights": self.weights, "alphas": self.alphas}

    @classmethod
    def _from_archive(cls, archive: Archive) -> Self:
        mixture = cls(archive.arrays["weights"], archive.arrays["alphas"])
        return mixture._amend(convergence=em.Convergence.from_meta(archive.meta.get("convergence")))
