"""Mixtures of Dirichlet priors (Sjölander and others, 1996)."""

from collections.abc import Iterable
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betainc, gammaln, logsumexp, xlogy

from seqdice.alphabet import Alphabet
from seqdice.arrays import Floats
from seqdice.checks import as_counts, as_probabilities, whole_number
from seqdice.dice import evidence
from seqdice.dice.divergence import log_same_die
from seqdice.dice.priors.base import ConjugatePrior
from seqdice.dice.priors.dirichlet import Dirichlet, check_has_mode, tails
from seqdice.errors import ConvergenceError, InputError
from seqdice.io.archive import Archive, Contents
from seqdice.io.formats.priors import read_mixture, write_mixture
from seqdice.io.streams import FilePath, display_name
from seqdice.labels import faces_of, in_order, require_same_rows
from seqdice.numerics import em
from seqdice.numerics.kmeans import kmeans
from seqdice.numerics.special import log_multisets, log_sum_and_shares, quiet_log, sum_of_others
from seqdice.parallel import Progress
from seqdice.seeds import Rng, generator


class DirichletMixture(ConjugatePrior):
    """A prior that is a weighted sum of Dirichlet densities, one for each kind of die.

    Parameters
    ----------
    weights : array of shape (..., components)
        The probability of each component.
    alphas : array of shape (..., components, faces)
        Each component's α. Leading axes hold separate mixtures, as in the posterior of several
        rows of counts.

    Attributes
    ----------
    fitted : Convergence or None
        How `fit` ended; None for a mixture that was not fitted.

    Examples
    --------
    >>> prior = DirichletMixture([0.5, 0.5], [[9, 1], [1, 9]])
    >>> prior.posterior([1, 0]).weights.round(9)
    array([0.9, 0.1])
    """

    fitted: em.Convergence | None
    _archive_mark = "alphas"

    def __init__(self, weights: ArrayLike, alphas: ArrayLike) -> None:
        self.weights = as_probabilities(weights, what="The weights")
        require_same_rows(weights=weights, alphas=alphas)
        self._components = Dirichlet(alphas)
        self._labels = faces_of(alphas)
        self._shape = (*self.weights.shape[:-1], self._components.size)
        self.fitted = None
        if self.alphas.shape[:-1] != self.weights.shape:
            shapes = f"{self.weights.shape} and {self.alphas.shape}"
            raise InputError(f"alphas needs a row for each weight; got the shapes {shapes}.")

    @classmethod
    def fit(
        cls,
        counts: ArrayLike,
        components: int,
        rng: Rng = 0,
        *,
        starts: int = 5,
        max_iterations: int = em.MAX_ITERATIONS,
        progress: Progress | None = None,
    ) -> Self:
        """The mixture with the most evidence, if each row of counts comes from a die of its own.

        It is found by EM, which may end at a local maximum, from several starts by k-means.

        Parameters
        ----------
        counts : array of shape (rows, faces)
            How often each face came up on each die.
        components : int
            How many Dirichlet densities to mix.
        rng : int or numpy.random.Generator, optional
            A seed, or a generator to draw from.
        starts : int
            How many random starts to try.
        max_iterations : int
            The most steps of EM from one start.
        progress : callable, optional
            Called after each step with the steps so far from that start, and `max_iterations`.

        Returns
        -------
        DirichletMixture
            With the largest weight first.

        Raises
        ------
        ConvergenceError
            If the steps run out. Its `unfinished` is the mixture so far.
        """
        from seqdice.dice.priors.max_evidence import BOUNDS, CountRows  # its SciPy loads slowly

        rows = CountRows(in_order(as_counts(counts), counts, None, "Counts"))
        draw = generator(rng)
        if whole_number(components, "components", 1) > (given := len(rows.counts)):
            raise InputError(f"{components} components need as many rows of counts; got {given}.")

        # A point of EM is the weights and then each component's α, in one vector.
        def unpacked(point: Floats) -> tuple[Floats, Floats]:
            weights, alphas = np.split(point, [components])
            return weights / weights.sum(), alphas.reshape(components, -1).clip(*BOUNDS)

        def maximised(memberships: Floats, alphas: Iterable[Floats]) -> Floats:
            """The M step, from each row's probability of each component."""
            improved = map(rows.best_alpha, memberships.T, alphas)
            return np.concatenate([memberships.mean(axis=0), *improved])

        def step(point: Floats) -> tuple[float, Floats]:
            weights, alphas = unpacked(point)
            by_component = np.column_stack([rows.log_probabilities(alpha) for alpha in alphas])
            by_row, memberships = log_sum_and_shares(by_component + quiet_log(weights))
            return -float(by_row.sum()), maximised(memberships, alphas)

        def start() -> Floats:
            roots = np.sqrt(rows.counts / rows.counts.sum(axis=1, keepdims=True))  # for Hellinger
            groups = kmeans(roots, np.ones(len(roots)), components, draw)
            memberships = 0.99 * np.eye(components)[groups] + 0.01 / components
            return maximised(memberships, map(rows.first_guess, memberships.T))

        points = [start() for _ in range(whole_number(starts, "starts", 1))]
        point, convergence = em.descend(step, points, max_iterations, progress)
        weights, alphas = unpacked(point)
        order = np.argsort(-weights, kind="stable")
        mixture = cls(weights[order], alphas[order])
        mixture._amend(fitted=convergence, _labels=faces_of(counts))
        return em.require_convergence(convergence, mixture)

    @classmethod
    def read(cls, path: FilePath) -> Self:
        """Read a mixture from a text file.

        Parameters
        ----------
        path : str or Path
            It has a line for each component: its weight, then its α. If a heading lists the
            letters of DNA, RNA or protein, the columns are put in alphabet order.

        Returns
        -------
        DirichletMixture
        """
        table = read_mixture(path)
        try:
            return cls(table[:, 0], table[:, 1:])
        except InputError as error:
            raise InputError(f"{display_name(path)}: {error}") from None

    def write(self, path: FilePath, alphabet: Alphabet | None = None) -> None:
        """Write the text that `read` takes, with every digit.

        Parameters
        ----------
        path : str or Path
            The file to write.
        alphabet : Alphabet, optional
            The letters for the heading. By default they are DNA for 4 faces, and protein for 20.
        """
        if self.weights.ndim > 1:
            raise InputError("A file holds one mixture, and this has one for each row of counts.")
        write_mixture(path, np.c_[self.weights, self.alphas], alphabet)

    @property
    def alphas(self) -> Floats:
        """Each component's α, of shape (..., components, faces)."""
        return self._components.alpha

    def __repr__(self) -> str:
        rows = f", for rows of shape {self.weights.shape[:-1]}" if self.weights.ndim > 1 else ""
        return f"<DirichletMixture of {self.weights.shape[-1]} over {self.size} faces{rows}>"

    def _counts(self, counts: ArrayLike, like: ArrayLike | None = None) -> Floats:
        """The checked counts, with an axis for the components before that of the faces."""
        return super()._counts(counts, like)[..., None, :]

    def _log_probabilities(self, counts: Floats) -> Floats:
        """ln P(counts in any order | each component).

        The number of orders is the same for all components. It cancels most of the evidence of
        large counts, so that the differences between components keep their digits.
        """
        of_total = log_multisets(self._components.strength, counts.sum(axis=-1))
        return log_multisets(self.alphas, counts).sum(axis=-1) - of_total

    def posterior(self, counts: ArrayLike) -> "DirichletMixture":
        """The mixture after these counts have been seen.

        Each component takes the counts, and its weight is multiplied by its evidence for them.

        Parameters
        ----------
        counts : array of shape (..., faces)
            How often each face came up. Leading axes hold separate dice.

        Returns
        -------
        DirichletMixture
        """
        checked = self._counts(counts)
        _, weights = log_sum_and_shares(quiet_log(self.weights) + self._log_probabilities(checked))
        after = DirichletMixture(weights, self.alphas + checked)
        return after._amend(_labels=self._labels or faces_of(counts))

    def mean(self) -> Floats:
        """The expected probabilities: the weighted mean of the components' means.

        Returns
        -------
        array of shape (..., faces)
        """
        return (self.weights[..., None] * self._components.mean()).sum(axis=-2)

    def mode(self) -> Floats:
        """The highest of the peaks that are reached by climbing from each component's own.

        Returns
        -------
        array of shape (..., faces)

        Raises
        ------
        InputError
            If the density has no peak, because an α is below 1 or all are 1.
        ConvergenceError
            If the peak is too flat to place.
        """
        check_has_mode(np.where(self.weights[..., None] > 0, self.alphas, 1), self.alphas.max(-2))
        excess = np.maximum(self.alphas - 1, 0)
        log_scales = quiet_log(self.weights) + gammaln(self._components.strength)
        log_scales -= gammaln(self.alphas).sum(axis=-1)  # now ln (weight / B(α))

        # The climb is EM. The next point is the mode of the components' α − 1, averaged by their
        # densities at this one. The axes are (..., climb, component, face).
        points = Dirichlet(excess + 1e-9).mean()
        for _ in range(em.MAX_ITERATIONS):
            log_powers = xlogy(excess[..., None, :, :], points[..., None, :]).sum(axis=-1)
            heights, memberships = log_sum_and_shares(log_scales[..., None, :] + log_powers)
            before = points
            points = Dirichlet(memberships @ excess + 1e-300).mean()
            if np.abs(points - before).max() < 1e-12:
                return _best_row(points, heights)
        raise ConvergenceError("The density is too flat at its peak to place it. Use the mean.")

    def interval(self, level: float = 0.95) -> Floats:
        """The central credible interval of each probability.

        Parameters
        ----------
        level : float
            The probability inside each interval, between 0 and 1.

        Returns
        -------
        array of shape (..., faces, 2)
            The low and the high end.
        """
        # Each end lies among the components' own. The axes are (..., component, face, end).
        ends = self._components.interval(level).clip(1e-300)
        low, high = ends.min(axis=-3), ends.max(axis=-3)
        alphas, others = self.alphas[..., None], sum_of_others(self.alphas)[..., None]
        for _ in range(60):  # bisection of the logarithm
            middle = np.sqrt(low) * np.sqrt(high)
            below = betainc(alphas, others, middle[..., None, :, :].clip(0, 1))
            too_low = (self.weights[..., None, None] * below).sum(axis=-3) < tails(level)
            low, high = np.where(too_low, middle, low), np.where(too_low, high, middle)
        return high

    def log_evidence(self, counts: ArrayLike) -> Floats:
        """Log probability of a sequence with these letter counts: ln Σ weight · B(α + n) / B(α).

        Parameters
        ----------
        counts : array of shape (..., faces)
            How often each face came up. Leading axes hold separate sequences.

        Returns
        -------
        array of shape (...)
            In nats.
        """
        by_component = evidence.log_evidence(self.alphas, self._counts(counts))
        return logsumexp(by_component + quiet_log(self.weights), axis=-1)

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
        first, second = self._both_counts(first, second)
        log_weights = quiet_log(self.weights)
        of_first, of_second = self._log_probabilities(first), self._log_probabilities(second)
        # Within a component, P(both | one die) is P(first) P(second) times its own Bayes factor.
        together = log_weights + of_first + (of_second + log_same_die(self.alphas, first, second))
        apart = logsumexp(log_weights + of_first, -1) + logsumexp(log_weights + of_second, -1)
        return logsumexp(together, axis=-1) - apart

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
        draw = generator(rng)
        dice = self._components.sample(size, draw)
        # With Gumbel noise added, each log weight is the largest with just its own probability.
        return _best_row(dice, quiet_log(self.weights) + draw.gumbel(size=dice.shape[:-1]))

    def _to_archive(self) -> Contents:
        meta = {"convergence": self.fitted and em.to_meta(self.fitted), "labels": self._labels}
        return meta, {"weights": self.weights, "alphas": self.alphas}

    @classmethod
    def _from_archive(cls, archive: Archive) -> Self:
        mixture = cls(archive.arrays["weights"], archive.arrays["alphas"])
        mixture._labels = archive.labels(mixture.size)
        saved = archive.meta.get("convergence")
        return mixture._amend(fitted=None if saved is None else em.from_meta(saved))


def _best_row(rows: Floats, scores: Floats) -> Floats:
    """Among `rows` of shape (..., n, faces), the one with the highest of `scores` (..., n)."""
    return np.take_along_axis(rows, scores.argmax(axis=-1)[..., None, None], axis=-2)[..., 0, :]
