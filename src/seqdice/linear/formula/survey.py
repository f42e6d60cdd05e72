"""What must be known of the whole table before any row becomes terms.

That is the levels of each categorical factor, and the moments that `center` and `scale` need. They
are found in a pass of their own, so that no result depends on where batches fall.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial, reduce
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
from seqdice.linear.formula.memory import require_room_for_labels
from seqdice.linear.formula.observations import Needs
from seqdice.linear.formula.parsing import Formula
from seqdice.linear.formula.passes import FittedRows, Passes
from seqdice.linear.formula.products import products_of
from seqdice.linear.monomials import MOST_TERMS, check_term_count
from seqdice.linear.statistic import Design


class Plan(NamedTuple):
    """What the survey settles."""

    response: str  # an expression
    encoding: Encoding  # from a table's columns to the inputs of the design
    design: Design
    needs: Needs  # of the response and the weights too
    input_levels: dict[str, list[str]]  # the labels in each column of labels that is a predictor
    notes: list[str]


def survey(passes: Passes, formula: Formula, degree: int) -> Plan:
    """Plan a fit. That takes no pass over the tables if nothing is categorical or centred."""
    kinds = _kinds(passes, formula.factors)
    categorical = [f for f in formula.factors if f.declared_labels or kinds[f].is_labels]
    # A condition such as I(x > 3) is categorical too, but is computed and not read.
    label_columns = {f: f.column for f in categorical if f.column is not None}
    computed = [factor for factor in formula.factors if factor not in label_columns]
    texts = [factor.expression for factor in (formula.response, *computed, *formula.offsets)]
    expressions = [Expression(text) for text in (*texts, passes.weights) if text]
    uses = Counter(column for expression in expressions for column in expression.columns)
    only_bare = {f.label for f in computed if f.is_name and uses[f.label] == 1}
    needs = Needs.of([expression.text for expression in expressions], label_columns.values())
    needs = needs._replace(could_be_labels=only_bare)

    labels, moments = _measure(passes, needs, expressions, list(label_columns.values()))
    for factor, column in label_columns.items():
        _check_labels(column, labels[column], None if factor.declared_labels else kinds[factor])
    for column, label in (test for expression in expressions for test in expression.label_tests):
        if label_key(label) not in map(label_key, labels[column]):
            raise no_such_level(column, label, sorted_labels(labels[column]))

    levels = {}
    for factor in categorical:
        found = CONDITION_LEVELS if factor.column is None else labels[factor.column]
        levels[factor] = ordered_levels(factor, found, kinds[factor].declared_levels)
    offsets = [factor.expression for factor in formula.offsets]
    encoding = Encoding(products_of(formula, levels, degree), levels, moments, offsets)
    check_term_count(sum(encoding.widths))
    basis = Polynomial(degree if encoding.plain_numbers else 1, encoding.plain_numbers)
    design = Design(formula.intercept, basis, tuple(encoding.names))
    input_levels = {column: sorted_labels(labels[column]) for column in encoding.needs.labels}
    notes = list(_notes(formula, labels))
    return Plan(formula.response.expression, encoding, design, needs, input_levels, notes)


def _kinds(passes: Passes, factors: Sequence[Factor]) -> Mapping[Factor, Kind]:
    """What each factor holds. For a column, the first table in which it is filled decides."""
    columns = {f: f.column for f in factors if f.column is not None and not f.powers}
    found: dict[str | None, Kind] = {}
    for reader in passes.readers:
        unknown = [name for name in dict.fromkeys(columns.values()) if name not in found]
        found.update(column_kinds(reader, unknown, passes.options).items())
    return {factor: found.get(columns.get(factor), Kind(is_labels=False)) for factor in factors}


def _measure(
    passes: Passes, needs: Needs, expressions: Sequence[Expression], factor_columns: list[str]
) -> tuple[dict[str, list[str]], Moments]:
    """The labels of each column, and the moments of whatever the expressions centre or scale.

    That takes several passes only if centring is nested, as in scale(exp(center(x))).
    """
    labels: dict[str, list[str]] = {}
    moments: dict[str, tuple[float, float]] = {}
    max_memory = passes.options.max_memory
    while True:
        unknown = {text: None for whole in expressions for text in whole.unknown_moments(moments)}
        if not unknown and len(labels) == len(needs.labels):
            return labels, moments
        task = partial(_survey_table, factor_columns, list(unknown), moments, max_memory)
        spellings, means = zip(*passes.run(task, needs, last_pass=False), strict=True)
        labels = {name: distinct_labels([one[name] for one in spellings]) for name in needs.labels}
        for text in unknown:
            fit = reduce(add, (one[text] for one in means)).solve()
            moments[text] = float(fit.coef[0]), fit.sigma


def _survey_table(
    factor_columns: list[str],
    unknown: list[str],
    moments: Moments,
    max_memory: int | None,
    rows: FittedRows,
) -> tuple[dict[str, set[str]], dict[str, LeastSquares]]:
    """The labels that occur in one table, and a fit of a constant to each `unknown` expression.

    In the `factor_columns`, each label will be a term.
    """
    labels: dict[str, set[str]] = defaultdict(set)
    means = {text: LeastSquares(threads=1) for text in unknown}
    for data, _ in rows:
        for column, (places, names) in data.labels.items():
            labels[column].update(np.array(names, object)[np.unique(places)])
        if any(len(labels[column]) > MOST_TERMS for column in factor_columns):
            break  # `_check_labels` refuses so many
        if max_memory is not None:  # so that the refusal need not wait for the table's end
            for column in factor_columns:
                require_room_for_labels(labels[column], max_memory)
        for text, mean in means.items():
            mean.update(np.empty((len(data.rows), 0)), data.evaluate(text, moments))
    return labels, means


def _check_labels(column: str, labels: list[str], guessed: Kind | None) -> None:
    """Refuse too many labels, or quantities that were taken for labels by their first cells.

    `guessed` is the column's kind, unless the formula itself says that it holds labels.
    """
    if guessed and guessed.first_word and are_quantities(labels):
        place, word = guessed.first_word
        raise not_a_number(f"{place}: {word!r}", word, column)
    if len(labels) > MOST_TERMS:
        raise InputError(f"The column {column!r} has more than {MOST_TERMS:,} labels.")


def _notes(formula: Formula, labels: Mapping[str, list[str]]) -> Iterator[str]:
    """Sentences on what the user might take for something else."""
    for name in (factor.label for factor in formula.factors if factor.powers):
        yield f"{name} is raw powers, as with raw=TRUE in R, and not orthogonal polynomials."
    for factor in formula.offsets:
        yield f"{factor.label} has the coefficient 1. R-squared is that of the response less it."
    for column in labels:
        yield from notes_on_labels(column, labels[column])
