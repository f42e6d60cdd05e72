"""The rows of a table, as the numbers and labels that a formula uses."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from seqdice.arrays import Floats
from seqdice.errors import InputError
from seqdice.io.tables.cells import Cells, Labels
from seqdice.io.tables.reader import Batch, Reader, RowNumbers
from seqdice.linear.formula.expression import Expression, Moments
from seqdice.linear.formula.levels import level_places

_compiled = lru_cache(1 << 14)(Expression)  # since each batch needs them


class Needs(NamedTuple):
    """The columns to read."""

    numbers: list[str]
    labels: list[str]
    could_be_labels: Collection[str] = ()  # those of the numbers that the formula only names bare

    @classmethod
    def of(cls, texts: Iterable[str], labels: Iterable[str] = ()) -> "Needs":
        """The columns of these expressions, and these further columns of labels."""
        expressions = list(map(Expression, texts))
        numbers = [column for expression in expressions for column in expression.columns]
        compared = [column for expression in expressions for column, _ in expression.label_tests]
        return cls(list(dict.fromkeys(numbers)), list(dict.fromkeys([*labels, *compared])))

    @property
    def columns(self) -> list[str]:
        """Each column once, even if it is read both as numbers and as labels."""
        return list(dict.fromkeys([*self.numbers, *self.labels]))

    def joined(self, other: "Needs") -> "Needs":
        """The columns of both."""
        numbers = list(dict.fromkeys(self.numbers + other.numbers))
        return self._replace(
            numbers=numbers, labels=list(dict.fromkeys(self.labels + other.labels))
        )

    def without(self, column: str) -> "Needs":
        """Less a column of numbers."""
        return self._replace(numbers=[name for name in self.numbers if name != column])

    def batches(self, reader: Reader, last_pass: bool) -> Iterator[Batch]:
        """A table's batches, with the columns of numbers and then those of labels."""
        numbers, labels = (list(map(reader.find_column, names)) for names in self[:2])
        return reader.typed_batches(numbers, labels, last_pass)


@dataclass(frozen=True)
class Observations:
    """A batch whose cells have been read, with its columns under the formula's names for them."""

    table: str  # its name, for an error
    rows: RowNumbers
    numbers: Mapping[str, Floats]  # NaN where the cell is missing
    labels: Mapping[str, Labels]
    units: dict[str, str]  # of the columns of numbers that have any; "" for plain ones

    @classmethod
    def of(cls, batch: Batch, needs: Needs, cells: Cells) -> "Observations":
        """Read one of `needs.batches`."""
        if batch.has_usual_mark:
            cells.note_usual_mark()
        columns = iter(batch.columns)
        numbers, units = {}, {}
        for name in needs.numbers:
            numbers[name], unit = cells.numbers(next(columns), batch.numbers, name)
            if not np.isnan(numbers[name]).all():
                units[name] = unit
        labels = {name: cells.labels(next(columns), batch.numbers, name) for name in needs.labels}
        return cls(cells.reader.name, batch.numbers, numbers, labels, units)

    @classmethod
    def joined(cls, batches: Sequence["Observations"]) -> "Observations":
        """The rows of one table's batches."""
        if not batches:
            raise InputError("The table has no rows.")
        first = batches[0]
        numbers = {
            name: np.concatenate([each.numbers[name] for each in batches]) for name in first.numbers
        }
        labels = {}
        for column in first.labels:
            places, names = [], list[str]()
            for its_places, its_names in (each.labels[column] for each in batches):
                places.append(np.where(its_places < 0, -1, its_places + len(names)))
                names += its_names
            labels[column] = Labels(np.concatenate(places), names)
        rows = np.concatenate([each.rows for each in batches])
        return replace(first, rows=rows, numbers=numbers, labels=labels)

    def where(self, chosen: NDArray[np.bool_]) -> "Observations":
        """The chosen rows."""
        return self if chosen.all() else self.taken(chosen)

    def taken(self, chosen: NDArray[Any]) -> "Observations":
        """The rows of a mask, or of some places."""
        numbers = {name: column[chosen] for name, column in self.numbers.items()}
        labels = {name: Labels(at[chosen], names) for name, (at, names) in self.labels.items()}
        return replace(self, rows=self.rows[chosen], numbers=numbers, labels=labels)

    def complete(self) -> "Observations":
        """The rows with no missing value."""
        return self.where(self.are_complete(Needs(list(self.numbers), list(self.labels))))

    def are_complete(self, needs: Needs) -> NDArray[np.bool_]:
        """Which rows have a value in each of these columns."""
        is_complete = np.ones(len(self.rows), bool)
        for name in needs.numbers:
            is_complete &= ~np.isnan(self.numbers[name])
        for name in needs.labels:
            is_complete &= self.labels[name].places >= 0
        return is_complete

    def label_places(self, column: str, levels: Sequence[str]) -> NDArray[np.intp]:
        """Each row's place among the levels; −1 for a label that is missing or unknown."""
        places, names = self.labels[column]
        return np.append(level_places(names, levels), -1)[places]

    def unchecked(self, text: str, moments: Moments) -> Floats:
        """An expression's value in each row."""
        values = _compiled(text).evaluate(self.numbers, moments, self.labels)
        return np.broadcast_to(values, len(self.rows))

    def evaluate(self, text: str, moments: Moments) -> Floats:
        """`unchecked`, provided that every value is finite."""
        values = self.unchecked(text, moments)
        self.require(np.isfinite(values), text, values, "is not finite")
        return values

    def require(self, valid: NDArray[np.bool_], text: str, values: Floats, fault: str) -> None:
        """Refuse the first row in which an expression's value is not `valid`, showing its cells."""
        if not valid.all():
            at = int(valid.argmin())
            names = Needs.of([text]).numbers
            cells = ", ".join(f"{name} = {self.numbers[name][at]:g}" for name in names)
            result = "" if text.startswith("Q(") else f"{text} = {values[at]:g} with "
            raise InputError(f"{self.table}, row {self.rows[at]}: {result}{cells} {fault}.")
