"""Checking the numbers and arrays that users give.

Each check raises `InputError`. Its `name` or `what` is how the message refers to the argument.
"""

import math
from collections.abc import Callable, Iterable
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seqdice.alphabet import ALPHABET_BY_SIZE, Alphabet, as_alphabet
from seqdice.arrays import Floats, frozen
from seqdice.errors import InputError
from seqdice.labels import in_order


def whole_number(value: object, name: str, least: int) -> int:
    """`value` as an int, provided that it is one and is at least `least`."""
    if not isinstance(value, Integral) or isinstance(value, bool) or int(value) < least:
        raise InputError(f"{name} must be a whole number, {least} or more; got {value!r}.")
    return int(value)


def finite(value: object, name: str) -> float:
    """`value` as a float, provided that it is a finite number."""
    if not isinstance(value, Real) or not math.isfinite(value):
        raise InputError(f"{name} must be a finite number; got {value!r}.")
    return float(value)


def non_negative(value: object, name: str) -> float:
    """`value` as a float, provided that it is a finite number and not below zero."""
    if not isinstance(value, Real) or not 0 <= float(value) < math.inf:
        raise InputError(f"{name} must be a finite number, 0 or more; got {value!r}.")
    return float(value)


def fraction(value: object, name: str) -> float:
    """`value` as a float, provided that it lies strictly between 0 and 1."""
    if not isinstance(value, Real) or not 0 < float(value) < 1:
        raise InputError(f"{name} must lie between 0 and 1; got {value!r}.")
    return float(value)


def as_floats(values: Any, what: str) -> Floats:
    """A float64 copy of real numbers, which must have at least one axis and one entry."""
    try:
        array = np.asarray(values)
        if array.dtype.kind not in "biufO":
            raise TypeError
        array = array.astype(float, order="C")
    except (TypeError, ValueError):
        raise InputError(f"{what} must be real numbers, in rows of one length.") from None
    if array.ndim == 0 or array.size == 0:
        raise InputError(f"{what} must be an array of numbers; got the shape {array.shape}.")
    return array


def require(valid: Any, values: Floats, what: str, rule: str) -> None:
    """Refuse the first of `values` that the mask `valid` does not mark, as not being `rule`."""
    if not valid.all():
        place = np.argwhere(~valid)[0].tolist()
        raise InputError(f"{what} must be {rule}; found {values[*place]:g} at {place}.")


def as_finite(values: Any, what: str) -> Floats:
    """A float64 copy of an array of finite numbers."""
    array = as_floats(values, what)
    require(np.isfinite(array), array, what, "finite")
    return array


def as_counts(values: Any, faces: int | None = None, what: str = "Counts") -> Floats:
    """A float64 copy of counts, whose last axis runs over the faces. They need not be whole."""
    counts = as_floats(values, what)
    require((counts >= 0) & (counts < np.inf), counts, what, "finite and not negative")
    return _with_faces(counts, faces, what)


def _with_faces(array: Floats, faces: int | None, what: str) -> Floats:
    """The array, provided that its last axis has `faces` entries, if that is given."""
    if faces is not None and array.shape[-1] != faces:
        raise InputError(f"{what} must have {faces} entries a row; got the shape {array.shape}.")
    return array


def check_entries(values: NDArray[Any], place: Callable[[int], str]) -> None:
    """Refuse what cannot be a probability or a count. `place` names an entry of the flat array."""
    if values.size and not (values.min() >= 0 and values.max() < np.inf):
        bad = int(np.argmin((values >= 0) & (values < np.inf)))
        raise InputError(f"{place(bad)}: {values[bad]} is not a probability.")


def check_sums(sums: Floats, tolerance: float, row: Callable[[int], str], advice: str = "") -> None:
    """Refuse a distribution that does not sum to 1. `row` names one by its place in `sums`."""
    if len(wrong := np.flatnonzero(np.abs(sums - 1) > tolerance)):
        others = f" (and {len(wrong) - 1:,} more do not)" if len(wrong) > 1 else ""
        first = wrong[0]
        message = f"{row(first)} sums to {sums[first]:.12g}, not 1{others}. {advice}"
        raise InputError(message.strip())


def rounding_of(given: Any) -> float:
    """How far from 1 the rounding of its type can take a sum, with no decimals left off."""
    has_numpy_type = isinstance(getattr(given, "dtype", None), np.dtype)
    dtype = given.dtype if has_numpy_type else np.asarray(given).dtype
    return max(1e-9, 16 * float(np.finfo(dtype).eps)) if dtype.kind == "f" else 1e-9


def as_probabilities(
    values: Any,
    faces: int | None = None,
    what: str = "Probabilities",
    *,
    labels: Iterable[str] | None = None,
    decimals: bool = True,
    row_name: Callable[[int], str] = "Row {}".format,
) -> Floats:
    """A read-only copy of distributions along the last axis, each made to sum to 1 exactly.

    Parameters
    ----------
    values : array of shape (..., faces)
        The probabilities, as the user gave them.
    faces : int, optional
        How long the last axis must be.
    what : str
        The argument's name in a message.
    labels : iterable of str, optional
        If given, a pandas object's last axis is matched to them.
    decimals : bool
        Whether to accept numbers that were rounded to a few decimals. A chain's long run can turn
        on smaller differences than that, so its transitions are held to their type's precision.
    row_name : callable
        A row's name in a message, from its number.
    """
    table = _with_faces(as_floats(values, what), faces, what)
    if labels is not None:
        table = in_order(table, values, labels, what)

    def row(number: int) -> str:
        return f"{what}: {row_name(number) if table.ndim > 1 else 'the row'}"

    check_entries(table.ravel(), lambda entry: row(entry // table.shape[-1]))
    sums = np.einsum("...a->...", table)[..., None]
    check_sums(sums.ravel(), 1e-3 if decimals else rounding_of(values), row)
    return frozen(np.divide(table, sums, out=table, where=np.abs(sums - 1) > 1e-14))


def alphabet_for(size: int, given: str | Alphabet | None) -> Alphabet:
    """The alphabet of `size` letters: the one given, or else DNA for 4 and protein for 20."""
    alphabet = ALPHABET_BY_SIZE.get(size) if given is None else as_alphabet(given)
    if alphabet is None:
        raise InputError(f"For {size} letters, pass alphabet=sd.Alphabet(letters).")
    if alphabet.size != size:
        found = f"the alphabet {alphabet} has {alphabet.size}"
        raise InputError(f"There are {size} letters, and {found}.")
    return alphabet


def is_numeric(source: Any) -> bool:
    """Whether this is numbers, in arrays or lists, and not a source of sequences."""
    while isinstance(source, list | tuple) and source:
        source = source[0]
    kind = getattr(getattr(source, "dtype", None), "kind", "O")
    return isinstance(source, Real) or kind in "iuf"


def check_compressed(matrix: Any) -> None:
    """Raise ValueError if a sparse matrix from a file has indices that are not valid.

    SciPy trusts them, and its own check passes some that crash it.
    """
    if hasattr(matrix, "indptr"):
        matrix.check_format()
        if (np.diff(matrix.indptr) < 0).any():
            raise ValueError("its row offsets are out of order")


def significance(value: float, what: str) -> float:
    """A threshold for p or q. Unlike a `fraction` it may be 1, which lets everything pass."""
    if not 0 < non_negative(value, what) <= 1:
        raise InputError(f"{what} must be above 0 and at most 1; got {value!r}.")
    return value
