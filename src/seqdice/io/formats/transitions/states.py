"""Which rows and columns of a labelled table are states, and which column goes with each row."""

import re
from collections.abc import Callable, Sequence

import numpy as np

from seqdice.arrays import Floats
from seqdice.errors import InputError
from seqdice.io.grids.totals import SUM_NAME, agrees, is_total_name
from seqdice.io.spellings import folded, value_key

Labels = list[str] | None


def match_states(
    values: Floats, rows: Labels, columns: Labels, name: str, notes: list[str]
) -> tuple[Floats, Labels]:
    """A table without its totals, with its columns in the order of its rows; and the labels.

    Parameters
    ----------
    values : array of shape (rows, columns)
        Counts or probabilities.
    rows, columns : list of str, or None
        Their labels.
    name : str
        The table's name, for an error.
    notes : list of str
        Gains a sentence for whatever is left out or assumed.
    """
    if rows and all(re.fullmatch(r"\[\d+,\]", label) for label in rows):  # R's [1,] and [,1]
        rows = [label.strip("[,]") for label in rows]
    if columns and all(re.fullmatch(r"\[,\d+\]", label) for label in columns):
        columns = [label.strip("[,]") for label in columns]
    total_places = _margins(values, rows, columns, name)
    sides = [list(rows or ()), list(columns or ())]
    for axis, kind in enumerate(["row", "column"]):
        labels = sides[axis]
        if (at := total_places[axis]) is not None:
            values = np.delete(values, at, axis)
            label = repr(labels.pop(at)) if labels else "at the end"
            notes.append(f"Left out as totals: the {kind} {label}.")
        if len(set(labels)) < len(labels):
            raise InputError(f"{name}: two {kind}s have the same label.")
    rows, columns = sides
    if rows and columns:
        values = _in_order_of_rows(values, rows, columns, name, notes)
    return values, rows or columns or None


def _is_sum_of_other_rows(values: Floats, at: int) -> bool:
    if len(values) < 3 or not values[at].any():
        return False
    with np.errstate(all="ignore"):
        sums = np.delete(values, at, 0).sum(axis=0)
    return all(map(agrees, values[at].tolist(), sums.tolist(), [len(values)] * len(sums)))


def _is_average_of_other_rows(values: Floats, at: int) -> bool:
    """Whether a row lies between the others in every column.

    Under rows of fractions, a pivot table puts the fractions of the whole, and not their sum.
    """
    others = np.delete(values, at, 0)
    row = values[at]
    return len(others) > 1 and all((others.min(axis=0) <= row) & (row <= others.max(axis=0)))


def _named_total(labels: Labels) -> int | None:
    """The place of the last label or the first, if it is empty or names a total."""
    if not labels:
        return None
    ends = len(labels) - 1, 0
    return next((at for at in ends if not labels[at] or is_total_name(labels[at])), None)


def _margins(
    values: Floats, rows: Labels, columns: Labels, name: str
) -> tuple[int | None, int | None]:
    """The places of the row and of the column of totals."""
    height, width = values.shape
    row, column = _named_total(rows), _named_total(columns)
    if height == width and not (rows and columns):  # one set of labels serves both
        row = column = column if row is None else row
    if row is not None and column is not None:
        row_adds_up = _is_sum_of_other_rows(np.delete(values, column, 1), row)
        column_adds_up = _is_sum_of_other_rows(np.delete(values, row, 0).T, column)
        are_fractions = np.isin(values[:, column], (1, 100)).all()
        is_mean = are_fractions and _is_average_of_other_rows(values, row)
        if column_adds_up and (row_adds_up or is_mean):
            return row, column
        label = (rows or columns or [""])[row]
        if (row_adds_up or column_adds_up) and re.search(SUM_NAME, label):
            raise InputError(
                f"{name}: {label!r} could be a state or the totals, since only its "
                f"{'row' if row_adds_up else 'column'} adds up. Delete its row and its column, or "
                "give the state another name."
            )
        return None, None
    if row is not None:
        is_total = _is_sum_of_other_rows(values, row) or _is_average_of_other_rows(values, row)
        return row if is_total and height > width else None, None
    if width > height:
        at = width - 1 if column is None else column
        is_spare = column is not None or (columns and rows and columns[at] not in rows)
        return None, at if is_spare and _is_sum_of_other_rows(values.T, at) else None
    if _is_sum_of_other_rows(values, -1) and _is_sum_of_other_rows(values.T, -1):
        raise InputError(
            f"{name}: the last row and column are the sums of the others, so they could be totals "
            "or a state. Label them Total, or move that state to another place."
        )
    return None, None


def _shared_length(labels: Sequence[str]) -> int:
    """The length of the start that the labels have in common."""
    are_same = [len(set(letters)) == 1 for letters in zip(*labels, strict=False)]
    return [*are_same, False].index(False)


def _without_affixes(labels: Sequence[str]) -> list[object]:
    """The labels without what they share: A and B from "to A" and "to B", 1 and 2 from X1, X2."""
    labels = [folded(label) for label in labels]
    start = _shared_length(labels)
    end = _shared_length([label[start:][::-1] for label in labels])
    return [value_key(label[start : len(label) - end]) for label in labels]


# Ways to match the labels of columns with those of rows, the strictest first.
_KEYS: list[Callable[[Sequence[str]], list[object]]] = [
    list,
    lambda labels: [value_key(label) for label in labels],
    lambda labels: [value_key(folded(label)) for label in labels],
    lambda labels: [re.sub(r"[\W_]+", ".", folded(label)) for label in labels],  # R's spelling
    _without_affixes,
]


def _in_order_of_rows(
    values: Floats, rows: list[str], columns: list[str], name: str, notes: list[str]
) -> Floats:
    """The matrix with a column for each row, in their order, if their labels can be matched."""
    for keys in _KEYS:
        places = {key: at for at, key in enumerate(keys(rows))}
        order = [places.get(key, -1) for key in keys(columns)]
        if -1 not in order and len(set(order)) == len(order) and len(places) == len(rows):
            square = np.zeros((len(rows), len(rows)))
            square[:, order] = values
            unentered = ", ".join(repr(rows[at]) for at in np.setdiff1d(range(len(rows)), order))
            if unentered:
                notes.append(f"Nothing enters {unentered}, for which there is no column.")
            return square
    row_keys, column_keys = ({folded(label): label for label in side} for side in (rows, columns))
    if row_keys.keys() & column_keys.keys():
        for key, label in row_keys.items():
            if key not in column_keys:
                raise InputError(f"{name}: the row {label!r} has no column.")
        rowless = [label for key, label in column_keys.items() if key not in row_keys]
        label = (rowless or columns)[0]
        raise InputError(
            f"{name}: the column {label!r} has no row of numbers. If nothing leaves that state, "
            "give it a row with 1 in its own column."
        )
    notes.append("The labels of the columns are not those of the rows, so they are taken in order.")
    return values
