"""Tables in memory: data frames of any library, and mappings of columns."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from seqdice.errors import InputError, import_extra
from seqdice.io.tables.arrow import is_text, pa
from seqdice.io.tables.reader import BATCH_ROWS, MOST_NAME_COLUMNS, Batch, Reader
from seqdice.parallel import slices

# A column that the formula does not use is searched for the names of totals only in a table so
# small that reading it costs nothing. In a larger one, a last row of sums is still noticed.
MOST_ROWS_WITH_NAMES = 100_000

_DIFFERENT_INDEXES = "The series have different indexes. Join them in one data frame first."


class Frame(Reader):
    """A table in memory. Its rows count from 0."""

    name = "the table"

    def __init__(self, columns: Mapping[str, Any]) -> None:
        self.header, self._columns = list(columns), list(columns.values())

    @classmethod
    def of_stream(cls, frame: Any) -> "Frame | None":
        """A reader of whatever has Arrow's stream interface, as polars does; or else None."""
        if hasattr(frame, "collect_schema") and not hasattr(frame, "__arrow_c_stream__"):
            raise InputError("The frame is lazy, and has no rows yet. Pass frame.collect().")
        if not _is_stream(frame):
            return None
        stream = pa.chunked_array(frame)
        if not pa.types.is_struct(stream.type):
            return cls({name: stream}) if (name := getattr(frame, "name", "")) else None
        reader = cls({})  # a mapping would hide two columns of one name
        reader.header, reader._columns = [field.name for field in stream.type], stream.flatten()
        reader.unordered = unordered_columns(stream.type)
        return reader

    @property
    def series(self) -> Any:
        """The first column that comes from pandas, whose index labels the rows; or None."""
        return next((column for column in self._columns if hasattr(column, "iloc")), None)

    def batches(self, columns: Sequence[int], last_pass: bool) -> Iterator[Batch]:
        given = [self._columns[place] for place in columns]
        if indexes_differ(given):
            raise InputError(_DIFFERENT_INDEXES)
        arrays = [_as_arrow(column) for column in given]
        if len({*map(len, arrays)}) > 1:
            raise InputError("The columns of the table differ in length.")
        length = len(arrays[0] if arrays else _as_arrow(self._columns[0]))
        names = self._names(length) if length <= MOST_ROWS_WITH_NAMES else []
        size = sum(array.get_total_buffer_size() for array in arrays)  # for want of stored bytes
        for rows in slices(length, BATCH_ROWS):
            numbers = np.arange(rows.start, rows.stop)
            cells = [array[rows] for array in arrays]
            position = size * rows.stop // length
            yield Batch(cells, numbers, [name[rows] for name in names], position=position)

    def _names(self, length: int) -> list[Any]:
        """The index and the columns that hold text, in which a row may be called a total."""
        names = []
        index: Any = getattr(self.series, "index", None)
        for column in [index, *self._columns]:
            may_be_text = getattr(getattr(column, "dtype", None), "kind", "O") in "OUT"
            if may_be_text and hasattr(column, "__len__") and len(column) == length:
                if is_text(array := _as_arrow(column)) and len(array) == length:
                    names.append(array)
                if len(names) == MOST_NAME_COLUMNS:
                    break
        return names


def indexes_differ(columns: Sequence[Any]) -> bool:
    """Whether pandas, which pairs values by label, might pair these otherwise than by position."""
    indexes = [column.index for column in columns if hasattr(column, "iloc")]
    return not all(index.equals(indexes[0]) for index in indexes[1:])


def unordered_columns(fields: Any) -> frozenset[str]:
    """The Categoricals of polars, which list labels as they were met. Its Enums have an order."""
    keys = ((field.name, key) for field in fields for key in field.metadata or ())
    return frozenset(name for name, key in keys if key.startswith(b"_PL_CATEGORICAL"))


def _is_stream(given: Any) -> bool:
    """Whether to read it by Arrow's stream interface. That of pandas refuses mixed types."""
    return hasattr(given, "__arrow_c_stream__") and not hasattr(given, "iloc")


def _as_arrow(column: Any) -> Any:
    """Any column, or a single value, as an Arrow array."""
    if isinstance(column, pa.Array | pa.ChunkedArray):
        return column
    if _is_stream(column):
        return pa.chunked_array(column)
    if np.isscalar(column) or not hasattr(column, "__iter__"):
        column = [column]
    if isinstance(column, np.ndarray) and column.dtype.kind in "mM":
        if np.datetime_data(column.dtype)[0] in ("W", "D", "h", "m"):  # Arrow stops at seconds
            column = column.astype(f"{column.dtype.kind}8[s]")
    elif hasattr(column, "cat") and column.cat.categories.dtype.kind not in "iuf":
        column = column.cat.rename_categories(str)
    try:
        return pa.array(column, from_pandas=True)
    except (pa.ArrowException, OverflowError, TypeError):  # mixed types: read as a text file's
        is_missing = import_extra("pandas", "tables").isna
        return pa.array([None if is_missing(cell) is True else str(cell) for cell in column])
