"""The passes over a table that fit a formula to it.

Levels, and the moments that `center` and `scale` need, belong to the whole table. So they are
surveyed first, and no result depends on where batches fall.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial, reduce
from operator import add

from seqdice.errors import InputError
from seqdice.formula.encoding import Encoding, level_places, sorted_levels
from seqdice.formula.expression import Expression, Moments
from seqdice.formula.observations import Needs, column_kinds
from seqdice.formula.parsing import Factor, Formula, independent_parts
from seqdice.io.tables.base import Reader
from seqdice.io.tables.cells import Kind
from seqdice.linear.basis import Polynomial
from seqdice.linear.monomials import check_term_count
from seqdice.linear.statistic import Design
from seqdice.linear.table_reading import Reading, Totals
from seqdice.parallel import Result, remote_map


@dataclass(frozen=True)
class Passes:
    readers: Sequence[Reader]
    formula: Formula
    reading: Reading
    executor: Executor | None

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
            labels, measured = self._survey_once(needs, list(unknown), moments)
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
        numbers += Expression(self.reading.weights).columns if self.reading.weights else []
        labels = {
            str(f.column): "" if f.declared_labels else kinds[str(f.column)].first_word
            for f in categorical
        }
        return Needs(list(dict.fromkeys(numbers)), labels)

    def _each(self, task: Callable[[Reader], Result]) -> Iterator[Result]:
        if self.executor is None:
            return map(task, self.readers)
        return remote_map(self.executor, task, self.readers)

    def _require_rows(self, used: int, dropped: int) -> None:
        if not used:
            cause = f"; {dropped:,} have a missing value" * bool(dropped)
            raise InputError(f"{self.readers[0].name}: there are no rows to fit{cause}.")

    def _survey_once(
        self, needs: Needs, unknown: list[str], moments: Moments
    ) -> tuple[dict[str, set[str]], Moments]:
        surveys = list(self._each(partial(self.reading.survey, needs, unknown, moments)))
        self._require_rows(sum(s.used for s in surveys), sum(s.dropped for s in surveys))
        labels = {
            name: {label for s in surveys for label in s.labels[name]} for name in needs.labels
        }
        fits = (reduce(add, own).solve() for own in zip(*(s.means for s in surveys), strict=True))
        return labels, {
            text: (float(f.coef[0]), f.sigma) for text, f in zip(unknown, fits, strict=True)
        }

    def accumulate(
        self, encoding: Encoding, needs: Needs, degree: int, max_distinct: int
    ) -> Totals:
        if degree > 1 and not encoding.plain_numbers:
            raise InputError("A polynomial needs a numeric term in the formula.")
        design = Design(
            self.formula.intercept,
            Polynomial(degree, encoding.plain_numbers),
            tuple(encoding.names),
        )
        task = partial(
            self.reading.add_up,
            needs,
            encoding,
            design,
            self.formula.response.expression,
            max_distinct,
        )
        totals = reduce(lambda a, b: a.plus(b, max_distinct), self._each(task))
        self._require_rows(totals.stream.n, totals.dropped_rows)
        if totals.replicates is not None and totals.replicates.merged().at_least > max_distinct:
            return totals._replace(replicates=None)
        return totals


def _levels(factor: Factor, labels: set[str], kind: Kind) -> list[str]:
    levels = [level for level in kind.declared_levels if level in labels]
    levels += sorted_levels(labels - set(levels))
    if factor.reference is not None:
        if (place := int(level_places([factor.reference], levels)[0])) < 0:
            raise InputError(f"{factor.label} has no level {factor.reference!r}.")
        levels.insert(0, levels.pop(place))
    return levels
