"""The numbers of a transition matrix. The whole matrix settles what a comma or a point means."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np

from seqdice.arrays import Floats
from seqdice.errors import InputError
from seqdice.io.grids.rows import Grid, Row
from seqdice.io.grids.text import TextGrid
from seqdice.io.numbers import MARKS, is_share, parse_share, parse_shares

BLANKS = frozenset(["", "-", "–", "—", "."])  # as pivot tables and sparse printouts show a zero


class MatrixCells:
    """Reads one grid's cells, and collects the notes on it."""

    def __init__(self, grid: Grid) -> None:
        is_text = isinstance(grid, TextGrid)
        self.name, self.separator, self.notes = grid.name, grid.separator, list(grid.notes)
        self.noun = "line" if is_text else "row"
        # Where points separate thousands, commas do not separate cells.
        self._points_are_decimal = not is_text or grid.separator == ","

    def place(self, row: Row) -> str:
        return f"{self.name}, {self.noun} {row.number}"

    def numbers(self, rows: Sequence[Row], whole_rows: bool = True) -> Floats:
        """The values of rows that have equally many cells. A blank is 0.

        Parameters
        ----------
        rows : sequence of Row
            Holding only the cells that must be numbers.
        whole_rows : bool
            Whether each is a whole row of the matrix, so that its scale does not matter.
        """
        cells = list(chain.from_iterable(row.cells for row in rows))
        if blanks := sum(map(BLANKS.__contains__, cells)):
            self.notes.append(f"Read {blanks:,} blank cell{'s' * (blanks > 1)} as 0.")
            cells = ["0" if cell in BLANKS else cell for cell in cells]
        by_point, content = _reading(cells, len(rows), "."), "".join(cells)
        is_doubtful = "," in content or ("." in content and not self._points_are_decimal)
        if by_point is not None and not is_doubtful:
            return by_point
        by_comma = _reading(cells, len(rows), ",")
        if by_point is None or by_comma is None:
            if (values := by_comma if by_point is None else by_point) is None:
                raise self._unreadable(rows)
            return values
        if whole_rows and np.allclose(_shares(by_point), _shares(by_comma), 1e-12, 0):
            return np.minimum(by_point, by_comma)
        for row, cell in _each(rows):
            if parse_share(cell, ".") != parse_share(cell, ","):
                raise InputError(
                    f"{self.place(row)}: the {'comma' if ',' in cell else 'point'} in {cell!r} "
                    "could mark decimals or thousands. Write thousands without a separator, or "
                    "decimals with one more 0 at the end."
                )
        return by_point

    def _unreadable(self, rows: Sequence[Row]) -> InputError:
        for row, cell in _each(rows):
            if not is_share(cell):
                is_missing = re.fullmatch("(?i)[#<]?n/?an?>?", cell)
                advice = " Write 0 for a transition that never occurs." * bool(is_missing)
                return InputError(f"{self.place(row)}: {cell[:40]!r} is not a number.{advice}")
        (row, comma), (_, point) = (
            next((row, cell) for row, cell in _each(rows) if parse_share(cell, mark) is None)
            for mark in MARKS
        )
        return InputError(
            f"{self.place(row)}: {comma!r} has another decimal mark than {point!r}. Use only one."
        )


def _each(rows: Sequence[Row]) -> Iterator[tuple[Row, str]]:
    return ((row, cell) for row in rows for cell in row.cells if cell not in BLANKS)


def _reading(cells: list[str], height: int, mark: str) -> Floats | None:
    values = parse_shares(cells, mark)
    return None if values is None else values.reshape(height, -1)


def _shares(values: Floats) -> Floats:
    with np.errstate(all="ignore"):
        return np.nan_to_num(values / values.sum(axis=1, keepdims=True))
