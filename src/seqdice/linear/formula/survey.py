"""The passes over a table that fit a formula to it.

Levels, and the moments that `center` and `scale` need, belong to the whole table. So they are
surveyed first, and no result depends on where batches fall.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial, reduce
from operator import add
from typing import NamedTuple

from seqdice.errors import InputError
from seqdice.io.spellings import label_key, sorted_labels
from seqdice.io.tables.cells import not_a_number
from seqdice.io.tables.kinds import Kind, column_kinds
from seqdice.io.tables.quantities import are_quantities
from seqdice.io.tables.reader import Reader
from seqdice.linear.basis import Polynomial
from seqdice.linear.formula.accumulation import Reading, Totals
from seqdice.linear.formula.encoding import Encoding
from seqdice.linear.formula.expression import Expression, Moments
from seqdice.linear.formula.factors import Factor, column_factor
from seqdice.linear.formula.levels import (
    CONDITION_LEVELS,
    distinct_labels,
    no_such_level,
    notes_on_labels,
    ordered_levels,
)
from seqdice.linear.formula.observations import Needs
from seqdice.linear.formula.parsing import Formula
from seqdice.linear.formula.products import (
    check_poly,
    independent_parts,
    powers_by_group,
    with_poly_expanded,
)
from seqdice.linear.monomials import MOST_TERMS, check_term_count
from seqdice.linear.statistic import Design
from seqdice.parallel import Result, remote_map


class Plan(NamedTuple):
    """What the survey settles."""

    encoding: Encoding
    needs: Needs  # of the response and the weights too
    input_levels: dict[str, list[str]]  # the labels in each column of labels that is a predictor
    notes: list[str]


@dataclass(frozen=True)
class Passes:
    readers: Sequence[Reader]
    formula: Formula
    degree: int
    reading: Reading
    executor: Executor | None

    def survey(self) -> Plan:
        kinds = self._kinds()
        categorical = [
            f
            for f in self.formula.factors
            if f.declared_labels or (self._is_bare(f) and kinds[f.column or ""].is_labels)
        ]
        columns = [factor.column for factor in categorical if factor.column is not None]
        computed = [f for f in self.formula.factors if f not in categorical or f.column is None]
        texts = [f.expression for f in (self.formula.response, *computed, *self.formula.offsets)]
        expressions = [Expression(text) for text in (*texts, self.reading.weights) if text]
        needs = Needs.of(expressions, columns)._replace(
            could_be_labels=self._only_bare(computed, expressions)
        )

        labels: dict[str, list[str]] | None = None if needs.labels else {}
        moments: dict[str, tuple[float, float]] = {}
        while True:  # more than once only if centring is nested
            unknown = {e: e for whole in expressions for e in whole.unknown_moments(moments)}
            if labels is not None and not unknown:
                break
            labels, measured = self._survey_once(needs, columns, list(unknown), moments)
            moments |= measured
        self._check_labels(labels, categorical, kinds, expressions)

        levels = {
            f: ordered_levels(f, CONDITION_LEVELS, ())
            if f.column is None
            else ordered_levels(f, labels[f.column], kinds[f.column].declared_levels)
            for f in categorical
        }
        encoding = self._encoding(levels, moments)
        input_levels = {column: sorted_labels(labels[column]) for column in encoding.needs.labels}
        return Plan(encoding, needs, input_levels, self._notes(labels))

    @staticmethod
    def _is_bare(factor: Factor) -> bool:
        return factor.column is not None and not factor.powers

    def _kinds(self) -> Mapping[str, Kind]:
        names = list(dict.fromkeys(str(f.column) for f in self.formula.factors if self._is_bare(f)))
        kinds: dict[str, Kind] = {}
        for reader in self.readers:
            unknown = [name for name in names if name not in kinds]
            kinds |= column_kinds(reader, unknown, self.reading.options)
        return defaultdict(lambda: Kind(False), kinds)

    @staticmethod
    def _only_bare(factors: Sequence[Factor], expressions: Sequence[Expression]) -> set[str]:
        """The columns that are used once, and then as a term with no arithmetic."""
        uses = Counter(column for expression in expressions for column in expression.columns)
        return {f.label for f in factors if f == column_factor(f.label) and uses[f.label] == 1}

    def _each(self, task: Callable[[Reader], Result]) -> Iterator[Result]:
        if self.executor is None:
            return map(task, self.readers)
        return remote_map(self.executor, task, self.readers)

    def _require_rows(self, used: int, dropped: int) -> None:
        if not used:
            cause = f"; {dropped:,} have a missing value" * bool(dropped)
            raise InputError(f"{self.readers[0].name}: there are no rows to fit{cause}.")

    def _survey_once(
        self, needs: Needs, factors: list[str], unknown: list[str], moments: Moments
    ) -> tuple[dict[str, list[str]], Moments]:
        surveys = list(self._each(partial(self.reading.survey, needs, factors, unknown, moments)))
        self._require_rows(sum(s.used for s in surveys), sum(s.dropped for s in surveys))
        labels = {name: distinct_labels([s.labels[name] for s in surveys]) for name in needs.labels}
        by_expression = zip(*(s.means for s in surveys), strict=True)
        fits = (reduce(add, means).solve() for means in by_expression)
        return labels, {
            text: (float(f.coef[0]), f.sigma) for text, f in zip(unknown, fits, strict=True)
        }

    @staticmethod
    def _check_labels(
        labels: Mapping[str, list[str]],
        categorical: Sequence[Factor],
        kinds: Mapping[str, Kind],
        expressions: Sequence[Expression],
    ) -> None:
        for factor in categorical:
            if (column := factor.column) is None:
                continue
            first_word = None if factor.declared_labels else kinds[column].first_word
            if first_word and are_quantities(labels[column]):
                place, word = first_word
                raise not_a_number(f"{place}: {word!r}", word, column)
            if len(labels[column]) > MOST_TERMS:
                raise InputError(f"The column {column!r} has more than {MOST_TERMS:,} labels.")
        for column, label in (test for e in expressions for test in e.label_tests):
            if label_key(label) not in map(label_key, labels[column]):
                raise no_such_level(column, label, sorted_labels(labels[column]))

    def _encoding(self, levels: dict[Factor, list[str]], moments: Moments) -> Encoding:
        if self.degree > 1 and any(factor.powers for factor in self.formula.factors):
            raise InputError("Give the degree in poly() or with --degree (degree=), not in both.")
        check_poly(self.formula, levels)
        parts = with_poly_expanded(independent_parts(self.formula, list(levels)))
        parts += powers_by_group(parts, levels, self.degree)
        offsets = [factor.expression for factor in self.formula.offsets]
        encoding = Encoding(parts, levels, moments, offsets)
        check_term_count(sum(encoding.widths))
        is_curved = any(len(part) - sum(f in levels for f, _ in part) == 1 for part in parts)
        if self.degree > 1 and not is_curved:
            raise InputError("A polynomial needs a numeric term in the formula.")
        return encoding

    def _notes(self, labels: Mapping[str, list[str]]) -> list[str]:
        notes = [
            f"{factor.label} is raw powers, as with raw=TRUE in R, and not orthogonal polynomials."
            for factor in self.formula.factors
            if factor.powers
        ]
        notes += [
            f"{factor.label} has the coefficient 1. R-squared is that of the response less it."
            for factor in self.formula.offsets
        ]
        return notes + [note for name in labels for note in notes_on_labels(name, labels[name])]

    def accumulate(self, plan: Plan, max_distinct: int) -> Totals:
        encoding = plan.encoding
        design = Design(
            self.formula.intercept,
            Polynomial(self.degree if encoding.plain_numbers else 1, encoding.plain_numbers),
            tuple(encoding.names),
        )
        task = partial(
            self.reading.add_up,
            plan.needs,
            encoding,
            plan.input_levels,
            design,
            self.formula.response.expression,
            max_distinct,
        )
        totals = reduce(lambda a, b: a.plus(b, max_distinct), self._each(task))
        self._require_rows(totals.stream.n, totals.dropped_rows)
        if totals.replicates is not None and totals.replicates.merged().at_least > max_distinct:
            return totals._replace(replicates=None)
        return totals
