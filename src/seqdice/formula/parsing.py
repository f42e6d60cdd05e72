"""A formula's terms, by formulaic's algebra, with the traps in that algebra refused."""

import ast
import re
from collections.abc import Sequence
from keyword import iskeyword
from typing import Any, NamedTuple

from seqdice.errors import InputError, import_extra
from seqdice.formula.expression import STRINGS_OR_NAMES, Expression, column_of, quoted, syntax_tree
from seqdice.io.tables.base import folded

LONGEST_FORMULA = 10_000
_MOST_EXPANDED = 100_000
_ONE_RESPONSE = "A formula has one response. Put arithmetic inside I(), as in I(y / x)."


class Factor(NamedTuple):
    label: str  # as written
    expression: str  # for C(g), that of g
    declared_labels: bool = False
    reference: str | None = None

    @property
    def column(self) -> str | None:
        """The column, if the factor is no more than that."""
        return column_of(syntax_tree(self.expression))


class Formula(NamedTuple):
    response: Factor
    intercept: bool
    terms: list[tuple[Factor, ...]]
    mentioned: list[str]  # bare names, even of terms that are taken out

    @property
    def factors(self) -> list[Factor]:
        return list(dict.fromkeys(factor for term in self.terms for factor in term))

    @property
    def columns(self) -> list[str]:
        factors = [self.response, *self.factors]
        return [column for factor in factors for column in Expression(factor.expression).columns]


def parse(text: str, others: Sequence[str] = ()) -> Formula:
    """`others` are the columns that a dot stands for."""
    if not isinstance(text, str) or len(text) > LONGEST_FORMULA:
        raise InputError(f"A formula is a str of up to {LONGEST_FORMULA:,} characters.")
    formulaic = import_extra("formulaic", "tables")
    names = _Names(text)
    unquoted = STRINGS_OR_NAMES.sub("_", text)
    if "^" in unquoted:
        raise InputError(_not_a_power("x^2"))
    if not re.fullmatch(r"[^~|]*~\s*[^~|\s][^~|]*", unquoted):
        raise InputError(f'A formula has one response and its terms, like "y ~ x"; got {text!r}.')
    try:
        tree = formulaic.parser.DefaultFormulaParser().get_ast(names.hidden)
        mentioned = list(map(names.name, _check_algebra(tree, len(others))))
        context = {"__formulaic_variables_available__": names.as_written(others)}
        parsed = formulaic.Formula(names.hidden, _context=context)
    except (formulaic.errors.FormulaicError, SyntaxError, RecursionError) as error:
        cause = names.shown(str(error).splitlines()[0])
        raise InputError(f"Cannot read the formula {text[:200]!r}: {cause}") from None

    responses = [term.factors for term in getattr(parsed, "lhs", [])]
    if len(responses) != 1 or len(responses[0]) != 1:
        raise InputError(_ONE_RESPONSE)
    response = _factor(responses[0][0], names)
    if response.declared_labels:
        raise InputError("The response must be a number, not C().")
    terms = [term.factors for term in parsed.rhs if not _is_intercept(term)]
    factors = [tuple(_factor(factor, names) for factor in term) for term in terms]
    return Formula(response, len(terms) < len(parsed.rhs), factors, mentioned)


class _Names:
    """Stand-ins for names in backticks, which formulaic garbles inside a call unless in ASCII."""

    def __init__(self, text: str) -> None:
        self._stand_ins: dict[str, str] = {}
        self.hidden = STRINGS_OR_NAMES.sub(
            lambda m: m[0] if m[1] is None else self._hide(m[1]), text
        )
        self._names = {stand_in: name for name, stand_in in self._stand_ins.items()}

    def _hide(self, name: str) -> str:
        if name.isascii() and name.isidentifier() and not iskeyword(name):
            return name
        return self._stand_ins.setdefault(name, f"_quoted{len(self._stand_ins)}_")

    def name(self, token: str) -> str:
        return self._names.get(token, token)

    def shown(self, text: str) -> str:
        return re.sub(r"_quoted\d+_", lambda m: f"`{self.name(m[0])}`", text)

    def as_written(self, columns: Sequence[str]) -> list[str]:
        """The columns as the formula spells them, so that `. - x` also takes out a column X."""
        tokens = {self.name(token): token for token in re.findall(r"[\w.]+", self.hidden)}
        loose = {folded(name): token for name, token in tokens.items() if name not in columns}
        return [tokens.get(column) or loose.get(folded(column), column) for column in columns]


def _is_intercept(term: Any) -> bool:
    return [(f.expr, f.eval_method.value) for f in term.factors] == [("1", "literal")]


def _not_a_power(term: str) -> str:
    return (
        f"In a formula, {term} is not a power, and would fit a straight line. "
        "Write I(x**2), or pass --degree (degree= in Python)."
    )


def _check_algebra(root: Any, others: int) -> list[str]:
    """Refuse what formulaic would quietly turn into another model, or expand for ever.

    Returns the names that are mentioned outside calls.
    """
    if len(root.args) != 2 or hasattr(root.args[0], "operator"):
        raise InputError(_ONE_RESPONSE)
    nodes = [root]
    for node in nodes:
        nodes += getattr(node, "args", [])
    sizes: dict[int, int] = {}  # a bound on the number of terms
    products: dict[int, set[str]] = {}  # the factors, if the node does nothing but multiply
    for node in reversed(nodes):
        if not hasattr(node, "operator"):
            sizes[id(node)], products[id(node)] = 1, {str(node)}
            continue
        symbol, parts = node.operator.symbol, [sizes[id(arg)] for arg in node.args]
        size = max(others, 2) if symbol == "." else sum(parts)
        if symbol == "**" and parts[0] == 1:
            raise InputError(_not_a_power("x**2"))
        if symbol == "**" and str(node.args[1]).isdecimal():
            size = parts[0] ** min(int(str(node.args[1])), 64)
        elif symbol in ("*", ":"):
            left, right = (products.get(id(arg), set()) for arg in node.args)
            if left & right:
                raise InputError(_not_a_power(f"x{symbol}x"))
            size, products[id(node)] = parts[0] * parts[1] + size * (symbol == "*"), left | right
        if size > _MOST_EXPANDED:
            raise InputError(f"The formula expands to more than {_MOST_EXPANDED:,} terms.")
        sizes[id(node)] = size
    return [str(node) for node in nodes if hasattr(node, "kind") and node.kind.value == "name"]


def _factor(factor: Any, names: _Names) -> Factor:
    if factor.eval_method.value == "lookup":
        return Factor(names.name(factor.expr), quoted(names.name(factor.expr)))
    text = names.shown(factor.expr)
    if factor.eval_method.value == "literal":
        raise InputError(f"{text} is not a term. Put arithmetic inside I(), as in I(2 * x).")
    match syntax_tree(text):
        case ast.Call(ast.Name("C"), [name], []) if column := column_of(name):
            return Factor(text, quoted(column), True)
        case ast.Call(ast.Name("C"), [name, ast.Call(coding, [ast.Constant(level)], [])], []) if (
            column := column_of(name)
        ) and ast.unparse(coding) in ("contr.treatment", "Treatment"):
            return Factor(f"C({column})", quoted(column), True, str(level))
        case ast.Call(ast.Name("C")):
            raise InputError(f'Cannot use {text}: write C(g), or C(g, contr.treatment("level")).')
    if not Expression(text).columns:
        raise InputError(f"{text} does not use any column.")
    return Factor(text, text)


def independent_parts(
    formula: Formula, categorical: Sequence[Factor]
) -> list[list[tuple[Factor, bool]]]:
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
