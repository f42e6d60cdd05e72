"""What the ends of unbroken runs mean for a chain that never ends.

Inside a run, each occurrence of a context is entered once and left once. If that held everywhere,
the counts would be a stationary flow, and the fitted chain would have the composition of its input.
But a run's first context is only left, and its last only entered. One such end is enough to spoil
the long run: the chain goes into a final poly-A tail, and the counts show no way out.
"""

import math

import numpy as np
from numpy.typing import NDArray

from seqdice._kernels.counts.words import add_concatenations
from seqdice.alphabet import PROTEIN
from seqdice.arrays import Floats, row_totals
from seqdice.counts.kmers import KmerCounts

_FEWEST_ENDINGS = 3
_BY_CHANCE = 0.01
_LONG_RUN = 1000  # letters, on average; joins are then too few to bias a transition
_FEW_STATES = 256  # contexts; so few are solved by elimination, however slowly they mix


def _letters_and_runs(counts: KmerCounts) -> tuple[int, int]:
    """The numbers of letters and of runs. A run has one pair of neighbours fewer than letters."""
    letters = counts.shorter(1).total
    return letters, letters - counts.shorter(2).total


def endings(counts: KmerCounts) -> NDArray[np.uint64]:
    """How often each letter that is never followed comes after another; 0 for the other letters."""
    size = counts.alphabet.size
    if counts.k < 2:
        return np.zeros(size, np.uint64)
    pairs = counts.shorter(2).to_numpy().reshape(size, size)
    return np.where(pairs.any(axis=1), 0, pairs.sum(axis=0))


def absorbing_letters(counts: KmerCounts) -> list[int]:
    """The letters that end many runs, and are never followed.

    Not amino acids: a protease cuts after certain ones, and the protein went on.
    """
    ended = endings(counts)
    many = (ended >= _FEWEST_ENDINGS) & (counts.alphabet != PROTEIN)
    if many.any() and counts.alphabet.has_strands:
        # A base is presumed ordinary, and is the last of its run with the chance runs / letters.
        letters, runs = _letters_and_runs(counts)
        many &= ended * math.log(runs / letters) < math.log(_BY_CHANCE)
    return np.flatnonzero(many).tolist()


def make_absorbing(transitions: Floats, letters: list[int]) -> None:
    """Let each context that ends in one of `letters` be followed by that letter alone, in place."""
    size = transitions.shape[1]
    for letter in letters:
        transitions[letter::size] = np.arange(size) == letter  # a key's last letter is key % size


def ends_are_real(counts: KmerCounts) -> bool:
    """Whether the runs end for a reason, and are not fragments of a longer text.

    They do if a letter is absorbing, or if they look like histories: short records of a few states.
    Joining one's end to another's start would invent transitions, such as recoveries from a
    disease.
    """
    if absorbing_letters(counts):
        return True
    if counts.k < 2 or counts.alphabet.is_named:
        return False
    letters, runs = _letters_and_runs(counts)
    return letters < _LONG_RUN * runs and counts.alphabet.size ** (counts.k - 1) <= _FEW_STATES


def join_ends(rows: NDArray[np.uint64], table: Floats) -> None:
    """Add the words that would span the joins, if loose ends were joined to loose starts at random.

    A start and an end with the same context cancel and need no join. So where the runs are a fair
    sample of a long sequence, the words added are no more than the counts' own noise.

    Parameters
    ----------
    rows : array of shape (contexts, letters)
        How often each context of one or more letters is followed by each letter.
    table : array of the same shape
        The words are added to it. With `rows`, they leave every context as often as they enter it.
    """
    size = rows.shape[1]
    signed = rows.view(np.int64)
    surplus = signed.reshape(size, -1).sum(axis=0) - row_totals(signed)  # entered, less left
    ends, starts = np.maximum(surplus, 0.0), np.maximum(-surplus, 0.0)
    if (loose := float(ends.sum())) == 0:
        return
    # A word across a join is the last j letters of an end, then the first letters of a start. So
    # `prefixes` has the chance of each beginning of a start, from the longest to a single letter,
    # and `suffixes` the number of ends that finish with each word, a letter shorter every time.
    prefixes = [starts / loose]
    while len(prefixes[-1]) > size:
        prefixes.append(row_totals(prefixes[-1].reshape(-1, size)))
    suffixes = ends
    for prefix in reversed(prefixes):
        add_concatenations(suffixes, prefix, table.ravel())
        suffixes = suffixes.reshape(size, -1).sum(axis=0)
