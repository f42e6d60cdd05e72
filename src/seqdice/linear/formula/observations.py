"""The rows of a table, as the numbers and labels that a formula uses."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from seqdice.arrays import Floats
from seqdice.errors import InputError
from seqdice.io.tables.cells import Cells, Labels
from seqdice.io.tables.reader import Batch, Options, Reader
from seqdice.io.tables.report import Report, add_units
from seqdice.linear.formula.expression import Expression, Moments
from seqdice.linear.formula.levels import level_places
from seqdice.linear.formula.totals_filter import Names, TotalsFilter
from seqdice.parallel import Workers


class Needs(NamedTuple):
    """The columns to read."""

    numbers: list[str]
    labels: list[str]
    could_be_labels: Collection[str] = ()  # those of the numbers that the formula only names bare

    @classmethod
    def of(cls, expressions: Collection[Expression], labels: Collection[str] = ()) -> "Needs":
        """The columns of these expressions, and these further columns of labels."""
        numbers = [column for expression in expressions for column in expression.columns]
        compared = [column for expression in expressions for column, _ in expression.label_tests]
        return cls(list(dict.fromkeys(numbers)), list(dict.fromkeys([*labels, *compared])))

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys([*self.numbers, *self.labels]))


@dataclass(frozen=True)
class Observations:
    source: str
    rows: NDArray[np.int64]
    numbers: Mapping[str, Floats]
    labels: Mapping[str, Labels]
    units: dict[str, str]  # of the columns of numbers that have any; "" for plain ones

    def complete(self) -> NDArray[np.bool_]:
        present = [~np.isnan(column) for column in self.numbers.values()]
        present += [column.places >= 0 for column in self.labels.values()]
        return np.logical_and.reduce([np.ones(len(self.rows), bool), *present])

    def where(self, chosen: NDArray[np.bool_]) -> "Observations":
        if chosen.all():
            return self
        return Observations(
            self.source,
            self.rows[chosen],
            {name: column[chosen] for name, column in self.numbers.items()},
            {name: Labels(codes[chosen], names) for name, (codes, names) in self.labels.items()},
            self.units,
        )

    def label_places(self, column: str, levels: Sequence[str]) -> NDArray[np.intp]:
        """Each row's place among the levels; −1 for a label that is missing or unknown."""
        codes, names = self.labels[column]
        return np.append(level_places(names, levels), -1)[codes]

    def evaluate(self, expression: Expression, moments: Moments) -> Floats:
        values = expression.evaluate(self.numbers, moments, self.labels)
        values = np.broadcast_to(values, len(self.rows))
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


def _places(reader: Reader, needs: Needs) -> list[int]:
    return [reader.find_column(name) for name in (*needs.numbers, *needs.labels)]


def _converted(batch: Batch, needs: Needs, cells: Cells, source: str) -> Observations:
    columns, numbers, units = iter(batch.columns), {}, {}
    for name in needs.numbers:
        numbers[name], unit = cells.numbers(next(columns), batch.numbers, name)
        if not np.isnan(numbers[name]).all():
            units[name] = unit
    labels = {name: cells.labels(next(columns), batch.numbers, name) for name in needs.labels}
    return Observations(source, batch.numbers, numbers, labels, units)


def every_row(reader: Reader, needs: Needs, options: Options) -> Iterator[Observations]:
    """The rows in their order, as they are needed to predict each one."""
    cells = Cells(reader, options)
    for batch in reader.batches(_places(reader, needs), last_pass=True):
        yield _converted(batch, needs, cells, reader.name)
    cells.check_marks()


def data_rows(
    reader: Reader,
    needs: Needs,
    options: Options,
    last_pass: bool,
    workers: Workers,
    report: Report,
) -> Iterator[Observations]:
    """The rows that are not totals. Cells are converted in threads while the next are read."""
    cells = Cells(reader, options, needs.could_be_labels)
    totals = TotalsFilter(reader.name, needs.numbers, report)

    def batches() -> Iterator[tuple[Batch, Names]]:
        for batch in reader.batches(_places(reader, needs), last_pass):
            for remark, rows in batch.remarks.items():
                report.add(remark, rows)
            for name, column in zip(needs.labels, batch.columns[len(needs.numbers) :], strict=True):
                if column.null_count and not reader.has_types:
                    remark = (
                        f"Took a word such as NA in {name!r} for missing (--missing '' keeps it)"
                    )
                    report.add(remark, batch.numbers[np.asarray(column.is_null(), bool)])
            yield totals.named(batch)

    def convert(part: tuple[Batch, Names]) -> tuple[Observations, Names]:
        batch, names = part
        return _converted(batch, needs, cells, reader.name), names

    for data, names in workers.map(convert, batches()):
        add_units(report.units, data.units, reader.name)
        yield totals.ordinary(data, names)
    cells.check_marks()
    yield from totals.remaining()
