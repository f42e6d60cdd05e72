"""Going through the fitted rows of tables again, for robust errors and diagnostics."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import reduce
from operator import add

import numpy as np

from seqdice.arrays import Floats
from seqdice.errors import InputError
from seqdice.linear.estimator import Estimator
from seqdice.linear.formula.encoding import Encoding
from seqdice.linear.formula.levels import LabelNumbers, distinct_labels, level_places
from seqdice.linear.formula.observations import Observations
from seqdice.linear.residuals import Observed, ResidualSums
from seqdice.linear.rows import Rows
from seqdice.parallel import Workers
from seqdice.table import Table


@dataclass(frozen=True)
class SecondPass:
    """What is done with each table. It can be sent to an executor."""

    estimator: Estimator
    encoding: Encoding
    response: str  # an expression
    kind: str = "classical"
    cluster: str = ""  # a column
    threads: int | None = None

    def observed(self, data: Observations, weights: Floats | None) -> Observed:
        if not (is_known := self.encoding.has_known_levels(data)).all():
            raise InputError(
                f"{data.table}, row {data.rows[is_known.argmin()]}: the fit had no such level, so "
                "these are not the rows that were fitted. For new rows, use predict."
            )
        y = data.evaluate(self.response, self.encoding.moments)
        offsets = self.encoding.offset(data)
        weights = np.ones(len(y)) if weights is None else weights
        inputs = Rows(self.encoding.matrix(data), "X")
        return Observed(data.rows, inputs, y - offsets, weights, offsets=offsets + np.zeros(len(y)))

    def of_table(
        self, batches: Iterable[tuple[Observations, Floats | None]]
    ) -> tuple[ResidualSums, list[str]]:
        """The sums, and the labels of the clusters in the order of their numbers."""
        clusters = LabelNumbers()

        def tasks() -> Iterator[Observed]:
            for data, weights in batches:
                numbers = clusters.of(data.labels[self.cluster]) if self.cluster else None
                yield self.observed(data, weights)._replace(clusters=numbers)

        with Workers(self.threads) as workers:
            parts = workers.map(
                lambda rows: ResidualSums.of(self.estimator, self.kind, rows), tasks()
            )
            return sum(parts, ResidualSums()), clusters.names


def of_all_tables(by_table: Iterable[tuple[ResidualSums, list[str]]]) -> ResidualSums:
    """A cluster may lie in several. If there are several, an influential row says its `table`."""
    tables = list(by_table)
    clusters = distinct_labels([labels for _, labels in tables])
    terms = []
    for number, (sums, labels) in enumerate(tables, 1):
        worst = sums.influential
        if worst is not None and len(tables) > 1:
            worst = Table(**worst.to_dict(), table=np.full(len(worst), number))
        renumbered = sums.renumbered(level_places(labels, clusters)) if labels else sums
        terms.append(replace(renumbered, influential=worst))
    return reduce(add, terms)
