"""Up to 64 matrices, laid out so that the kernel tries them all at once on each window."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from seqdice.arrays import Floats
from seqdice.motifs.p_values import Tail
from seqdice.words import longest_word

LANES = 64
_MOST_PIECES = 12
_FULL = 255


class Bank(NamedTuple):
    """`sieve[j, word, lane]` is the loss of that word as piece j of a window, as a byte.

    Bytes are rounded down and scaled so that a hit's add up to less than 255: none is ever lost.
    """

    sieve: NDArray[np.uint8]
    piece_length: int
    lanes: NDArray[np.int64]  # each one's number among all the matrices
    widths: NDArray[np.int64]
    limits: Floats
    columns: Floats  # [lane, column, letter] is its loss and its score

    @classmethod
    def of(cls, lanes: Sequence[int], scores: Sequence[Floats], tails: Sequence[Tail]) -> "Bank":
        size, widths = scores[0].shape[1], np.array([len(scores[lane]) for lane in lanes])
        length = longest_word(size, 400)
        pieces = min(-(-widths.max() // length), _MOST_PIECES)
        columns = np.zeros((len(lanes), max(widths.max(), pieces * length), size, 2))
        for own, lane, width in zip(columns, lanes, widths, strict=True):
            own[:width] = np.dstack([tails[lane].losses, scores[lane]])

        limits = np.array([tails[lane].limit for lane in lanes])
        by_piece = columns[:, : pieces * length, :, 0].reshape(len(lanes), pieces, length, size)
        words = np.zeros((len(lanes), pieces, 1))
        for place in range(length):
            words = (words[..., None] + by_piece[:, :, place, None]).reshape(len(lanes), pieces, -1)
        sieve = np.full((pieces, size**length, LANES), _FULL, np.uint8)
        sieve[..., : len(lanes)] = (words.transpose(1, 2, 0) * ((_FULL - 1) / limits)).clip(
            0, _FULL
        )
        return cls(sieve, length, np.array(lanes, np.int64), widths, limits, columns)


def banks_of(scores: Sequence[Floats], tails: Sequence[Tail]) -> list[Bank]:
    """Matrices of like width share a bank. One that can have no hit is in none."""
    lanes = sorted(
        (lane for lane, tail in enumerate(tails) if len(tail.p)), key=lambda lane: len(scores[lane])
    )
    return [Bank.of(lanes[at : at + LANES], scores, tails) for at in range(0, len(lanes), LANES)]
