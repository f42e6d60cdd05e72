"""The complete rows of a table, as the numbers and labels that a formula uses."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from seqdice.arrays import Floats
from seqdice.errors import InputError
from seqdice.formula.expression import Expression, Moments
from seqdice.io.tables.base import Batch, Reader, find_column
from seqdice.io.tables.cells import Cells, Kind, Labels
from seqdice.parallel import Workers


class Needs(NamedTuple):
    """The columns to read. A label column that nobody declared comes with its first word."""

    numbers: list[str]
    labels: Mapping[str, str]


@dataclass(frozen=True)
class Observations:
    source: str
    rows: NDArray[np.int64]
    numbers: Mapping[str, Floats]
    labels: Mapping[str, Labels]

    def complete(self) -> NDArray[np.bool_]:
        present = [~np.isnan(column) for column in self.numbers.values()]
        present += [column.codes >= 0 for column in self.labels.values()]
        return np.logical_and.reduce([np.ones(len(self.rows), bool), *present])

    def where(self, chosen: NDArray[np.bool_]) -> "Observations":
        if chosen.all():
            return self
        return Observations(
            self.source,
            self.rows[chosen],
            {name: column[chosen] for name, column in self.numbers.items()},
            {name: Labels(codes[chosen], names) for name, (codes, names) in self.labels.items()},
        )

    def evaluate(self, expression: Expression, moments: Moments) -> Floats:
        values = np.broadcast_to(expression.evaluate(self.numbers, moments), len(self.rows))
        self.require(np.isfinite(values), expression, values, "is not finite")
        return values

    def require(
        self, valid: NDArray[np.bool_], what: Expression, values: Floats, fault: str
    ) -> None:
        if not valid.all():
            at = int(valid.argmin())
            cells = ", ".join(
                f"{name} = {self.numbers[name][at]:g}" for name in dict.fromkeys(what.columns)
            )
            result = "" if what.text.startswith("Q(") else f"{what.text} = {values[at]:g} with "
            raise InputError(f"{self.source}, row {self.rows[at]}: {result}{cells} {fault}.")


def observations(
    reader: Reader, needs: Needs, decimal: str | None, last_pass: bool, workers: Workers
) -> Iterator[Observations]:
    """Every row that is not blank. Cells are converted in threads while the next are read."""
    cells = Cells(reader, decimal)

    def convert(batch: Batch) -> Observations:
        columns = iter(batch.columns)
        return Observations(
            reader.name,
            batch.numbers,
            {name: cells.numbers(next(columns), batch.numbers, name) for name in needs.numbers},
            {name: cells.labels(next(columns), name, word) for name, word in needs.labels.items()},
        )

    places = [find_column(reader, name) for name in (*needs.numbers, *needs.labels)]
    yield from workers.map(convert, reader.batches(places, last_pass))
    cells.check_marks()


def column_kinds(reader: Reader, names: list[str]) -> dict[str, Kind]:
    """Of those of the columns that have a filled cell."""
    if not names:
        return {}
    cells, kinds = Cells(reader, None), dict[str, Kind]()
    for batch in reader.batches([find_column(reader, name) for name in names], last_pass=False):
        for name, column in zip(names, batch.columns, strict=True):
            if name not in kinds and (kind := cells.kind(column, batch.numbers, name)):
                kinds[name] = kind
        if len(kinds) == len(names):
            break
    return kinds
