"""What must be known of a table before its rows are added up, and what is settled afterwards.

The first rows show which columns hold labels. The moments that `center` and `scale` need take a
pass of their own, so that no result depends on where batches fall. The levels come with the sums.
"""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce
from operator import add
from typing import NamedTuple

import numpy as np

from seqdice.errors import InputError
from seqdice.io.spellings import label_key, sorted_labels
from seqdice.io.tables.cells import not_a_number
from seqdice.io.tables.kinds import Kind, column_kinds
from seqdice.io.tables.quantities import are_quantities
from seqdice.linear.accumulator import LeastSquares
from seqdice.linear.basis import Polynomial
from seqdice.linear.formula.encoding import Encoding
from seqdice.linear.formula.expression import Expression, Moments
from seqdice.linear.formula.factors import Factor
from seqdice.linear.formula.levels import (
    CONDITION_LEVELS,
    distinct_labels,
    no_such_level,
    notes_on_labels,
    ordered_levels,
)
from seqdice.linear.formula.observations import Needs
from seqdice.linear.formula.parsing import Formula
from seqdice.linear.formula.passes import FittedRows, Passes
from seqdice.linear.formula.products import products_of
from seqdice.linear.gram import bytes_to_fit
from seqdice.linear.monomials import MOST_TERMS, Monomials, check_term_count
from seqdice.linear.statistic import Design
from seqdice.machine import require_memory

_LEAST_ABSORBED = 200  # levels
_BYTES_OF_A_LEVEL = 96  # for each other term: its sums, and the copies that solving makes


class Plan(NamedTuple):
    """What the labels settle."""

    encoding: Encoding  # from a table's columns to the inputs of the design
    design: Design
    absorbed: int | None  # the place of a product that stays out of the cross-products
    input_levels: dict[str, list[str]]  # the labels in each column of labels that is a predictor
    notes: list[str]


@dataclass(frozen=True)
class Layout:
    """What the survey settles."""

    formula: Formula
    degree: int
    encoding: Encoding  # whose factors have no levels yet
    needs: Needs  # of the response, the weights and the clusters too
    kinds: Mapping[Factor, Kind]
    label_tests: Sequence[tuple[str, str]]  # as an `Expression` has them
    may_absorb: bool
    max_memory: int | None

    @property
    def label_columns(self) -> list[str]:
        """The columns whose labels must be known."""
        tested = [column for column, _ in self.label_tests]
        return list(dict.fromkeys([*self.encoding.needs.labels, *tested]))

    @cached_property
    def numeric_monomials(self) -> Monomials:
        """The columns that involve no categorical factor."""
        numeric = [self.encoding.products[place] for place in self.encoding.numeric_products]
        powered = tuple(at for at, term in enumerate(numeric) if len(term) == 1)
        if self.degree == 1 or not powered:
            return Monomials(len(numeric))
        return Monomials(len(numeric), self.degree, powered)

    def check_size(self, labels: Mapping[str, list[str]]) -> None:
        """Refuse a model that the labels so far already make too large."""
        try:
            self._absorbed(labels, are_all=False)
        except InputError:  # only now is it worth finding the twin spellings
            self._absorbed(
                {name: distinct_labels([labels[name]]) for name in labels}, are_all=False
            )

    def _absorbed(self, labels: Mapping[str, list[str]], are_all: bool = True) -> int | None:
        """The place of the product to absorb, if any, provided that the model can be solved."""
        counts = {}
        for factor in self.encoding.levels:
            found = CONDITION_LEVELS if (column := factor.column) is None else labels[column]
            counts[factor] = len(found)
            if column is not None and len(found) > MOST_TERMS:
                self._check_labels(factor, labels[column])
                raise InputError(f"The column {column!r} has more than {MOST_TERMS:,} labels.")
        products = self.encoding.products
        widths = [
            math.prod(max(0, counts[f] - reduced) for f, reduced in term if f in counts)
            for term in products
        ]
        check_term_count(sum(widths))

        uses = Counter(factor for term in products for factor, _ in term)
        least = _LEAST_ABSORBED if are_all else 1  # a factor may yet grow to be absorbed
        alone = [
            place
            for place, ((factor, reduced), *others) in enumerate(products)
            if counts.get(factor, 0) >= least and not others and uses[factor] == 1
            if reduced == self.formula.intercept and not factor.sums_to_zero and self.may_absorb
        ]
        absorbed = max(alone, key=widths.__getitem__, default=None)
        powers = self.numeric_monomials.size - 2 - self.numeric_monomials.inputs
        terms = sum(widths) + powers
        levels = 0 if absorbed is None else widths[absorbed]
        needed = bytes_to_fit(terms - levels) + _BYTES_OF_A_LEVEL * levels * (terms - levels + 2)
        qualifier = "at least " if any(labels.values()) and not are_all else ""
        require_memory(needed, f"A fit of {qualifier}{terms:,} terms", self.max_memory)
        return absorbed

    def _check_labels(self, factor: Factor, labels: list[str]) -> None:
        """Refuse quantities that were taken for labels by their first cells."""
        first_word = None if factor.declared_labels else self.kinds[factor].first_word
        if first_word and are_quantities(labels):
            place, word = first_word
            raise not_a_number(f"{place}: {word!r}", word, factor.column)

    def plan(self, labels: Mapping[str, list[str]]) -> Plan:
        """Given the distinct labels of each of `label_columns`."""
        for factor in self.encoding.levels:
            if factor.column is not None:
                self._check_labels(factor, labels[factor.column])
        absorbed = self._absorbed(labels)
        for column, label in self.label_tests:
            if label_key(label) not in map(label_key, labels[column]):
                raise no_such_level(column, label, sorted_labels(labels[column]))
        levels = {}
        for factor in self.encoding.levels:
            found = CONDITION_LEVELS if factor.column is None else labels[factor.column]
            levels[factor] = ordered_levels(factor, found, self.kinds[factor].declared_levels)
        encoding = replace(self.encoding, levels=levels)
        powered = list(encoding.plain_factors)
        basis = Polynomial(self.degree if powered else 1, powered)
        design = Design(self.formula.intercept, basis, tuple(encoding.names))
        input_levels = {column: sorted_labels(labels[column]) for column in encoding.needs.labels}
        return Plan(encoding, design, absorbed, input_levels, list(_notes(self.formula, labels)))


def survey(passes: Passes, formula: Formula, degree: int, cluster: str, may_absorb: bool) -> Layout:
    """That takes no pass over the tables if nothing is centred. `cluster` is a column, or empty."""
    kinds = _kinds(passes, formula.factors)
    categorical = [f for f in formula.factors if f.declared_labels or kinds[f].is_labels]
    # A condition such as I(x > 3) is categorical too, but is computed and not read.
    label_columns = {f: f.column for f in categorical if f.column is not None}
    computed = [factor for factor in formula.factors if factor not in label_columns]
    texts = [factor.expression for factor in (formula.response, *computed, *formula.offsets)]
    expressions = [Expression(text) for text in (*texts, passes.weights) if text]
    uses = Counter(column for expression in expressions for column in expression.columns)
    only_bare = {f.label for f in computed if f.is_name and uses[f.label] == 1}
    labels = [*label_columns.values(), *filter(None, [cluster])]
    needs = Needs.of([expression.text for expression in expressions], labels)
    needs = needs._replace(could_be_labels=only_bare)

    encoding = Encoding(
        products_of(formula, categorical, degree),
        levels=dict.fromkeys(categorical, ()),
        moments=_moments(passes, needs, expressions),
        offsets=[factor.expression for factor in formula.offsets],
    )
    tests = [test for expression in expressions for test in expression.label_tests]
    max_memory = passes.options.max_memory
    return Layout(formula, degree, encoding, needs, kinds, tests, may_absorb, max_memory)


def _kinds(passes: Passes, factors: Sequence[Factor]) -> Mapping[Factor, Kind]:
    """What each factor holds. For a column, the first table in which it is filled decides."""
    columns = {f: f.column for f in factors if f.column is not None and not f.powers}
    found: dict[str | None, Kind] = {}
    for reader in passes.readers:
        unknown = [name for name in dict.fromkeys(columns.values()) if name not in found]
        found.update(column_kinds(reader, unknown, passes.options).items())
    return {factor: found.get(columns.get(factor), Kind(is_labels=False)) for factor in factors}


def _moments(passes: Passes, needs: Needs, expressions: Sequence[Expression]) -> Moments:
    """Those of whatever the expressions centre or scale.

    That takes several passes only if centring is nested, as in scale(exp(center(x))).
    """
    moments: dict[str, tuple[float, float]] = {}
    while unknown := {text: None for each in expressions for text in each.unknown_moments(moments)}:
        means = list(passes.run(partial(_means, list(unknown), moments), needs, last_pass=False))
        for text in unknown:
            fit = reduce(add, (one[text] for one in means)).solve()
            moments[text] = float(fit.coef[0]), fit.sigma
    return moments


def _means(unknown: list[str], moments: Moments, rows: FittedRows) -> dict[str, LeastSquares]:
    """A fit of a constant to each `unknown` expression, in one table."""
    means = {text: LeastSquares(threads=1) for text in unknown}
    for data, _ in rows:
        for text, mean in means.items():
            mean.update(np.empty((len(data.rows), 0)), data.evaluate(text, moments))
    return means


def _notes(formula: Formula, labels: Mapping[str, list[str]]) -> Iterator[str]:
    """Sentences on what the user might take for something else."""
    for name in (factor.label for factor in formula.factors if factor.powers):
        yield f"{name} is raw powers, as with raw=TRUE in R, and not orthogonal polynomials."
    for factor in formula.offsets:
        yield f"{factor.label} has the coefficient 1. R-squared is that of the response less it."
    for column in labels:
        yield from notes_on_labels(column, labels[column])
