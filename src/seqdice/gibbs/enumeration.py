"""The exact partition function and marginals of a small pairwise model."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import logsumexp

from seqdice import _kernels
from seqdice._kernels.gibbs.spins import score_rows
from seqdice.arrays import Floats
from seqdice.errors import InputError
from seqdice.numerics.em import posterior_of
from seqdice.parallel import Workers, slices

MOST_STATES = 4**12


class Marginals(NamedTuple):
    """`pairs[i, a, j, b]` is P(a at i, b at j), for i ≤ j."""

    log_partition: float
    pairs: Floats
    left_halves: Floats  # the probability of each state of the first half of the columns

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


class _Halves(NamedTuple):
    """A state is a left and a right half, which score left + right + Σ cross[left] · right."""

    left: Floats
    left_scores: Floats
    right: Floats
    right_scores: Floats
    cross: Floats  # [left state, right column, letter]

    @classmethod
    def of(cls, fields: Floats, couplings: Floats) -> "_Halves":
        cut, size = len(fields) // 2, fields.shape[1]
        left, left_scores = _half(fields[:cut], couplings[:cut, :, :cut])
        right, right_scores = _half(fields[cut:], couplings[cut:, :, cut:])
        between = couplings[:cut, :, cut:].reshape(cut * size, right.shape[1])
        cross = np.einsum("si,ij->sj", left, between, order="C").reshape(len(left), -1, size)
        return cls(left, left_scores, right, right_scores, cross)


def exact_states(
    fields: Floats, couplings: Floats, count: int, rng: np.random.Generator, workers: Workers
) -> NDArray[np.uint8]:
    """Independent draws: the left half from its marginal, and then the right half given that."""
    halves, (length, size) = _Halves.of(fields, couplings), fields.shape
    left_p = marginals_of(fields, couplings, workers).left_halves
    lefts, chances = rng.choice(len(left_p), count, p=left_p), rng.random(count)
    by_left = np.argsort(lefts, kind="stable")
    distinct, firsts = np.unique(lefts[by_left], return_index=True)
    rights = np.empty(count, np.intp)
    for left, rows in zip(distinct, np.split(by_left, firsts[1:]), strict=False):  # 4,096 at most
        _, right_p = posterior_of(halves.right_scores + halves.right @ halves.cross[left].ravel())
        ends = right_p.cumsum()
        rights[rows] = ends.searchsorted(chances[rows] * ends[-1], "right")
    numbers = lefts * len(halves.right) + rights
    return (numbers[:, None] // size ** np.arange(length)[::-1] % size).astype(np.uint8)


def marginals_of(fields: Floats, couplings: Floats, workers: Workers) -> Marginals:
    """Of p ∝ exp(Σ fields + Σ couplings). The work for a state does not grow with the columns."""
    length, size = fields.shape
    cut = length // 2
    left, left_scores, right, right_scores, cross = _Halves.of(fields, couplings)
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
    return Marginals(float(log_partition), pairs.reshape(length, size, length, size), left_p)
