"""What one pass over a table left out or assumed."""

from seqdice.errors import InputError
from seqdice.io.grids.rows import listed
from seqdice.io.tables.reader import RowNumbers


class Report:
    """What became of a table's rows in one pass, and the units of its columns."""

    def __init__(self) -> None:
        self.used_rows = 0
        self.dropped_rows = 0  # for a missing value
        self.units: dict[str, str] = {}  # of each column of numbers; "" for plain ones
        self._remarks: dict[str, tuple[list[int], int]] = {}  # the first rows, and their count

    def add(self, remark: str, rows: RowNumbers | list[int]) -> None:
        """Note some rows under a sentence without its end, such as "Left out as comments"."""
        if len(rows):
            first, count = self._remarks.get(remark, ([], 0))
            self._remarks[remark] = [*first, *map(int, rows[:5])][:5], count + len(rows)

    def has(self, remark: str) -> bool:
        """Whether any row has this remark."""
        return remark in self._remarks

    @property
    def notes(self) -> list[str]:
        """A sentence for each remark, with its first rows."""
        remarks = sorted(self._remarks.items())
        return [f"{remark}: {listed(first, count)}." for remark, (first, count) in remarks]


def add_units(known: dict[str, str], more: dict[str, str], table: str) -> None:
    """Add to the `known` units. A column must have one unit in all its rows and files."""
    for name, unit in more.items():
        if known.setdefault(name, unit) != unit:
            here, before = (text or "plain numbers" for text in (unit, known[name]))
            raise InputError(
                f"{table}: the column {name!r} is read as {here} here, and as {before} elsewhere."
            )
