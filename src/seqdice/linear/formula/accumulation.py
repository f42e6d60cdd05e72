"""The last pass over the tables, which adds up all that a fit needs."""

from dataclasses import replace
from functools import partial

import numpy as np

from seqdice.arrays import Floats
from seqdice.io.tables.reader import Options
from seqdice.linear.accumulator import LeastSquares
from seqdice.linear.formula.memory import require_room
from seqdice.linear.formula.passes import FittedRows, Passes
from seqdice.linear.formula.survey import Plan
from seqdice.linear.replicates import Replicates
from seqdice.linear.rows import Rows
from seqdice.linear.sample import Sample
from seqdice.linear.statistic import Statistic


def accumulate(passes: Passes, plan: Plan, max_distinct: int) -> tuple[Statistic, Floats]:
    """The statistic of all the tables, and a sample of their rows to plot.

    The statistic has replicates only if at most `max_distinct` rows differ in their inputs.
    """
    options = passes.options
    terms = plan.design.monomials.size - 2  # less the constant and y
    require_room(terms, options.max_memory)
    task = partial(_add_up, plan, max_distinct, options)
    by_table = passes.run(task, plan.needs, last_pass=True)
    sums, replicates, sample = next(by_table)
    for more_sums, more_replicates, more_sample in by_table:
        sums += more_sums
        replicates = _joined(replicates, more_replicates, max_distinct)
        sample += more_sample
    if replicates is not None and replicates.merged().at_least > max_distinct:
        replicates = None
    assert sample.kept is not None
    return replace(sums._statistic, replicates=replicates), sample.kept


def _add_up(
    plan: Plan, max_distinct: int, options: Options, rows: FittedRows
) -> tuple[LeastSquares, Replicates | None, Sample]:
    """One table's cross-products, its replicates unless there are too many, and a sample."""
    encoding = plan.encoding
    predictors = encoding.needs.numbers
    sums = LeastSquares._holding(
        Statistic(plan.design, None, None), options.threads, options.max_memory
    )
    replicates: Replicates | None = Replicates()
    sample = Sample()
    for data, weights in rows:
        y = data.evaluate(plan.response, encoding.moments)
        unexplained = y - encoding.offset(data) if encoding.offsets else y
        sums.update(encoding.matrix(data), unexplained, weights)
        # The inputs are the columns as read: x = 1 and x = −1 differ, even in y ~ I(x**2).
        numbers = [data.numbers[name] for name in predictors]
        places = [data.label_places(name, levels) for name, levels in plan.input_levels.items()]
        inputs = np.array([*numbers, *places], float).reshape(-1, len(y)).T
        weights = np.ones(len(y)) if weights is None else weights
        sample = sample.with_rows(inputs, y, weights)
        if replicates is not None:
            more = Replicates.of(Rows(inputs, ""), unexplained, weights, slice(None))
            replicates = _joined(replicates, more, max_distinct)
    return sums, replicates, sample


def _joined(ours: Replicates | None, theirs: Replicates | None, limit: int) -> Replicates | None:
    """Their sum; or None, once there are known to be more than `limit` groups."""
    if ours is None or theirs is None:
        return None
    return total if (total := ours + theirs).at_least <= limit else None
