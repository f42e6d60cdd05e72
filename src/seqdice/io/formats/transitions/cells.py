"""The numbers of a transition matrix. The whole matrix settles what a comma or a point means."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np

from seqdice.arrays import Floats
from seqdice.errors import InputError
from seqdice.io.grids.rows import Grid, Row
from seqdice.io.grids.text import TextGrid
from seqdice.io.numbers import is_amount, parse_amount, parse_amounts

BLANKS = frozenset(["", "-", "–", "—", "."])  # as pivot tables and sparse printouts show a zero


class MatrixCells:
    """Reads one grid's cells, and collects the notes on it."""

    def __init__(self, grid: Grid) -> None:
        is_text = isinstance(grid, TextGrid)
        self.name, self.separator = grid.name, grid.separator
        self.notes = list(grid.notes)
        self.noun = "line" if is_text else "row"
        # Where points separate thousands, commas do not separate cells.
        self._points_are_decimal = not is_text or grid.separator == ","

    def place(self, row: Row) -> str:
        """Where a row is, for a message."""
        return f"{self.name}, {self.noun} {row.number}"

    def numbers(self, rows: Sequence[Row], whole_rows: bool = True) -> Floats:
        """The values of rows that have equally many cells. A blank is 0.

        Parameters
        ----------
        rows : sequence of Row
            The rows, with only the cells that must be numbers.
        whole_rows : bool
            Whether each is a whole row of the matrix, so that its scale does not matter.
        """
        cells = list(chain.from_iterable(row.cells for row in rows))
        if blanks := sum(map(BLANKS.__contains__, cells)):
            self.notes.append(f"Read {blanks:,} blank cell{'s' if blanks > 1 else ''} as 0.")
            cells = ["0" if cell in BLANKS else cell for cell in cells]
        content = "".join(cells)
        by_point = _with_mark(cells, len(rows), ".")
        is_doubtful = "," in content or ("." in content and not self._points_are_decimal)
        if by_point is not None and not is_doubtful:
            return by_point
        by_comma = _with_mark(cells, len(rows), ",")
        if by_point is None or by_comma is None:
            if (values := by_comma if by_point is None else by_point) is None:
                raise self._unreadable(rows)
            return values
        # The mark does not matter if it only scales whole rows, as in 0.250 and 0.750.
        if whole_rows and np.allclose(_normalized(by_point), _normalized(by_comma), 1e-12, 0):
            return np.minimum(by_point, by_comma)
        for row, cell in _filled(rows):
            if parse_amount(cell, ".") != parse_amount(cell, ","):
                raise InputError(
                    f"{self.place(row)}: the {'comma' if ',' in cell else 'point'} in {cell!r} "
                    "could mark decimals or thousands. Write thousands without a separator, or "
                    "decimals with one more 0 at the end."
                )
        return by_point

    def _unreadable(self, rows: Sequence[Row]) -> InputError:
        """The error for rows that cannot be read with either decimal mark."""
        for row, cell in _filled(rows):
            if not is_amount(cell):
                is_missing = re.fullmatch("(?i)[#<]?n/?an?>?", cell)
                advice = " Write 0 for a transition that never occurs." if is_missing else ""
                return InputError(f"{self.place(row)}: {cell[:40]!r} is not a number.{advice}")
        row, comma = next(pair for pair in _filled(rows) if parse_amount(pair[1], ".") is None)
        point = next(cell for _, cell in _filled(rows) if parse_amount(cell, ",") is None)
        return InputError(
            f"{self.place(row)}: {comma!r} has another decimal mark than {point!r}. Use only one."
        )


def counts_up(cells: list[str]) -> bool:
    """Whether the cells are 0, 1, 2, ... or 1, 2, 3, ..."""
    return any(cells == [str(first + at) for at in range(len(cells))] for first in (0, 1))


def _filled(rows: Sequence[Row]) -> Iterator[tuple[Row, str]]:
    """Each cell that is not blank, after its row."""
    return ((row, cell) for row in rows for cell in row.cells if cell not in BLANKS)


def _with_mark(cells: list[str], height: int, mark: str) -> Floats | None:
    """The cells as a matrix, or None if one is not a number with this decimal mark."""
    values = parse_amounts(cells, mark)
    return None if values is None else values.reshape(height, -1)


def _normalized(values: Floats) -> Floats:
    """Each row divided by its sum."""
    with np.errstate(all="ignore"):
        return np.nan_to_num(values / values.sum(axis=1, keepdims=True))
