"""Weights for the rows of an alignment, so that close relatives count less."""

import numpy as np

from seqdice import _kernels
from seqdice.arrays import Floats
from seqdice.checks import non_negative
from seqdice.errors import InputError
from seqdice.io.sequences.blocks import Codes
from seqdice.parallel import Workers, slices

_ROW_ALIGNMENT = 64  # bytes, as the kernel needs


def position_weights(matches: Codes, counts: Floats) -> Floats:
    """Each column divides 1 among its kinds of letter, and each kind's part among its rows.

    A row gets the mean over its letters. `counts` are those of `Alignment.counts`.
    """
    size = counts.shape[1] - 2
    letters = counts * (np.arange(size + 2) < size)
    divisors = letters * np.count_nonzero(letters, axis=1, keepdims=True)
    fractions = np.divide(1, divisors, np.zeros_like(letters), where=letters > 0)
    weights = sum(map(np.take, fractions, matches.T)) / (matches < size).sum(axis=1).clip(1)
    return weights / weights.mean() if weights.any() else weights + 1


def identity_weights(matches: Codes, identity: float, threads: int | None) -> Floats:
    """1 / the rows, itself among them, that agree with a row in this fraction of the columns."""
    if non_negative(identity, "identity") > 1:
        raise InputError(f"identity is a share of the columns, at most 1; got {identity:g}.")
    width = matches.shape[1]
    mismatches = int((1 - identity) * width + 1e-9)
    padded = np.pad(matches, [(0, 0), (0, -width % _ROW_ALIGNMENT)])
    _, firsts, distinct_of_row, copies = np.unique_all(padded.view(f"V{padded.shape[1]}").ravel())
    rows = padded[firsts]
    neighbours = np.empty(len(rows), np.int64)

    def count(part: slice) -> None:
        _kernels.identity.count_neighbours(rows[part], rows, copies, mismatches, neighbours[part])

    with Workers(threads) as workers:
        workers.run(count, slices(len(rows), 1 + (1 << 28) // rows.size))
    return 1 / neighbours[distinct_of_row]
