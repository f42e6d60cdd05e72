"""Input and control records, in small groups of like length and composition."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from seqdice.arrays import Floats
from seqdice.errors import InputError
from seqdice.io.sequences.blocks import Offsets
from seqdice.markov.shuffling import shuffler
from seqdice.motifs.record_set import LEAST_RECORDS, SHORTEST_MOTIF, RecordSet
from seqdice.notes import note, warn
from seqdice.seeds import kernel_seed
from seqdice.words import Words, longest_word

# More shuffles give more power, which small inputs need and can afford.
_SHUFFLED_POSITIONS = 500_000
_LEAST_SHUFFLES = 3
_MOST_SHUFFLES = 30
_MOST_WORDS_KEPT = 64  # triplets of DNA, and single amino acids

# The size of a cell, for 1,000 records. What difference is left inside a cell goes as the square
# of its size, and noise as records^(−1/2). So the size goes as records^(−1/4).
_GC_STEP = 0.015
_LOG_LENGTH_STEP = 0.15

_LEAST_MATCHED = 0.1  # of the smaller set
_FEW_STRATA = 30
_WORTH_A_NOTE = 0.8  # of the input, if no more is used


class Strata(NamedTuple):
    """Stratum s is the records from ``edges[s]`` up to ``edges[s + 1]``.

    Its first is either its only input record or its only control.
    """

    records: RecordSet
    edges: Offsets
    is_input: NDArray[np.bool_]

    def control_weights(self) -> Floats:
        """In each stratum, the controls together weigh as much as the input, which weighs 0."""
        sizes = np.diff(self.edges)
        inputs = np.add.reduceat(self.is_input, self.edges[:-1], dtype=np.int64)
        return np.where(self.is_input, 0, np.repeat(inputs / (sizes - inputs), sizes))


def with_shuffles(records: RecordSet, rng: np.random.Generator) -> Strata:
    """Each record, followed by shuffles of it that keep its short words and its masks."""
    records = _usable(records)
    shuffles = _SHUFFLED_POSITIONS // len(records.codes)
    size = 1 + min(max(shuffles, _LEAST_SHUFFLES), _MOST_SHUFFLES)
    copies = records.chosen(np.repeat(np.arange(len(records)), size))
    k = min(max(1, longest_word(records.alphabet.size, _MOST_WORDS_KEPT)), 3)
    shuffler(Words(k, records.alphabet), kernel_seed(rng))(copies.codes)
    is_input = np.arange(len(copies)) % size == 0
    copies.codes[np.repeat(is_input, np.diff(copies.edges))] = records.codes
    return Strata(copies, np.arange(0, len(copies) + 1, size), is_input)


def with_control(records: RecordSet, control: RecordSet, rng: np.random.Generator) -> Strata:
    """Cut both sets to the same lengths, and match them by length and GC content."""
    records, control = _usable(records), _usable(control)
    cut = records.no_longer_than(control, rng)
    pooled = _joined(cut, control.no_longer_than(records, rng))
    is_input = np.arange(len(pooled)) < len(records)
    smaller = min(len(records), len(control))
    gc = _gc_content(pooled)
    traits = np.c_[gc / _GC_STEP, np.log(pooled.letters) / _LOG_LENGTH_STEP]
    steps = np.floor(traits * (smaller / 1000) ** 0.25).astype(np.int64)
    cells = np.unique(steps[:, 0] << 32 | steps[:, 1], return_inverse=True)[1]
    strata = _matched(pooled, is_input, cells, rng)

    if len(strata.edges) - 1 < max(LEAST_RECORDS, _LEAST_MATCHED * smaller):
        traits_differ = "length"
        if pooled.alphabet.has_strands:
            means = f"{gc[is_input].mean():.0%} and {gc[~is_input].mean():.0%}"
            traits_differ += f" and GC content (on average {means})"
        raise InputError(
            f"{records.name} and {control.name} have too few records of like "
            f"{traits_differ} to be compared. Give a larger control that is more like the input, "
            "or none, so that shuffles are used."
        )
    if len(strata.edges) - 1 < min(_FEW_STRATA, len(records) / 2):
        warn(
            f"{control.name}: only {len(strata.edges) - 1} records serve as controls, too few to "
            "show much. Give more, or none, so that shuffles are used."
        )
    if (kept := cut.letters.sum() / records.letters.sum()) < _WORTH_A_NOTE:
        note(f"The control is shorter, so records were cut to their middle {kept:.0%} on average.")
    if (used := int(strata.is_input.sum())) < _WORTH_A_NOTE * len(records):
        note(
            f"Only {used:,} of {len(records):,} records have a control of like length and "
            "composition. The rest were left out."
        )
    return strata


def _usable(records: RecordSet) -> RecordSet:
    return records.chosen(np.flatnonzero(records.letters >= SHORTEST_MOTIF))


def _joined(first: RecordSet, second: RecordSet) -> RecordSet:
    return replace(
        first,
        codes=np.append(first.codes, second.codes),
        edges=np.append(first.edges[:-1], second.edges + len(first.codes)),
        names=np.append(first.names, second.names),
    )


def _gc_content(records: RecordSet) -> Floats:
    """0 for an alphabet that has none."""
    if not records.alphabet.has_strands:
        return np.zeros(len(records))
    is_gc = (records.codes == 1) | (records.codes == 2)
    return np.asarray(np.add.reduceat(is_gc, records.edges[:-1], dtype=np.int64) / records.letters)


def _matched(
    pooled: RecordSet, is_input: NDArray[np.bool_], cells: Offsets, rng: np.random.Generator
) -> Strata:
    """In each cell, deal the commoner kind of record out among those of the rarer, at random.

    A cell with the inputs a, b and the controls v, w, x, y, z has two strata. A record's stratum
    is its place in its shuffled pile, modulo two: (a, v, x, z) and (b, w, y).
    """
    piles = 2 * cells + is_input  # one for each kind in each cell
    pile_sizes = np.bincount(piles, minlength=2 * (cells.max() + 1))
    places = np.lexsort([rng.random(len(piles)), piles]).argsort()
    places -= (pile_sizes.cumsum() - pile_sizes)[piles]
    strata_in_cell = pile_sizes.reshape(-1, 2).min(axis=1)
    kept = np.flatnonzero(strata_in_cell[cells])
    first_stratum = (strata_in_cell.cumsum() - strata_in_cell)[cells[kept]]
    stratum = first_stratum + places[kept] % strata_in_cell[cells[kept]]
    order = kept[np.lexsort([pile_sizes[piles[kept]], stratum])]  # the rarer kind first
    edges = np.append(0, np.bincount(stratum).cumsum())
    return Strata(pooled.chosen(order), edges, is_input[order])
