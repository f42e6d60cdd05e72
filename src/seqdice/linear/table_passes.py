"""The passes over a table that fit a formula to it.

Levels, and the moments that `center` and `scale` need, belong to the whole table. So they are
surveyed first, and no result depends on where batches fall.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from seqdice.errors import InputError
from seqdice.formula.encoding import Encoding, level_places, sorted_levels
from seqdice.formula.expression import Expression, Floats, Moments
from seqdice.formula.observations import Needs, Observations, column_kinds, observations
from seqdice.formula.parsing import Factor, Formula, independent_parts
from seqdice.io.tables.base import Reader
from seqdice.io.tables.cells import Kind
from seqdice.linear.accumulator import LeastSquares
from seqdice.linear.basis import Polynomial
from seqdice.linear.monomials import MOST_TERMS, check_term_count
from seqdice.linear.replicates import Replicates
from seqdice.linear.rows import Rows
from seqdice.linear.sample import Sample
from seqdice.linear.statistic import Design, Statistic
from seqdice.parallel import Workers


class Totals(NamedTuple):
    statistic: Statistic
    dropped_rows: int
    sample: Sample


@dataclass(frozen=True)
class Passes:
    readers: Sequence[Reader]
    formula: Formula
    weights: Expression | None
    decimal: str | None
    workers: Workers

    def survey(self) -> tuple[Encoding, Needs]:
        kinds = self._kinds()
        categorical = [
            f for f in self.formula.factors if f.declared_labels or kinds[f.column or ""].is_labels
        ]
        needs = self._needs(categorical, kinds)
        factors = [self.formula.response, *self.formula.factors]
        expressions = [Expression(factor.expression) for factor in factors]
        labels: dict[str, set[str]] | None = None if categorical else {}
        moments: dict[str, tuple[float, float]] = {}
        while True:  # more than once only if centring is nested
            unknown = {e.text: e for whole in expressions for e in whole.unknown_moments(moments)}
            if labels is not None and not unknown:
                break
            labels, measured = self._survey_once(needs, list(unknown.values()), moments)
            moments |= measured
        levels = {f: _levels(f, labels[str(f.column)], kinds[str(f.column)]) for f in categorical}
        encoding = Encoding(independent_parts(self.formula, categorical), levels, moments)
        check_term_count(sum(encoding.widths))
        return encoding, needs

    def _kinds(self) -> Mapping[str, Kind]:
        """A bare column is categorical if it starts with a word. Reading checks the rest of it."""
        names = list(dict.fromkeys(filter(None, (f.column for f in self.formula.factors))))
        kinds: dict[str, Kind] = {}
        for reader in self.readers:
            kinds |= column_kinds(reader, [name for name in names if name not in kinds])
        return defaultdict(lambda: Kind(False), kinds)

    def _needs(self, categorical: list[Factor], kinds: Mapping[str, Kind]) -> Needs:
        numeric = [
            self.formula.response,
            *(f for f in self.formula.factors if f not in categorical),
        ]
        numbers = [column for f in numeric for column in Expression(f.expression).columns]
        numbers += self.weights.columns if self.weights else []
        labels = {
            str(f.column): "" if f.declared_labels else kinds[str(f.column)].first_word
            for f in categorical
        }
        return Needs(list(dict.fromkeys(numbers)), labels)

    def _rows(
        self, needs: Needs, last_pass: bool
    ) -> Iterator[tuple[Observations, Floats | None, int]]:
        """The rows that count, their weights, and how many were dropped as incomplete."""
        used = incomplete = 0
        for reader in self.readers:
            for everything in observations(reader, needs, self.decimal, last_pass, self.workers):
                data, weights = everything.where(everything.complete()), None
                dropped = len(everything.rows) - len(data.rows)
                if self.weights:
                    weights = data.evaluate(self.weights, {})
                    data.require(weights >= 0, self.weights, weights, "is a negative weight")
                    data, weights = data.where(weights > 0), weights[weights > 0]
                used, incomplete = used + len(data.rows), incomplete + dropped
                yield data, weights, dropped
        if not used:
            raise InputError(
                f"{self.readers[0].name}: there are no rows to fit"
                + f"; {incomplete:,} have a missing value" * bool(incomplete)
                + "."
            )

    def _survey_once(
        self, needs: Needs, unknown: list[Expression], moments: Moments
    ) -> tuple[dict[str, set[str]], Moments]:
        labels = defaultdict[str, set[str]](set)
        means = [LeastSquares(threads=1) for _ in unknown]
        for data, _, _ in self._rows(needs, last_pass=False):
            for column, (codes, names) in data.labels.items():
                labels[column].update(np.array(names, object)[np.unique(codes)])
                if len(labels[column]) > MOST_TERMS:
                    raise InputError(f"The column {column!r} has more than {MOST_TERMS:,} labels.")
            for expression, mean in zip(unknown, means, strict=True):
                mean.update(np.empty((len(data.rows), 0)), data.evaluate(expression, moments))
        fits = zip(unknown, (mean.solve() for mean in means), strict=True)
        return labels, {expression.text: (float(f.coef[0]), f.sigma) for expression, f in fits}

    def accumulate(
        self, encoding: Encoding, needs: Needs, degree: int, max_distinct: int
    ) -> Totals:
        if degree > 1 and not encoding.plain_numbers:
            raise InputError("A polynomial needs a numeric term in the formula.")
        basis = Polynomial(degree, encoding.plain_numbers)
        design = Design(self.formula.intercept, basis, tuple(encoding.names))
        stream = LeastSquares._holding(Statistic(design, None, None), self.workers.threads)
        response, predictors = Expression(self.formula.response.expression), encoding.needs.numbers
        replicates: Replicates | None = Replicates()
        sample, dropped_rows = Sample(), 0

        for data, weights, dropped in self._rows(needs, last_pass=True):
            dropped_rows += dropped
            if not len(data.rows):
                continue
            y = data.evaluate(response, encoding.moments)
            stream.update(encoding.matrix(data), y, weights)
            # The inputs are the columns as read: x = 1 and x = −1 differ, even in y ~ I(x**2).
            inputs = [*(data.numbers[name] for name in predictors), *encoding.codes(data).values()]
            table = np.array(inputs, float).reshape(len(inputs), len(y)).T
            weights = np.ones(len(y)) if weights is None else weights
            sample = sample.with_rows(table, y, weights)
            if replicates is not None:
                replicates += Replicates.of(Rows(table, ""), y, weights, slice(None))
                replicates = replicates if replicates.at_least <= max_distinct else None
        if replicates is not None and replicates.merged().at_least > max_distinct:
            replicates = None
        return Totals(replace(stream._statistic, replicates=replicates), dropped_rows, sample)


def _levels(factor: Factor, labels: set[str], kind: Kind) -> list[str]:
    levels = [level for level in kind.declared_levels if level in labels]
    levels += sorted_levels(labels - set(levels))
    if factor.reference is not None:
        if (place := int(level_places([factor.reference], levels)[0])) < 0:
            raise InputError(f"{factor.label} has no level {factor.reference!r}.")
        levels.insert(0, levels.pop(place))
    return levels
