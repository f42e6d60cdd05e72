"""An alignment as it is written: a grid of characters."""

import re
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from seqdice.errors import InputError
from seqdice.notes import note

Characters = NDArray[np.uint8]

GAPS = "-.~_"
DOT = ord(".")
_FEW_REPEATED = 0.1  # of the letters; related sequences share more
_UPPER_CASE = 0xDF  # a mask


class Grid(NamedTuple):
    """`match` marks the match columns, if the file does.

    A2M without dots does not align its inserts, so `inserts` only counts those before each column.
    """

    names: list[str]
    rows: Characters
    match: NDArray[np.bool_] | None = None
    inserts: NDArray[np.int64] | None = None


def as_ascii(text: str) -> str:
    """A byte for each character. What is not ASCII becomes one that no alphabet has."""
    return re.sub(r"[^\x01-\x7f]", "\x7f", text.replace("\xa0", " "))


def grid_of(names: list[str], text: Characters, lengths: Any, name: str) -> Grid:
    """From the rows end to end, with these `lengths`. `name` is the file's."""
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


def with_ditto_dots(grid: Grid, name: str) -> Grid | None:
    """With each dot made the first row's letter, if that is what the dots mean.

    Where it is, the rows with dots spell out only what differs from the first.
    """
    first, others = grid.rows[0], grid.rows[(grid.rows == DOT).any(axis=1)]
    if DOT in first or not len(others):
        return None
    is_letter = ~np.isin(others, list(f"{GAPS}NnXx?".encode()))
    repeated = np.count_nonzero(is_letter & (others & _UPPER_CASE == first & _UPPER_CASE))
    mostly_dots = 2 * (others == DOT).sum() >= (others != ord("-")).sum()
    if repeated > _FEW_REPEATED * is_letter.sum() * mostly_dots:
        return None
    if repeated or not mostly_dots:
        raise InputError(
            f"{name}: a dot could be a gap, or stand for the first row's letter. Write gaps as "
            "'-', or spell the letters out."
        )
    note(f"{name}: a dot is read as the first row's letter.")
    return grid._replace(rows=np.where(grid.rows == DOT, first, grid.rows))
