"""The chance that a window of background sequence scores as well as a hit.

Everything is in terms of *loss*: the bits by which a word falls short of the motif's best score.
Losses only add, so a prefix that has lost too much to become a hit can be dropped.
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
    """P(loss ≤ level) = p, for each level that is a hit. `losses` may be rounded to a grid."""

    losses: Floats
    levels: Floats
    p: Floats

    @property
    def limit(self) -> float:
        return self.levels[-1] + TIE if len(self.levels) else -1.0


def tail_of(scores: Floats, tables: Sequence[Floats], p: float) -> Tail:
    """`tables` are the background's transitions of each order from 0, in its stationary state."""
    losses = scores.max(axis=1, keepdims=True) - scores
    limit = _beyond_the_hits(losses, tables, p)
    if (words := _enumerated(losses, tables, limit)) is not None:
        order = np.argsort(words[0], kind="stable")
        levels, chances = words[0][order], words[1][order].cumsum()
        kept = np.diff(levels, append=np.inf) > TIE
    else:
        bins = int(np.clip((1 << 22) // len(tables[-1]), 1 << 10, 1 << 13))
        step = max(limit, 1e-3) / bins
        steps = np.round(losses / step)
        chances = _on_grid(steps, tables, bins + len(steps)).cumsum()
        losses, levels = steps * step, np.arange(len(chances), dtype=float) * step
        kept = np.ones(len(levels), bool)
    kept &= chances <= p * (1 + 1e-12)
    return Tail(losses, levels[kept], chances[kept].clip(0, 1))


def _beyond_the_hits(losses: Floats, tables: Sequence[Floats], p: float) -> float:
    """A loss that no hit exceeds, from coarse grids on which losses are rounded up."""
    limit = float(np.where(losses < np.inf, losses, 0).max(axis=1).sum())
    bins = min(16 * len(losses), 1024)
    while limit > 1e-3:
        step = limit / bins
        within = _on_grid(np.ceil(losses / step), tables, bins).cumsum() <= p * (1 + 1e-12)
        limit = step * np.count_nonzero(within)
        if limit > step * bins / 2:
            break
    return limit


def _on_grid(steps: Floats, tables: Sequence[Floats], bins: int) -> Floats:
    """P(loss = so many steps), by dynamic programming over the last letters and the loss so far."""
    size, mass = steps.shape[1], np.eye(1, bins)
    for column, own in enumerate(steps):
        table = tables[min(column, len(tables) - 1)]
        oldest = size if column >= len(tables) - 1 > 0 else 1  # the letter that leaves the context
        forward = table.reshape(oldest, -1, size).transpose(1, 2, 0)
        moved = forward @ mass.reshape(oldest, -1, bins).swapaxes(0, 1)
        mass = np.zeros_like(moved)
        for letter in np.flatnonzero(own < bins):
            shift = int(own[letter])
            mass[:, letter, shift:] = moved[:, letter, : bins - shift]
        mass = mass.reshape(-1, bins) if len(tables) > 1 else mass.sum(axis=1)
    return mass.sum(axis=0)


def _enumerated(
    losses: Floats, tables: Sequence[Floats], limit: float
) -> tuple[Floats, Floats] | None:
    """The same without a grid: the loss and chance of each word within `limit`, if they are few."""
    lost, chances, contexts = np.zeros(1), np.ones(1), np.zeros(1, np.intp)
    for column, own in enumerate(losses):
        prefixes, letters = np.nonzero(lost[:, None] + own <= limit + 2 * TIE)
        if len(prefixes) > _MOST_WORDS:
            return None
        table, contexts = tables[min(column, len(tables) - 1)], contexts[prefixes]
        lost, chances = lost[prefixes] + own[letters], chances[prefixes] * table[contexts, letters]
        contexts = (contexts * len(own) + letters) % len(tables[-1])
    return lost, chances
