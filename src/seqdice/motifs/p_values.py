"""The chance that a window of background sequence scores as well as a hit.

Everything is in terms of *loss*: the bits by which a word falls short of the motif's best score.
Losses only add, so a prefix that has lost too much to become a hit can be dropped.

`scores` and `losses` have the shape (columns, letters). `tables` are the background's transitions
of each order from 0, in its stationary state. A window's first columns take the lower orders.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from seqdice import _kernels
from seqdice.arrays import Floats
from seqdice.parallel import slices

TIE = 1e-9  # bits: scores that differ by less are equal but for rounding
MOST_CONTEXTS = 4**7
TABLE_BYTES = 3 * 8 * MOST_CONTEXTS << 10  # at most, for one motif
_MOST_WORDS = 4**8
_CELLS_IN_A_CALL = 1 << 24  # so that Ctrl-C is prompt


class Tail(NamedTuple):
    """The p-values of a motif's hits: P(a word's loss ≤ cutoffs[i]) = p[i], in rising order.

    `losses` are those of each column's letters, rounded to a grid if `cutoffs` are.
    """

    losses: Floats
    cutoffs: Floats
    p: Floats

    @property
    def limit(self) -> float:
        """The most that a hit may lose; below 0 if no word is a hit."""
        return self.cutoffs[-1] + TIE if len(self.cutoffs) else -1.0


class _Chain(NamedTuple):
    """The background, as the kernels take it."""

    transitions: Floats  # the rows of all the tables, one table after another
    contexts: int  # of the highest order


def tail_of(scores: Floats, tables: Sequence[Floats], p: float) -> Tail:
    """The tail up to the p-value `p`: exact if few words come near it, and else on a grid."""
    losses = scores.max(axis=1, keepdims=True) - scores
    losses = np.ascontiguousarray(losses)
    chain = _Chain(np.ascontiguousarray(np.concatenate(tables)), len(tables[-1]))
    limit = _beyond_the_hits(losses, chain, p)
    if (words := _enumerated(losses, chain, limit)) is not None:
        cutoffs, chances = words
    else:
        bins = int(np.clip((1 << 22) // chain.contexts, 1 << 10, 1 << 13))
        step = max(limit, 1e-3) / bins
        steps = np.round(losses / step)
        chances = _on_grid(steps, chain, bins + len(steps))  # with room for rounding up
        losses, cutoffs = steps * step, np.arange(len(chances), dtype=float) * step
    kept = chances.searchsorted(p * (1 + 1e-12), "right")
    return Tail(losses, cutoffs[:kept].copy(), np.minimum(chances[:kept], 1))


def _beyond_the_hits(losses: Floats, chain: _Chain, p: float) -> float:
    """A loss that no hit exceeds, from coarse grids on which losses are rounded up."""
    limit = float(np.where(losses < np.inf, losses, 0).max(axis=1).sum())
    bins = min(16 * len(losses), 1024)
    while limit > 1e-3:
        step = limit / bins
        within = _on_grid(np.ceil(losses / step), chain, bins) <= p * (1 + 1e-12)
        limit = step * np.count_nonzero(within)
        if limit > step * bins / 2:  # a finer grid would gain little
            break
    return limit


def _on_grid(steps: Floats, chain: _Chain, bins: int) -> Floats:
    """P(loss ≤ n steps) for each n below `bins`, where `steps` are the losses in whole steps."""
    mass = np.empty((2, chain.contexts, bins))
    for columns in slices(len(steps), 1 + _CELLS_IN_A_CALL // mass.size):
        filled = _kernels.tails.advance(steps, chain.transitions, columns.start, columns.stop, mass)
    return mass[len(steps) % 2, :filled].sum(axis=0).cumsum()


def _enumerated(losses: Floats, chain: _Chain, limit: float) -> tuple[Floats, Floats] | None:
    """Each loss of a word up to `limit`, and the chance of no more; None if the words are many."""
    room = _MOST_WORDS + losses.shape[1] + 1
    lost, chances, links = np.empty((2, room)), np.empty((2, room)), np.empty((2, room), np.int32)
    count = _kernels.tails.list_losses(
        losses, chain.transitions, chain.contexts, limit + 2 * TIE, TIE, lost, chances, links
    )
    return None if count < 0 else (lost[0, :count], chances[0, :count])
