"""What every kind of table has: a header, and batches of rows that know their numbers."""

import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from seqdice.errors import InputError, import_extra

pa = import_extra("pyarrow", "tables")
pc = import_extra("pyarrow.compute", "tables")

BATCH_ROWS = 1 << 16
HEADER_ROWS = 200  # how far down a header is looked for


class Batch(NamedTuple):
    columns: Sequence[Any]  # the ones that were asked for
    numbers: NDArray[np.int64]  # of the rows, as the user would count them


class Reader(Protocol):
    name: str
    header: list[str]
    usual_mark: str  # the decimal mark that goes with this kind of table

    def batches(self, columns: Sequence[int], last_pass: bool) -> Iterator[Batch]:
        """The rows from the start, less those that are blank. A pipe is kept until `last_pass`."""


def folded(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())


def find_column(reader: Reader, name: str) -> int:
    """By its exact name, or else ignoring case and spacing."""
    for key in (str, folded):
        places = [place for place, own in enumerate(reader.header) if key(own) == key(name)]
        if len(places) > 1:
            raise InputError(f"{reader.name}: {len(places)} columns are named {name!r}.")
        if places:
            return places[0]
    shown = ", ".join(map(repr, reader.header[:12])) + ", ..." * (len(reader.header) > 12)
    raise InputError(f"{reader.name}: no column is named {name!r}; the header has {shown}.")


def header_score(cells: Iterable[str], wanted: Sequence[str]) -> tuple[int, int]:
    """The header is the first row with the most of the wanted names; failing any, the widest."""
    names = [folded(cell) for cell in cells if cell.strip()]
    found = len({*map(folded, wanted)} & {*names})
    return found, 0 if found else len(names)


def is_blank(column: Any) -> NDArray[np.bool_]:
    blank = pc.fill_null(pc.equal(pc.utf8_trim_whitespace(column), ""), True)
    return np.asarray(blank, bool)


def without_blank_rows(
    columns: Sequence[Any], numbers: NDArray[np.int64], chosen: Sequence[int]
) -> Batch:
    """A batch of the `chosen` among all of a table's columns of text."""
    blank = np.ones(len(numbers), bool)
    for column in columns:
        blank &= is_blank(column)
        if not blank.any():
            return Batch([columns[place] for place in chosen], numbers)
    return Batch([columns[place].filter(~blank) for place in chosen], numbers[~blank])
