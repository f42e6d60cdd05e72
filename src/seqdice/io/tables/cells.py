"""Cells as numbers or as labels, with an error for whatever could be either."""

import re
import shlex
from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from seqdice.arrays import Floats
from seqdice.errors import InputError
from seqdice.io.grids.rows import SPREADSHEET_ERRORS
from seqdice.io.numbers import MARKS, number_pattern, parse_number, respellings, thousands_pattern
from seqdice.io.tables import times
from seqdice.io.tables.arrow import as_mask, bytes_of, floats_of, matches, pa, pc, plain
from seqdice.io.tables.quantities import DATE, is_quantity
from seqdice.io.tables.reader import Options, Reader, RowNumbers

TRUTH = "1 for true and 0 for false"

_NO_NUMBER = ["", "na", "n/a", "<na>", "nan", "-nan", "+nan", "nat", "null", "none", "."]
_NO_NUMBER += map(str.lower, SPREADSHEET_ERRORS)
_TRUTH_VALUE = "(?i)^(true|false)$"
_SAY_MARK = "Give the decimal mark, as --decimal . or --decimal , (decimal= in Python)."


class Labels(NamedTuple):
    """A column of labels."""

    places: NDArray[np.int32]  # of each row's label in `names`, or −1 where the cell is missing
    names: list[str]


def is_typed_number(column: Any) -> bool:
    """Whether a column's type is one of numbers, or the type of a column with no values."""
    kinds = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_null)
    return any(is_kind(column.type) for is_kind in kinds)


def _without(text: Any, missing: Any) -> Any:
    """The text with nulls where `missing` is true."""
    return pc.if_else(missing, pa.scalar(None, text.type), text)


class Cells:
    """Reads one table's cells. Threads may share it.

    A decimal comma is read like a point. Whether that was right can depend on rows still to come,
    so `check_marks` follows the last batch.

    Parameters
    ----------
    reader : Reader
        The table.
    options : Options
        Its decimal mark and its words for a missing value, if the user gave them.
    could_be_labels : collection of str
        The columns that the formula would also take as labels, which an error may then suggest.
    """

    def __init__(
        self, reader: Reader, options: Options, could_be_labels: Collection[str] = ()
    ) -> None:
        self.reader, self._options, self._could_be_labels = reader, options, could_be_labels
        words = options.missing or ()
        self._no_number = pa.array([*_NO_NUMBER, *map(str.lower, words)])
        self._no_label = pa.array(["", *words, *SPREADSHEET_ERRORS])
        values = (parse_number(word, options.decimal) for word in words)
        self._no_value = [value for value in values if value is not None]  # such as −999
        self._marked: dict[str, str] = {}  # a cell that has each mark
        self._proven: set[str] = set()  # the marks seen where they cannot separate thousands

    def place(self, row: int, name: str) -> str:
        """Where a cell is, for a message."""
        return f"{self.reader.name}, row {row}, column {name!r}"

    def text(self, column: Any, name: str) -> Any:
        """A column of any type as text."""
        column = plain(column)
        place = f"{self.reader.name}, column {name!r}"
        if getattr(column.type, "extension_name", "").startswith("pandas."):  # a bare count
            raise InputError(
                f"{place}: cannot use periods or intervals. Convert them to text or to timestamps."
            )
        if pa.types.is_duration(column.type):
            column = pa.array(times.typed_times(column)[0], from_pandas=True)
        try:
            return pc.cast(column, pa.string())
        except pa.ArrowException:
            raise InputError(f"{place}: cannot use {column.type}.") from None

    def filled_text(self, column: Any, name: str) -> Any:
        """The trimmed text, with a null for each word that stands for a missing number."""
        text = pc.utf8_trim_whitespace(self.text(column, name))
        return _without(text, pc.is_in(pc.utf8_lower(text), self._no_number))

    def labels(self, column: Any, rows: RowNumbers, name: str) -> Labels:
        """A column as labels. `rows` are the numbers of its rows, for an error."""
        encoded = column  # as a text file's plain rows have it
        if self.reader.has_types or not pa.types.is_dictionary(column.type):
            column = plain(column)
            text = self.text(column, name)
            if pa.types.is_floating(column.type):
                text = _without(text, pc.is_nan(column))
            encoded = pc.dictionary_encode(text)
        indices = encoded.indices
        places = np.asarray(indices.fill_null(-1) if indices.null_count else indices)
        names = pc.utf8_trim_whitespace(encoded.dictionary)
        is_missing = pc.is_in(names, self._no_label)
        # The parser knew these words only without spaces around.
        if not self.reader.has_types and names != encoded.dictionary:
            words = pa.array(self._options.unquoted_missing, pa.string())
            is_padded = pc.not_equal(names, encoded.dictionary)
            is_missing = pc.or_(is_missing, pc.and_(is_padded, pc.is_in(names, words)))
        content = bytes_of(names)  # in which a search is quicker than compiling a pattern
        if "\ufffd".encode() in content:
            damaged = np.flatnonzero(matches(names, "\ufffd"))
            raise InputError(
                f"{self.place(rows[(places == damaged[0]).argmax()], name)}: "
                f"{names[damaged[0]].as_py()!r} cannot be read, since the file changes its "
                "encoding. Save the whole file as UTF-8."
            )
        if is_missing.true_count:  # a null's place is −1, which picks the True at the end
            places = np.where(np.append(as_mask(is_missing), True)[places], -1, places)
        if b'"' in content:  # Arrow leaves the marks on a cell that has a space before them
            names = pc.replace_substring_regex(names, '^"(.*)"$', r"\1")
        return Labels(places, names.to_pylist())

    def numbers(self, column: Any, rows: RowNumbers, name: str) -> tuple[Floats, str]:
        """The values, with NaN where the cell is missing; and their unit, if they are not plain."""
        column = plain(column)
        if is_typed_number(column):
            values, unit = floats_of(column), ""
        elif pa.types.is_boolean(column.type):
            values, unit = floats_of(column), TRUTH
        elif times.is_time(column):
            values, unit = times.typed_times(column)
        else:
            values, unit = self._from_text(self.text(column, name), rows, name)
        if self._no_value:
            values = np.where(np.isin(values, self._no_value), np.nan, values)
        if (infinite := np.isinf(values)).any():
            at = int(infinite.argmax())
            raise InputError(f"{self.place(rows[at], name)}: {values[at]} is not finite.")
        return values, unit

    def _from_text(self, text: Any, rows: RowNumbers, name: str) -> tuple[Floats, str]:
        """The values and unit of text: numbers, dates, durations or truth values."""
        if (values := self._ungrouped(text, rows, name)) is not None:
            return values, ""
        text = self.filled_text(text, name)
        if (values := self._ungrouped(text, rows, name)) is not None:
            return values, ""
        # The first cell shows what the column holds, and all the others must be like it.
        first = text.drop_null()[:1]
        mark = self._options.decimal
        number = f"^({number_pattern(mark)}|(?i:[-+]?inf(inity)?))$"
        others = (times.ISO_DATE, times.DURATION, _TRUTH_VALUE)
        pattern = next((other for other in others if matches(first, other).any()), number)
        if (is_unlike := as_mask(text.is_valid()) & ~matches(text, pattern)).any():
            at = int(is_unlike.argmax())
            raise self._not_a_number(text[at].as_py(), rows[at], name, first[0].as_py())
        if pattern == times.ISO_DATE:
            try:
                return times.dates_in_days(text), times.DAYS
            except pa.ArrowInvalid as error:
                cell = "".join(str(error).split("'")[1:2])  # Arrow quotes it
                row = rows[max(pc.index(pc.replace_substring(text, "/", "-"), cell).as_py(), 0)]
                raise InputError(
                    f"{self.place(row, name)}: {cell!r} is not a date, or differs from the others "
                    "in having a time zone."
                ) from None
        if pattern == times.DURATION:
            return times.durations_in_seconds(text), times.SECONDS
        if pattern == _TRUTH_VALUE:
            return floats_of(pc.equal(pc.utf8_lower(text), "true")), TRUTH
        self._note_marks(text, rows, name)
        content = bytes_of(text)
        for old, new in respellings(mark):
            if old.encode() in content:
                text = pc.replace_substring(text, old, new)
        return floats_of(text), ""

    def _ungrouped(self, text: Any, rows: RowNumbers, name: str) -> Floats | None:
        """The values, the quick way, if all the cells are plain numbers; and otherwise None."""
        content = bytes_of(text)
        if (mark := self._options.decimal) and (b"," if mark == "." else b".") in content:
            return None
        with_points = pc.replace_substring(text, ",", ".") if b"," in content else text
        try:
            floats_of(with_points[:100])  # Arrow is slow to fail, so let it fail on a few
            values = floats_of(with_points)
        except pa.ArrowInvalid:
            return None
        self._note_marks(text, rows, name)
        return values

    def _not_a_number(self, cell: str, row: int, name: str, first: str) -> InputError:
        """The error for a cell that is not like the `first` of its column."""
        start = f"{self.place(row, name)}: {cell!r}"
        marks = [mark for mark in MARKS if parse_number(cell, mark) is not None]  # that would do
        if not marks:
            return not_a_number(start, cell, name if name in self._could_be_labels else None)
        if all(parse_number(first, mark) is None for mark in MARKS):
            return InputError(f"{start} is a plain number, unlike {first!r} above it.")
        if given := self._options.decimal:
            return InputError(f"{start} is not a number with a decimal {MARKS[given]}.")
        return InputError(
            f"{start} is not a plain number. Give the decimal mark, as --decimal {marks[0]} "
            "(decimal= in Python), and thousands may be separated."
        )

    def _note_marks(self, text: Any, rows: RowNumbers, name: str) -> None:
        """Remember the decimal marks in these numbers, for `check_marks`."""
        if self._options.decimal:
            return
        content = bytes_of(text)
        for mark in sorted(MARKS.keys() - self._proven):
            if mark.encode() not in content:
                continue
            if (marked := as_mask(pc.match_substring(text, mark))).any():
                at = int(marked.argmax())
                self._marked.setdefault(mark, f"{self.place(rows[at], name)}: {text[at].as_py()!r}")
                thousands = f"^{thousands_pattern(mark)}$"
                if mark == self.reader.usual_mark or (marked & ~matches(text, thousands)).any():
                    self._proven.add(mark)

    def note_usual_mark(self) -> None:
        """Remember that numbers had the reader's usual mark, which no error needs to show."""
        if not self._options.decimal:
            self._marked.setdefault(self.reader.usual_mark, "")
            self._proven.add(self.reader.usual_mark)

    def check_marks(self) -> None:
        """Refuse a table with both marks, or whose unusual mark might separate thousands."""
        for mark, cell in self._marked.items():
            if mark != self.reader.usual_mark and len(self._marked) > 1:
                advice = "Use one decimal mark throughout." if mark in self._proven else _SAY_MARK
                raise InputError(f"{cell} has a {MARKS[mark]}, unlike other numbers. {advice}")
            if mark not in self._proven:
                raise InputError(
                    f"{cell} has a {MARKS[mark]} that may mark decimals or thousands. {_SAY_MARK}"
                )


def not_a_number(start: str, cell: str, predictor: str | None) -> InputError:
    """The error for a cell that is no number, with each remedy that would work.

    Parameters
    ----------
    start : str
        The cell's place, and the cell.
    cell : str
        The cell's text.
    predictor : str or None
        The column's name, if the formula could take it as labels.
    """
    if DATE.fullmatch(cell):
        advice = "Write dates as 2024-03-31, so that the day and the month cannot be confused."
    elif re.fullmatch(r"\d+:\d\d", cell):
        advice = "Write a time with its seconds, as 1:30:00."
    elif is_quantity(cell):
        advice = "Write the bare number, with any unit in the header."
    else:
        option = f"--missing{'=' if cell.startswith('-') else ' '}{shlex.quote(cell[:60])}"
        advice = f"If it marks a missing value, pass {option} (missing= in Python)."
    if predictor is not None:
        spelled = predictor if predictor.isidentifier() else f"`{predictor}`"
        advice += f" If the column holds labels, write C({spelled})."
    return InputError(f"{start} is not a number. {advice}")
