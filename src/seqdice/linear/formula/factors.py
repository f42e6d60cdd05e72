"""What one name or call in a formula stands for: numbers, labels, powers or an offset."""

import ast
from functools import lru_cache
from typing import NamedTuple

from seqdice.errors import InputError
from seqdice.linear.basis import HIGHEST_DEGREE
from seqdice.linear.formula.expression import LABELLING, Expression
from seqdice.linear.formula.syntax import (
    column_of,
    function_of,
    is_condition,
    quoted,
    syntax_tree,
    tidied,
    truth_of,
    with_pi_as_number,
)

_TREATMENT = ("contr.treatment", "Treatment", "treatment")
_SUM = ("contr.sum", "Sum", "sum")


class Factor(NamedTuple):
    """One of the things that a term multiplies, such as x, log(x) or C(g)."""

    label: str  # as written
    expression: str  # for C(g), that of g
    declared_labels: bool = False  # whether the formula makes it categorical, whatever the column
    reference: str | None = None
    sums_to_zero: bool = False  # or else each level is compared with the reference
    # The rest is used up in building the design, and is not saved.
    order: tuple[str, ...] = ()  # of the levels, if it was given
    powers: int = 0  # of poly()
    is_raw: bool = False  # whether poly() says so; otherwise R would centre the powers
    is_offset: bool = False

    @property
    def column(self) -> str | None:
        """The column, if the factor is no more than that."""
        return _column_named(self.expression)

    @property
    def multiplied(self) -> list[str]:
        """Its label; or for a power that `degree` made, that of its base so many times."""
        base, _, power = self.label.rpartition("^")
        is_raised = power.isdigit() and self.expression.endswith(f")**{power}")
        return [base] * int(power) if is_raised else [self.label]

    @property
    def is_name(self) -> bool:
        """Whether the formula has only a column's name here, and no call."""
        return self == column_factor(self.label)

    def raised(self, power: int, label: str) -> "Factor":
        """A power of this numeric factor, under a name of its own."""
        return Factor(label, self.expression if power == 1 else f"({self.expression})**{power}")


@lru_cache(1 << 14)  # since it is asked for each batch
def _column_named(expression: str) -> str | None:
    return column_of(syntax_tree(expression))


def column_factor(name: str) -> Factor:
    """The factor for a column's name."""
    return Factor(name, quoted(name))


def call_factor(text: str, pi_is_column: bool) -> Factor:
    """The factor for a call such as log(x), C(g) or poly(x, 2), or for bare arithmetic."""
    label = tidied(text)
    expression = label if pi_is_column else with_pi_as_number(label)
    tree = syntax_tree(expression)
    factor = Factor(label, expression, declared_labels=is_condition(tree))
    if isinstance(tree, ast.Call):
        if function_of(tree) in LABELLING:
            factor = _labels(tree, label)
        elif function_of(tree) == "poly":
            factor = _polynomial(tree, label)
        elif function_of(tree) == "I" and len(tree.args) == 1 and (name := column_of(tree.args[0])):
            factor = Factor(label, quoted(name))  # so that truth values and words stay labels
        elif function_of(tree) == "offset" and len(tree.args) == 1 and not tree.keywords:
            factor = Factor(label, ast.unparse(tree.args[0]), is_offset=True)
    compiled = Expression(factor.expression)
    if not compiled.columns and not compiled.label_tests:
        raise InputError(f"{label} does not use any column.")
    return factor


def _polynomial(call: ast.Call, label: str) -> Factor:
    """The factor for poly(x, 2), which may also say degree=2 and raw=TRUE."""
    options = {keyword.arg: keyword.value for keyword in call.keywords}
    says_raw = "raw" in options
    if not says_raw or truth_of(options.pop("raw")):
        match [*call.args, *options.values()], list(options):
            case [x, ast.Constant(int(degree))], [] | ["degree"] if 0 < degree <= HIGHEST_DEGREE:
                return Factor(label, ast.unparse(x), powers=degree, is_raw=says_raw)
    raise InputError(
        f"Cannot use {label}: write poly(x, 2), with a degree from 1 to {HIGHEST_DEGREE}. It gives "
        "raw powers. For a polynomial in several columns, pass --degree (degree= in Python)."
    )


def _labels(call: ast.Call, label: str) -> Factor:
    """The factor for C(g), factor(g) or relevel(g), with its order, reference or contrasts."""
    refusal = InputError(
        f'Cannot use {label}: write C(g), C(g, contr.treatment("level")) or C(g, contr.sum), with '
        "a column or a comparison for g."
    )
    if not call.args:
        raise refusal
    inner, *arguments = call.args
    if isinstance(inner, ast.Call) and function_of(inner) in LABELLING:
        factor = _labels(inner, label)
    elif (column := column_of(inner)) is not None:
        factor = Factor(label, quoted(column), declared_labels=True)
    elif is_condition(inner):
        factor = Factor(label, ast.unparse(inner), declared_labels=True)
    else:
        raise refusal

    implied = {"C": "contr", "relevel": "ref"}.get(function_of(call), "levels")  # with no keyword
    named = [(keyword.arg, keyword.value) for keyword in call.keywords]
    for key, value in [*((implied, argument) for argument in arguments), *named]:
        match key, value:
            case "ref", ast.Constant(str(level)):  # a number there is a place in R, not a level
                factor = factor._replace(reference=level)
            case "levels", ast.Call(ast.Name("c"), levels, []) | ast.List(levels):
                factor = factor._replace(order=tuple(_level(level, refusal) for level in levels))
            case "contr" | "contrast" | "contrasts", _:
                factor = _with_coding(factor, value, refusal)
            case _:
                raise refusal
    return factor


def _with_coding(factor: Factor, coding: ast.expr, refusal: InputError) -> Factor:
    """The factor with contrasts such as contr.sum or Treatment("b")."""
    name = function_of(coding) if isinstance(coding, ast.Call) else ast.unparse(coding).strip("'")
    given = []
    if isinstance(coding, ast.Call):
        given = [*coding.args, *(keyword.value for keyword in coding.keywords)]
        for keyword in coding.keywords:  # R's base=2 is a place, not a level
            is_level = keyword.arg == "base" and isinstance(getattr(keyword.value, "value", 0), str)
            if keyword.arg != "reference" and not is_level:
                raise refusal
    if name in _SUM and not given:
        return factor._replace(sums_to_zero=True)
    if name not in _TREATMENT or len(given) > 1:
        raise refusal
    label = factor.label if factor.column is None else f"C({factor.column})"
    return factor._replace(label=label, reference=_level(given[0], refusal) if given else None)


def _level(node: ast.expr, refusal: InputError) -> str:
    """A level that is written as text or as a number."""
    match node:
        case ast.Constant(value):
            return str(value)
        case ast.UnaryOp(ast.USub(), ast.Constant()):
            return ast.unparse(node)
    raise refusal
