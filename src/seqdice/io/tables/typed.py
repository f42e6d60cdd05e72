"""Tables whose cells have types: Parquet files, Excel workbooks and data frames."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from seqdice.errors import InputError, import_extra
from seqdice.io.tables.base import (
    BATCH_ROWS,
    HEADER_ROWS,
    Batch,
    header_score,
    pa,
    pc,
    without_blank_rows,
)
from seqdice.parallel import slices


@contextmanager
def _reading(name: str, errors: Any) -> Iterator[None]:
    try:
        yield
    except errors as error:
        raise InputError(f"{name} cannot be read: {str(error).splitlines()[0]}") from error


class Parquet:
    usual_mark = "."

    def __init__(self, name: str, path: str) -> None:
        self.name, self._path = name, path
        with self._open() as file:
            self.header: list[str] = file.schema_arrow.names

    @contextmanager
    def _open(self) -> Iterator[Any]:
        parquet = import_extra("pyarrow.parquet", "tables")
        with (
            _reading(self.name, (pa.ArrowException, OSError)),
            parquet.ParquetFile(self._path, buffer_size=1 << 16, pre_buffer=False) as file,
        ):
            yield file

    def batches(self, columns: Sequence[int], last_pass: bool) -> Iterator[Batch]:
        names, first_row = [self.header[place] for place in columns], 1
        with self._open() as file:
            for batch in file.iter_batches(BATCH_ROWS, columns=[*{*names}], use_threads=False):
                yield Batch([batch[name] for name in names], np.arange(len(batch)) + first_row)
                first_row += len(batch)


class Frame:
    """Columns in memory. Their rows count from 0."""

    name, usual_mark = "the table", "."

    def __init__(self, columns: dict[str, Any]) -> None:
        self.header, self._columns = list(columns), list(columns.values())

    def batches(self, columns: Sequence[int], last_pass: bool) -> Iterator[Batch]:
        arrays = [_as_arrow(self._columns[place]) for place in columns]
        if len({*map(len, arrays)}) > 1:
            raise InputError("The columns of the table differ in length.")
        for part in slices(len(arrays[0] if arrays else self._columns[0]), BATCH_ROWS):
            yield Batch([array[part] for array in arrays], np.arange(part.start, part.stop))


def _as_arrow(column: Any) -> Any:
    if np.isscalar(column):
        column = [column]
    if hasattr(column, "cat") and column.cat.categories.dtype.kind not in "iuf":
        column = column.cat.rename_categories(str)
    try:
        return pa.array(column, from_pandas=True)
    except (pa.ArrowException, OverflowError):  # mixed types: read them as a text file's
        is_missing = import_extra("pandas", "tables").isna
        return pa.array([None if is_missing(cell) else str(cell) for cell in column])


class Workbook:
    """One sheet, held in memory: the one asked for, or the first with the wanted names."""

    usual_mark = "."

    def __init__(self, name: str, data: bytes, wanted: Sequence[str], sheet: str | None) -> None:
        fastexcel = import_extra("fastexcel", "tables")
        with _reading(
            f"{name}, a zip or Office file taken for a workbook,", fastexcel.FastExcelError
        ):
            book = fastexcel.read_excel(data)
            if sheet is not None and sheet not in book.sheet_names:
                raise InputError(f"{name} has the sheets {book.sheet_names}, and no {sheet!r}.")

            def load(sheet: str, kind: str, **options: Any) -> Any:
                return book.load_sheet(
                    sheet,
                    header_row=None,
                    skip_rows=0,
                    schema_sample_rows=None,
                    dtypes=kind,
                    **options,
                ).to_arrow()

            def header_of(sheet: str) -> tuple[tuple[int, int], int, list[str]]:
                top = load(sheet, "string").slice(0, HEADER_ROWS).to_pylist()
                rows = [[(cell or "").strip() for cell in row.values()] for row in top] or [[]]
                row = max(range(len(rows)), key=lambda row: header_score(rows[row], wanted))
                return header_score(rows[row], wanted), row, rows[row]

            headers = {own: header_of(own) for own in ([sheet] if sheet else book.sheet_names)}
            chosen = max(headers, key=lambda own: headers[own][0][0])
            _, self._header_row, self.header = headers[chosen]
            texts, numbers = load(chosen, "string"), load(chosen, "float")
        self.name = f"{name}, sheet {chosen!r}"
        self._columns = list(map(_in_full, texts.columns, numbers.columns))

    def batches(self, columns: Sequence[int], last_pass: bool) -> Iterator[Batch]:
        for part in slices(len(self._columns[0]), BATCH_ROWS):
            rows = slice(max(part.start, self._header_row + 1), part.stop)
            cells = [column[rows] for column in self._columns]
            yield without_blank_rows(cells, np.arange(rows.start, rows.stop) + 1, columns)


def _in_full(texts: Any, numbers: Any) -> Any:
    """fastexcel's text of a number stops at nine decimals, so take those digits from the number."""
    plain = pc.match_substring_regex(texts, r"^-?(0|[1-9]\d*)(\.\d*[1-9])?$")
    return pc.if_else(
        pc.and_kleene(plain, pc.is_valid(numbers)), pc.cast(numbers, pa.string()), texts
    )
