"""Rows of cells, and which of them are comments."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol

from seqdice.io.numbers import is_share

SPREADSHEET_ERRORS = ("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!")


class Row(NamedTuple):
    number: int  # from 1, as a spreadsheet shows it
    cells: list[str]  # without quotation marks or the spaces around them
    text: str  # as written; a sheet's cells are joined by tabs
    end: int  # the lines of the file up to the end of this row, since a quoted cell can span lines

    @property
    def filled(self) -> list[str]:
        return list(filter(None, self.cells))


class Grid(Protocol):
    """One way to see a file as rows: its text split at one separator, or one of its sheets."""

    name: str
    separator: str
    notes: list[str]  # what the user should know if this grid is the one that is used

    def rows(self) -> Iterator[Row]:
        """Those that are not blank, from the top."""


def comment_pattern(rows: Sequence[Row], separator: str) -> str:
    """What starts a comment, in a grid that has these rows of data.

    A comment starts with #. But so do names such as #12 and #ff0000, and a spreadsheet's errors.
    """
    exceptions = [re.escape(error[1:]) for error in SPREADSHEET_ERRORS]
    with_numbers = [row for row in rows if any(map(is_share, row.cells[1:9]))]
    uncommented = [row for row in with_numbers if not row.text.lstrip().startswith("#")]
    if with_numbers and not uncommented:
        exceptions.append(r"[^\s#]")
    elif not any(is_share(row.cells[0]) for row in uncommented):
        exceptions.append(rf"(?:\d+|[0-9a-fA-F]{{6,8}}){re.escape(separator)}")
    return f" *#(?!{'|'.join(exceptions)})"


def listed(numbers: Sequence[int], count: int | None = None, noun: str = "row") -> str:
    """Such as "row 3", or "rows 3, 4, 5, 6, 7 and 12 more".

    Parameters
    ----------
    numbers : sequence of int
        Of the rows, or at least of the first five.
    count : int, optional
        How many rows there are, if `numbers` does not have them all.
    noun : str
        What a row is called.
    """
    count = len(numbers) if count is None else count
    more = f" and {count - 5:,} more" * (count > 5)
    return f"{noun}{'s' * (count > 1)} {', '.join(map(str, numbers[:5]))}{more}"


def left_out(rows: Sequence[Row], reason: str, noun: str = "row") -> list[str]:
    """A note on these rows, with the start of the first; or no note, if there are none."""
    if not rows:
        return []
    start = " ".join(rows[0].filled)[:60]
    return [f"Left out {reason}: {listed([row.number for row in rows], noun=noun)} ({start!r})."]
