"""Rows of cells, and which of them are comments."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol

from seqdice.io.numbers import is_amount

SPREADSHEET_ERRORS = ("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!")


class Row(NamedTuple):
    """One row of a grid."""

    number: int  # from 1, as a spreadsheet shows it
    cells: list[str]  # without quotation marks or the spaces around them
    text: str  # as written; a sheet's cells are joined by tabs
    end: int  # the lines of the file up to the end of this row, since a quoted cell can span lines

    @property
    def filled(self) -> list[str]:
        """The cells that are not empty."""
        return list(filter(None, self.cells))

    def cell(self, at: int) -> str:
        """One cell, which is empty if the row stops short of it."""
        return self.cells[at] if at < len(self.cells) else ""


class Grid(Protocol):
    """One way to see a file as rows: its text split at one separator, or one of its sheets."""

    name: str
    separator: str
    notes: list[str]  # what the user should know if this grid is the one that is used

    def rows(self) -> Iterator[Row]:
        """The rows that are not blank, from the top."""


def comment_pattern(rows: Sequence[Row], separator: str) -> str:
    """The pattern of what starts a comment, in a grid that has these rows of data.

    A comment starts with #. But so do names such as #12 and #ff0000, and a spreadsheet's errors.
    """
    exceptions = [re.escape(error[1:]) for error in SPREADSHEET_ERRORS]
    with_numbers = [row for row in rows if any(map(is_amount, row.cells[1:9]))]
    uncommented = [row for row in with_numbers if not row.text.lstrip().startswith("#")]
    if with_numbers and not uncommented:  # the data start with #, so a comment needs "# " or "##"
        exceptions.append(r"[^\s#]")
    elif not any(is_amount(row.cells[0]) for row in uncommented):  # the first column has names
        exceptions.append(rf"(?:\d+|[0-9a-fA-F]{{6,8}}){re.escape(separator)}")
    return f" *#(?!{'|'.join(exceptions)})"


def listed(numbers: Sequence[int], count: int | None = None, noun: str = "row") -> str:
    """Rows for a message, such as "row 3" or "rows 3, 4, 5, 6, 7 and 12 more".

    Parameters
    ----------
    numbers : sequence of int
        The rows' numbers, or at least the first five.
    count : int, optional
        How many rows there are, if `numbers` does not have them all.
    noun : str
        What a row is called.
    """
    count = len(numbers) if count is None else count
    more = f" and {count - 5:,} more" if count > 5 else ""
    return f"{noun}{'s' if count > 1 else ''} {', '.join(map(str, numbers[:5]))}{more}"


def left_out(rows: Sequence[Row], reason: str, noun: str = "row") -> list[str]:
    """A note on these rows, with the start of the first; or no note, if there are none."""
    if not rows:
        return []
    start = " ".join(rows[0].filled)[:60]
    return [f"Left out {reason}: {listed([row.number for row in rows], noun=noun)} ({start!r})."]
