"""Small helpers for the arrays that we make."""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Term = TypeVar("Term")


def frozen(array: Any) -> Any:
    """The same array, made read-only."""
    array.flags.writeable = False
    return array


def narrowed(counts: NDArray[Any]) -> NDArray[Any]:
    """A copy of the counts in the smallest unsigned type that holds them."""
    return counts.astype(np.min_scalar_type(counts.max(initial=0)))


def sparse_rows(values: Any, columns: Any, ends: Any, shape: tuple[int, int]) -> Any:
    """Compressed sparse rows, with 32-bit indices where they fit: scikit-learn takes no others.

    Row i has the `values` and `columns` from ``ends[i]`` up to ``ends[i + 1]``.
    """
    from scipy.sparse import csr_array

    if max(*shape, len(values)) < 2**31:
        columns = np.asarray(columns).astype(np.int32, casting="same_kind")
        ends = np.asarray(ends).astype(np.int32, casting="same_kind")
    return csr_array((values, columns, ends), shape=shape)


def row_totals(counts: NDArray[Any]) -> NDArray[Any]:
    """The sum of each row."""
    return np.einsum("ij->i", counts)  # much faster than sum() on short rows


def aligned_zeros(*shape: int) -> Floats:
    """Zeros that begin on a cache line of 64 bytes, which makes vector loads faster."""
    size = int(np.prod(shape))
    spare = np.zeros(size + 8)
    start = (-spare.ctypes.data % 64) // 8  # doubles up to the next line
    return spare[start : start + size].reshape(shape)


def ranges(
    firsts: NDArray[np.int64], counts: NDArray[np.int64]
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Ranges of numbers end to end: which range each number is of, and the number."""
    owners = np.repeat(np.arange(len(counts)), counts)
    return owners, np.arange(len(owners)) + (firsts - counts.cumsum() + counts)[owners]


def compacted(
    terms: Iterable[Term], size: Callable[[Term], int], add: Callable[[Term, Term], Term]
) -> list[Term]:
    """The terms of a growing sparse sum, with the last ones added while they are of like size.

    Adding each small term to all that came before would take quadratic time.
    """
    terms = list(terms)
    while len(terms) > 1 and size(terms[-2]) <= 2 * size(terms[-1]):
        terms[-2:] = [add(*terms[-2:])]
    return terms
