"""One pass over one table. Its results add, whether it runs here or on another machine."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from seqdice.arrays import Floats
from seqdice.io.tables.reader import Options, Reader
from seqdice.io.tables.report import Report
from seqdice.linear.accumulator import LeastSquares
from seqdice.linear.formula.encoding import Encoding
from seqdice.linear.formula.expression import Expression, Moments
from seqdice.linear.formula.observations import Needs, Observations, data_rows
from seqdice.linear.monomials import MOST_TERMS
from seqdice.linear.replicates import Replicates
from seqdice.linear.rows import Rows
from seqdice.linear.sample import Sample
from seqdice.linear.statistic import Design, Statistic
from seqdice.parallel import Workers


class Survey(NamedTuple):
    labels: dict[str, set[str]]
    means: list[LeastSquares]
    used: int
    dropped: int


class Totals(NamedTuple):
    stream: LeastSquares
    replicates: Replicates | None  # None once there are too many
    sample: Sample
    dropped_rows: int
    reports: tuple[Report, ...]  # one for each table

    def plus(self, other: "Totals", max_distinct: int) -> "Totals":
        return Totals(
            self.stream + other.stream,
            _joined(self.replicates, other.replicates, max_distinct),
            self.sample + other.sample,
            self.dropped_rows + other.dropped_rows,
            self.reports + other.reports,
        )


def _joined(ours: Replicates | None, theirs: Replicates | None, limit: int) -> Replicates | None:
    if ours is None or theirs is None:
        return None
    return total if (total := ours + theirs).at_least <= limit else None


@dataclass(frozen=True)
class Reading:
    weights: str | None  # an expression
    options: Options
    threads: int | None

    def _rows(
        self, reader: Reader, needs: Needs, last_pass: bool, report: Report
    ) -> Iterator[tuple[Observations, Floats | None, int]]:
        """The rows that count, their weights, and how many were dropped as incomplete."""
        weighting = Expression(self.weights) if self.weights else None
        with Workers(self.threads) as workers:
            for everything in data_rows(reader, needs, self.options, last_pass, workers, report):
                data, weights = everything.where(everything.complete()), None
                dropped = len(everything.rows) - len(data.rows)
                if weighting:
                    weights = data.evaluate(weighting, {})
                    data.require(weights >= 0, weighting, weights, "is a negative weight")
                    data, weights = data.where(weights > 0), weights[weights > 0]
                yield data, weights, dropped

    def survey(
        self, needs: Needs, factors: list[str], unknown: list[str], moments: Moments, reader: Reader
    ) -> Survey:
        """The labels that occur, and what gives the moments of the `unknown` expressions.

        `factors` are the columns each of whose labels will be a term.
        """
        labels = {column: set[str]() for column in needs.labels}
        means, used, incomplete = [LeastSquares(threads=1) for _ in unknown], 0, 0
        for data, _, dropped in self._rows(reader, needs, last_pass=False, report=Report()):
            used, incomplete = used + len(data.rows), incomplete + dropped
            for column, (codes, names) in data.labels.items():
                labels[column].update(np.array(names, object)[np.unique(codes)])
            if any(len(labels[column]) > MOST_TERMS for column in factors):
                break  # the caller refuses so many
            for text, mean in zip(unknown, means, strict=True):
                mean.update(np.empty((len(data.rows), 0)), data.evaluate(Expression(text), moments))
        return Survey(labels, means, used, incomplete)

    def add_up(
        self,
        needs: Needs,
        encoding: Encoding,
        input_levels: Mapping[str, Sequence[str]],
        design: Design,
        response: str,
        max_distinct: int,
        reader: Reader,
    ) -> Totals:
        stream = LeastSquares._holding(Statistic(design, None, None), self.threads)
        replicates: Replicates | None = Replicates()
        sample, report = Sample(), Report()
        dropped_rows, predictors = 0, encoding.needs.numbers
        for data, weights, dropped in self._rows(reader, needs, last_pass=True, report=report):
            dropped_rows += dropped
            if not len(data.rows):
                continue
            y = data.evaluate(Expression(response), encoding.moments)
            unexplained = y - encoding.offset(data) if encoding.offsets else y
            stream.update(encoding.matrix(data), unexplained, weights)
            # The inputs are the columns as read: x = 1 and x = −1 differ, even in y ~ I(x**2).
            inputs: list[Any] = [data.numbers[name] for name in predictors]
            inputs += [data.label_places(name, levels) for name, levels in input_levels.items()]
            table = np.array(inputs, float).reshape(len(inputs), len(y)).T
            weights = np.ones(len(y)) if weights is None else weights
            sample = sample.with_rows(table, y, weights)
            if replicates is not None:
                more = Replicates.of(Rows(table, ""), unexplained, weights, slice(None))
                replicates = _joined(replicates, more, max_distinct)
        return Totals(stream, replicates, sample, dropped_rows, (report,))
