"""Checking the arrays that users give, and holding our own."""

from collections.abc import Iterable
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seqdice.alphabet import DNA, PROTEIN, Alphabet, as_alphabet
from seqdice.errors import InputError

Floats = NDArray[np.float64]


def as_floats(values: Any, what: str) -> Floats:
    """A copy, with at least one axis and one entry."""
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
    if not valid.all():
        place = np.argwhere(~valid)[0].tolist()
        raise InputError(f"{what} must be {rule}; found {values[*place]:g} at {place}.")


def as_finite(values: Any, what: str) -> Floats:
    array = as_floats(values, what)
    require(np.isfinite(array), array, what, "finite")
    return array


def as_counts(values: Any, faces: int | None = None, what: str = "Counts") -> Floats:
    """The last axis runs over the faces. Weighted counts need not be whole."""
    counts = as_floats(values, what)
    require((counts >= 0) & (counts < np.inf), counts, what, "finite and not negative")
    if faces is not None and counts.shape[-1] != faces:
        raise InputError(f"{what} must have {faces} entries a row; got the shape {counts.shape}.")
    return counts


def as_probabilities(values: Any, faces: int | None = None, what: str = "Probabilities") -> Floats:
    """Rows that sum to 1, but for rounding to a few decimals, which is then undone."""
    table = as_counts(values, faces, what)
    sums = table.sum(axis=-1, keepdims=True)
    if (wrong := np.abs(sums.ravel() - 1) > 1e-3).any():
        row = f"row {wrong.argmax()} sums" if table.ndim > 1 else "they sum"
        raise InputError(f"{what} must sum to 1; {row} to {sums.ravel()[wrong][0]:.6g}.")
    return frozen(np.where(np.abs(sums - 1) > 1e-14, table / sums, table))


def frozen(array: Any) -> Any:
    array.flags.writeable = False
    return array


def narrowed(counts: NDArray[Any]) -> NDArray[Any]:
    """In the smallest unsigned type that holds them."""
    return counts.astype(np.min_scalar_type(counts.max(initial=0)))


def alphabet_for(size: int, given: str | Alphabet | None) -> Alphabet:
    """DNA for 4 letters and protein for 20, unless an alphabet is given."""
    alphabet = {4: DNA, 20: PROTEIN}.get(size) if given is None else as_alphabet(given)
    if alphabet is None:
        raise InputError(f"For {size} letters, pass alphabet=sd.Alphabet(letters).")
    if alphabet.size != size:
        raise InputError(
            f"There are {size} letters, and the alphabet {alphabet} has {alphabet.size}."
        )
    return alphabet


def is_numeric(source: Any) -> bool:
    """Whether this is numbers, in arrays or lists, and not a source of sequences."""
    while isinstance(source, list | tuple) and source:
        source = source[0]
    kind = getattr(getattr(source, "dtype", None), "kind", "O")
    return isinstance(source, Real) or kind in "iuf"


def sparse_rows(values: Any, columns: Any, ends: Any, shape: tuple[int, int]) -> Any:
    """Compressed sparse rows, with 32-bit indices where they fit: scikit-learn takes no others."""
    from scipy.sparse import csr_array

    if max(*shape, len(values)) < 2**31:
        columns, ends = (
            np.asarray(part).astype(np.int32, casting="same_kind") for part in (columns, ends)
        )
    return csr_array((values, columns, ends), shape=shape)


def check_compressed(matrix: Any) -> None:
    """SciPy trusts a sparse matrix's indices, and its own check passes some that crash it."""
    if hasattr(matrix, "indptr"):
        matrix.check_format()
        if (np.diff(matrix.indptr) < 0).any():
            raise ValueError("its row offsets are out of order")


def in_order(array: Floats, given: Any, faces: Iterable[str]) -> Floats:
    """`array`, with its last axis put in the order of `faces` if pandas `given` named them."""
    labels = getattr(given, "columns", getattr(given, "index", None))
    if getattr(labels, "inferred_type", None) != "string":
        return array
    wanted, names = list(faces), list(labels)  # type: ignore[arg-type]
    if sorted(names) != sorted(wanted):
        wanted, names = (
            [own.upper().replace("U", "T") for own in each] for each in (wanted, names)
        )
    if sorted(names) != sorted(wanted):
        raise InputError(f"The labels {names[:20]} are not the letters or words {wanted[:20]}.")
    return frozen(array[..., np.argsort(names)[np.argsort(np.argsort(wanted))]].copy())
