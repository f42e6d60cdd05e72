"""What the ends of unbroken runs mean for a chain that never ends.

Inside a run, each occurrence of a context is entered once and left once. If that held everywhere,
the counts would be a stationary flow, and the fitted chain would have the composition of its input.
But a run's first context is only left, and its last only entered. One such end is enough to spoil
the long run: the chain goes into a final poly-A tail, and the counts show no way out.
"""

import math

import numpy as np
from numpy.typing import NDArray

from seqdice._kernels.words import add_concatenations
from seqdice.arrays import Floats
from seqdice.counts.kmers import KmerCounts
from seqdice.dice.evidence import row_totals

_SHORTEST_FRAGMENT = 16  # letters, on average; shorter runs are sites or barcodes
_FEWEST_ENDINGS = 3
_BY_CHANCE = 0.01


def _letters_and_runs(counts: KmerCounts) -> tuple[int, int]:
    """A run has one pair of neighbours fewer than it has letters."""
    letters = counts.shorter(1).total
    return letters, letters - counts.shorter(2).total


def absorbing_letters(counts: KmerCounts) -> list[int]:
    """The letters that only ever end a run, and do so too often for that to be chance."""
    if counts.k < 2:
        return []
    letters, runs = _letters_and_runs(counts)
    seen = counts.shorter(1).to_numpy()
    followed = row_totals(counts.shorter(2).to_numpy().reshape(len(seen), -1))
    # Any one letter is the last of its run with the chance runs / letters.
    unlikely = seen * math.log(runs / letters) < math.log(_BY_CHANCE)
    return np.flatnonzero((followed == 0) & (seen >= _FEWEST_ENDINGS) & unlikely).tolist()


def make_absorbing(transitions: Floats, letters: list[int]) -> None:
    """Let each context that ends in one of `letters` be followed by that letter alone, in place."""
    size = transitions.shape[1]
    for letter in letters:
        transitions[letter::size] = np.arange(size) == letter


def are_fragments(counts: KmerCounts) -> bool:
    """Whether the runs are pieces of a longer sequence, so that where they end tells nothing.

    Sites, and histories over an alphabet of states, start as they do for a reason. Joining each
    one's end to another's start would invent transitions, such as recoveries from a disease.
    """
    letters, runs = _letters_and_runs(counts)
    return counts.alphabet.is_named and letters >= _SHORTEST_FRAGMENT * runs


def join_ends(rows: NDArray[np.uint64], table: Floats, most_joins: float) -> bool:
    """Add the words that would span the joins, if loose ends were joined to loose starts at random.

    A start and an end with the same context cancel and need no join. So where the runs are a fair
    sample of a long sequence, the words added are no more than the counts' own noise.

    Parameters
    ----------
    rows : array of shape (contexts, letters)
        How often each context of one or more letters is followed by each letter.
    table : array of the same shape
        The words are added to it.
    most_joins : float
        If there are more loose ends than this, each join counts for less than one.

    Returns
    -------
    bool
        Whether `rows` and the words added now leave every context as often as they enter it.
    """
    size, signed = rows.shape[1], rows.view(np.int64)
    surplus = signed.reshape(size, -1).sum(axis=0) - row_totals(signed)  # entered, less left
    ends, starts = np.maximum(surplus, 0.0), np.maximum(-surplus, 0.0)
    loose = float(ends.sum())
    if loose == 0:
        return True
    # A word across a join is the last j letters of an end, then the first letters of a start.
    prefixes = [starts * (min(loose, most_joins) / loose**2)]
    while len(prefixes[-1]) > size:
        prefixes.append(row_totals(prefixes[-1].reshape(-1, size)))
    suffixes = ends
    for prefix in reversed(prefixes):
        add_concatenations(suffixes, prefix, table.ravel())
        suffixes = suffixes.reshape(size, -1).sum(axis=0)
    return loose <= most_joins
