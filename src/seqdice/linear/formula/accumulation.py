"""The pass over the tables that adds up all that a fit needs, and finds the levels on its way."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from typing import Any, NamedTuple, Self

import numpy as np

from seqdice.arrays import Floats
from seqdice.io.tables.cells import Labels
from seqdice.io.tables.reader import Options
from seqdice.linear.formula.assembly import assembled
from seqdice.linear.formula.cell_sums import Categorical, CellSums, Numbers
from seqdice.linear.formula.levels import (
    LabelNumbers,
    distinct_labels,
    level_places,
)
from seqdice.linear.formula.observations import Observations
from seqdice.linear.formula.passes import FittedRows, Passes
from seqdice.linear.formula.survey import Layout, Plan
from seqdice.linear.gram import Gram
from seqdice.linear.precision import spread_rows
from seqdice.linear.replicates import Replicates
from seqdice.linear.rows import Rows
from seqdice.linear.sample import Sample
from seqdice.linear.statistic import Statistic
from seqdice.linear.summation import Chunk, affordable_threads, sum_dense
from seqdice.parallel import Workers

MOST_ROWS_KEPT = 100_000
_MOST_CELLS_KEPT = 2_000_000

Batches = list[tuple[Observations, Floats | None]]


class Accumulated(NamedTuple):
    plan: Plan
    statistic: Statistic
    sample: Floats  # as `Sample` keeps it, with labels by their places in `plan.input_levels`
    ranges: dict[str, list[float]]  # the least, mean and greatest of each predictor of numbers
    kept: list[Batches] | None  # each table's rows, if they are few enough for a second pass


@dataclass(frozen=True, eq=False)
class _Sums:
    """Of some rows. The *inputs* are the predictors as read, with the labels first."""

    numeric: Gram
    by_cell: CellSums
    replicates: Replicates | None  # None if there are too many
    sample: Sample
    extremes: Floats  # the least, the sum and the greatest of each input

    def plus(self, other: Self, max_distinct: int) -> Self:
        low, total, high = np.stack([self.extremes, other.extremes], axis=1)
        return type(self)(
            self.numeric + other.numeric,
            self.by_cell + other.by_cell,
            _joined(self.replicates, other.replicates, max_distinct),
            self.sample + other.sample,
            np.array([low.min(axis=0), total.sum(axis=0), high.max(axis=0)]),
        )

    def relabelled(self, numbers: Mapping[str, Numbers], inputs: Sequence[str]) -> Self:
        """With new numbers for the labels of each column, of which some are among the `inputs`."""
        places = [numbers[name] for name in inputs]
        return replace(
            self,
            by_cell=self.by_cell.relabelled(numbers),
            replicates=self.replicates and self.replicates.relabelled(places),
            sample=self.sample.relabelled(places),
        )


@dataclass
class _TableSums:
    labels: dict[str, LabelNumbers]
    sums: _Sums | None = None  # None if no row counts
    kept: Batches = field(default_factory=list)  # its first rows


def accumulate(
    passes: Passes, layout: Layout, max_distinct: int, last_pass: bool, keeps_rows: bool
) -> Accumulated:
    """The statistic has replicates only if at most `max_distinct` rows differ in their inputs."""
    layout.check_size({column: [] for column in layout.label_columns})
    most_kept = keeps_rows * min(MOST_ROWS_KEPT, _MOST_CELLS_KEPT // len(layout.needs.columns))
    task = partial(_add_up, layout, max_distinct, most_kept, passes.options)
    labels = {name: LabelNumbers() for name in layout.label_columns}
    spellings: dict[str, list[list[str]]] = {name: [] for name in labels}  # in each table
    kept: list[Batches] | None = []
    total = None
    for table in passes.run(task, layout.needs, last_pass):
        has_room = sum(report.used_rows for report in passes.reports) <= most_kept
        kept = [*kept, table.kept] if kept is not None and has_room else None
        for name, its_own in table.labels.items():
            spellings[name].append(its_own.names)
        if table.sums is not None:
            shared = {name: labels[name].of_names(spellings[name][-1]) for name in labels}
            if total is None:  # the first table's numbers are the shared ones
                total = table.sums
            else:
                sums = table.sums.relabelled(shared, layout.encoding.needs.labels)
                total = total.plus(sums, max_distinct)
    assert total is not None

    plan = layout.plan({name: distinct_labels(found) for name, found in spellings.items()})
    places = [level_places(labels[name].names, known) for name, known in plan.input_levels.items()]
    sample = total.sample.relabelled(places).kept
    assert sample is not None
    replicates = total.replicates
    if replicates and any(len(np.unique(each)) < len(each) for each in places):
        replicates = replicates.relabelled(places)  # since two spellings are one level
    replicates = replicates and replicates.without_labels().merged()
    if replicates is not None and replicates.at_least > max_distinct:
        replicates = None
    numbers = plan.encoding.needs.numbers
    statistic = Statistic(plan.design, total.numeric, None)
    if plan.encoding.levels:
        some = sampled_rows(sample[spread_rows(len(sample))], plan.input_levels, numbers)
        names = {name: known.names for name, known in labels.items()}
        statistic = assembled(plan, total.numeric, total.by_cell, names, plan.encoding.matrix(some))
    by_column = total.extremes.T[len(places) :] / [1, total.numeric.rows, 1]
    ranges = dict(zip(numbers, by_column.tolist(), strict=True))
    return Accumulated(plan, replace(statistic, replicates=replicates), sample, ranges, kept)


def sampled_rows(
    rows: Floats, levels: Mapping[str, Sequence[str]], numbers: Sequence[str]
) -> Observations:
    """From rows of a sample, given its columns of labels and of numbers."""
    columns = iter(rows.T[1:])  # past the priority
    labels = {name: Labels(next(columns).astype(np.int32), list(levels[name])) for name in levels}
    values = {name: next(columns) for name in numbers}
    return Observations("the sample", np.arange(len(rows)), values, labels, {})


class _Task(NamedTuple):
    data: Observations
    weights: Floats | None
    labels: Mapping[str, Numbers]  # by their numbers in this table
    rows_before: int
    needs_replicates: bool


def _add_up(
    layout: Layout, max_distinct: int, most_kept: int, options: Options, rows: FittedRows
) -> _TableSums:
    table = _TableSums({name: LabelNumbers() for name in layout.label_columns})

    def tasks() -> Iterator[_Task]:
        """Labels are numbered here, in the order of the rows, so that threads change nothing."""
        done = 0
        for data, weights in rows:
            labels = {name: known.of(data.labels[name]) for name, known in table.labels.items()}
            layout.check_size({name: known.names for name, known in table.labels.items()})
            needs_replicates = table.sums is None or table.sums.replicates is not None
            yield _Task(data, weights, labels, done, needs_replicates and max_distinct > 0)
            done += len(data.rows)
            if done <= most_kept:
                table.kept.append((data, weights))

    threads = affordable_threads(layout.numeric_monomials, options.threads, options.max_memory)
    with Workers(threads) as workers:
        for sums in workers.map(partial(_sums_of, layout), tasks()):
            table.sums = sums if table.sums is None else table.sums.plus(sums, max_distinct)
    return table


def _sums_of(layout: Layout, task: _Task) -> _Sums:
    data, encoding = task.data, layout.encoding
    y = data.evaluate(layout.formula.response.expression, encoding.moments)
    unexplained = y - encoding.offset(data) if encoding.offsets else y
    numbers, labels = {}, {}
    for factor in encoding.factors:
        if factor not in encoding.levels:
            numbers[factor] = data.evaluate(factor.expression, encoding.moments)
        elif factor.column is None:  # a condition, whose labels are CONDITION_LEVELS
            labels[factor] = data.evaluate(factor.expression, encoding.moments).astype(np.int64)
        else:
            labels[factor] = task.labels[factor.column]

    columns: list[Any] = []
    categorical = {}
    for place, product in enumerate(encoding.products):
        factors = [numbers[factor] for factor, _ in product if factor in numbers]
        with np.errstate(over="ignore"):  # which the sums show
            values = reduce(np.multiply, factors) if factors else None
        if its_labels := {factor: labels[factor] for factor, _ in product if factor in labels}:
            categorical[place] = Categorical(its_labels, values)
        else:
            columns.append(values)
    terms = np.array(columns, float).reshape(-1, len(y)).T
    weights = None if task.weights is None else Rows(task.weights, "weights")
    chunk = Chunk(Rows(terms, "X"), Rows(unexplained, "y"), weights)
    nothing = Gram.empty(layout.numeric_monomials)
    numeric = sum_dense(chunk, nothing, functions=None, workers=Workers(1), advance=lambda _: None)
    by_cell = CellSums.of(categorical, terms, unexplained, task.weights, numeric)

    # The inputs are the columns as read: x = 1 and x = −1 differ, even in y ~ I(x**2).
    needs = encoding.needs
    columns = [*map(task.labels.get, needs.labels), *map(data.numbers.get, needs.numbers)]
    inputs = np.array(columns, float).reshape(-1, len(y)).T
    each_weight = np.ones(len(y)) if task.weights is None else task.weights
    replicates = None
    if task.needs_replicates:
        replicates = Replicates.of_labelled(inputs, len(needs.labels), unexplained, each_weight)
    sample = Sample.of(inputs, y, each_weight, task.rows_before, len(needs.labels))
    extremes = np.array([inputs.min(axis=0), inputs.sum(axis=0), inputs.max(axis=0)])
    return _Sums(numeric, by_cell, replicates, sample, extremes)


def _joined(ours: Replicates | None, theirs: Replicates | None, limit: int) -> Replicates | None:
    """Their sum; or None, once there are known to be more than `limit` groups."""
    if ours is None or theirs is None:
        return None
    return total if (total := ours + theirs).at_least <= limit else None
