"""Noticing when forward counts hide what two samples share."""

from typing import TYPE_CHECKING

import numpy as np

from seqdice.counts.sorted.segments import PARTITIONS
from seqdice.words import KEY

if TYPE_CHECKING:
    from seqdice.counts.kmers import KmerCounts

_WORDS_TRIED = 128
_LEAST_HIDDEN = 8  # of those


def meet_on_opposite_strands(first: "KmerCounts", second: "KmerCounts") -> bool:
    """Whether the second has many of the first's words only as their reverse complements.

    An assembler orients each contig at random, so two genomes' forward words may hardly meet.
    """
    words = first._words
    if (
        not words.are_forward_dna
        or second._words != words
        or words.possible < 1000 * second._store.distinct
    ):
        return False  # the last, since short words meet by chance
    lists = (
        next(first.partition(p), None) for p in range(0, PARTITIONS, PARTITIONS // _WORDS_TRIED)
    )
    tried = np.array([keys[len(keys) // 2] for keys, _ in filter(None, lists)], KEY)
    is_same, is_opposite = second.lookup(np.array([tried, words.other_strand(tried)])) > 0
    return int((is_opposite & ~is_same).sum()) >= max(_LEAST_HIDDEN, int(is_same.sum()) // 4)
