"""What one name or call in a formula stands for: numbers, labels, powers or an offset."""

import ast
from typing import NamedTuple

from seqdice.errors import InputError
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

_HIGHEST_POWER = 30
_TREATMENT = ("contr.treatment", "Treatment", "treatment")
_SUM = ("contr.sum", "Sum", "sum")


class Factor(NamedTuple):
    label: str  # as written
    expression: str  # for C(g), that of g
    declared_labels: bool = False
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
        return column_of(syntax_tree(self.expression))

    def raised(self, power: int, label: str) -> "Factor":
        return Factor(label, self.expression if power == 1 else f"({self.expression})**{power}")


def column_factor(name: str) -> Factor:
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
    options = {keyword.arg: keyword.value for keyword in call.keywords}
    says_raw = "raw" in options
    is_raw = truth_of(options.pop("raw")) if says_raw else True
    match [*call.args, *([options.pop("degree")] if "degree" in options else [])]:
        case [x, ast.Constant(int(degree))] if (
            is_raw and not options and 0 < degree <= _HIGHEST_POWER
        ):
            return Factor(label, ast.unparse(x), powers=degree, is_raw=says_raw)
    raise InputError(
        f"Cannot use {label}: write poly(x, 2), with a degree from 1 to {_HIGHEST_POWER}. It gives "
        "raw powers. For a polynomial in several columns, pass --degree (degree= in Python)."
    )


def _labels(call: ast.Call, label: str) -> Factor:
    refusal = InputError(
        f'Cannot use {label}: write C(g), C(g, contr.treatment("level")) or C(g, contr.sum), with '
        "a column or a comparison for g."
    )
    if not call.args:
        raise refusal
    name, (inner, *arguments) = function_of(call), call.args
    if isinstance(inner, ast.Call) and function_of(inner) in LABELLING:
        factor = _labels(inner, label)
    elif (column := column_of(inner)) is not None:
        factor = Factor(label, quoted(column), True)
    elif is_condition(inner):
        factor = Factor(label, ast.unparse(inner), True)
    else:
        raise refusal

    implied = {"C": "contr", "relevel": "ref"}.get(name, "levels")
    for key, value in [
        *((implied, a) for a in arguments),
        *((k.arg, k.value) for k in call.keywords),
    ]:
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
    name, given = ast.unparse(coding).strip("'"), []
    if isinstance(coding, ast.Call):
        name, given = function_of(coding), [*coding.args, *(k.value for k in coding.keywords)]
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
    match node:
        case ast.Constant(value):
            return str(value)
        case ast.UnaryOp(ast.USub(), ast.Constant()):
            return ast.unparse(node)
    raise refusal
