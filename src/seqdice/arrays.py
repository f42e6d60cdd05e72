"""Small helpers for the arrays that we make."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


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
