"""Simulating sequences from a chain in its stationary state."""

from collections.abc import Iterator, Sequence

import numpy as np

from seqdice._kernels.markov.random_sequences import walk
from seqdice.arrays import Floats, row_totals
from seqdice.checks import whole_number
from seqdice.io.sequences.blocks import BREAK, Block
from seqdice.seeds import Rng, kernel_seed

_BLOCK_SIZE = 1 << 20


def marginal_tables(transitions: Floats, weights: Floats) -> list[Floats]:
    """The transitions of each order from 0, when the contexts have these weights."""
    size = transitions.shape[1]
    tables = [transitions]
    while len(weights) > 1:
        joint = weights.reshape(-1, size)
        weights = row_totals(joint)
        uniform = np.full(joint.shape, 1 / size)
        tables.insert(0, np.divide(joint, weights[:, None], uniform, where=weights[:, None] > 0))
    return tables


def sampled_blocks(
    tables: Sequence[Floats], length: int, records: int, rng: Rng
) -> Iterator[Block]:
    """Records named sample1, sample2, ... A record's first letters come from the lower orders."""
    period = whole_number(length, "length", 0) + 1  # with the mark that opens a record
    thresholds = np.concatenate(tables).cumsum(axis=1)
    thresholds /= thresholds[
        :, -1:
    ].copy()  # so that rounding cannot draw a letter of probability 0
    state = np.array([kernel_seed(rng), 0], np.uint64)
    for start in range(0, period * records, _BLOCK_SIZE):
        codes = np.zeros(min(_BLOCK_SIZE, period * records - start), np.uint8)
        codes[-start % period :: period] = BREAK
        walk(thresholds, state, codes)
        numbers = range(-(-start // period) + 1, -(-(start + len(codes)) // period) + 1)
        yield Block(codes, 0, b"sample%d\n" * len(numbers) % tuple(numbers))
