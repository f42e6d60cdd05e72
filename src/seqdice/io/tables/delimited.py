"""CSV and its relatives, a chunk at a time."""

import re
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from typing import Any, NamedTuple

import numpy as np

from seqdice.errors import InputError, import_extra
from seqdice.io.grids.text import LONGEST_ROW, single_spaced
from seqdice.io.replay import Replayable
from seqdice.io.tables.arrow import matches, pa, plain
from seqdice.io.tables.blank_rows import COMMENTS, data_rows
from seqdice.io.tables.header import Header
from seqdice.io.tables.line_chunks import line_chunks, tidied
from seqdice.io.tables.plain_chunks import PlainSplitter
from seqdice.io.tables.ragged import evened
from seqdice.io.tables.reader import MOST_NAME_COLUMNS, Batch, Options, Reader, RowNumbers
from seqdice.io.text import decoded
from seqdice.parallel import Workers

# In bytes or characters. One above the size of the file's buffer is read without a copy.
CHUNK_SIZE = 6 << 20

_END = "\x04"  # starts the row that marks the end of a chunk
_SHORT = "Read the missing last cells as empty"
_WIDE_ADVICE = "Name every column, and put quotation marks around a cell that holds the separator."
_QUOTE_ADVICE = "Delete the mark, or put its cell in quotation marks and write the mark twice."


class _Chunk(NamedTuple):
    data: memoryview  # as `line_chunks` gives them
    position: int  # as in a `Batch`


class _Parsed(NamedTuple):
    """What Arrow made of a chunk."""

    table: Any
    odd_rows: list[Any]  # the rows that do not have the header's width
    is_whole: bool  # or else the text ends inside quotation marks


class Delimited(Reader):
    """A table in a text file. Arrow splits each chunk that is not plain into cells of text."""

    has_types = False

    def __init__(self, source: Replayable, header: Header, options: Options) -> None:
        self.name, self.header, self.notes = source.name, header.names, header.notes
        self.size = source.size
        self._source = source
        self._options = options
        self._separator = header.grid.separator
        self._last_header_row = header.last_row
        self._comment = header.comment
        # A row may have its name in the first column, or in any that does not start with a number.
        self._name_columns = sorted({*range(header.width)} - (header.numeric - {0}))
        self._missing = options.unquoted_missing
        self.usual_mark = "," if self._separator == ";" else "."

    def batches(self, columns: Sequence[int], last_pass: bool) -> Iterator[Batch]:
        return self._batches(columns, last_pass, None)

    def typed_batches(
        self, numbers: Sequence[int], labels: Sequence[int], last_pass: bool
    ) -> Iterator[Batch]:
        mark = self._options.decimal or self.usual_mark
        splitter = None
        if mark != self._separator:
            splitter = PlainSplitter(
                len(self.header),
                self._separator,
                mark,
                self._missing,
                numbers=numbers,
                labels=labels,
                names=self._name_columns[:MOST_NAME_COLUMNS],
            )
        return self._batches([*numbers, *labels], last_pass, splitter)

    def _batches(
        self, columns: Sequence[int], last_pass: bool, splitter: PlainSplitter | None
    ) -> Iterator[Batch]:
        """Threads try each chunk as plain rows. Only here does it show whether it starts a row."""

        def split(chunk: _Chunk) -> tuple[_Chunk, Batch | None]:
            data = tidied(chunk.data)
            if self._separator == " ":
                data = memoryview(single_spaced(str(data, "utf-8")).encode())
            chunk = chunk._replace(data=data)
            return chunk, None if splitter is None else splitter.split(data)

        first_row = self._last_header_row.number + 1
        with (
            Workers(self._options.threads if splitter else 1) as workers,
            closing(self._chunks(last_pass)) as chunks,
        ):
            results = workers.map(split, chunks)
            for chunk, plain_rows in results:
                if plain_rows is None:
                    later = (each for each, _ in results)
                    batch, row_count = self._whole_rows(chunk, later, first_row, columns)
                else:
                    numbers = first_row + plain_rows.numbers
                    batch = plain_rows._replace(numbers=numbers, position=chunk.position)
                    row_count = len(numbers)
                first_row += row_count
                yield batch

    def _whole_rows(
        self, first: _Chunk, later: Iterator[_Chunk], first_row: int, columns: Sequence[int]
    ) -> tuple[Batch, int]:
        """By Arrow, with as many `later` chunks as it takes to end outside quotation marks."""
        text, position = str(first.data, "utf-8"), first.position
        while True:
            batch, row_count = self._batch(text, first_row, columns)
            if batch is not None:
                return batch._replace(position=position), row_count
            tried = len(text)
            for chunk in later if tried <= LONGEST_ROW + CHUNK_SIZE else ():
                text += str(chunk.data, "utf-8")
                position = chunk.position
                if len(text) >= 2 * tried:  # or the time would be quadratic
                    break
            if len(text) == tried:
                raise InputError(
                    f"{self.name}, row {first_row + row_count - 1}: a quotation mark is never "
                    f"closed. {_QUOTE_ADVICE}"
                )

    def _chunks(self, last_pass: bool) -> Generator[_Chunk, None, None]:
        """The lines after the header."""
        with self._source.open(last_pass) as stream, decoded(stream) as text:
            for data in line_chunks(text, self.name, self._last_header_row.end, CHUNK_SIZE):
                yield _Chunk(data, stream.stored_bytes_read)

    def _batch(self, chunk: str, first_row: int, chosen: Sequence[int]) -> tuple[Batch | None, int]:
        """The chunk's batch, or None if it ends inside quotation marks; and its number of rows."""
        chunk, comments = self._without_comments(chunk)
        data = chunk.encode()
        short = np.empty(0, np.intp)
        try:  # between spaces, nothing shows which of its cells a short row lacks
            parsed = self._parse(data, must_be_even=self._separator != " ")
        except pa.ArrowInvalid:
            data, short = evened(data, self._separator, len(self.header))
            parsed = self._parse(data, must_be_even=False)
        row_count = len(parsed.table) + len(parsed.odd_rows)
        if not parsed.is_whole:
            return None, row_count
        odd_places = [row.number - 1 for row in parsed.odd_rows]
        numbers = first_row + np.delete(np.arange(row_count), odd_places)
        cells = [plain(column) for column in parsed.table.columns]
        if '"' in chunk and data.count(b"\n") > row_count:
            self._check_long_cells(cells, numbers)
        for row in parsed.odd_rows:
            self._check_blank(row, first_row)
        names = [cells[at] for at in self._name_columns[:MOST_NAME_COLUMNS]]
        batch = data_rows(Batch(cells, numbers, names), chosen, self.has_types)
        short = short[np.isin(short + first_row, batch.numbers)]
        remarks = {COMMENTS: comments + first_row, _SHORT: short + first_row, **batch.remarks}
        return batch._replace(remarks=remarks), row_count

    def _without_comments(self, chunk: str) -> tuple[str, RowNumbers]:
        """The text with its comments as blank lines, and their places among its rows."""
        if "#" not in chunk or not re.search(f"\n{self._comment}", text := "\n" + chunk):
            return chunk, np.empty(0, np.int64)
        quoted_cell = rf'(?<=[\n{self._separator}])"(?:[^"]++|"")*+"'
        up_to_comment = re.compile(
            rf'((?:[^"\n]++|{quoted_cell}|"|\n(?!{self._comment}))*+\n){self._comment}.*'
        )
        kept = []  # the text between comments
        position = 0
        while match := up_to_comment.match(text, position):
            kept.append(match[1])
            position = match.end()
        rows = [re.sub(quoted_cell, "", stretch).count("\n") for stretch in kept]
        return "".join([*kept, text[position:]])[1:], np.cumsum(rows, dtype=np.int64) - 1

    def _parse(self, data: bytes, must_be_even: bool) -> _Parsed:
        """The cells of a chunk, as text.

        With `must_be_even`, the first row of another width raises ArrowInvalid. That spares a call
        to Python for each row of a ragged file.
        """
        arrow = import_extra("pyarrow.csv", "tables")
        names = [str(place) for place in range(len(self.header))]
        # One more row, too wide to be data, shows whether the parser got to the end of the last.
        end = _END + self._separator * len(names)
        data += end.encode()
        odd: list[Any] = []

        def set_aside(row: Any) -> str:
            odd.append(row)
            return "error" if must_be_even and not row.text.endswith(end) else "skip"

        reading = arrow.ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 1)
        parsing = arrow.ParseOptions(
            delimiter=self._separator, ignore_empty_lines=False, invalid_row_handler=set_aside
        )
        converting = arrow.ConvertOptions(
            column_types=dict.fromkeys(names, pa.string()),  # Arrow would guess from one chunk
            check_utf8=False,
            null_values=self._missing,
            strings_can_be_null=True,
            quoted_strings_can_be_null=False,
        )
        table = arrow.read_csv(pa.py_buffer(data), reading, parsing, converting)
        is_whole = bool(odd) and odd[-1].text == end
        return _Parsed(table, odd[:-1] if is_whole else odd, is_whole)

    def _check_blank(self, odd_row: Any, first_row: int) -> None:
        """Refuse a row that does not have the header's width, unless it is blank."""
        if not odd_row.text.strip(f' \t"{self._separator}'):
            return
        if odd_row.actual_columns > len(self.header):
            advice = _WIDE_ADVICE
        elif self._separator == " ":
            advice = "Between spaces, write NA for an empty cell, and # before a remark."
        else:
            advice = f"Is there a stray quotation mark? {_QUOTE_ADVICE}"
        raise InputError(
            f"{self.name}, row {first_row + odd_row.number - 1}: the header has {len(self.header)} "
            f"columns and this row has {odd_row.actual_columns}: {odd_row.text[:60]!r}. {advice}"
        )

    def _check_long_cells(self, columns: list[Any], numbers: RowNumbers) -> None:
        """Refuse a cell that two stray quotation marks have made of all that lies between them.

        It is the end of one row and the start of another. So it has three signs: a line break, a
        whole row's separators, and a number beside one of them.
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
