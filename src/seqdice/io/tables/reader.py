"""What every kind of table has: a header, and batches of rows that know their numbers."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from seqdice.errors import InputError, import_extra
from seqdice.io.spellings import folded
from seqdice.notes import abridged

pa = import_extra("pyarrow", "tables")
pc = import_extra("pyarrow.compute", "tables")

BATCH_ROWS = 1 << 16
MOST_NAME_COLUMNS = 20

RowNumbers = NDArray[np.int64]

_NO_LABEL = ("NA", "N/A", "#N/A", "NaN", "<NA>")


@dataclass(frozen=True)
class Options:
    """What the user has said about a table. `fit_table` describes each."""

    decimal: str | None = None
    sheet: str | None = None
    missing: tuple[str, ...] | None = None

    @property
    def unquoted_missing(self) -> tuple[str, ...]:
        """The words that are no label in a text file, unless quotation marks make them one."""
        return _NO_LABEL if self.missing is None else ()


class Batch(NamedTuple):
    columns: Sequence[Any]  # the ones that were asked for
    numbers: RowNumbers  # as the user would count the rows
    names: Sequence[Any] = ()  # other columns of text, in which a row may be called a total
    remarks: Mapping[str, RowNumbers] = MappingProxyType({})  # such as "Left out as comments"


class Reader:
    name: str
    header: list[str]
    notes: Sequence[str] = ()  # on what was left out or assumed to find the header
    usual_mark = "."  # the decimal mark that goes with this kind of table
    has_types = True  # or else a null in a column of text was an unquoted word such as NA
    unordered: frozenset[str] = frozenset()  # categorical columns whose order means nothing

    def batches(self, columns: Sequence[int], last_pass: bool) -> Iterator[Batch]:
        """The rows from the start, less those that are blank. A pipe is kept until `last_pass`."""
        raise NotImplementedError


def find_column(reader: Reader, name: str) -> int:
    """By its exact name, or else ignoring case and spacing."""
    for key in (str, folded):
        places = [place for place, title in enumerate(reader.header) if key(title) == key(name)]
        if len(places) > 1:
            raise InputError(f"{reader.name}: {len(places)} columns are named {name!r}.")
        if places:
            return places[0]
    shown = abridged(list(map(repr, reader.header)), 12)
    sheets = "".join(
        f" {note} Pass --sheet for another."
        for note in reader.notes
        if note.startswith("Read the sheet")
    )
    raise InputError(f"{reader.name}: no column is named {name!r}; the header has {shown}.{sheets}")


def is_text(column: Any) -> bool:
    """Whether an array or a field holds strings, in any of Arrow's layouts."""
    kind = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
    return kind in (pa.string(), pa.large_string(), pa.string_view())


def plain(column: Any) -> Any:
    """One array, with no dictionary, and with text in the layout that every function takes."""
    if isinstance(column, pa.ChunkedArray):
        column = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    if pa.types.is_dictionary(column.type):
        return plain(column.dictionary).take(column.indices)
    return column.cast(pa.string()) if is_text(column) else column


def bytes_of(text: Any) -> bytes:
    """The cells end to end: far quicker to search than each cell in turn."""
    _, offsets, data = text.buffers()
    start, stop = np.frombuffer(offsets, np.int32)[[text.offset, text.offset + len(text)]]
    return data[start:stop].to_pybytes() if data else b""


def matches(text: Any, pattern: str) -> NDArray[np.bool_]:
    """Which cells hold a match. A null does not."""
    return np.asarray(pc.match_substring_regex(text, pattern).fill_null(False), bool)
