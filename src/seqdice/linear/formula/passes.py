"""A pass over the tables: a task is given the rows of each, here or on another machine."""

from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial

from seqdice.arrays import Floats
from seqdice.errors import InputError
from seqdice.io.tables.arrow import as_mask
from seqdice.io.tables.cells import Cells
from seqdice.io.tables.reader import Batch, Options, Reader
from seqdice.io.tables.report import Report, add_units
from seqdice.linear.formula.observations import Needs, Observations
from seqdice.linear.formula.totals_filter import Names, TotalsFilter
from seqdice.parallel import Progress, Result, Workers, remote_map

_TOOK_NA = "Took a word such as NA in {!r} for missing (--missing '' keeps it)"

FittedRows = Iterator[tuple[Observations, Floats | None]]
"""The rows of one table that count, with their weights if they have any. No batch is empty."""


@dataclass
class Passes:
    """The tables of one fit, which can be gone through several times."""

    readers: Sequence[Reader]
    weights: str  # an expression, or "" for none
    options: Options
    executor: Executor | None
    progress: Progress | None
    reports: list[Report] = field(default_factory=list)  # on each table, from the latest pass

    @property
    def dropped_rows(self) -> int:
        """How many rows the latest pass left out for a missing value."""
        return sum(report.dropped_rows for report in self.reports)

    def run(
        self, task: Callable[[FittedRows], Result], needs: Needs, last_pass: bool
    ) -> Iterator[Result]:
        """The task's result for each table in turn. Tables with no row to fit are refused."""
        meter = _Meter(self.progress, self.readers)
        local_meter = meter if self.executor is None else None  # it stays in the calling thread
        read = partial(_Pass(needs, self.weights, self.options, last_pass, local_meter).run, task)
        spread = map if self.executor is None else partial(remote_map, self.executor)
        self.reports = []
        for reader, (result, report) in zip(self.readers, spread(read, self.readers), strict=True):
            meter.finish(reader)
            self.reports.append(report)
            yield result
        if not any(report.used_rows for report in self.reports):
            cause = f"; {self.dropped_rows:,} have a missing value" if self.dropped_rows else ""
            raise InputError(f"{self.readers[0].name}: there are no rows to fit{cause}.")


def fitted_rows(reader: Reader, needs: Needs, weights: str, options: Options) -> FittedRows:
    """The rows of one table that a pass gives its task, for a caller that yields as it goes."""
    return _Pass(needs, weights, options, last_pass=True, meter=None).rows(reader, Report())


class _Meter:
    """Tells `progress` how many stored bytes one pass has gone through, over all the tables."""

    def __init__(self, progress: Progress | None, readers: Sequence[Reader]) -> None:
        sizes = [reader.size for reader in readers]
        self._progress = progress
        self._total = None if None in sizes else sum(filter(None, sizes))
        self._earlier = 0  # the bytes of the tables that are finished
        self.move_to(0)

    def move_to(self, position: int) -> None:
        """Report a position in the present table."""
        self._done = self._earlier + position
        if self._progress is not None:
            self._progress(self._done, self._total)

    def finish(self, reader: Reader) -> None:
        """Report the end of the present table, and go on to the next."""
        if reader.size is not None:
            self.move_to(reader.size)
        self._earlier = self._done


@dataclass(frozen=True)
class _Pass:
    """How one pass reads each table. Unlike `Passes`, it can be sent to an executor."""

    needs: Needs
    weights: str
    options: Options
    last_pass: bool
    meter: _Meter | None

    def run(self, task: Callable[[FittedRows], Result], reader: Reader) -> tuple[Result, Report]:
        """The task's result for one table, and what became of the table's rows."""
        report = Report()
        with closing(self.rows(reader, report)) as rows:
            return task(rows), report

    def rows(
        self, reader: Reader, report: Report
    ) -> Generator[tuple[Observations, Floats | None], None, None]:
        """The rows that are complete and have a positive weight."""
        with closing(self._data_rows(reader, report)) as batches:
            for everything in batches:
                data, weights = everything.complete(), None
                report.dropped_rows += len(everything.rows) - len(data.rows)
                if self.weights:
                    weights = data.evaluate(self.weights, {})
                    data.require(weights >= 0, self.weights, weights, "is a negative weight")
                    data, weights = data.where(weights > 0), weights[weights > 0]
                report.used_rows += len(data.rows)
                if len(data.rows):
                    yield data, weights

    def _data_rows(self, reader: Reader, report: Report) -> Generator[Observations, None, None]:
        """The rows that are not totals. Cells are converted in threads while the next are read."""
        cells = Cells(reader, self.options, self.needs.could_be_labels)
        totals = TotalsFilter(reader, self.needs.numbers, report)

        def convert(named: tuple[Batch, Names]) -> tuple[Observations, Names]:
            batch, names = named
            return Observations.of(batch, self.needs, cells), names

        batches = totals.named(self._batches(reader, report))
        with Workers(self.options.threads) as workers:
            for data, names in workers.map(convert, batches):
                add_units(report.units, data.units, reader.name)
                yield totals.ordinary(data, names)
        cells.check_marks()
        yield from totals.remaining()

    def _batches(self, reader: Reader, report: Report) -> Iterator[Batch]:
        """The table's batches, with what the reader left out or assumed added to the report."""
        for batch in self.needs.batches(reader, self.last_pass):
            for remark, rows in batch.remarks.items():
                report.add(remark, rows)
            labels = zip(self.needs.labels, batch.columns[len(self.needs.numbers) :], strict=True)
            for name, column in labels:
                if column.null_count and not reader.has_types:
                    report.add(_TOOK_NA.format(name), batch.numbers[as_mask(column.is_null())])
            if self.meter:
                self.meter.move_to(batch.position)
            yield batch
