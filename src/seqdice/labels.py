"""The labels of pandas objects. They are matched or refused, and never read past.

An axis that is merely numbered 0, 1, 2, ... has no labels, and is read by position.
"""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seqdice.alphabet import Alphabet, named_with
from seqdice.errors import InputError

_SHOWN = 20


def _axes(given: Any) -> list[Any]:
    """The labels along each axis of a series or a data frame; an empty list for anything else.

    Polars and Arrow name only their columns, and Polars makes up "column_0" and so on if it must.
    """
    if hasattr(given, "axes") and hasattr(given, "index"):
        return list(given.axes)
    columns = getattr(given, "column_names", getattr(given, "columns", None))
    if isinstance(columns, list) and columns != [f"column_{at}" for at in range(len(columns))]:
        return [range(0), columns]
    return []


def _as_text(label: Any) -> str:
    """A label as text. 1.0 is "1", as after a shift, and a MultiIndex's tuple spells a word."""
    if isinstance(label, tuple):
        return "".join(map(_as_text, label))
    return str(int(label) if isinstance(label, float) and label.is_integer() else label)


def _is_numbering(labels: Sequence[str]) -> bool:
    """Whether these are the numbers from 0 or from 1, in any order."""
    return any(set(labels) == {str(at + first) for at in range(len(labels))} for first in (0, 1))


def labels_of(given: Any, axis: int = -1) -> list[str] | None:
    """The labels along an axis, as text; None for an array, or an axis that is only numbered."""
    if not (axes := _axes(given)):
        return None
    labels = list(map(_as_text, axes[axis]))
    return None if labels == list(map(str, range(len(labels)))) else labels


def names_of(given: Any, axis: int = -1) -> list[str] | None:
    """The labels along an axis; None also if they only number it in another order, or from 1."""
    labels = labels_of(given, axis)
    return None if labels is None or _is_numbering(labels) else labels


def in_order(
    array: NDArray[Any], given: Any, wanted: Iterable[str] | None, what: str, axis: int = -1
) -> NDArray[Any]:
    """Put one axis of `array`, which has the values of `given`, in the order of `wanted` labels.

    Case and the choice of T or U do not matter. With nothing `wanted`, letters of DNA, RNA or
    protein are put in alphabet order, which is how every other argument has them. Labels that only
    number the axis, as those of `value_counts` may, are put in the order of their numbers.
    """
    if (labels := labels_of(given, axis)) is None:
        return array
    wanted = list(wanted or ()) or standard_order(labels)
    if wanted == labels:
        return array
    for spelling in (str, _plain_spelling):  # exactly first, since "a" and "A" may both be labels
        places = {spelling(label): place for place, label in enumerate(labels)}
        if len(places) == len(labels) and sorted(places) == sorted(map(spelling, wanted)):
            ordered = array.take([places[spelling(label)] for label in wanted], axis)
            ordered.flags.writeable = array.flags.writeable
            return ordered
    if _is_numbering(labels):
        return in_order(array, given, None, what, axis)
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
    states, targets = rows or numbers, columns or numbers
    if {label[1:] for label in targets if label[:1] in "VX"} == set(states):
        columns = targets = [label[1:] for label in targets]  # R writes V1 or X1 for the column 1
    if sorted(states) == sorted(targets) and len(set(targets)) == len(square):
        places = {label: place for place, label in enumerate(targets)}
        return square[:, [places[label] for label in states]], rows
    if rows is None or columns is None:  # only one side is labelled
        return square, rows or columns
    return in_order(square, given, rows, f"{what}, by its columns"), rows


def standard_order(labels: Sequence[str]) -> list[str]:
    """The labels, sorted if they are a numbering or the letters of a named alphabet."""
    if _is_numbering(labels):
        return sorted(labels, key=int)
    is_alphabet = named_with(map(_plain_spelling, labels)) is not None
    return sorted(labels, key=_plain_spelling) if is_alphabet else list(labels)


def faces_of(given: Any) -> list[str] | None:
    """The labels of the last axis, as `in_order` leaves them when nothing is wanted."""
    labels = names_of(given)
    return None if labels is None else standard_order(labels)


def alphabet_named_by(given: Any) -> Alphabet | None:
    """The alphabet whose letters are the labels of the last axis, if there is one."""
    return named_with(label.upper() for label in labels_of(given) or ())


def same_labels(first: Sequence[str], second: Sequence[str]) -> bool:
    """Whether the labels and their order agree, apart from case and the choice of T or U."""
    return list(map(_plain_spelling, first)) == list(map(_plain_spelling, second))


def _plain_spelling(label: str) -> str:
    return label.upper().replace("U", "T")


def require_same_rows(**named: Any) -> None:
    """Refuse arguments whose rows go together, if their pandas indexes say otherwise."""
    indexed = [(name, given.index) for name, given in named.items() if hasattr(given, "axes")]
    for name, index in indexed[1:]:
        first_name, first = indexed[0]
        if len(index) != len(first) or index.equals(first):
            continue  # a wrong length has an error of its own
        # Bare numbering beside other labels says nothing, unless those are the same numbers.
        numbered = any(np.array_equal(each, np.arange(len(each))) for each in (index, first))
        if not numbered or index.isin(first).all():
            raise InputError(
                f"The indexes of {first_name} and {name} differ, so their rows may not belong "
                f"together. Match them, as in {name}.loc[{first_name}.index], or pass "
                f"{name}.to_numpy() to go by position."
            )
