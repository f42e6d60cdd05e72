"""Arithmetic on columns, from a fixed list of operations."""

import ast
import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from seqdice.arrays import Floats
from seqdice.errors import InputError
from seqdice.io.spellings import label_key
from seqdice.linear.formula.syntax import column_of, function_of, syntax_tree, truth_of

Moments = Mapping[str, tuple[float, float]]
"""The mean and standard deviation of an expression over the whole table, by its text."""


class _Inputs(NamedTuple):
    """What an expression is computed from."""

    numbers: Mapping[str, Any]
    moments: Moments
    labels: Mapping[str, Any]  # for each column, its `Labels`


_Compute = Callable[[_Inputs], Any]


def _decided(function: Callable[..., Any]) -> Callable[..., Any]:
    """The test, made to give NaN for NaN, as from log(−1), which is neither true nor false."""
    return lambda *args: np.where(np.isnan(args[0]) | np.isnan(args[-1]), np.nan, function(*args))


def _if_else(test: Floats, yes: Floats, no: Floats) -> Floats:
    return np.where(np.isnan(test), np.nan, np.where(test, yes, no))


_ARITHMETIC = "abs ceil floor round sign sqrt square exp expm1 log log10 log1p log2"
_FROM_NUMPY = f"{_ARITHMETIC} cos cosh sin sinh tan tanh"
_INVERSES = ("sin", "cos", "tan", "sinh", "tanh")
_FUNCTIONS: dict[tuple[str, int], Callable[..., Any]] = {  # by name and number of arguments
    **{(name, 1): getattr(np, name) for name in _FROM_NUMPY.split()},
    **{(a + name, 1): getattr(np, f"arc{name}") for name in _INVERSES for a in ("a", "arc")},
    ("I", 1): np.positive,
    ("as.numeric", 1): np.positive,
    ("as.integer", 1): np.trunc,
    ("ceiling", 1): np.ceil,
    ("log", 2): lambda x, base: np.log(x) / np.log(base),
    ("round", 2): lambda x, digits: np.round(x * 10**digits) / 10**digits,
    ("power", 2): np.power,
    **{(name, 2): np.minimum for name in ("pmin", "minimum")},
    **{(name, 2): np.maximum for name in ("pmax", "maximum")},
    **{(name, 3): _if_else for name in ("ifelse", "where")},
}
_WHOLE_TABLE: dict[str, Callable[[Floats, float, float], Any]] = {
    "center": lambda x, mean, deviation: x - mean,
    "scale": lambda x, mean, deviation: (x - mean) / deviation,
    "mean": lambda x, mean, deviation: mean,
    "sd": lambda x, mean, deviation: deviation,
}
_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: np.power,
    ast.UAdd: np.positive,
    ast.USub: np.negative,
    ast.Lt: _decided(np.less),
    ast.LtE: _decided(np.less_equal),
    ast.Gt: _decided(np.greater),
    ast.GtE: _decided(np.greater_equal),
    ast.Eq: _decided(np.equal),
    ast.NotEq: _decided(np.not_equal),
    ast.And: _decided(np.logical_and),
    ast.Or: _decided(np.logical_or),
    ast.Not: _decided(np.logical_not),
}
LABELLING = ("C", "factor", "as.factor", "as.character", "relevel")


class Expression:
    """Arithmetic on columns, compiled to nested calls of NumPy. A condition is 1 or 0.

    >>> Expression("log2(`cell count`)^2").evaluate({"cell count": np.array([8.0])}, {})
    array([9.])
    """

    def __init__(self, text: str) -> None:
        self.text = text
        self.columns: list[str] = []  # of numbers
        self.label_tests: list[tuple[str, str]] = []  # the column and label of each g == "a"
        self._whole_table: list[Expression] = []  # the arguments of center() and the like
        self._compute = self._compile(syntax_tree(text))

    def evaluate(
        self, columns: Mapping[str, Any], moments: Moments, labels: Mapping[str, Any] | None = None
    ) -> Floats:
        """The value in each row, from columns of numbers and of labels."""
        with np.errstate(all="ignore"):  # what is not finite is reported with its row
            return np.asarray(self._compute(_Inputs(columns, moments, labels or {})), float)

    def unknown_moments(self, moments: Moments) -> Iterator[str]:
        """The expressions that are centred or scaled here, and that the next pass can measure."""
        for inner in self._whole_table:
            if inner.text not in moments:
                yield from list(inner.unknown_moments(moments)) or [inner.text]

    def _compile(self, node: ast.expr) -> _Compute:
        """The function that computes a node. The columns that it uses are noted on the way."""
        if (column := column_of(node)) is not None:
            self.columns.append(column)
            return lambda inputs: inputs.numbers[column]
        match node:
            case ast.Constant(int(value) | float(value)) if abs(value) < 1e308:
                return lambda _: float(value)
            case ast.Attribute(ast.Name(), "pi" | "e" as constant):
                return lambda _: getattr(math, constant)
            case ast.Compare(a, [ast.Eq() | ast.NotEq() as test], [b]) if _has_text(a, b):
                is_equal = self._has_label(b, a) if _has_text(a) else self._has_label(a, b)
                return is_equal if isinstance(test, ast.Eq) else lambda inputs: 1 - is_equal(inputs)
            case ast.BinOp(a, ast.MatMult(), ast.Call(ast.Name("c"), choices, [])) if choices:
                # a %in% c(1, 2) is a == 1 or a == 2
                tests: list[ast.expr] = [ast.Compare(a, [ast.Eq()], [b]) for b in choices]
                return self._compile(ast.BoolOp(ast.Or(), tests))
            case ast.BoolOp(connective, [*first, last]):
                rest = ast.BoolOp(connective, first) if len(first) > 1 else (first or [last])[0]
                return self._apply(_OPERATORS[type(connective)], rest, last)
            case ast.UnaryOp(operator, a) if type(operator) in _OPERATORS:
                return self._apply(_OPERATORS[type(operator)], a)
            case ast.BinOp(a, operator, b) | ast.Compare(a, [operator], [b]):
                if type(operator) in _OPERATORS:
                    return self._apply(_OPERATORS[type(operator)], a, b)
            case ast.Call():
                return self._call(node)
        raise InputError(f"{ast.unparse(node)} is not allowed in a formula.")

    def _call(self, call: ast.Call) -> _Compute:
        name = function_of(call)
        arguments = call.args
        options = {keyword.arg: keyword.value for keyword in call.keywords}
        if name == "log" and "base" in options:
            arguments = [*arguments, options.pop("base")]
        if name == "scale":  # R's scale(x, center=TRUE, scale=FALSE) only centres
            for flag in ("center", "scale"):
                if flag in options and truth_of(options[flag]):  # the default
                    del options[flag]
            if "scale" in options and truth_of(options["scale"]) is False:
                name = "center"
                del options["scale"]
        if name in _WHOLE_TABLE and len(arguments) == 1 and not options:
            return self._with_moments(Expression(ast.unparse(arguments[0])), _WHOLE_TABLE[name])
        if (name, len(arguments)) in _FUNCTIONS and not options:
            return self._apply(_FUNCTIONS[name, len(arguments)], *arguments)
        raise InputError(_refusal(name))

    def _apply(self, function: Callable[..., Any], *nodes: ast.expr) -> _Compute:
        """Compile a function of some nodes."""
        operands = [self._compile(node) for node in nodes]
        return lambda inputs: np.asarray(function(*(each(inputs) for each in operands)), float)

    def _has_label(self, name: ast.expr, text: ast.expr) -> _Compute:
        """Compile a test such as g == "a"."""
        if (column := column_of(name)) is None:
            raise InputError(f"Only a column can be compared with {ast.unparse(text)}.")
        self.label_tests.append((column, label := ast.literal_eval(text)))

        def compute(inputs: _Inputs) -> Floats:
            places, names = inputs.labels[column]
            is_label = [label_key(name) == label_key(label) for name in names]
            return np.array([*is_label, np.nan], float)[places]  # the place −1 gives NaN

        return compute

    def _with_moments(self, inner: "Expression", function: Callable[..., Any]) -> _Compute:
        """Compile a function of an expression, its mean and its standard deviation."""
        self._whole_table.append(inner)
        self.columns += inner.columns
        self.label_tests += inner.label_tests
        return lambda inputs: function(inner._compute(inputs), *inputs.moments[inner.text])


def _has_text(*nodes: ast.expr) -> bool:
    return any(isinstance(node, ast.Constant) and isinstance(node.value, str) for node in nodes)


def _refusal(name: str) -> str:
    """Why a call of this function cannot be used."""
    if name in LABELLING:
        return f"{name}() makes labels, which cannot be used in arithmetic or as the response."
    if name in ("poly", "offset"):
        return f"{name}() must be a term by itself, and not inside another function."
    signatures = [*_FUNCTIONS, *((known, 1) for known in _WHOLE_TABLE)]
    if counts := [count for known, count in signatures if known == name]:
        words = " or ".join(("one", "two", "three")[count - 1] for count in counts)
        noun = "argument" if counts == [1] else "arguments"
        return f"{name}() takes {words} {noun} in a formula, and no options."
    names = {*(known for known, _ in signatures), *LABELLING, "poly", "offset"}
    allowed = ", ".join(sorted(names, key=str.lower))
    return (
        f"The function {name}() is not allowed in a formula. If it is part of a column's name, put "
        f"that in backticks, within single quotes in a shell. The functions are: {allowed}."
    )
