"""Simulating sequences from a chain in its stationary state."""

from collections.abc import Generator

import numpy as np

from seqdice._kernels.markov.random_sequences import walk
from seqdice.checks import whole_number
from seqdice.io.sequences.blocks import BREAK, Block, Coding
from seqdice.io.sequences.generated import Records
from seqdice.markov.sequence_model import Chain, SequenceModel
from seqdice.seeds import Rng, kernel_seed

_BLOCK_SIZE = 1 << 20


def sample_records(model: SequenceModel, length: int, records: int = 1, rng: Rng = None) -> Records:
    """Random sequences from a model, each starting from its stationary state.

    Parameters
    ----------
    model : SequenceModel
        Such as a `MarkovModel`.
    length : int
        Of each sequence, in letters.
    records : int
        How many. They are named sample1, sample2 and so on.
    rng : int or numpy.random.Generator, optional
        A seed, or a generator to draw from.

    Returns
    -------
    Records
        An iterator of (name, sequence) pairs, which any function takes as a source, once.

    Examples
    --------
    >>> from seqdice import MarkovModel, count_kmers
    >>> count_kmers(sample_records(MarkovModel.fit(b"GATTACA", 1), 100, 5, rng=0), 2).total
    495
    """
    length = whole_number(length, "length", 0)
    records = whole_number(records, "records", 0)
    chain = Chain.of(model, stationary=True)
    return Records(_blocks(chain, length, records, kernel_seed(rng)), Coding(chain.alphabet))


def _blocks(chain: Chain, length: int, records: int, seed: int) -> Generator[Block, None, None]:
    # Each row is made to end in exactly 1, so that rounding cannot draw a letter of probability 0.
    thresholds = np.concatenate(chain.tables).cumsum(axis=1)
    thresholds /= thresholds[:, -1:].copy()
    state = np.array([seed, 0], np.uint64)
    period = length + 1  # a record's codes, with the mark that opens it
    opened = 0
    for start in range(0, period * records, _BLOCK_SIZE):
        codes = np.zeros(min(_BLOCK_SIZE, period * records - start), np.uint8)
        marks = codes[-start % period :: period]
        marks[:] = BREAK
        walk(thresholds, state, codes)
        numbers = range(opened + 1, opened + len(marks) + 1)
        opened += len(marks)
        yield Block(codes, 0, b"sample%d\n" * len(numbers) % tuple(numbers))
