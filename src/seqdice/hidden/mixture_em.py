"""The starts and the step of EM for a mixture of Markov chains."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from seqdice.arrays import Floats
from seqdice.hidden.m_step import MStep
from seqdice.numerics.kmeans import kmeans
from seqdice.numerics.special import log_sum_and_shares
from seqdice.words import longest_word

_WORDS_TO_GROUP_BY = 400  # at most


@dataclass(frozen=True)
class MixtureEM:
    """EM for a mixture. Its *point* is the expected records of each component, then its words."""

    counts: Any  # of shape (records, words), dense or sparse
    letters: int
    components: int
    m_step: MStep

    def split(self, point: Floats) -> tuple[Floats, Floats]:
        """The records, and the words in the shape (components, contexts, letters)."""
        members, words = np.split(point, [self.components])
        return members, words.reshape(self.components, -1, self.letters)

    def _point(self, posterior: Floats) -> Floats:
        return np.append(posterior.sum(axis=0), (self.counts.T @ posterior).T)

    def step(self, point: Floats) -> tuple[float, Floats]:
        members, dice = self.split(point)
        log_weights, weights_cost = self.m_step.maximised(members)
        logs, dice_cost = self.m_step.maximised(dice.reshape(-1, self.letters))
        joint = self.counts @ logs.reshape(self.components, -1).T + log_weights
        log_likelihoods, posterior = log_sum_and_shares(joint)
        return weights_cost + dice_cost - float(log_likelihoods.sum()), self._point(posterior)

    def starts(self, number: int, rng: np.random.Generator) -> list[Floats]:
        """Points from grouping the records by short words, whose frequencies are less noisy."""
        words = self.counts.shape[1]
        short = min(words, self.letters ** longest_word(self.letters, _WORDS_TO_GROUP_BY))
        to_suffix = csr_array((np.ones(words), np.arange(words) % short, np.arange(words + 1)))
        lengths = self.counts.sum(axis=1)
        profiles = np.sqrt(csr_array(self.counts @ to_suffix).toarray() / lengths[:, None])
        groupings = (kmeans(profiles, lengths, self.components, rng) for _ in range(number))
        return [self._point(np.eye(self.components)[groups]) for groups in groupings]

    def gain(self, point: Floats) -> float:
        """A lower bound on the log evidence of these components, less that of a single one."""
        energy, _ = replace(self, m_step=self.m_step.variational).step(point)
        _, dice = self.split(point)
        return -energy - self.m_step.log_evidence(dice.sum(axis=0))
