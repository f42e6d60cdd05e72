"""The chance that a window of background sequence scores as well as a hit.

Everything is in terms of *loss*: the bits by which a word falls short of the motif's best score.
Losses only add, so a prefix that has lost too much to become a hit can be dropped.

`scores` and `losses` have the shape (columns, letters). `tables` are the background's transitions
of each order from 0, in its stationary state. A window's first columns take the lower orders.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from seqdice.arrays import Floats

TIE = 1e-9  # bits: scores that differ by less are equal but for rounding
MOST_CONTEXTS = 4**7
TABLE_BYTES = 3 * 8 * MOST_CONTEXTS << 10  # at most, for one motif
_MOST_WORDS = 4**8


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


def tail_of(scores: Floats, tables: Sequence[Floats], p: float) -> Tail:
    """The tail up to the p-value `p`: exact if few words come near it, and else on a grid."""
    losses = scores.max(axis=1, keepdims=True) - scores
    limit = _beyond_the_hits(losses, tables, p)
    if (words := _enumerated(losses, tables, limit)) is not None:
        lost, word_chances = words
        order = np.argsort(lost, kind="stable")
        cutoffs, chances = lost[order], word_chances[order].cumsum()
        kept = np.diff(cutoffs, append=np.inf) > TIE  # the last of each set of ties
    else:
        bins = int(np.clip((1 << 22) // len(tables[-1]), 1 << 10, 1 << 13))
        step = max(limit, 1e-3) / bins
        steps = np.round(losses / step)
        chances = _on_grid(steps, tables, bins + len(steps)).cumsum()  # with room for rounding up
        losses, cutoffs = steps * step, np.arange(len(chances), dtype=float) * step
        kept = np.ones(len(cutoffs), bool)
    kept &= chances <= p * (1 + 1e-12)
    return Tail(losses, cutoffs[kept], chances[kept].clip(0, 1))


def _beyond_the_hits(losses: Floats, tables: Sequence[Floats], p: float) -> float:
    """A loss that no hit exceeds, from coarse grids on which losses are rounded up."""
    limit = float(np.where(losses < np.inf, losses, 0).max(axis=1).sum())
    bins = min(16 * len(losses), 1024)
    while limit > 1e-3:
        step = limit / bins
        within = _on_grid(np.ceil(losses / step), tables, bins).cumsum() <= p * (1 + 1e-12)
        limit = step * np.count_nonzero(within)
        if limit > step * bins / 2:  # a finer grid would gain little
            break
    return limit


def _on_grid(steps: Floats, tables: Sequence[Floats], bins: int) -> Floats:
    """P(loss = n steps) for each n below `bins`, where `steps` are the losses in whole steps.

    By dynamic programming: mass[context, n] is the chance of the prefixes that end in that context
    and have lost n. A context is its oldest letter and a stem, and the next is the stem and a new
    letter. While a prefix is shorter than the order, all of it is the stem.
    """
    size, order = steps.shape[1], len(tables) - 1
    mass = np.eye(1, bins)
    for column, by_letter in enumerate(steps):
        oldest = size if column >= order > 0 else 1  # the choices of the letter that is dropped
        # [stem, letter, oldest] @ [stem, oldest, n] sums over that letter.
        forward = tables[min(column, order)].reshape(oldest, -1, size).transpose(1, 2, 0)
        moved = forward @ mass.reshape(oldest, -1, bins).swapaxes(0, 1)
        mass = np.zeros_like(moved)
        for letter in np.flatnonzero(by_letter < bins):
            shift = int(by_letter[letter])
            mass[:, letter, shift:] = moved[:, letter, : bins - shift]
        mass = mass.reshape(-1, bins) if order else mass.sum(axis=1)
    return mass.sum(axis=0)


def _enumerated(
    losses: Floats, tables: Sequence[Floats], limit: float
) -> tuple[Floats, Floats] | None:
    """The loss and the chance of each word that loses at most `limit`; None if they are many."""
    lost, chances, contexts = np.zeros(1), np.ones(1), np.zeros(1, np.intp)  # of each prefix
    for column, by_letter in enumerate(losses):
        prefixes, letters = np.nonzero(lost[:, None] + by_letter <= limit + 2 * TIE)
        if len(prefixes) > _MOST_WORDS:
            return None
        table = tables[min(column, len(tables) - 1)]
        lost = lost[prefixes] + by_letter[letters]
        chances = chances[prefixes] * table[contexts[prefixes], letters]
        contexts = (contexts[prefixes] * len(by_letter) + letters) % len(tables[-1])
    return lost, chances
