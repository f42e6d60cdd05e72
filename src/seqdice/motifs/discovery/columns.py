"""The prior of a motif's columns, and what it makes of expected counts of shape (columns, A)."""

from typing import NamedTuple

import numpy as np
from scipy.special import digamma, gammaln

from seqdice.arrays import Floats
from seqdice.numerics.special import log_sum_and_shares

# A column is invariant, conserved, loose, or a spacer that is like the background. Each kind is a
# Dirichlet about the letter frequencies, with this total.
_STRENGTHS = np.array([0.05, 1.0, 6.0, 100.0])
# A motif is as likely to be one word, more or less, as a matrix. Their columns have these kinds.
_SHARES = np.array([[0.85, 0.09, 0.01, 0.05], [0.1, 0.45, 0.2, 0.25]])


class Posterior(NamedTuple):
    log_evidence: float  # of all the counts
    expected_logs: Floats  # E ln θ
    means: Floats  # E θ


class ColumnPrior:
    """Mixtures of Dirichlets, whose weights the columns of a motif share."""

    def __init__(self, frequencies: Floats) -> None:
        self._alphas = _STRENGTHS[:, None] * frequencies
        self._constants = gammaln(_STRENGTHS) - gammaln(self._alphas).sum(axis=1)

    def _by_style(self, counts: Floats) -> tuple[Floats, Floats]:
        """Each column's log evidence [style, column], and its posterior [style, column, kind]."""
        alphas = counts[:, None] + self._alphas  # [column, kind, letter]
        by_kind = self._constants + gammaln(alphas).sum(axis=2) - gammaln(alphas.sum(axis=2))
        return log_sum_and_shares(np.log(_SHARES)[:, None] + by_kind)

    def evidence_by_style(self, counts: Floats) -> Floats:
        return self._by_style(counts)[0]

    def given(self, counts: Floats, is_palindrome: bool = False) -> Posterior:
        """In a palindrome, each column of the second half is the complement of one of the first."""
        width, half = len(counts), len(counts) // 2 * is_palindrome
        if half:
            counts = counts[: width - half] + np.pad(
                counts[::-1, ::-1][:half], [(0, width % 2), (0, 0)]
            )
        by_column, kinds = self._by_style(counts)
        log_evidence, styles = log_sum_and_shares(by_column.sum(axis=1) - np.log(len(_SHARES)))
        kinds = np.einsum("s,sck->ck", styles, kinds)
        alphas = counts[:, None] + self._alphas
        totals = alphas.sum(axis=2, keepdims=True)
        logs = np.einsum("ck,ckl->cl", kinds, digamma(alphas) - digamma(totals))
        means = np.einsum("ck,ckl->cl", kinds, alphas / totals)
        if half:
            logs, means = (np.vstack([each, each[:half][::-1, ::-1]]) for each in (logs, means))
        return Posterior(float(log_evidence), logs, means)
