"""Which rows and columns of a labelled table are states, and which column goes with each row."""

import re
from collections.abc import Callable, Sequence
from itertools import takewhile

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
        Of the table, for an error.
    notes : list of str
        Gains a sentence for whatever is left out or assumed.
    """
    if rows and all(re.fullmatch(r"\[\d+,\]", label) for label in rows):  # R's [1,] and [,1]
        rows = [label.strip("[,]") for label in rows]
    if columns and all(re.fullmatch(r"\[,\d+\]", label) for label in columns):
        columns = [label.strip("[,]") for label in columns]
    total_row, total_column = _margins(values, rows, columns, name)
    for axis, (at, labels) in enumerate([(total_row, rows), (total_column, columns)]):
        if at is not None:
            values = np.delete(values, at, axis)
            label = repr(labels[at]) if labels else "at the end"
            notes.append(f"Left out as totals: the {('row', 'column')[axis]} {label}.")
    rows, columns = _without(rows, total_row), _without(columns, total_column)
    for kind, labels in (("rows", rows), ("columns", columns)):
        if labels and len(set(labels)) < len(labels):
            raise InputError(f"{name}: two {kind} have the same label.")
    if rows and columns:
        values = _in_order_of_rows(values, rows, columns, name, notes)
    return values, rows or columns


def _without(labels: Labels, place: int | None) -> Labels:
    return labels and [label for at, label in enumerate(labels) if at != place]


def _is_sum_of_other_rows(values: Floats, at: int) -> bool:
    if len(values) < 3 or not values[at].any():
        return False
    with np.errstate(all="ignore"):
        sums = np.delete(values, at, 0).sum(axis=0)
    return all(map(agrees, values[at].tolist(), sums.tolist(), [len(values)] * len(sums)))


def _is_average_of_other_rows(values: Floats, at: int) -> bool:
    """Under rows of shares, a pivot table puts the shares of the whole, and not their sum."""
    others = np.delete(values, at, 0)
    if len(others) < 2:
        return False
    return bool(((others.min(axis=0) <= values[at]) & (values[at] <= others.max(axis=0))).all())


def _named_total(labels: Labels) -> int | None:
    places = (len(labels) - 1, 0) if labels else ()
    return next(
        (at for at in places if labels and (not labels[at] or is_total_name(labels[at]))), None
    )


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
        are_shares = np.isin(values[:, column], (1, 100)).all()
        if column_adds_up and (
            row_adds_up or (are_shares and _is_average_of_other_rows(values, row))
        ):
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
    last_row, last_column = (_is_sum_of_other_rows(side, -1) for side in (values, values.T))
    if width > height:
        column = width - 1 if column is None else column
        is_unmatched = columns and rows and columns[column] not in rows
        is_total = (is_unmatched or _named_total(columns) is not None) and _is_sum_of_other_rows(
            values.T, column
        )
        return None, column if is_total else None
    if last_row and last_column:
        raise InputError(
            f"{name}: the last row and column are the sums of the others, so they could be totals "
            "or a state. Label them Total, or move that state to another place."
        )
    return None, None


def _shared_length(labels: Sequence[str]) -> int:
    """Of the start that they have in common."""
    by_place = zip(*labels, strict=False)
    return len(list(takewhile(lambda letters: len(set(letters)) == 1, by_place)))


def _without_affixes(labels: Sequence[str]) -> list[object]:
    """Such as A and B, from "to A" and "to B"; or 1 and 2, from R's X1 and X2."""
    labels = [folded(label) for label in labels]
    start = _shared_length(labels)
    end = _shared_length([label[start:][::-1] for label in labels])
    return [value_key(label[start : len(label) - end]) for label in labels]


_KEYS: list[Callable[[Sequence[str]], list[object]]] = [
    list,
    lambda labels: [value_key(label) for label in labels],
    lambda labels: [value_key(folded(label)) for label in labels],
    lambda labels: [
        re.sub(r"[\W_]+", ".", folded(label)) for label in labels
    ],  # as R respells them
    _without_affixes,
]


def _in_order_of_rows(
    values: Floats, rows: list[str], columns: list[str], name: str, notes: list[str]
) -> Floats:
    for keys in _KEYS:
        places = {key: at for at, key in enumerate(keys(rows))}
        order = [places.get(key, -1) for key in keys(columns)]
        if -1 not in order and len(set(order)) == len(order) and len(places) == len(rows):
            square = np.zeros((len(rows), len(rows)))
            square[:, order] = values
            if never_entered := [repr(rows[at]) for at in sorted({*range(len(rows))} - {*order})]:
                notes.append(
                    f"Nothing enters {', '.join(never_entered)}, for which there is no column."
                )
            return square
    row_keys, column_keys = ({folded(label): label for label in side} for side in (rows, columns))
    if row_keys.keys() & column_keys.keys():
        for key, label in row_keys.items():
            if key not in column_keys:
                raise InputError(f"{name}: the row {label!r} has no column.")
        label = next(
            (label for key, label in column_keys.items() if key not in row_keys), columns[0]
        )
        raise InputError(
            f"{name}: the column {label!r} has no row of numbers. If nothing leaves that state, "
            "give it a row with 1 in its own column."
        )
    notes.append("The labels of the columns are not those of the rows, so they are taken in order.")
    return values
