"""Each record's best site under each of many motifs."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from seqdice import _kernels
from seqdice.arrays import Floats
from seqdice.motifs.record_set import RecordSet
from seqdice.parallel import slices
from seqdice.words import longest_word

LANES = 16
NO_SITE = 2**15 - 1  # the loss of a record without a window, and the range of remoteness

_WORDS_IN_A_GROUP = 400  # at most, so that the tables stay in cache
_WORST_BITS = 20  # a letter loses no more than this, even at probability 0
_POSITIONS_IN_A_CALL = 1 << 20


class BestSites(NamedTuple):
    """A site's score in bits is ``top_bits - loss * bits_per_loss``, for its motif."""

    losses: NDArray[np.int16]  # [motif, record]
    remoteness: NDArray[np.int16]  # from the record's middle; by chance, uniform up to NO_SITE
    places: NDArray[np.int32]  # where each site starts in its record
    top_bits: Floats
    bits_per_loss: Floats


def best_sites(
    scores: Floats,
    both_strands: Sequence[bool],
    records: RecordSet,
    draws: Floats,
    check_stop: Callable[[], None],
) -> BestSites:
    """`scores` is [motif, column, letter] in bits. `draws` has two uniform numbers a record."""
    motifs, width, size = scores.shape
    tops = scores.max(axis=2, keepdims=True)
    lost_bits = np.minimum(tops - scores, _WORST_BITS)
    # The worst window's loss just fits, even if every column is rounded up.
    bits_per_loss = np.maximum(lost_bits.max(axis=2).sum(axis=1), 1) / (NO_SITE - 1 - width / 2)
    plus = np.rint(lost_bits / bits_per_loss[:, None, None]).astype(np.int16)
    # Reversing both axes reverses the columns and complements the letters.
    minus = np.where(np.reshape(both_strands, (-1, 1, 1)), plus[:, ::-1, ::-1], plus)
    length = max(1, longest_word(size, _WORDS_IN_A_GROUP))
    tables = _word_tables(np.stack([plus, minus]), length)

    longest = int(records.lengths.max()) + 1
    keys = np.empty(longest, np.uint16)
    starts = np.empty((2, longest), np.int32)
    tags = np.empty(longest, np.int16)
    losses = np.empty((LANES * len(tables), len(records)), np.int16)
    remoteness = np.empty_like(losses)
    places = np.empty(losses.shape, np.int32)
    for part in slices(len(records), math.ceil(_POSITIONS_IN_A_CALL / longest)):
        check_stop()
        _kernels.best_sites.find_best(
            records.codes,
            records.edges[part.start : part.stop + 1],
            draws[part],
            size,
            tables,
            length,
            width,
            keys,
            starts,
            tags,
            losses[:, part],
            remoteness[:, part],
            places[:, part],
        )
    return BestSites(
        losses[:motifs], remoteness[:motifs], places[:motifs], tops.sum(axis=(1, 2)), bits_per_loss
    )


def _word_tables(losses: NDArray[np.int16], length: int) -> NDArray[np.int16]:
    """From [strand, motif, column, letter] to [bank, group, word, strand and lane]."""
    _, motifs, width, size = losses.shape
    banks = math.ceil(motifs / LANES)
    groups = math.ceil(width / length)
    padded = np.pad(losses, [(0, 0), (0, -motifs % LANES), (0, -width % length), (0, 0)])
    by_letter = padded.reshape(2, banks, LANES, groups, length, size).transpose(4, 1, 3, 5, 0, 2)
    tables = np.zeros((banks, groups, 1, 2 * LANES), np.int16)
    for letters in by_letter:  # grow the words by one letter
        longer = tables[:, :, :, None] + letters.reshape(banks, groups, 1, size, 2 * LANES)
        tables = longer.reshape(banks, groups, -1, 2 * LANES)
    return np.ascontiguousarray(tables)
