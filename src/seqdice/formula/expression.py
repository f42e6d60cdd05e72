"""Arithmetic on columns, from a fixed list of operations."""

import ast
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from seqdice.arrays import Floats
from seqdice.errors import InputError

Moments = Mapping[str, tuple[float, float]]
"""The mean and standard deviation of an expression over the whole table, by its text."""

STRINGS_OR_NAMES = re.compile(r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|`([^`]*)`""")

_FROM_NUMPY = ("abs", "cos", "exp", "log", "log10", "log1p", "log2", "sin", "sqrt", "tan")
_FUNCTIONS = {"I": np.positive} | {name: getattr(np, name) for name in _FROM_NUMPY}
_WHOLE_TABLE = ("center", "scale")
_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: np.power,
    ast.UAdd: np.positive,
    ast.USub: np.negative,
    ast.Lt: np.less,
    ast.LtE: np.less_equal,
    ast.Gt: np.greater,
    ast.GtE: np.greater_equal,
    ast.Eq: np.equal,
    ast.NotEq: np.not_equal,
}


def quoted(column: str) -> str:
    """The expression that is this column."""
    return f"Q({column!r})"


def syntax_tree(text: str) -> ast.expr:
    """Of Python syntax, with `backticks` around a column's name."""
    python = STRINGS_OR_NAMES.sub(lambda m: m[0] if m[1] is None else quoted(m[1]), text)
    try:
        return ast.parse(python.strip(), mode="eval").body
    except (SyntaxError, ValueError, RecursionError):
        raise InputError(f"Cannot read {text!r} in the formula.") from None


def column_of(node: ast.expr) -> str | None:
    """The column that a node names, as x, Sepal.Length or Q("any name")."""
    match node:
        case ast.Name(name):
            return name
        case ast.Attribute(owner, name) if not isinstance(owner, ast.Call) and column_of(owner):
            return f"{column_of(owner)}.{name}"
        case ast.Call(ast.Name("Q"), [ast.Constant(str(name))], []):
            return name
    return None


class Expression:
    """A number for each row.

    >>> Expression("log2(`cell count`) + 1").evaluate({"cell count": np.array([8.0])}, {})
    array([4.])
    """

    def __init__(self, text: str) -> None:
        self.text = text
        self.columns: list[str] = []
        self._whole_table: list[Expression] = []
        self._compute = self._compile(syntax_tree(text))

    def evaluate(self, columns: Mapping[str, Any], moments: Moments) -> Floats:
        with np.errstate(all="ignore"):  # what is not finite is reported with its row
            return np.asarray(self._compute(columns, moments), float)

    def unknown_moments(self, moments: Moments) -> Iterator["Expression"]:
        """What is centred or scaled here, and can be measured in the next pass."""
        for inner in self._whole_table:
            if inner.text not in moments:
                yield from list(inner.unknown_moments(moments)) or [inner]

    def _compile(self, node: ast.expr) -> Callable[[Mapping[str, Any], Moments], Any]:
        if (column := column_of(node)) is not None:
            self.columns.append(column)
            return lambda columns, _: columns[column]
        match node:
            case ast.Constant(int(value) | float(value)) if abs(value) < 1e308:
                return lambda *_: float(value)
            case ast.UnaryOp(operator, a) if type(operator) in _OPERATORS:
                return self._apply(_OPERATORS[type(operator)], a)
            case ast.BinOp(a, operator, b) | ast.Compare(a, [operator], [b]) if (
                type(operator) in _OPERATORS
            ):
                return self._apply(_OPERATORS[type(operator)], a, b)
            case ast.Call(function, arguments, keywords):
                name = re.sub(r"^(np|numpy)\.", "", ast.unparse(function))
                if name not in (*_FUNCTIONS, *_WHOLE_TABLE):
                    raise InputError(_refusal(name))
                if len(arguments) != 1 or keywords:
                    raise InputError(f"{name}() takes one argument in a formula.")
                if name in _FUNCTIONS:
                    return self._apply(_FUNCTIONS[name], arguments[0])
                return self._standardise(Expression(ast.unparse(arguments[0])), name == "scale")
        raise InputError(f"{ast.unparse(node)} is not allowed in a formula.")

    def _apply(self, function: Callable[..., Any], *nodes: ast.expr) -> Callable[..., Any]:
        operands = [self._compile(node) for node in nodes]
        return lambda *data: np.asarray(function(*(operand(*data) for operand in operands)), float)

    def _standardise(self, inner: "Expression", scale: bool) -> Callable[..., Any]:
        self._whole_table.append(inner)
        self.columns += inner.columns

        def compute(columns: Mapping[str, Any], moments: Moments) -> Floats:
            mean, deviation = moments[inner.text]
            return (inner.evaluate(columns, moments) - mean) / (deviation if scale else 1)

        return compute


def _refusal(name: str) -> str:
    if name == "C":
        return "C() makes labels, which cannot be used in arithmetic or as the response."
    allowed = ", ".join(sorted([*_FUNCTIONS, *_WHOLE_TABLE, "C"], key=str.lower))
    hint = " For a polynomial, pass --degree (degree= in Python)." * (name == "poly")
    return f"The function {name}() is not allowed in a formula; these are: {allowed}.{hint}"
