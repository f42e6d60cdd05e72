"""CSV and its relatives, a chunk at a time."""

import re
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from seqdice.errors import InputError, import_extra
from seqdice.io.grids.text import LONGEST_ROW, lines_of, single_spaced
from seqdice.io.replay import Replayable
from seqdice.io.tables.blank_rows import COMMENTS, data_rows
from seqdice.io.tables.header import Header
from seqdice.io.tables.ragged import evened
from seqdice.io.tables.reader import Batch, Options, Reader, RowNumbers, matches, pa, plain
from seqdice.io.text import decoded

CHUNK_SIZE = 1 << 22  # characters

_END = "\x04"
_QUOTE_ADVICE = "Delete the mark, or put its cell in quotation marks and write the mark twice."


class _Parsed(NamedTuple):
    table: Any
    odd_rows: list[Any]  # that do not have the header's width
    is_whole: bool  # or else the text ends inside quotation marks


class Delimited(Reader):
    has_types = False

    def __init__(self, source: Replayable, header: Header, options: Options) -> None:
        self._source, self.name = source, source.name
        self.header, self.notes = header.names, header.notes
        self._separator, self._last_header_row = header.grid.separator, header.last_row
        self._comment, self._name_columns = header.comment, header.name_columns
        self._missing = options.unquoted_missing
        self.usual_mark = "," if self._separator == ";" else "."

    def batches(self, columns: Sequence[int], last_pass: bool) -> Iterator[Batch]:
        with self._source.open(last_pass) as stream, decoded(stream) as text:
            lines = lines_of(text, self.name)
            deque(islice(lines, self._last_header_row.end), maxlen=0)
            first_row, chunk, row_count = self._last_header_row.number + 1, "", 0
            while more := text.read(max(CHUNK_SIZE, len(chunk))):
                chunk += more + next(lines, "")
                batch, row_count = self._batch(chunk, first_row, columns)
                if batch:
                    first_row, chunk = first_row + row_count, ""
                    yield batch
                elif len(chunk) > LONGEST_ROW + CHUNK_SIZE:
                    break
            if chunk:
                raise InputError(
                    f"{self.name}, row {first_row + row_count - 1}: a quotation mark is never "
                    f"closed. {_QUOTE_ADVICE}"
                )

    def _batch(self, chunk: str, first_row: int, chosen: Sequence[int]) -> tuple[Batch | None, int]:
        """The chunk's batch, or None if it ends inside quotation marks; and its number of rows."""
        if self._separator == " ":
            chunk = single_spaced(chunk)
        chunk, comments = self._without_comments(chunk + "\n" * (not chunk.endswith("\n")))
        data, remarks = chunk.encode(), {COMMENTS: comments + first_row}
        # Between spaces, nothing shows which of its cells a short row lacks.
        parsed = self._parse(data, may_give_up=self._separator != " ")
        short = np.empty(0, np.intp)
        if parsed is None:
            data, short = evened(data, self._separator, len(self.header))
            parsed = self._parse(data, may_give_up=False)
            assert parsed is not None
        row_count = len(parsed.table) + len(parsed.odd_rows)
        if not parsed.is_whole:
            return None, row_count
        numbers = np.arange(first_row, first_row + row_count)
        if parsed.odd_rows:
            numbers = np.delete(numbers, [row.number - 1 for row in parsed.odd_rows])
        cells = [plain(column) for column in parsed.table.columns]
        if '"' in chunk and data.count(b"\n") > row_count:
            self._check_long_cells(cells, numbers)
        for row in parsed.odd_rows:
            self._check_blank(row, first_row)
        batch = data_rows(cells, numbers, chosen, self._name_columns, remarks, has_types=False)
        if len(short):
            remarks["Read the missing last cells as empty"] = np.intersect1d(
                short + first_row, batch.numbers, assume_unique=True
            )
        return batch, row_count

    def _without_comments(self, chunk: str) -> tuple[str, RowNumbers]:
        """The text with its comments as blank lines, and their places among its rows."""
        if "#" not in chunk or not re.search(f"\n{self._comment}", text := "\n" + chunk):
            return chunk, np.empty(0, np.int64)
        quoted_cell = rf'(?<=[\n{self._separator}])"(?:[^"]++|"")*+"'
        up_to_comment = re.compile(
            rf'((?:[^"\n]++|{quoted_cell}|"|\n(?!{self._comment}))*+\n){self._comment}.*'
        )
        kept, position = [], 0
        while match := up_to_comment.match(text, position):
            kept.append(match[1])
            position = match.end()
        rows = [re.sub(quoted_cell, "", part).count("\n") for part in kept]
        return "".join([*kept, text[position:]])[1:], np.cumsum(rows, dtype=np.int64) - 1

    def _parse(self, data: bytes, may_give_up: bool) -> _Parsed | None:
        """None if it gave up at a row of another width, rather than call Python for each."""
        arrow = import_extra("pyarrow.csv", "tables")
        names = [str(place) for place in range(len(self.header))]
        # One more row, too wide to be data, shows whether the parser got to the end of the last.
        end = _END + self._separator * len(names)
        data += end.encode()
        odd: list[Any] = []

        def set_aside(row: Any) -> str:
            odd.append(row)
            return "error" if may_give_up and not row.text.endswith(end) else "skip"

        try:
            table = arrow.read_csv(
                pa.py_buffer(data),
                arrow.ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 1),
                arrow.ParseOptions(
                    delimiter=self._separator,
                    ignore_empty_lines=False,
                    invalid_row_handler=set_aside,
                ),
                arrow.ConvertOptions(
                    column_types=dict.fromkeys(names, pa.string()),
                    check_utf8=False,
                    null_values=self._missing,
                    strings_can_be_null=True,
                    quoted_strings_can_be_null=False,
                ),
            )
        except pa.ArrowInvalid:
            if may_give_up:
                return None
            raise
        is_whole = bool(odd) and odd[-1].text == end
        return _Parsed(table, odd[:-1] if is_whole else odd, is_whole)

    def _check_blank(self, odd_row: Any, first_row: int) -> None:
        if not odd_row.text.strip(f' \t"{self._separator}'):
            return
        if odd_row.actual_columns > len(self.header):
            advice = (
                "Name every column, and put quotation marks around a cell that holds the separator."
            )
        elif self._separator == " ":
            advice = "Between spaces, write NA for an empty cell, and # before a remark."
        else:
            advice = f"Is there a stray quotation mark? {_QUOTE_ADVICE}"
        raise InputError(
            f"{self.name}, row {first_row + odd_row.number - 1}: the header has {len(self.header)} "
            f"columns and this row has {odd_row.actual_columns}: {odd_row.text[:60]!r}. {advice}"
        )

    def _check_long_cells(self, columns: list[Any], numbers: RowNumbers) -> None:
        """Two stray quotation marks make one cell of all that lies between them.

        That is the end of one row and the start of another, so it has a whole row's separators.
        """
        separator = self._separator
        least = 1 if separator == "\t" else min(len(columns) - 1, 999)
        number = r"[-+]?[\d.,]*\d([eE][-+]?\d+)?"
        signs = (
            r"\n",
            f"([^{separator}]*[{separator}]){{{least}}}",
            rf"(^|[\n{separator}]){number}[{separator}]|[{separator}]{number}(\n|$)",
        )
        for column in columns:
            places = np.arange(len(column))
            for sign in signs:
                places = places[matches(column.take(places), sign)]
            if len(places):
                raise InputError(
                    f"{self.name}, row {numbers[places[0]]}: a quoted cell runs on over lines that "
                    f"look like rows. Is there a stray quotation mark? {_QUOTE_ADVICE}"
                )
