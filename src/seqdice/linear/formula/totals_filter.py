"""Rows of totals, which a fit must leave out.

A row is a total if it has such a name and its numbers are the sums or means of other rows. That
can depend on rows still to come, so rows with such names are held back until the table ends.
"""

import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise
from typing import Any

import numpy as np

from seqdice.arrays import Floats
from seqdice.errors import InputError
from seqdice.io.grids.totals import STATISTIC_NAME, TOTAL_NAME, agrees, is_total_name
from seqdice.io.tables.arrow import is_text, matches, pa, plain
from seqdice.io.tables.blank_rows import COMMENTS
from seqdice.io.tables.reader import Batch, Reader
from seqdice.io.tables.report import Report
from seqdice.linear.formula.observations import Observations
from seqdice.linear.formula.summary_rows import NamedRow, summary_rows

# Searching every cell would take as long as reading it. A total comes first or last, and where
# there are subtotals, the first of them comes early.
_FIRST_ROWS, _LAST_ROWS = 10_000, 100
_SMALL_TABLE = 1 << 22  # stored bytes, of which every row is searched
_FIRST_ROWS_OF_UNKNOWN_SIZE = 200_000
_MOST_STATISTICS = 10  # rows such as Min and SD, at the end
_MOST_HELD = 2000
_KEPT = "Kept as data, though named like a total or a statistic"
_EITHER_NAME = f"{TOTAL_NAME}|{STATISTIC_NAME.removeprefix('(?i)')}"


Names = dict[int, tuple[str, str | None]]
"""By place in a batch, a row's name, and the column of numbers in which that stands, if it does."""


class TotalsFilter:
    """Takes the totals out of one pass over one table.

    `named` sees each batch while it is text, and `ordinary` sees it again as numbers. After the
    last batch, `remaining` gives back the rows that were held but are data.
    """

    def __init__(self, reader: Reader, columns: list[str], report: Report) -> None:
        self._table, self._columns, self._report = reader.name, columns, report
        self._first_rows = _FIRST_ROWS_OF_UNKNOWN_SIZE
        if reader.size is not None:
            self._first_rows = sys.maxsize if reader.size <= _SMALL_TABLE else _FIRST_ROWS
        self._has_skipped_rows = False
        self._rows_seen = self._named_count = 0
        self._last_named = -2  # the place in the table of the latest named row; none at first
        self._first_is_unnamed = self._last_is_unnamed = False
        self._held: list[NamedRow] = []
        self._held_rows: list[Observations] = []
        self._sums = np.zeros((2, len(columns)))  # of the ordinary rows, as in summary_rows.py
        self._last: tuple[int, Floats] | None = None  # the latest one's number and values
        self._has_negatives = np.zeros(len(columns), bool)

    def named(self, batches: Iterable[Batch]) -> Iterator[tuple[Batch, Names]]:
        """Each batch without the names of totals that stand among its numbers; and all names."""
        filled = (batch for batch in batches if len(batch.numbers))
        for batch, following in pairwise(chain(filled, [None])):
            assert batch is not None
            yield self._named(batch, following is None or len(following.numbers) < _LAST_ROWS)

    def _named(self, batch: Batch, may_be_last: bool) -> tuple[Batch, Names]:
        found = self._find_names(batch, may_be_last)
        names: Names = {at: (name, None) for at, name in found.items()}
        columns = list(batch.columns)
        for place, column_name in enumerate(self._columns):
            if found and is_text(columns[place]):
                column = plain(columns[place])
                with_name = [at for at in found if column[at].as_py() == found[at]]
                names |= {at: (found[at], column_name) for at in with_name}
                every = np.arange(len(column))
                columns[place] = column.take(pa.array(every, mask=np.isin(every, with_name)))
        return batch._replace(columns=columns), names

    def _find_names(self, batch: Batch, may_be_last: bool) -> dict[int, str]:
        """The names like those of totals, by the places of their rows in the batch."""
        length = len(batch.numbers)
        start = self._rows_seen
        self._rows_seen += length
        if start >= self._first_rows and not self._named_count and not may_be_last:
            self._has_skipped_rows = True
            return {}
        texts = [column for column in (*batch.names, *batch.columns) if is_text(column)]
        top = slice(0, min(max(self._first_rows - start, 0), length))
        last_rows = _LAST_ROWS if may_be_last else 0
        found = _search(texts, slice(max(length - last_rows, 0), length), _EITHER_NAME)
        has_totals = self._named_count > 0 or any(map(is_total_name, found.values()))
        if self._named_count < _MOST_HELD and (has_totals or _search(texts, top, TOTAL_NAME)):
            # A row of totals may also have a cell such as N, which must not hide its name.
            found = _search(texts, slice(0, length), STATISTIC_NAME)
            found |= _search(texts, slice(0, length), TOTAL_NAME)
        elif top.stop < length:
            self._has_skipped_rows = True
        named = {}
        for at, name in sorted(found.items()):
            from_end = length - at
            has_room = self._named_count < _MOST_HELD or from_end <= _LAST_ROWS
            is_in_summary = start + at == self._last_named + 1 or from_end <= _MOST_STATISTICS
            if has_room and (is_total_name(name) or is_in_summary):
                named[at] = name
                self._last_named = start + at
                self._named_count += is_total_name(name)
        if length and batch.names:
            first, last = (not str(batch.names[0][at].as_py() or "").strip() for at in (0, -1))
            self._first_is_unnamed = self._first_is_unnamed if start else first
            self._last_is_unnamed = last
        return named

    def ordinary(self, data: Observations, names: Names) -> Observations:
        """The rows that are not held back."""
        if names:
            is_named = np.isin(np.arange(len(data.rows)), list(names))
            values = np.column_stack([data.numbers[name] for name in self._columns])
            counted = ~np.isnan(values) & ~is_named[:, None]
            running = np.stack([np.where(counted, values, 0), counted], axis=1).cumsum(axis=0)
            for at, (name, column) in names.items():
                above = self._sums + running[at]
                row = NamedRow(data.rows[at], name.strip(), values[at].copy(), above, column)
                self._held.append(row)
            self._held_rows.append(data.where(is_named))
            data = data.where(~is_named)
        if len(data.rows):
            columns = [data.numbers[name] for name in self._columns]
            self._last = data.rows[-1], np.array([column[-1] for column in columns])
            for at, numbers in enumerate(columns):
                if np.isnan(total := numbers.sum()):
                    numbers = numbers[~np.isnan(numbers)]
                    total = numbers.sum()
                self._sums[:, at] += total, len(numbers)
                self._has_negatives[at] = self._has_negatives[at] or (numbers < 0).any()
        return data

    def remaining(self) -> Iterator[Observations]:
        """The rows that were held back, and are not totals after all."""
        totals = summary_rows(self._held, self._sums)
        if len(totals) > _MOST_HELD // 2 and self._named_count >= _MOST_HELD:
            raise InputError(
                f"{self._table} has more than {_MOST_HELD:,} rows of subtotals, from row "
                f"{totals[0]} on. Delete them."
            )
        self._report.add("Left out as totals or means of other rows", totals)
        left_out = set(totals)
        kept = [held for held in self._held if held.row not in left_out]
        uses = Counter(held.name for held in kept)
        names = {h.name for h in self._held if h.row in left_out and not h.is_statistic}
        for held in kept:
            self._check_is_data(held, held.name in names)
            is_misplaced = held.is_statistic and not held.comes_after(self._sums)
            is_fitted = not np.isnan(held.values).any()
            if uses[held.name] == 1 and is_fitted and not is_misplaced and not held.is_phrase:
                self._report.add(_KEPT, [held.row])
        if not totals:
            self._check_last_row()
        for data in self._held_rows:
            yield data.where(~np.isin(data.rows, totals))

    def _check_is_data(self, held: NamedRow, is_name_of_totals: bool) -> None:
        """Refuse a row that does not add up, but may be a total all the same."""
        place = f"{self._table}, row {held.row}"
        if held.number_column is not None and not np.isnan(held.values).all():
            raise InputError(
                f"{place}, column {held.number_column!r}: {held.name!r} is not a number, and the "
                "row is not the total of others. Delete the row."
            )
        if not (held.is_named_sum or is_name_of_totals) or np.isnan(held.values).any():
            return
        is_last = held.comes_after(self._sums)
        checked = self._columns if is_last else self._columns[:1]  # the response comes first
        cells = zip(checked, held.values, *held.above, strict=False)
        sums = [name for name, value, total, n in cells if n > 2 and total and agrees(value, total)]
        if is_name_of_totals:
            doubt = "other rows of that name add up and this one does not"
        elif sums:
            doubt = f"its {sums[0]!r} is the sum of the rows above and another column is not"
        elif (
            self._has_skipped_rows
            and is_last
            and not held.is_phrase
            and self._named_count < _MOST_HELD
        ):
            raise InputError(
                f"{place}: {held.name!r} is not the total of the rows above, so there may be "
                "subtotals in the middle of this large table, where none were looked for. Delete "
                "all such rows; or if this is data, give it another name."
            )
        elif self._report.has(COMMENTS) and is_last:
            doubt = "it may add up rows that are now comments"
        else:
            return
        raise InputError(
            f"{place}: {held.name!r} could be data or a total, since {doubt}. Delete the row, or "
            "give it another name."
        )

    def _check_last_row(self) -> None:
        """Refuse a last row of sums. A total may have no name, or one in an unknown language."""
        if self._last is None or self._has_negatives.all():
            return
        row, values = self._last
        sums, counts = self._sums[0] - values, self._sums[1] - 1
        is_enough = counts.min() >= 4 and counts.sum() >= 8  # fewer add up too often by chance
        if self._last_is_unnamed and not self._first_is_unnamed:
            is_enough = counts.min() >= 2
        if is_enough and values.all() and np.allclose(values, sums, 1e-9, 0):
            raise InputError(
                f"{self._table}, row {row}: the last row is the sum of the others, so it could be "
                "data or a total. Delete it; or if it is data, move it up."
            )


def _search(columns: list[Any], within: slice, pattern: str) -> dict[int, str]:
    """The first matching cell of each row in a slice that has one, by the place of the row."""
    if not columns or within.start == within.stop:
        return {}
    # One call for all the columns, since compiling the pattern takes longer than a short search.
    text = pa.concat_arrays([plain(column[within]) for column in columns])
    is_match = matches(text, pattern).reshape(len(columns), -1)
    rows = np.flatnonzero(is_match.any(axis=0))
    if len(rows) > _MOST_HELD + _LAST_ROWS:
        rows = np.r_[rows[:_MOST_HELD], rows[-_LAST_ROWS:]]
    # `text` has one column after another, so a cell is at column × height + row.
    cells = text.take(is_match[:, rows].argmax(axis=0) * is_match.shape[1] + rows)
    return dict(zip((rows + within.start).tolist(), cells.to_pylist(), strict=True))
