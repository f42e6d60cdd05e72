"""Tables in memory: data frames of any library, and mappings of columns."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from seqdice.errors import InputError, import_extra
from seqdice.io.tables.reader import BATCH_ROWS, MOST_NAME_COLUMNS, Batch, Reader, is_text, pa
from seqdice.parallel import slices

# A column that the formula does not use is searched for the names of totals only in a table so
# small that reading it costs nothing. In a larger one, a last row of sums is still noticed.
MOST_ROWS_WITH_NAMES = 100_000


class Frame(Reader):
    """Its rows count from 0."""

    name = "the table"

    def __init__(self, columns: Mapping[str, Any]) -> None:
        self.header, self._columns = list(columns), list(columns.values())

    @classmethod
    def of_stream(cls, frame: Any) -> "Frame | None":
        """From whatever has Arrow's stream interface, as polars does; None for anything else."""
        if hasattr(frame, "collect_schema") and not hasattr(frame, "__arrow_c_stream__"):
            raise InputError("The frame is lazy, and has no rows yet. Pass frame.collect().")
        # pandas has it too, but its own conversion refuses a column of mixed types.
        if not hasattr(frame, "__arrow_c_stream__") or hasattr(frame, "iloc"):
            return None
        stream = pa.chunked_array(frame)
        if not pa.types.is_struct(stream.type):
            return cls({name: stream}) if (name := getattr(frame, "name", "")) else None
        reader = cls({})
        reader.header, reader._columns = [field.name for field in stream.type], stream.flatten()
        reader.unordered = unordered_columns(stream.type)
        return reader

    @property
    def index(self) -> Any:
        """The labels of the rows, if the columns come from pandas."""
        return next((column.index for column in self._columns if hasattr(column, "iloc")), None)

    def batches(self, columns: Sequence[int], last_pass: bool) -> Iterator[Batch]:
        given = [self._columns[place] for place in columns]
        check_same_index(given)
        arrays = [_as_arrow(column) for column in given]
        if len({*map(len, arrays)}) > 1:
            raise InputError("The columns of the table differ in length.")
        length = len(arrays[0] if arrays else _as_arrow(self._columns[0]))
        names = self._names(length) if length <= MOST_ROWS_WITH_NAMES else []
        for part in slices(length, BATCH_ROWS):
            numbers = np.arange(part.start, part.stop)
            yield Batch([array[part] for array in arrays], numbers, [name[part] for name in names])

    def _names(self, length: int) -> list[Any]:
        names = []
        for column in [self.index, *self._columns]:
            may_be_text = getattr(getattr(column, "dtype", None), "kind", "O") in "OUT"
            if may_be_text and hasattr(column, "__len__") and len(column) == length:
                if is_text(array := _as_arrow(column)) and len(array) == length:
                    names.append(array)
                if len(names) == MOST_NAME_COLUMNS:
                    break
        return names


def check_same_index(columns: Sequence[Any]) -> None:
    """pandas would pair the values of two series by label, and we pair them by position."""
    indexes = [column.index for column in columns if hasattr(column, "iloc")]
    if not all(index.equals(indexes[0]) for index in indexes[1:]):
        raise InputError("The series have different indexes. Join them in one data frame first.")


def unordered_columns(fields: Any) -> frozenset[str]:
    """A Categorical of polars lists its labels as they happened to be met; an Enum has an order."""
    return frozenset(
        field.name
        for field in fields
        if any(key.startswith(b"_PL_CATEGORICAL") for key in field.metadata or ())
    )


def _as_arrow(column: Any) -> Any:
    if isinstance(column, pa.Array | pa.ChunkedArray):
        return column
    if hasattr(column, "__arrow_c_stream__") and not hasattr(column, "iloc"):
        return pa.chunked_array(column)
    if np.isscalar(column) or not hasattr(column, "__iter__"):
        column = [column]
    if isinstance(column, np.ndarray) and column.dtype.kind in "mM":
        if np.datetime_data(column.dtype)[0] in (
            "W",
            "D",
            "h",
            "m",
        ):  # Arrow has no unit above the second
            column = column.astype(f"{column.dtype.kind}8[s]")
    elif hasattr(column, "cat") and column.cat.categories.dtype.kind not in "iuf":
        column = column.cat.rename_categories(str)
    try:
        return pa.array(column, from_pandas=True)
    except (pa.ArrowException, OverflowError, TypeError):  # mixed types: read as a text file's
        is_missing = import_extra("pandas", "tables").isna
        return pa.array([None if is_missing(cell) is True else str(cell) for cell in column])
