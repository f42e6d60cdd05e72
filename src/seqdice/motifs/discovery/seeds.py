"""Words that more records have than the background expects, as starts for EM."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from seqdice._kernels.motifs.seeding import count_pairs
from seqdice.arrays import Floats
from seqdice.motifs.discovery.field import Field
from seqdice.parallel import Workers
from seqdice.words import Words, longest_word

_MOST_PAIRS = 160_000  # of halves: 4 letters each for DNA, and 2 for protein
_LONGEST_GAP = 14
_SEEDS_OF_A_PATTERN = 100
_FIDELITY = 0.75  # of a start's column to the seed's letter
_LEAST_START = 8  # sites, so that a start is not mostly its prior


class Seeds(NamedTuple):
    """Words of two halves with a gap between them, perhaps of 0."""

    scores: Floats  # the log likelihood ratio of a Poisson count
    records: Floats  # that have the word
    letters: NDArray[np.int64]  # (seeds, 2 · the longest half), with −1 for those of shorter halves
    places: NDArray[np.int64]  # of those letters in the word

    def chosen(self, rows: NDArray[np.int64] | NDArray[np.bool_] | slice) -> "Seeds":
        return Seeds._make(column[rows] for column in self)

    def start(self, frequencies: Floats) -> Floats:
        """Counts of a motif that is like the first seed."""
        is_letter = self.letters[0] >= 0
        letters, places = self.letters[0, is_letter], self.places[0, is_letter]
        columns = np.tile(frequencies, (places[-1] + 1, 1))
        columns[places] *= 1 - _FIDELITY
        columns[places, letters] += _FIDELITY
        return np.asarray(columns * max(self.records[0], _LEAST_START))

    def are_like(
        self, probabilities: Floats, frequencies: Floats, both_strands: bool
    ) -> NDArray[np.bool_]:
        """Whether each seed, at some offset, has half of its surprise explained by this motif."""
        margin = int(self.places.max(initial=0)) + 1
        # The last column, of zeros, is for the letter −1.
        odds = np.log(probabilities / frequencies)
        best = np.full(len(self.scores), -np.inf)
        for scores in [odds, odds[::-1, ::-1]][: 1 + both_strands]:
            padded = np.pad(scores, [(margin, margin), (0, 1)])
            offsets = np.arange(len(odds) + margin)[:, None, None]
            best = np.maximum(
                best, padded[offsets + self.places, self.letters].sum(axis=2).max(axis=0)
            )
        surprises = np.append(-np.log(frequencies), 0)[self.letters].sum(axis=1)
        return np.asarray(best > surprises / 2)


class _Halves(NamedTuple):
    """The word that starts at each position, or −1, and its chance there."""

    keys: NDArray[np.int32]
    chances: NDArray[np.float32]

    @classmethod
    def of(cls, field: Field, length: int) -> "_Halves":
        codes = np.pad(field.records.codes, (0, length))
        keys = np.zeros(len(field.surprises), np.int32)
        for place in range(length):
            keys = keys * field.records.alphabet.size + codes[place : place + len(keys)]
        before = np.pad(field.surprise_before, (0, length - 1), constant_values=-np.inf)
        surprises = before[length:] - before[:-length]
        keys[surprises < 0] = -1
        return cls(keys, np.exp(-np.maximum(surprises, 0), dtype=np.float32))


def best_seeds(field: Field, control: Field | None, widest: int, workers: Workers) -> Seeds:
    """Best first. A word must also be more frequent than it is in the control."""
    alphabet = field.records.alphabet
    longest = min(4, max(1, longest_word(alphabet.size, _MOST_PAIRS) // 2))
    found: list[Seeds] = []
    for length in sorted({longest, max(2, longest - 1)} if longest > 1 else {1}):
        counters = [_Counter(each, Words(length, alphabet)) for each in (field, control) if each]

        def seeds_with(gap: int, counters: list[_Counter] = counters) -> Seeds:
            return _seeds(counters, gap, longest)

        found += workers.map(seeds_with, range(max(0, min(_LONGEST_GAP, widest - 2 * length)) + 1))
    seeds = Seeds._make(map(np.concatenate, zip(*found, strict=True)))
    return seeds.chosen(np.argsort(-seeds.scores, kind="stable"))


class _Counter:
    def __init__(self, field: Field, half: Words) -> None:
        self.field = field
        self.half = half
        self._halves = _Halves.of(field, half.k)
        self.others = (
            half.other_strand(half.all_keys()).astype(np.intp) if field.both_strands else None
        )

    def count(self, gap: int) -> tuple[NDArray[np.int32], NDArray[np.float32], int]:
        """The records and the sum of the chances, by both halves; and the places tried."""
        shape = self.half.possible, self.half.possible
        records, sums = np.zeros(shape, np.int32), np.zeros(shape, np.float32)
        keys, chances = self._halves
        edges, scratch = self.field.records.edges, np.zeros(shape, np.int32)
        places = count_pairs(keys, chances, edges, self.half.k + gap, records, sums, scratch)
        return records, sums, places


def _seeds(counters: list[_Counter], gap: int, longest: int) -> Seeds:
    counter, half = counters[0], counters[0].half
    records, chance_sums, places = counter.count(gap)
    firsts, seconds = np.nonzero(records)
    other_firsts, other_seconds = firsts, seconds
    if counter.others is not None:
        other_firsts, other_seconds = counter.others[seconds], counter.others[firsts]
    ours, theirs = firsts * half.possible + seconds, other_firsts * half.possible + other_seconds
    # A word seen on both strands is listed under the smaller key.
    is_listed = (ours <= theirs) | (records.ravel()[theirs] == 0)
    ours, theirs = ours[is_listed], theirs[is_listed]
    has_other = ours != theirs

    def pooled(table: NDArray[np.int32] | NDArray[np.float32]) -> Floats:
        return np.asarray(table.ravel()[ours] + has_other * table.ravel()[theirs], float)

    observed = pooled(records)
    in_all = len(counter.field.records)
    per_record = pooled(chance_sums) / observed * places / in_all
    expected = (1 + has_other) * in_all * -np.expm1(-per_record)
    for control in counters[1:]:
        in_control, _, control_places = control.count(gap)
        expected = np.maximum(expected, pooled(in_control) * places / max(1, control_places))
    scores = observed * np.log(observed / expected) - observed + expected
    scores[(observed < 2) | (observed < expected)] = 0

    count = min(_SEEDS_OF_A_PATTERN, int(np.count_nonzero(scores)))
    best = np.argpartition(-scores, count - 1)[:count]
    k = 2 * half.k
    letters = np.full((count, 2 * longest), -1)
    letters[:, :k] = np.transpose(np.unravel_index(ours[best], (half.alphabet.size,) * k))
    offsets = np.arange(2 * longest)
    at = np.where(offsets < k, offsets + gap * (offsets >= half.k), 0)
    return Seeds(scores[best], observed[best], letters, np.tile(at, (count, 1)))
