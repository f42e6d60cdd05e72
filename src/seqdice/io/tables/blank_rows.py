"""The rows of a text file or a sheet that hold no data: blank ones, and footnotes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seqdice.io.tables.reader import MOST_NAME_COLUMNS, Batch, RowNumbers, bytes_of, matches, pc

COMMENTS = "Left out as comments"

_REMARK = r"^\s*(#\s|[*†(]\D|\(\d+ \pL|\pL.*[\s:]\s*\S)"


def _is_blank(column: Any, has_types: bool) -> NDArray[np.bool_]:
    if has_types and column.type != "string":
        return np.asarray(column.is_null(), bool)
    is_blank = pc.equal(pc.binary_length(column), 0)
    if b" " in (content := bytes_of(column)) or b"\t" in content or not content.isascii():
        is_blank = pc.or_(is_blank, pc.utf8_is_space(column))
    return np.asarray(is_blank.fill_null(has_types), bool)


def data_rows(
    columns: Sequence[Any],
    numbers: RowNumbers,
    chosen: Sequence[int],
    name_columns: Sequence[int],
    remarks: dict[str, RowNumbers],
    has_types: bool,
) -> Batch:
    """A batch of the rows that hold data.

    Parameters
    ----------
    columns : sequence of Arrow arrays
        All of the table's.
    numbers : array
        Of the rows.
    chosen, name_columns : sequence of int
        The places of the batch's `columns` and of its `names`.
    remarks : dict
        The batch's, so far.
    has_types : bool
        Whether a null is an empty cell, and not a word such as NA.
    """
    filler = np.ones(len(numbers), bool)
    for column in reversed(columns[1:]):
        if not (filler := filler & _is_blank(column, has_types)).any():
            break
    if filler.any():  # only the first cell of these rows can be filled
        is_remark = np.zeros_like(filler)
        if len(columns) > 1 and columns[0].type == "string":
            is_remark = filler & matches(columns[0], _REMARK)
        remarks["Left out as remarks"] = numbers[is_remark]
        filler &= is_remark | _is_blank(columns[0], has_types)

    has_filler = filler.any()

    def kept(places: Sequence[int]) -> list[Any]:
        return [columns[at].filter(~filler) if has_filler else columns[at] for at in places]

    return Batch(kept(chosen), numbers[~filler], kept(name_columns[:MOST_NAME_COLUMNS]), remarks)
