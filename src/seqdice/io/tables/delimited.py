"""CSV and its relatives."""

import csv
import re
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, TextIO

import numpy as np

from seqdice.errors import InputError, import_extra
from seqdice.io.replay import Replayable
from seqdice.io.tables.base import HEADER_ROWS, Batch, header_score, pa, pc, without_blank_rows
from seqdice.io.text import decoded

CHUNK_SIZE = 1 << 22  # characters
LONGEST_ROW = 1 << 24

_END = "\x04"


class Delimited:
    """The header is found by the names that it must have, which also settles the separator."""

    def __init__(self, source: Replayable, wanted: Sequence[str]) -> None:
        self._source, self.name = source, source.name
        with source.open() as stream, decoded(stream) as text:
            lines = list(islice(self._lines(text), HEADER_ROWS))
        if not "".join(lines).strip():
            raise InputError(f"{self.name} is empty.")

        def rank(candidate: tuple[str, int]) -> tuple[int, ...]:
            separator, row = candidate
            cells, _ = _record(lines[row:], separator)
            found, width = header_score(cells, wanted)
            # A title can have the wanted words between spaces, so spaces come last.
            return found, separator != " ", width, -row, len(cells)

        candidates = [(separator, row) for separator in "\t,;| " for row in range(len(lines))]
        self._separator, self._header_row = max(candidates, key=rank)
        cells, self._header_lines = _record(lines[self._header_row :], self._separator)
        self.header = [cell.strip() for cell in cells]
        self.usual_mark = "," if self._separator == ";" else "."

    def _lines(self, text: TextIO) -> Iterator[str]:
        while line := text.readline(LONGEST_ROW):
            if len(line) == LONGEST_ROW:
                raise InputError(f"{self.name}: a line is longer than {LONGEST_ROW:,} characters.")
            yield line

    def batches(self, columns: Sequence[int], last_pass: bool) -> Iterator[Batch]:
        with self._source.open(last_pass) as stream, decoded(stream) as text:
            lines = self._lines(text)
            deque(islice(lines, self._header_row + self._header_lines), maxlen=0)
            first_row = self._header_row + 2
            chunk = ""
            while more := text.read(max(CHUNK_SIZE, len(chunk))):
                chunk += more + next(lines, "")
                if parsed := self._parse(chunk, first_row):
                    cells, numbers, first_row = parsed
                    chunk = ""
                    yield without_blank_rows(cells, numbers, columns)
                elif len(chunk) > LONGEST_ROW + CHUNK_SIZE:
                    break
            if chunk:
                raise InputError(
                    f"{self.name}, row {self._unclosed_row}: a quotation mark is never closed."
                )

    def _parse(self, chunk: str, first_row: int) -> tuple[list[Any], Any, int] | None:
        """The cells, their row numbers and the next one; None if the chunk ends inside quotes."""
        arrow = import_extra("pyarrow.csv", "tables")
        names = [str(place) for place in range(len(self.header))]
        if self._separator == " ":
            chunk = _single_spaced(chunk)
        # One more row, too wide to be data, shows whether the parser got to the end of the last.
        end = _END + self._separator * len(names)
        data = (chunk + "\n" * (not chunk.endswith("\n")) + end).encode()
        odd: list[Any] = []

        def set_aside(row: Any) -> str:
            odd.append(row)
            return "skip"

        table = arrow.read_csv(
            pa.py_buffer(data),
            arrow.ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 1),
            arrow.ParseOptions(
                delimiter=self._separator, ignore_empty_lines=False, invalid_row_handler=set_aside
            ),
            arrow.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )
        rows = len(table) + len(odd)
        if not odd or odd[-1].text != end:
            self._unclosed_row = first_row + rows - 1
            return None
        for row in odd[:-1]:
            if row.text.strip(f' \t"{self._separator}'):
                raise InputError(
                    f"{self.name}, row {first_row + row.number - 1}: the header has "
                    f"{len(names)} columns and this row has {row.actual_columns}: "
                    f"{row.text[:60]!r}."
                )
        numbers = np.delete(np.arange(rows), [row.number - 1 for row in odd]) + first_row
        cells = [column.combine_chunks() for column in table.columns]
        if '"' in chunk and data.count(b"\n") >= rows:
            self._check_long_cells(cells, numbers)
        return cells, numbers, first_row + rows - 1

    def _check_long_cells(self, columns: list[Any], numbers: Any) -> None:
        """Two stray quotation marks make one cell of all the rows between them."""
        cell = rf"[^\n{self._separator}]*"
        row_inside = rf"\n(({cell})[{self._separator}]){{{min(len(columns) - 1, 999)}}}"
        number_inside = rf"[\n{self._separator}][-+]?[\d.]+[{self._separator}]"
        for column in columns:
            both = pc.and_(
                *(pc.match_substring_regex(column, p) for p in (row_inside, number_inside))
            )
            if (at := pc.index(both, True).as_py()) >= 0:
                raise InputError(
                    f"{self.name}, row {numbers[at]}: a quoted cell runs on over lines that look "
                    "like rows. Is there a stray quotation mark?"
                )


def _single_spaced(text: str) -> str:
    return re.sub(r"(?m)^ | $", "", re.sub("[ \t]+", " ", text))


def _record(lines: list[str], separator: str) -> tuple[list[str], int]:
    """The cells of the first row, and how many lines it takes."""
    spaced = map(_single_spaced, lines) if separator == " " else lines
    reader = csv.reader(spaced, delimiter=separator, skipinitialspace=True)
    try:
        return next(reader, []), reader.line_num
    except csv.Error:
        return [], 1
