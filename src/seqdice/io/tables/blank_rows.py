"""The rows of a text file or a sheet that hold no data: blank ones, and footnotes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seqdice.io.tables.arrow import as_mask, bytes_of, matches, pc
from seqdice.io.tables.reader import Batch

COMMENTS = "Left out as comments"

# Such as "# from Lee", "*estimated", "(12 rows)", or several words.
_FOOTNOTE = r"^\s*(#\s|[*†(]\D|\(\d+ \pL|\pL.*[\s:]\s*\S)"


def _is_blank(column: Any, has_types: bool) -> NDArray[np.bool_]:
    """Which cells are empty, or hold only spaces."""
    if has_types and column.type != "string":
        return as_mask(column.is_null())
    is_blank = pc.equal(pc.binary_length(column), 0)
    if b" " in (content := bytes_of(column)) or b"\t" in content or not content.isascii():
        is_blank = pc.or_(is_blank, pc.utf8_is_space(column))
    return as_mask(is_blank.fill_null(has_types))


def data_rows(whole: Batch, chosen: Sequence[int], has_types: bool) -> Batch:
    """The batch without its blank rows and footnotes, and with only some of its columns.

    Parameters
    ----------
    whole : Batch
        Rows with all the table's columns.
    chosen : sequence of int
        The places of the columns to keep.
    has_types : bool
        Whether a null is an empty cell, and not a word such as NA.
    """
    first, *rest = whole.columns
    is_dropped = np.ones(len(whole.numbers), bool)
    for column in reversed(rest):
        if not (is_dropped := is_dropped & _is_blank(column, has_types)).any():
            break
    is_footnote = np.zeros_like(is_dropped)
    if is_dropped.any():  # only the first cell of these rows can be filled
        if rest and first.type == "string":
            is_footnote = is_dropped & matches(first, _FOOTNOTE)
        is_dropped &= is_footnote | _is_blank(first, has_types)

    def kept(columns: Sequence[Any]) -> list[Any]:
        return [column.filter(~is_dropped) if is_dropped.any() else column for column in columns]

    columns = kept([whole.columns[at] for at in chosen])
    remarks = {**whole.remarks, "Left out as remarks": whole.numbers[is_footnote]}
    return Batch(columns, whole.numbers[~is_dropped], kept(whole.names), remarks)
