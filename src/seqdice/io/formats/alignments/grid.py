"""An alignment as it is written: a grid of characters."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from seqdice.errors import InputError
from seqdice.notes import note

Characters = NDArray[np.uint8]

GAPS = "-.~_"
DOT = ord(".")
_FEW_REPEATED = 0.1  # of the letters; related sequences share more
_UPPER_CASE = 0xDF  # a mask that clears the bit of lower case


class Grid(NamedTuple):
    """An alignment's characters, before it has an alphabet.

    Attributes
    ----------
    names : list of str
    rows : array of shape (rows, columns)
        In ASCII.
    match : array of shape (columns,), optional
        Which are the match columns, if the file says.
    inserts : array of shape (rows, columns + 1), optional
        For A2M without dots, which does not align its inserts: how many letters come before each
        column, and after the last.
    """

    names: list[str]
    rows: Characters
    match: NDArray[np.bool_] | None = None
    inserts: NDArray[np.int64] | None = None


def as_ascii(text: str) -> str:
    """The text with a byte for each character. Others become DEL, which no alphabet has."""
    return re.sub(r"[^\x01-\x7f]", "\x7f", text.replace("\xa0", " "))


def grid_of(names: list[str], text: Characters, lengths: Any, name: str) -> Grid:
    """The grid of rows that lie end to end in `text`, with these `lengths`. `name` is the file."""
    if not len(text):
        raise InputError(f"{name}: there are no sequences.")
    usual = np.bincount(lengths).argmax() if len(lengths) > 2 else lengths[0]
    if (lengths != usual).any():
        odd, even = (lengths != usual).argmax(), (lengths == usual).argmax()
        raise InputError(
            f"{name}: {names[odd]!r} has {lengths[odd]:,} columns and {names[even]!r} has "
            f"{usual:,}. The sequences must be aligned, or be sites of one length."
        )
    return Grid(names, text.reshape(len(names), -1))


def grid_of_rows(names: list[str], rows: Sequence[str], name: str) -> Grid:
    """`grid_of`, for rows as ASCII strings."""
    lengths = np.fromiter(map(len, rows), np.intp, len(rows))
    return grid_of(names, np.frombuffer("".join(rows).encode(), np.uint8), lengths, name)


def with_ditto_dots(grid: Grid, name: str) -> Grid | None:
    """The grid with each dot made the first row's letter; or None, if the dots are gaps.

    With ditto dots, a row is mostly dots and never repeats a letter of the first. With gaps,
    related rows repeat many. A file between the two is refused.
    """
    first, dotted = grid.rows[0], grid.rows[(grid.rows == DOT).any(axis=1)]
    if DOT in first or not len(dotted):
        return None
    is_letter = ~np.isin(dotted, list(f"{GAPS}NnXx?".encode()))
    repeated = np.count_nonzero(is_letter & ((dotted & _UPPER_CASE) == (first & _UPPER_CASE)))
    mostly_dots = 2 * (dotted == DOT).sum() >= (dotted != ord("-")).sum()
    if repeated > (_FEW_REPEATED * is_letter.sum() if mostly_dots else 0):
        return None
    if repeated or not mostly_dots:
        raise InputError(
            f"{name}: a dot could be a gap, or stand for the first row's letter. Write gaps as "
            "'-', or spell the letters out."
        )
    note(f"{name}: a dot is read as the first row's letter.")
    return grid._replace(rows=np.where(grid.rows == DOT, first, grid.rows))
