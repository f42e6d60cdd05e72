"""A table on one sheet of a workbook, held in memory."""

import re
from collections.abc import Iterator, Sequence
from itertools import repeat
from types import NoneType
from typing import Any

import numpy as np

from seqdice.io.grids.workbook import Sheet, cell_text
from seqdice.io.tables.arrow import is_text, matches, pa
from seqdice.io.tables.blank_rows import COMMENTS, data_rows
from seqdice.io.tables.header import Header
from seqdice.io.tables.reader import BATCH_ROWS, MOST_NAME_COLUMNS, Batch, Options, Reader
from seqdice.parallel import slices


class Workbook(Reader):
    """The table on a sheet, as Arrow arrays. Its rows have the sheet's numbers."""

    def __init__(self, sheet: Sheet, header: Header, options: Options, size: int | None) -> None:
        self.name, self.notes = sheet.name, header.notes
        self.size = size
        self.advice = "".join(f" {note} Pass --sheet for another." for note in sheet.notes)
        self._first_row = header.last_row.number + 1
        by_column = list(zip(*sheet.values[header.last_row.number :], strict=True))
        columns = [_as_arrow(cells, options.decimal or ".") for cells in by_column]
        columns = columns or [pa.nulls(0) for _ in header.names]
        # The table need not start in column A.
        indent = next(at for at, name in enumerate(header.names) if name or columns[at].drop_null())
        self.header, self._columns = header.names[indent:], columns[indent:]
        self._names = [column for column in columns[indent : header.width] if is_text(column)]
        first = self._columns[0]
        self._is_comment = matches(first, "^#") if is_text(first) else np.zeros(len(first), bool)
        for at in np.flatnonzero(self._is_comment):  # Arrow cannot run the whole pattern
            self._is_comment[at] = bool(re.match(header.comment, f"{first[at].as_py()}\t"))

    def batches(self, columns: Sequence[int], last_pass: bool) -> Iterator[Batch]:
        for rows in slices(len(self._is_comment), BATCH_ROWS):
            numbers = self._first_row + np.arange(rows.start, rows.stop)
            is_data = ~self._is_comment[rows]
            cells = [column[rows].filter(is_data) for column in self._columns]
            names = [column[rows].filter(is_data) for column in self._names[:MOST_NAME_COLUMNS]]
            whole = Batch(cells, numbers[is_data], names, {COMMENTS: numbers[~is_data]})
            position = (self.size or 0) * rows.stop // len(self._is_comment)
            yield data_rows(whole, columns, self.has_types)._replace(position=position)


def _as_arrow(cells: Sequence[Any], mark: str) -> Any:
    """A sheet's column as numbers if it holds nothing else, and otherwise as text."""
    types = set(map(type, cells)) - {NoneType}
    if types <= {int, float}:
        return pa.array(cells, pa.float64())
    if types == {str}:
        return pa.array(cells, pa.string())
    return pa.array(map(cell_text, cells, repeat(mark)), pa.string())
