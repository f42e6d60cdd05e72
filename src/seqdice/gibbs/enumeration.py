"""The exact partition function, marginals and samples of a small pairwise model.

Here p ∝ exp(score), where a state's score is Σ fields[i, a] + Σ couplings[i, a, j, b] over i < j.
The columns are cut in two halves, whose states are listed. Every whole state is a left and a right
one, so the work for it does not grow with the number of columns.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import logsumexp

from seqdice import _kernels
from seqdice._kernels.gibbs.spins import score_rows
from seqdice.arrays import Floats
from seqdice.errors import InputError
from seqdice.io.sequences.blocks import Codes
from seqdice.numerics.special import log_sum_and_shares
from seqdice.parallel import Workers, slices

MOST_STATES = 4**12


class Marginals(NamedTuple):
    """ln Z, and the probabilities of letters. `pairs[i, a, j, b]` is P(a at i, b at j), i ≤ j."""

    log_partition: float
    pairs: Floats
    left_halves: Floats  # the probability of each state of the first half of the columns

    @property
    def singles(self) -> Floats:
        return np.einsum("iaia->ia", self.pairs)


def check_states(length: int, size: int, advice: str = "") -> None:
    """Refuse a model with too many states to enumerate."""
    if size**length > MOST_STATES:
        raise InputError(
            f"{length} columns of {size} letters have {size}^{length} states, about "
            f"1e{length * np.log10(size):.0f}, and at most 4^12 can be enumerated. {advice}".strip()
        )


def _letters_of(keys: Any, length: int, size: int) -> Codes:
    """A row of codes for each key: its digits in base `size`, the highest first."""
    return (keys[:, None] // size ** np.arange(length)[::-1] % size).astype(np.uint8)


class _Half:
    """Every state of some columns: its score among those columns, and its letters.

    `indicators[state, column · size + letter]` is 1 for the letters that the state has.
    """

    def __init__(self, fields: Floats, couplings: Floats, columns: slice) -> None:
        length, size = fields[columns].shape
        states = _letters_of(np.arange(size**length), length, size)
        self.indicators = np.eye(size)[states].reshape(len(states), length * size)
        self.scores = np.zeros(len(states))
        if length:
            within = np.ascontiguousarray(couplings[columns, :, columns])
            score_rows(fields[columns], within, states, self.scores)


def _halves(fields: Floats, couplings: Floats) -> tuple[_Half, _Half, Floats]:
    """The left and right halves, and the couplings between: [left state, right column, letter]."""
    cut, size = len(fields) // 2, fields.shape[1]
    left, right = _Half(fields, couplings, slice(cut)), _Half(fields, couplings, slice(cut, None))
    between = couplings[:cut, :, cut:].reshape(cut * size, right.indicators.shape[1])
    cross = np.einsum("si,ij->sj", left.indicators, between, order="C")
    return left, right, cross.reshape(len(cross), -1, size)


def exact_states(
    fields: Floats, couplings: Floats, count: int, rng: np.random.Generator, workers: Workers
) -> Codes:
    """Independent draws: the left half from its marginal, and then the right half given that."""
    _, right, cross = _halves(fields, couplings)
    left_p = marginals_of(fields, couplings, workers).left_halves
    lefts = rng.choice(len(left_p), count, p=left_p)
    chances = rng.random(count)
    by_left = np.argsort(lefts, kind="stable")
    distinct, firsts = np.unique(lefts[by_left], return_index=True)
    rights = np.empty(count, np.intp)
    for left, rows in zip(distinct, np.split(by_left, firsts[1:]), strict=False):  # 4,096 at most
        _, right_p = log_sum_and_shares(right.scores + right.indicators @ cross[left].ravel())
        ends = right_p.cumsum()
        rights[rows] = ends.searchsorted(chances[rows] * ends[-1], "right")
    length, size = fields.shape
    return _letters_of(lefts * len(right.scores) + rights, length, size)


def marginals_of(fields: Floats, couplings: Floats, workers: Workers) -> Marginals:
    """Sum over all states, a part of the left states at a time."""
    left, right, cross = _halves(fields, couplings)
    log_sums = np.empty(len(cross))  # over the right states, for each left one
    conditionals = np.empty_like(cross)  # P(a letter in a right column | the left state)

    def add(part: slice) -> tuple[float, Floats]:
        """The log of the part's weight, and the distribution of the right states within it."""
        scratch, right_sums = np.zeros((2, len(right.scores)))
        _kernels.pairwise.sum_states(
            left.scores[part],
            cross[part],
            right.scores,
            work=scratch,
            log_sums=log_sums[part],
            conditionals=conditionals[part],
            right_sums=right_sums,
        )
        return float(logsumexp(log_sums[part])), right_sums / right_sums.sum()

    parts = slices(len(cross), 1 + (1 << 20) // len(right.scores))
    part_logs, right_by_part = map(np.array, zip(*workers.map(add, parts), strict=True))
    log_partition, left_p = log_sum_and_shares(log_sums)
    right_p = np.einsum("p,ps->s", log_sum_and_shares(part_logs)[1], right_by_part)

    # `pairs` is in blocks:   left with left | left with right
    #                                      0 | right with right
    pairs = np.zeros((fields.size, fields.size))
    edge = left.indicators.shape[1]
    partners = np.c_[left.indicators, conditionals.reshape(len(cross), -1)]
    pairs[:edge] = np.einsum("si,sj->ij", left.indicators * left_p[:, None], partners)
    weighted_right = right.indicators * right_p[:, None]
    pairs[edge:, edge:] = np.einsum("si,sj->ij", weighted_right, right.indicators)
    return Marginals(float(log_partition), pairs.reshape(fields.shape * 2), left_p)
