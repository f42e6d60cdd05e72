"""A table on one sheet of a workbook, held in memory."""

import re
from collections.abc import Iterator, Sequence
from itertools import repeat
from types import NoneType
from typing import Any

import numpy as np

from seqdice.io.grids.workbook import Sheet, cell_text
from seqdice.io.tables.blank_rows import COMMENTS, data_rows
from seqdice.io.tables.header import Header
from seqdice.io.tables.reader import BATCH_ROWS, Batch, Options, Reader, matches, pa
from seqdice.parallel import slices


class Workbook(Reader):
    def __init__(self, sheet: Sheet, header: Header, options: Options) -> None:
        self.name, self.notes = sheet.name, header.notes
        self._first_row = header.last_row.number + 1
        by_column = list(zip(*sheet.values[header.last_row.number :], strict=True))
        columns = [_as_arrow(cells, options.decimal or ".") for cells in by_column]
        columns = columns or [pa.nulls(0) for _ in header.names]
        # The table need not start in column A.
        indent = next(
            at
            for at, (name, column) in enumerate(zip(header.names, columns, strict=True))
            if name or column.null_count < len(column)
        )
        self.header, self._columns = header.names[indent:], columns[indent:]
        self._width = max(header.width - indent, 0)
        self._is_comment = np.zeros(len(first := self._columns[0]), bool)
        if first.type == "string":
            for at in np.flatnonzero(matches(first, "^#")):
                self._is_comment[at] = (
                    re.match(header.comment, f"{first[at].as_py()}\t") is not None
                )

    def batches(self, columns: Sequence[int], last_pass: bool) -> Iterator[Batch]:
        names = [
            at for at, column in enumerate(self._columns[: self._width]) if column.type == "string"
        ]
        for part in slices(len(self._is_comment), BATCH_ROWS):
            numbers, is_comment = np.arange(part.start, part.stop), self._is_comment[part]
            numbers += self._first_row
            cells = [column[part].filter(~is_comment) for column in self._columns]
            remarks = {COMMENTS: numbers[is_comment]}
            yield data_rows(cells, numbers[~is_comment], columns, names, remarks, has_types=True)


def _as_arrow(cells: Sequence[Any], mark: str) -> Any:
    """A column of one type keeps it. One of several is read as a text file's would be."""
    types = set(map(type, cells)) - {NoneType}
    if types <= {int, float}:
        return pa.array(cells, pa.float64())
    if types == {str}:
        return pa.array(cells, pa.string())
    return pa.array(map(cell_text, cells, repeat(mark)), pa.string())
