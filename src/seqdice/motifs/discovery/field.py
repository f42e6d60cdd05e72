"""Records with the background's surprise at each letter: where a motif is looked for.

Peaks differ in composition far more than the records of one chain do, and a wide, faint "motif" of
G and C would explain that. So the chain is tilted towards each record's own letters and pairs, as
far as the records show that they differ.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from seqdice._kernels.motifs.tilting import surprises, tally_cells
from seqdice.arrays import Floats
from seqdice.counts.count import count_kmers
from seqdice.io.sequences.blocks import Offsets
from seqdice.markov.model import MarkovModel
from seqdice.motifs.record_set import RecordSet
from seqdice.parallel import Workers
from seqdice.words import Strand, longest_word

NO_LETTER = -1000.0
"""The surprise where there is no valid letter. No window of valid ones can make up for it."""

_MOST_WORDS = 400  # of the chain: order 3 for DNA, and 1 for protein
_POSITIONS_IN_A_PART = 1 << 17
_LEAST_SAMPLE = 200  # records
_EVEN_SHARE = 1e-3  # of each row of the chain, so that no letter is impossible


class Chain(NamedTuple):
    tables: list[Floats]  # the rows of each order from 0, up to the one with the most evidence
    log_evidence: Floats  # of each of those orders


def fitted_chain(records: RecordSet, both_strands: bool, threads: int) -> Chain:
    size = records.alphabet.size
    k = min(4, longest_word(size, _MOST_WORDS)) or 1
    strand: Strand = "both" if both_strands else "forward"
    counts = count_kmers(records.as_source(), k, strand=strand, threads=threads)
    model = MarkovModel.fit(counts, threads=threads)
    order = model.order
    tables, below = [], np.full((1, size), 1 / size)
    for length in range(1, order + 2):
        seen = counts.shorter(length).to_numpy().reshape(-1, size)
        rows = seen + size * np.resize(below, seen.shape)  # each context gets its suffix's row
        below = (1 - _EVEN_SHARE) * rows / rows.sum(axis=1, keepdims=True) + _EVEN_SHARE / size
        tables.append(below)
    assert model.orders is not None
    return Chain(tables, model.orders["log_evidence"][: order + 1] / (1 + both_strands))


@dataclass(frozen=True, eq=False)
class Field:
    records: RecordSet
    surprises: Floats  # −ln P of each code
    frequencies: Floats  # of the letters
    both_strands: bool

    @classmethod
    def of(
        cls, records: RecordSet, chain: list[Floats], both_strands: bool, workers: Workers
    ) -> Self:
        size = records.alphabet.size
        rows = np.vstack(chain)
        shape = len(records), size + 1 if size <= 4 else 1, size  # a record has few of 400 pairs
        observed, expected = np.zeros(shape), np.zeros(shape)
        out = np.full(len(records.codes), NO_LETTER)
        parts = parts_of(records.edges)

        def tally(part: slice) -> None:
            edges = records.edges[part.start : part.stop + 1]
            tally_cells(records.codes, edges, rows, observed[part], expected[part])

        def weigh(part: slice) -> None:
            edges = records.edges[part.start : part.stop + 1]
            surprises(records.codes, edges, rows, tilts[part], leaks[part], out)

        workers.run(tally, parts)
        tilts, leaks = _tilts(observed, expected)
        workers.run(weigh, parts)
        return cls(records, out, chain[0][0], both_strands)

    @cached_property
    def surprise_before(self) -> Floats:
        return np.append(0, self.surprises.cumsum())

    @cached_property
    def letters(self) -> int:
        return int(self.records.letters.sum())

    @cached_property
    def parts(self) -> list[slice]:
        return parts_of(self.records.edges)

    def sampled(self, positions: int, rng: np.random.Generator) -> Self:
        """Records drawn at random, with about so many positions in all."""
        records = self.records
        wanted = len(records) * positions // len(records.codes)
        if wanted >= len(records):
            return self
        is_chosen = rng.permutation(len(records)) < max(wanted, _LEAST_SAMPLE)
        chosen = self.surprises[np.repeat(is_chosen, np.diff(records.edges))]
        return replace(self, records=records.chosen(np.flatnonzero(is_chosen)), surprises=chosen)


def parts_of(edges: Offsets) -> list[slice]:
    """Consecutive records, as work for one thread at a time."""
    cuts = np.unique(edges.searchsorted(np.arange(0, edges[-1], _POSITIONS_IN_A_PART)))
    firsts = cuts[cuts < len(edges) - 1].tolist()
    return list(map(slice, firsts, [*firsts[1:], len(edges) - 1]))


def _tilts(observed: Floats, expected: Floats) -> tuple[Floats, Floats]:
    """Each cell's factor on the chain, and what one occurrence adds to that."""
    of_letter, letter_leak = _shrunk_ratios(
        observed.sum(axis=1, keepdims=True), expected.sum(axis=1, keepdims=True)
    )
    if observed.shape[1] == 1:
        return of_letter, letter_leak
    of_pair, pair_leak = _shrunk_ratios(observed, expected * of_letter)
    tilts = of_letter * of_pair
    without_one = (of_letter - letter_leak) * (of_pair - pair_leak)
    return tilts, tilts - without_one


def _shrunk_ratios(observed: Floats, expected: Floats) -> tuple[Floats, Floats]:
    """The posterior mean of observed / expected, and its slope in the observed count.

    The ratio has a gamma prior with mean 1. Its variance v is what the records show beyond
    sampling, and the posterior mean is then (1 + v · observed) / (1 + v · expected).
    """
    sampling = expected * (1 - expected / np.maximum(expected.sum(axis=2, keepdims=True), 1e-9))
    excess = ((observed - expected) ** 2 - sampling).sum(axis=0)
    variance = np.maximum(0, excess) / np.maximum((expected**2).sum(axis=0), 1)
    slope = variance / (1 + variance * expected)
    return slope * observed + 1 / (1 + variance * expected), slope
