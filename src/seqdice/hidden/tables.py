"""The parameters of a hidden Markov model as its passes take them, with emissions by slot."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from seqdice._kernels.hidden.trellis import fill_slots
from seqdice.arrays import Floats
from seqdice.errors import InputError
from seqdice.io.sequences.blocks import Block, Codes
from seqdice.words import KEY, Keys, Words

Slots = NDArray[np.int32]

_SAFE_TO_SCALE = -69  # ln 1e-30


class Tables(NamedTuple):
    """Log probabilities, or expected counts, with the states along the last axis."""

    initial: Floats
    transitions: Floats
    emissions: Floats  # a row for each slot; the first is for an ambiguous letter

    def flat(self) -> Floats:
        return np.concatenate(list(map(np.ravel, self)))

    @classmethod
    def from_flat(cls, point: Floats, states: int) -> "Tables":
        initial, transitions, emissions = np.split(point, [states, states + states**2])
        return cls(initial, transitions.reshape(states, states), emissions.reshape(-1, states))

    @property
    def least_possible(self) -> float:
        """The least log probability, leaving out what cannot happen."""
        return min(float(logs.min(where=logs > -np.inf, initial=0)) for logs in self)

    @property
    def can_be_scaled(self) -> bool:
        """Rescaling keeps every state's probability in range only if all states feed each other."""
        return min(float(self.transitions.min()), self.least_possible) > _SAFE_TO_SCALE

    def on_both_strands(self, mirror: Keys | None) -> "Tables":
        """The mean of these tables and what they are for the reverse complement, if that counts.

        If the weights of a fit are made so, in logarithms, then making its expected counts so is
        an exact M step: Σ c · (l + l′) / 2 = Σ (c + c′) / 2 · l.
        """
        if mirror is None:
            return self
        initial, transitions, emissions = self
        return Tables(
            initial, (transitions + transitions.T) / 2, (emissions + emissions[mirror]) / 2
        )

    def all_alike(self) -> "Tables":
        """The counts of as many states, each with the letters of all, in turn at random."""
        states = len(self.initial)
        pooled = np.repeat(self.emissions.sum(axis=1, keepdims=True), states, axis=1)
        return Tables(np.ones(states), np.ones((states, states)), pooled)

    def dice(self, letters: int) -> Floats:
        """The emissions in the shape (states, contexts of every length, letters)."""
        return self.emissions[1:].T.reshape(len(self.initial), -1, letters)


def slot_count(size: int, order: int) -> int:
    return sum(size**length for length in range(order + 2))


def pair_counts(rows: np.ndarray, columns: np.ndarray, height: int, width: int) -> np.ndarray:
    """How often each pair of a row and a column occurs, as a table."""
    cells = rows.astype(np.intp) * width + columns
    return np.bincount(cells, minlength=height * width).reshape(height, width)


def mirror_slots(words: Words) -> Keys | None:
    """For each slot, that of its word's reverse complement; or None if only one strand counts."""
    if words.strand == "forward":
        return None
    slots = [np.zeros(1, KEY)]
    for shorter in map(words.of_length, range(1, words.k + 1)):
        slots.append(sum(map(len, slots)) + shorter.other_strand(shorter.all_keys()))
    return np.concatenate(slots)


def slots_of(codes: Codes, chunk: slice, size: int, order: int) -> Slots:
    """The slot of the word that ends at each code, and at the one that follows the chunk.

    It is −1 where a record opens or the block ends, and 0 at an ambiguous letter.
    """
    slots = np.full(chunk.stop - chunk.start + 1, -1, np.int32)
    fill_slots(codes, chunk.start, size, order, slots[: len(codes) - chunk.start])
    return slots


def require_possible(log_likelihoods: Floats, block: Block) -> None:
    if log_likelihoods.min() == -np.inf:
        name = block.names[log_likelihoods.argmin()]
        raise InputError(f"Record {name!r} has probability 0 on every path.")
