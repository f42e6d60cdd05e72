"""The exact partition function and marginals of a small pairwise model."""

from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

from seqdice import _kernels
from seqdice._kernels.spins import score_rows
from seqdice.arrays import Floats
from seqdice.em import posterior_of
from seqdice.errors import InputError
from seqdice.parallel import Workers, slices

MOST_STATES = 4**12


class Marginals(NamedTuple):
    """`pairs[i, a, j, b]` is P(a at i, b at j), for i ≤ j."""

    log_partition: float
    pairs: Floats

    @property
    def singles(self) -> Floats:
        return np.einsum("iaia->ia", self.pairs)


def check_states(length: int, size: int, advice: str = "") -> None:
    if size**length > MOST_STATES:
        raise InputError(
            f"{length} columns of {size} letters have {size}^{length} states, about "
            f"1e{length * np.log10(size):.0f}, and at most 4^12 can be enumerated. {advice}".strip()
        )


def _half(fields: Floats, couplings: Floats) -> tuple[Floats, Floats]:
    """Every state of some columns: its letters as indicators, and its score."""
    length, size = fields.shape
    numbers = np.arange(size**length)[:, None] // size ** np.arange(length)[::-1]
    states, scores = (numbers % size).astype(np.uint8), np.zeros(size**length)
    if length:
        score_rows(fields, np.ascontiguousarray(couplings), states, scores)
    return np.eye(size)[states].reshape(len(states), length * size), scores


def marginals_of(fields: Floats, couplings: Floats, workers: Workers) -> Marginals:
    """Of p ∝ exp(Σ fields + Σ couplings). The work for a state does not grow with the columns."""
    length, size = fields.shape
    cut = length // 2
    left, left_scores = _half(fields[:cut], couplings[:cut, :, :cut])
    right, right_scores = _half(fields[cut:], couplings[cut:, :, cut:])
    between = couplings[:cut, :, cut:].reshape(cut * size, right.shape[1])
    cross = np.einsum("si,ij->sj", left, between, order="C").reshape(len(left), -1, size)
    log_sums, conditionals = np.empty(len(left)), np.empty_like(cross)

    def add(part: slice) -> tuple[float, Floats]:
        work, sums = np.zeros((2, len(right)))
        outputs = log_sums[part], conditionals[part], sums
        _kernels.pairwise.sum_states(left_scores[part], cross[part], right_scores, work, *outputs)
        return float(logsumexp(log_sums[part])), sums / sums.sum()

    logs, sums = zip(*workers.map(add, slices(len(left), 1 + (1 << 20) // len(right))), strict=True)
    log_partition, left_p = posterior_of(log_sums)
    right_p = np.einsum("p,ps->s", posterior_of(np.array(logs))[1], np.array(sums))
    pairs, edge = np.zeros((length * size, length * size)), cut * size
    partners = np.c_[left, conditionals.reshape(len(left), -1)]
    pairs[:edge] = np.einsum("si,sj->ij", left * left_p[:, None], partners)
    pairs[edge:, edge:] = np.einsum("si,sj->ij", right * right_p[:, None], right)
    return Marginals(float(log_partition), pairs.reshape(length, size, length, size))
