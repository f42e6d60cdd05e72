"""Log-likelihoods of records and windows."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from seqdice import _kernels
from seqdice.arrays import Floats
from seqdice.io.sequences.blocks import Codes, Offsets
from seqdice.io.sequences.source import Sequences
from seqdice.io.sequences.windows import WHOLE_RECORD, WindowRows, WindowSpans, WindowStatistic
from seqdice.markov.sequence_model import Chain


class Scorer(NamedTuple):
    """A score for each letter, given the `order` letters before it in its run.

    `log_table` has the score of a word's last letter in that word's slot.
    """

    size: int  # of the alphabet
    order: int
    log_table: Floats

    @classmethod
    def of(cls, chain: Chain) -> "Scorer":
        return cls(chain.alphabet.size, chain.order, chain.log_table())

    def of_independent_letters(self) -> "Scorer":
        """The table begins with the empty word and order 0."""
        return Scorer(self.size, 0, self.log_table[: 1 + self.size])

    def of_other_strand(self) -> "Scorer":
        """The scores whose sum along a run of nucleotides is ln P(its reverse complement).

        One more letter at the end of a run goes at the start of its reverse complement, where it
        changes only the first order + 1 terms. So with L(w) = ln P(reverse complement of w), the
        last letter of the word w scores L(w) − L(w less that letter), and the same kernel serves.
        """
        log_p = shorter = np.zeros(1)  # of each word, and L of each word one letter shorter
        scores = [np.zeros(1)]
        for length in range(1, self.order + 2):
            first_slot = (4**length - 1) // 3
            log_p = np.repeat(log_p, 4) + self.log_table[first_slot : first_slot + 4**length]
            # With an axis for each letter, complementing reverses each axis, and reading backwards
            # reverses their order.
            mirrored = log_p[::-1].reshape((4,) * length).transpose().ravel()
            before = np.repeat(shorter, 4)
            impossible = np.full(len(log_p), -np.inf)
            scores.append(np.subtract(mirrored, before, out=impossible, where=before > -np.inf))
            shorter = mirrored
        return self._replace(log_table=np.concatenate(scores))


def span_scores(scorers: list[Scorer], codes: Codes, starts: Offsets, stops: Offsets) -> Floats:
    """A row for each span: how many valid letters it has, then its sum under each scorer."""
    rows = np.empty((len(starts), 1 + len(scorers)))
    letters = rows[:, 0]
    for (size, order, log_table), sums in zip(scorers, rows.T[1:], strict=True):
        _kernels.scoring.score_spans(codes, starts, stops, size, order, log_table, sums, letters)
    return rows


def window_scores(
    scorers: list[Scorer], sequences: Sequences, window: int = WHOLE_RECORD, names: bool = True
) -> Iterator[WindowRows]:
    """`span_scores` for each record, or for each of its consecutive windows."""
    kernel = partial(_of_spans, scorers)
    overlap = max(scorer.order for scorer in scorers)
    return sequences.by_window(WindowStatistic(kernel, overlap, window, window, needs_names=names))


def _of_spans(scorers: list[Scorer], codes: Codes, spans: WindowSpans) -> Floats:
    return span_scores(scorers, codes, spans.starts, spans.stops)
