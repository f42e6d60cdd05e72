"""From a formula's terms to the products of factors that make up its design."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from itertools import combinations_with_replacement, product

from seqdice.errors import InputError, import_extra
from seqdice.linear.formula.factors import Factor
from seqdice.linear.formula.parsing import Formula

Part = Sequence[tuple[Factor, bool]]
"""Factors to multiply, each with whether it drops its reference level."""


def independent_parts(formula: Formula, categorical: Sequence[Factor]) -> list[Part]:
    """The terms as products of (factor, whether it drops its reference level), less the intercept.

    formulaic decides this, on a stand-in table, so that no part repeats what others span.
    """
    formulaic, pandas = import_extra("formulaic", "tables"), import_extra("pandas", "tables")
    stand_ins = {factor: f"f{number}" for number, factor in enumerate(formula.factors)}
    if not categorical:
        return [[(factor, False) for factor in term] for term in formula.terms]
    table = pandas.DataFrame(
        {
            name: pandas.Categorical(["a", "b"]) if factor in categorical else [1.0, 2.0]
            for factor, name in stand_ins.items()
        }
    )
    terms = ["1"] * formula.intercept + [
        ":".join(map(stand_ins.__getitem__, t)) for t in formula.terms
    ]
    structure = formulaic.model_matrix(terms, table).model_spec.structure
    factors = {name: factor for factor, name in stand_ins.items()}
    return [
        [(factors[scoped.factor.expr], scoped.reduced) for scoped in part.factors]
        for term in structure
        for part in term.scoped_terms
        if part.factors
    ]


def check_poly(formula: Formula, categorical: Collection[Factor]) -> None:
    """Raw powers fit as R's centred ones do only beside the same term without the polynomial."""
    terms = [set(term) for term in formula.terms] + [set()] * formula.intercept
    for term in formula.terms:
        for factor in (f for f in term if f.powers and not f.is_raw):
            rest = set(term) - {factor}
            if not any(rest <= other <= rest | set(categorical) for other in terms):
                lacking = ":".join(f.label for f in term if f in rest) or "an intercept"
                raise InputError(
                    f"Without {lacking}, {factor.label} fits one model as raw powers, and another "
                    f"as R's orthogonal polynomials. Add {lacking}, or write raw=TRUE in poly()."
                )


def with_poly_expanded(parts: Sequence[Part]) -> list[Part]:
    """A part for each of the powers that poly() stands for."""

    def choices(factor: Factor, reduced: bool) -> list[tuple[Factor, bool]]:
        powers = range(1, factor.powers + 1)
        raised = [factor.raised(power, f"{factor.label}[{power}]") for power in powers]
        return [(choice, reduced) for choice in raised or [factor]]

    return [chosen for part in parts for chosen in product(*(choices(*pair) for pair in part))]


def powers_by_group(
    parts: Sequence[Part], categorical: Collection[Factor], degree: int
) -> list[Part]:
    """The further parts that give a whole polynomial to each group that has a slope of its own."""
    # The numeric factors, by the categorical ones that they are crossed with.
    slopes: dict[Part, list[Factor]] = defaultdict(list)
    for part in parts:
        numeric = [factor for factor, _ in part if factor not in categorical]
        if len(numeric) == 1 < len(part):
            slopes[tuple(pair for pair in part if pair[0] in categorical)] += numeric
    present = set(map(frozenset, parts))
    further: list[Part] = []
    for (groups, factors), order in product(slopes.items(), range(2, degree + 1)):
        for monomial in combinations_with_replacement(factors, order):
            powers = [
                (factor.raised(power, factor.label + f"^{power}" * (power > 1)), False)
                for factor, power in Counter(monomial).items()
            ]
            if frozenset(part := (*powers, *groups)) not in present:
                further.append(part)
    return further
