"""A formula's terms, by formulaic's algebra, with the traps in that algebra refused."""

import ast
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from seqdice.errors import InputError, import_extra
from seqdice.io.spellings import folded
from seqdice.linear.formula.expression import Expression
from seqdice.linear.formula.factors import Factor, call_factor, column_factor
from seqdice.linear.formula.syntax import NAME, STRING, column_of, syntax_tree

LONGEST_FORMULA = 10_000
_MOST_EXPANDED = 100_000
_ONE_RESPONSE = "A formula has one response. Put arithmetic inside I(), as in I(y - x)."

_LITERAL = re.compile(rf"{STRING}|`[^`]*`")
_BRACKET = re.compile(rf"{_LITERAL.pattern}|[(){{}}]")
_COMPARISON = r"[<>]=?|[=!]="
_TOKEN = re.compile(
    rf"(?P<test>(?:{NAME})\s*[=!]=\s*(?:{STRING}))|(?P<name>{NAME})(?P<call>\s*\()?|{STRING}|%in%|[({{]"
)


class Formula(NamedTuple):
    response: Factor
    intercept: bool
    terms: list[tuple[Factor, ...]]
    offsets: list[Factor]
    mentioned: list[str]  # bare names, even of terms that are taken out

    @property
    def factors(self) -> list[Factor]:
        return list(dict.fromkeys(factor for term in self.terms for factor in term))

    @property
    def columns(self) -> list[str]:
        expressions = [
            Expression(f.expression) for f in [self.response, *self.factors, *self.offsets]
        ]
        compared = [column for expression in expressions for column, _ in expression.label_tests]
        return [column for expression in expressions for column in expression.columns] + compared


def parse(text: str, others: Sequence[str] = (), pi_is_column: bool = True) -> Formula:
    """The response and the terms of a formula.

    Parameters
    ----------
    text : str
        Such as ``"y ~ x * C(g)"``.
    others : sequence of str
        The columns that a dot stands for.
    pi_is_column : bool
        Whether the table has a column named pi. Otherwise that is 3.14159...
    """
    if not isinstance(text, str) or len(text) > LONGEST_FORMULA:
        raise InputError(f"A formula is a str of up to {LONGEST_FORMULA:,} characters.")
    formulaic = import_extra("formulaic", "tables")
    sides = re.fullmatch(r"([^~]*[^~\s][^~]*)~(\s*[^~\s][^~]*)", _masked(text))
    if not sides:
        raise InputError(f'A formula has one response and its terms, like "y ~ x"; got {text!r}.')
    stand_ins = _StandIns(pi_is_column)
    try:
        response = _response(text[: sides.end(1)].strip(), pi_is_column)
        algebra = stand_ins.hide(text[sides.start(2) :])
        if "|" in algebra:
            raise InputError(
                "A formula has one response and its terms, with no | for random effects or parts. "
                "For a condition write I(a > 0 | b > 0)."
            )
        if re.search(f"{_COMPARISON}|[&!]", algebra):
            raise InputError("Put a comparison inside I(), as in y ~ x + I(x > 3).")
        algebra = f"_response_ ~ {algebra}"
        tree = formulaic.parser.DefaultFormulaParser().get_ast(algebra)
        mentioned = [
            stand_ins.factors[name]
            for name in _check_algebra(tree, len(others))
            if name in stand_ins.factors
        ]
        context = {"__formulaic_variables_available__": stand_ins.for_columns(others)}
        parsed = formulaic.Formula(algebra, _context=context)
    except (formulaic.errors.FormulaicError, SyntaxError, RecursionError) as error:
        cause = stand_ins.shown(str(error).splitlines()[0])
        cause += " Put a name that has spaces in backticks." * cause.startswith("Missing operator")
        raise InputError(f"Cannot read the formula {text[:200]!r}: {cause}") from None

    terms = [
        tuple(stand_ins.factor(factor.expr) for factor in term.factors)
        for term in parsed.rhs
        if not _is_intercept(term)
    ]
    offsets = [term[0] for term in terms if len(term) == 1 and term[0].is_offset]
    fitted = [term for term in terms if len(term) > 1 or not term[0].is_offset]
    if any(factor.is_offset for term in fitted for factor in term) or any(
        factor.is_offset and factor not in offsets for factor in mentioned
    ):
        raise InputError("An offset can only be added, as in y ~ x + offset(-2 * z).")
    names = [factor.label for factor in mentioned if factor == column_factor(factor.label)]
    return Formula(response, len(terms) < len(parsed.rhs), fitted, offsets, names)


def _masked(text: str) -> str:
    """The text with underscores for the characters of each string and each name in backticks."""
    return _LITERAL.sub(lambda literal: "_" * len(literal[0]), text)


def _response(text: str, pi_is_column: bool) -> Factor:
    """As in R, the left side is arithmetic. But y + z may mean two responses, so it is refused."""
    if re.fullmatch(NAME, text):
        return column_factor(text.strip("`"))
    if text.startswith("{") and text.endswith("}"):
        text = text[1:-1]
    else:
        match syntax_tree(text):
            case ast.BinOp(op=ast.Add() | ast.Sub()) if not text.startswith("("):
                raise InputError(_ONE_RESPONSE)
            case ast.Tuple() | ast.Call(ast.Name("cbind")):
                raise InputError(_ONE_RESPONSE)
    response = call_factor(text, pi_is_column)
    Expression(text)  # refuses C(), poly() and offset()
    return response._replace(declared_labels=False)


class _StandIns:
    """A plain name for each factor, so that formulaic sees the algebra and none of the syntax."""

    def __init__(self, pi_is_column: bool) -> None:
        self._pi_is_column = pi_is_column
        self._by_meaning: dict[str, str] = {}
        self.factors: dict[str, Factor] = {}

    def hide(self, text: str) -> str:
        if re.fullmatch(rf"\s*(?:{NAME})\s*(?:{_COMPARISON})\s*-?[\w.]+\s*", text):
            return self._for_call(text)
        hidden, position = [], 0
        while token := _TOKEN.search(text, position):
            hidden.append(text[position : token.start()])
            position = token.end()
            if token["test"]:
                hidden.append(self._for_call(token[0]))
            elif token["name"] and not token["call"]:
                hidden.append(self._for_column(token[0].strip("`")))
            elif token["call"] or token[0] == "{":
                position = _after_closing(text, position)
                call = text[token.start() : position]
                hidden.append(self._for_call(call if token["call"] else call[1:-1]))
            elif token[0] == "(" and _is_comparison(
                group := text[position : _after_closing(text, position) - 1]
            ):
                hidden.append(self._for_call(group))
                position += len(group) + 1
            elif token[0] == "%in%":  # formulaic would add the outer factor, which R does not
                if not re.match(rf"\s*(?!c\()(?:{NAME})", text[position:]):
                    raise InputError(
                        "Put %in% inside I(), as in I(g %in% c(1, 2)); or nest with /."
                    )
                hidden.append(":")
            else:
                hidden.append(token[0])
        return "".join([*hidden, text[position:]])

    def _for_call(self, text: str) -> str:
        tree = syntax_tree(text)
        if (column := column_of(tree)) is not None and not text.startswith("Q("):
            return self._for_column(column)
        return self._stand_in(ast.dump(tree), call_factor(text, self._pi_is_column))

    def _for_column(self, name: str) -> str:
        return self._stand_in(repr(name), column_factor(name))

    def _stand_in(self, meaning: str, factor: Factor) -> str:
        stand_in = self._by_meaning.setdefault(meaning, f"_factor{len(self._by_meaning)}_")
        self.factors.setdefault(stand_in, factor)
        return stand_in

    def for_columns(self, columns: Sequence[str]) -> list[str]:
        """As the formula spells them, so that `. - x` also takes out a column X."""
        written = [f.label for f in self.factors.values() if f == column_factor(f.label)]
        loose = {folded(name): name for name in written if name not in columns}
        return [
            self._for_column(name if name in written else loose.get(folded(name), name))
            for name in columns
        ]

    def factor(self, token: str) -> Factor:
        if token not in self.factors:
            raise InputError(f"{token} is not a term. Put arithmetic inside I(), as in I(2 * x).")
        return self.factors[token]

    def shown(self, text: str) -> str:
        for stand_in, factor in self.factors.items():
            text = text.replace(stand_in, factor.label)
        return text


def _after_closing(text: str, position: int) -> int:
    """The end of the bracket that opens just before `position`."""
    depth = 1
    for bracket in _BRACKET.finditer(text, position):
        depth += (bracket[0] in "({") - (bracket[0] in ")}")
        if not depth:
            return bracket.end()
    raise SyntaxError("a bracket is never closed.")


def _is_comparison(group: str) -> bool:
    """Whether what stands in brackets is a condition such as x > 3, and not a sum of terms."""
    outer = _masked(group)
    while (flatter := re.sub(r"\([^()]*\)", "_", outer)) != outer:
        outer = flatter
    if re.search(f"[=!]=\\s*(?:{STRING})", group) and re.search("[+*:]", outer):
        return False  # as in (x + g == "a")^2, where only g is compared
    return re.search(rf"{_COMPARISON}|[&!]|%in%\s*c_", outer) is not None


def _is_intercept(term: Any) -> bool:
    return [(f.expr, f.eval_method.value) for f in term.factors] == [("1", "literal")]


def _not_a_power(term: str) -> str:
    return (
        f"In a formula, {term} is not a power, and would fit a straight line. "
        "Write I(x**2) for the square, or poly(x, 2) for a quadratic."
    )


def _check_algebra(root: Any, others: int) -> list[str]:
    """Refuse what formulaic would quietly turn into another model, or expand for ever.

    Returns the stand-ins that are mentioned.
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
        if symbol in ("**", "^") and parts[0] == 1:
            raise InputError(_not_a_power(f"x{symbol}2"))
        if symbol in ("**", "^") and str(node.args[1]).isdecimal():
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
