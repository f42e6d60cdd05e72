"""The labels of pandas objects. They are matched or refused, and never read past.

An axis that is merely numbered 0, 1, 2, ... has no labels, and is read by position.
"""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seqdice.alphabet import NAMED
from seqdice.errors import InputError

_SHOWN = 20


def _axes(given: Any) -> list[Any]:
    """Polars and Arrow name their columns only."""
    if hasattr(given, "axes") and hasattr(given, "index"):
        return list(given.axes)
    columns = getattr(given, "column_names", getattr(given, "columns", None))
    if isinstance(columns, list) and columns != [f"column_{at}" for at in range(len(columns))]:
        return [range(0), columns]
    return []


def labels_of(given: Any, axis: int = -1) -> list[str] | None:
    """The labels along an axis, as text; None for an array, or an axis that is only numbered."""
    if not (axes := _axes(given)):
        return None
    labels = list(map(str, axes[axis]))
    return None if labels == list(map(str, range(len(labels)))) else labels


def names_of(given: Any, axis: int = -1) -> list[str] | None:
    """`labels_of`, but not for an axis that is numbered from 1 either."""
    labels = labels_of(given, axis)
    return None if labels == [str(at + 1) for at in range(len(labels or ()))] else labels


def in_order(
    array: NDArray[Any], given: Any, wanted: Iterable[str] | None, what: str, axis: int = -1
) -> NDArray[Any]:
    """`array`, the values of `given`, with one axis put in the order of the `wanted` labels.

    Case and the choice of T or U do not matter. With nothing `wanted`, letters of DNA, RNA or
    protein are put in alphabet order, which is how every other argument has them.
    """
    if (labels := labels_of(given, axis)) is None:
        return array
    if (wanted := list(wanted or ()) or standard_order(labels)) == labels:
        return array
    for spelling in (str, _plain_spelling):
        places = {spelling(label): place for place, label in enumerate(labels)}
        if len(places) == len(labels) and sorted(places) == sorted(map(spelling, wanted)):
            ordered = array.take([places[spelling(label)] for label in wanted], axis)
            ordered.flags.writeable = array.flags.writeable
            return ordered
    if names_of(given, axis) is None:
        return array
    raise InputError(
        f"{what}: the labels {labels[:_SHOWN]} are not {wanted[:_SHOWN]}. To go by position, "
        "pass .to_numpy()."
    )


def by_state(square: Any, given: Any, what: str) -> tuple[Any, list[str] | None]:
    """A matrix between states with its columns in the order of its rows, and the states' labels."""
    rows, columns = labels_of(given, axis=0), labels_of(given, axis=1)
    if rows is None and columns is None:
        return square, None
    numbers = list(map(str, range(len(square))))
    if sorted(rows or numbers) == sorted(columns or numbers):
        places = {label: place for place, label in enumerate(columns or numbers)}
        if len(places) == len(square):
            return square[:, [places[label] for label in rows or numbers]], rows
    if rows is None or columns is None:  # only one side is labelled
        return square, rows or columns
    return in_order(square, given, rows, f"{what}, by its columns"), rows


def standard_order(labels: Sequence[str]) -> list[str]:
    """In alphabet order if they are the letters of a named alphabet, and otherwise as they are."""
    letters = sorted(map(_plain_spelling, labels))
    is_alphabet = any(letters == list(alphabet.letters) for alphabet in NAMED.values())
    return sorted(labels, key=_plain_spelling) if is_alphabet else list(labels)


def faces_of(given: Any) -> list[str] | None:
    """The labels of the last axis, as `in_order` leaves them when nothing is wanted."""
    labels = names_of(given)
    return labels and standard_order(labels)


def same_labels(first: Sequence[str], second: Sequence[str]) -> bool:
    """In the same order too."""
    return list(map(_plain_spelling, first)) == list(map(_plain_spelling, second))


def _plain_spelling(label: str) -> str:
    return label.upper().replace("U", "T")


def require_same_rows(**named: Any) -> None:
    """Arguments whose rows go together must not have indexes that say otherwise."""
    indexed = [(name, given.index) for name, given in named.items() if hasattr(given, "axes")]
    for name, index in indexed[1:]:
        first_name, first = indexed[0]
        if len(index) != len(first) or index.equals(first):
            continue  # a wrong length has an error of its own
        # Bare numbering beside other labels says nothing, unless those are the same numbers.
        numbered = any(np.array_equal(own, np.arange(len(own))) for own in (index, first))
        if not numbered or index.isin(first).all():
            raise InputError(
                f"The indexes of {first_name} and {name} differ, so their rows may not belong "
                f"together. Match them, as in {name}.loc[{first_name}.index], or pass "
                f"{name}.to_numpy() to go by position."
            )
