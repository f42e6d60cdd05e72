"""From a formula's terms to the products of factors that make up its design."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import combinations_with_replacement, product

from seqdice.errors import InputError, import_extra
from seqdice.linear.formula.factors import Factor
from seqdice.linear.formula.parsing import Formula

Product = Sequence[tuple[Factor, bool]]
"""Factors to multiply, each with whether it is reduced: whether it drops its reference level."""


def products_of(formula: Formula, categorical: Collection[Factor], degree: int) -> list[Product]:
    """The products of the design, less the intercept.

    Each group with a slope of its own gets a whole polynomial of this `degree`. The powers that all
    rows share are left to the basis, which forms them in higher precision.
    """
    if degree > 1 and any(factor.powers for factor in formula.factors):
        raise InputError("Give the degree in poly() or with --degree (degree=), not in both.")
    _check_poly(formula, categorical)
    products: list[Product] = []
    for term in _independent_products(formula, categorical):
        products += product(*(_with_poly_expanded(factor, reduced) for factor, reduced in term))

    # The numeric factors that are slopes, by the categorical ones that they are crossed with.
    slopes: dict[Product, list[Factor]] = defaultdict(list)
    for term in products:
        if len(numeric := [factor for factor, _ in term if factor not in categorical]) == 1:
            slopes[tuple(pair for pair in term if pair[0] in categorical)] += numeric
    if degree > 1 and not slopes:
        raise InputError("A polynomial needs a numeric term in the formula.")
    present = set(map(frozenset, products))
    curves = ((*powers, *by) for by in slopes if by for powers in _powers(slopes[by], degree))
    return products + [term for term in curves if frozenset(term) not in present]


def _independent_products(formula: Formula, categorical: Collection[Factor]) -> list[Product]:
    """The terms as products, none of which repeats what the others and the intercept span.

    formulaic decides this, on a table of two rows that stands in for the real one.
    """
    formulaic, pandas = import_extra("formulaic", "tables"), import_extra("pandas", "tables")
    if not categorical:
        return [[(factor, False) for factor in term] for term in formula.terms]
    stand_ins = {factor: f"f{number}" for number, factor in enumerate(formula.factors)}
    factors = {name: factor for factor, name in stand_ins.items()}
    labels, numbers = pandas.Categorical(["a", "b"]), [1.0, 2.0]
    table = {name: labels if factors[name] in categorical else numbers for name in factors}
    terms = ["1"] if formula.intercept else []
    terms += [":".join(stand_ins[factor] for factor in term) for term in formula.terms]
    structure = formulaic.model_matrix(terms, pandas.DataFrame(table)).model_spec.structure
    scoped = [each.factors for term in structure for each in term.scoped_terms if each.factors]
    return [[(factors[each.factor.expr], each.reduced) for each in term] for term in scoped]


def _check_poly(formula: Formula, categorical: Collection[Factor]) -> None:
    """Refuse a poly() whose raw powers would not fit as R's centred ones do.

    They fit alike only beside the same term without the polynomial.
    """
    terms = [set(term) for term in formula.terms] + ([set()] if formula.intercept else [])
    for term in formula.terms:
        for factor in (f for f in term if f.powers and not f.is_raw):
            rest = set(term) - {factor}
            if not any(rest <= other <= rest | set(categorical) for other in terms):
                lacking = ":".join(f.label for f in term if f in rest) or "an intercept"
                raise InputError(
                    f"Without {lacking}, {factor.label} fits one model as raw powers, and another "
                    f"as R's orthogonal polynomials. Add {lacking}, or write raw=TRUE in poly()."
                )


def _with_poly_expanded(factor: Factor, reduced: bool) -> list[tuple[Factor, bool]]:
    """Each of the powers that a poly() stands for; or any other factor, by itself."""
    powers = range(1, factor.powers + 1)
    raised = [factor.raised(power, f"{factor.label}[{power}]") for power in powers]
    return [(choice, reduced) for choice in raised or [factor]]


def _powers(slopes: Sequence[Factor], degree: int) -> Iterator[Product]:
    """The powers and cross terms of these numeric factors, from the second degree up."""
    for order in range(2, degree + 1):
        for monomial in map(Counter, combinations_with_replacement(slopes, order)):
            labels = {f: f"{f.label}^{n}" if n > 1 else f.label for f, n in monomial.items()}
            yield [(factor.raised(monomial[factor], labels[factor]), False) for factor in monomial]
