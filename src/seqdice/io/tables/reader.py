"""What every kind of table has: a header, and batches of rows that know their numbers."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from seqdice.errors import InputError
from seqdice.io.spellings import folded
from seqdice.notes import abridged

BATCH_ROWS = 1 << 16
MOST_NAME_COLUMNS = 20  # in which the names of totals are looked for

RowNumbers = NDArray[np.int64]

_NO_LABEL = ("NA", "N/A", "#N/A", "NaN", "<NA>")


@dataclass(frozen=True)
class Options:
    """What the user has said about how to read a table. `fit_table` describes each."""

    decimal: str | None = None
    sheet: str | None = None
    missing: tuple[str, ...] | None = None
    threads: int | None = None
    max_memory: int | None = None

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise InputError(f'decimal must be "." or ","; got {self.decimal!r}.')

    @property
    def unquoted_missing(self) -> tuple[str, ...]:
        """The words that are no label in a text file, unless quotation marks make them one."""
        return _NO_LABEL if self.missing is None else ()


class Batch(NamedTuple):
    """Some consecutive rows of a table."""

    columns: Sequence[Any]  # Arrow arrays, of the columns that were asked for
    numbers: RowNumbers  # as the user would count the rows
    names: Sequence[Any] = ()  # other columns of text, in which a row may be called a total
    remarks: Mapping[str, RowNumbers] = MappingProxyType({})  # each with its rows, for a `Report`
    position: int = 0  # the table's stored bytes that have been gone through, with these rows
    has_usual_mark: bool = False  # in numbers that the reader has converted itself


class Reader:
    """An open table. One that is a file can be pickled, and read on another machine."""

    name: str
    header: list[str]
    size: int | None = None  # in bytes as stored, if that is known
    notes: Sequence[str] = ()  # on what was left out or assumed to find the header
    advice = ""  # what to add to the error for a column that the header lacks
    usual_mark = "."  # the decimal mark that goes with this kind of table
    has_types = True  # or else a null in a column of text was an unquoted word such as NA
    unordered: frozenset[str] = frozenset()  # categorical columns whose order means nothing

    def batches(self, columns: Sequence[int], last_pass: bool) -> Iterator[Batch]:
        """The rows from the start, less those that are blank. A pipe is kept until `last_pass`."""
        raise NotImplementedError

    def typed_batches(
        self, numbers: Sequence[int], labels: Sequence[int], last_pass: bool
    ) -> Iterator[Batch]:
        """`batches` of both kinds of column, in which the first may have been made numbers."""
        return self.batches([*numbers, *labels], last_pass)

    def find_column(self, name: str) -> int:
        """A column's place in the header, by its exact name, or else ignoring case and spacing."""
        for key in (str, folded):
            places = [at for at, title in enumerate(self.header) if key(title) == key(name)]
            if len(places) > 1:
                raise InputError(f"{self.name}: {len(places)} columns are named {name!r}.")
            if places:
                return places[0]
        shown = abridged(list(map(repr, self.header)), 12)
        raise InputError(
            f"{self.name}: no column is named {name!r}; the header has {shown}.{self.advice}"
        )
