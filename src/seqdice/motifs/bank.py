"""Up to 64 matrices, laid out so that the kernel tries them all at once on each window."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from seqdice.arrays import Floats
from seqdice.motifs.p_values import Tail
from seqdice.words import longest_word

LANES = 64
_MOST_GROUPS = 12
_WORDS_IN_A_GROUP = 400  # at most, so that the sieve stays in cache
_FULL = 255


class Bank(NamedTuple):
    """The columns of each matrix are taken in groups of `group_length`, such as 4 for DNA.

    ``sieve[group, word, lane]`` is the loss of that word in that group of columns, as a byte. Bytes
    are rounded down and scaled so that a hit's add up to less than 255: none is ever lost.
    """

    sieve: NDArray[np.uint8]
    group_length: int
    lanes: NDArray[np.int64]  # each one's number among all the matrices
    widths: NDArray[np.int64]
    limits: Floats  # the largest loss of a hit
    columns: Floats  # [lane, column, letter] is its loss and its score

    @classmethod
    def of(cls, lanes: Sequence[int], scores: Sequence[Floats], tails: Sequence[Tail]) -> "Bank":
        size = scores[0].shape[1]
        widths = np.array([len(scores[lane]) for lane in lanes])
        limits = np.array([tails[lane].limit for lane in lanes])
        length = longest_word(size, _WORDS_IN_A_GROUP)
        groups = min(math.ceil(widths.max() / length), _MOST_GROUPS)
        columns = np.zeros((len(lanes), max(widths.max(), groups * length), size, 2))
        for padded, lane, width in zip(columns, lanes, widths, strict=True):
            padded[:width] = np.dstack([tails[lane].losses, scores[lane]])

        # Grow the words a letter at a time: [lane, group, word so far].
        by_letter = columns[:, : groups * length, :, 0].reshape(len(lanes), groups, length, size)
        losses = np.zeros((len(lanes), groups, 1))
        for place in range(length):
            longer = losses[..., None] + by_letter[:, :, place, None]
            losses = longer.reshape(len(lanes), groups, -1)
        scaled = losses.transpose(1, 2, 0) * ((_FULL - 1) / limits)
        sieve = np.full((groups, size**length, LANES), _FULL, np.uint8)
        sieve[..., : len(lanes)] = scaled.clip(0, _FULL)
        return cls(sieve, length, np.array(lanes, np.int64), widths, limits, columns)


def banks_of(scores: Sequence[Floats], tails: Sequence[Tail]) -> list[Bank]:
    """Matrices of like width share a bank. One that can have no hit is in none."""
    lanes = [lane for lane, tail in enumerate(tails) if len(tail.p)]
    lanes.sort(key=lambda lane: len(scores[lane]))
    return [Bank.of(lanes[at : at + LANES], scores, tails) for at in range(0, len(lanes), LANES)]
