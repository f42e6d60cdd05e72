"""Checking that the rows of a user's table are probability distributions."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seqdice.errors import InputError


def as_numbers(values: Any, what: str) -> NDArray[Any]:
    """A two-dimensional array of real numbers, in the type that it came in."""
    try:
        array = np.asarray(values)
        if array.dtype.kind == "O":
            array = array.astype(float)
    except (TypeError, ValueError):
        raise InputError(f"{what} must be numbers, in rows of one length.") from None
    if array.dtype.kind not in "biuf" or array.ndim != 2 or array.size == 0:
        raise InputError(
            f"{what} must be a table of real numbers; got shape {array.shape} of {array.dtype}."
        )
    return array


def sum_tolerance(dtype: np.dtype[Any]) -> float:
    """How far from 1 a row may sum: rounding error, but not rounded decimals."""
    return max(1e-9, 16 * float(np.finfo(dtype).eps)) if dtype.kind == "f" else 0.0


def check_entries(values: NDArray[Any], place: Callable[[int], str]) -> None:
    """`place` names an entry of the flat array."""
    if values.size and not (values.min() >= 0 and values.max() < np.inf):
        bad = int(np.argmin((values >= 0) & (values < np.inf)))
        raise InputError(f"{place(bad)}: {values[bad]} is not a probability.")


def check_sums(
    sums: NDArray[np.float64], tolerance: float, name: Callable[[int], str], advice: str = ""
) -> None:
    wrong = np.flatnonzero(np.abs(sums - 1) > tolerance)
    if len(wrong):
        others = f" (and {len(wrong) - 1:,} more do not)" if len(wrong) > 1 else ""
        raise InputError(
            f"{name(wrong[0])} sums to {sums[wrong[0]]:.12g}, not 1{others}. {advice}".strip()
        )
