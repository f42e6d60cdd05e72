"""A formula's terms, by formulaic's algebra, with the traps in that algebra refused."""

import ast
import re
from collections.abc import Sequence
from itertools import chain
from typing import Any, NamedTuple

from seqdice.errors import InputError, import_extra
from seqdice.io.spellings import folded
from seqdice.linear.formula.expression import Expression
from seqdice.linear.formula.factors import Factor, call_factor, column_factor
from seqdice.linear.formula.syntax import NAME, STRING, column_of, syntax_tree

LONGEST_FORMULA = 10_000
_MOST_EXPANDED = 100_000
_ONE_RESPONSE = "A formula has one response. Put arithmetic inside I(), as in I(y - x)."
_IN_AS_A_TERM = "Put %in% inside I(), as in I(g %in% c(1, 2)); or nest with /."

_LITERAL = re.compile(rf"{STRING}|`[^`]*`")
_BRACKET = re.compile(rf"{_LITERAL.pattern}|[(){{}}]")
_COMPARISON = r"[<>]=?|[=!]="
_TOKEN = re.compile(
    rf"(?P<test>(?:{NAME})\s*[=!]=\s*(?:{STRING}))|(?P<name>{NAME})(?P<call>\s*\()?|{STRING}|%in%|[({{]"
)


class Formula(NamedTuple):
    """A parsed formula. Each term is the factors that it multiplies."""

    response: Factor
    intercept: bool
    terms: list[tuple[Factor, ...]]
    offsets: list[Factor]
    mentioned: list[str]  # bare names, even of terms that are taken out

    @property
    def factors(self) -> list[Factor]:
        """The distinct factors of the terms, in the order of their first use."""
        return list(dict.fromkeys(factor for term in self.terms for factor in term))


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
        if re.search(r"[][]", algebra):
            raise InputError("Group terms with ( ), and put a name that has [ ] in backticks.")
        algebra = f"_response_ ~ {algebra}"
        tree = formulaic.parser.DefaultFormulaParser().get_ast(algebra)
        _check_algebra(tree, len(others))
        mentioned = list(stand_ins.factors.values())
        context = {"__formulaic_variables_available__": stand_ins.for_columns(others)}
        parsed = formulaic.Formula(algebra, _context=context)
    except (formulaic.errors.FormulaicError, SyntaxError, RecursionError) as error:
        cause = stand_ins.shown(str(error).splitlines()[0])
        if cause.startswith("Missing operator"):
            cause += " Put a name that has spaces in backticks."
        raise InputError(f"Cannot read the formula {text[:200]!r}: {cause}") from None

    written = [[factor.expr for factor in term.factors] for term in parsed.rhs]
    terms = [tuple(map(stand_ins.factor, term)) for term in written if term != ["1"]]
    offsets = [term[0] for term in terms if len(term) == 1 and term[0].is_offset]
    fitted = [term for term in terms if len(term) > 1 or not term[0].is_offset]
    not_added = [factor for factor in mentioned if factor not in offsets]
    if any(factor.is_offset for factor in chain(not_added, *fitted)):
        raise InputError("An offset can only be added, as in y ~ x + offset(-2 * z).")
    names = [factor.label for factor in mentioned if factor.is_name]
    return Formula(response, ["1"] in written, fitted, offsets, names)


def _masked(text: str) -> str:
    """The text with underscores for the characters of each string and each name in backticks."""
    return _LITERAL.sub(lambda literal: "_" * len(literal[0]), text)


def _response(text: str, pi_is_column: bool) -> Factor:
    """The factor for the left side.

    As in R, that is arithmetic. But y + z may mean two responses, so it is refused.
    """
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
        """The right side of a formula, with a stand-in for each of its factors."""
        if re.fullmatch(rf"\s*(?:{NAME})\s*(?:{_COMPARISON})\s*-?[\w.]+\s*", text):
            return self._for_call(text)
        hidden = []
        position = 0
        while token := _TOKEN.search(text, position):
            hidden.append(text[position : token.start()])
            position = token.end()
            if token["test"]:
                hidden.append(self._for_call(token[0]))
            elif token["name"] and not token["call"]:
                hidden.append(self._for_column(token[0].strip("`")))
            elif token["call"] or token[0] == "{":
                inside = _bracketed(text, position)
                position += len(inside) + 1
                call = text[token.start() : position] if token["call"] else inside
                hidden.append(self._for_call(call))
            elif token[0] == "(" and _is_comparison(group := _bracketed(text, position)):
                hidden.append(self._for_call(group))
                position += len(group) + 1
            elif token[0] == "%in%":  # formulaic would add the outer factor, which R does not
                if not re.match(rf"\s*(?!c\()(?:{NAME})", text[position:]):
                    raise InputError(_IN_AS_A_TERM)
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
        """The factor's stand-in, which is shared by all spellings with this `meaning`."""
        stand_in = self._by_meaning.setdefault(meaning, f"_factor{len(self._by_meaning)}_")
        self.factors.setdefault(stand_in, factor)
        return stand_in

    def for_columns(self, columns: Sequence[str]) -> list[str]:
        """The stand-ins for a dot, as the formula spells them, so that `. - x` takes out X too."""
        written = [factor.label for factor in self.factors.values() if factor.is_name]
        loose = {folded(name): name for name in written if name not in columns}
        spelled = (name if name in written else loose.get(folded(name), name) for name in columns)
        return list(map(self._for_column, spelled))

    def factor(self, token: str) -> Factor:
        """The factor that a stand-in stands for."""
        if token not in self.factors:
            raise InputError(f"{token} is not a term. Put arithmetic inside I(), as in I(2 * x).")
        return self.factors[token]

    def shown(self, text: str) -> str:
        """A message from formulaic, with the factors in place of their stand-ins."""
        for stand_in, factor in self.factors.items():
            text = text.replace(stand_in, factor.label)
        return text


def _bracketed(text: str, position: int) -> str:
    """What stands inside the bracket that opens just before `position`."""
    depth = 1
    for bracket in _BRACKET.finditer(text, position):
        depth += (bracket[0] in "({") - (bracket[0] in ")}")
        if not depth:
            return text[position : bracket.start()]
    raise SyntaxError("a bracket is never closed.")


def _is_comparison(group: str) -> bool:
    """Whether what stands in brackets is a condition such as x > 3, and not a sum of terms."""
    outer = _masked(group)
    while (flatter := re.sub(r"\([^()]*\)", "_", outer)) != outer:
        outer = flatter
    if re.search(f"[=!]=\\s*(?:{STRING})", group) and re.search("[+*:]", outer):
        return False  # as in (x + g == "a")^2, where only g is compared
    return re.search(rf"{_COMPARISON}|[&!]|%in%\s*c_", outer) is not None


def _not_a_power(term: str) -> str:
    return (
        f"In a formula, {term} is not a power, and would fit a straight line. "
        "Write I(x**2) for the square, or poly(x, 2) for a quadratic."
    )


def _check_algebra(root: Any, others: int) -> None:
    """Refuse what formulaic would quietly turn into another model, or expand for ever.

    `root` is its tree of the formula, and `others` the number of columns that a dot stands for.
    """
    if len(root.args) != 2 or hasattr(root.args[0], "operator"):
        raise InputError(_ONE_RESPONSE)
    nodes = [root]  # parents before children; a long sum is too deep for recursion
    for node in nodes:
        nodes += getattr(node, "args", [])
    sizes: dict[int, int] = {}  # a bound on the number of terms
    products: dict[int, set[str]] = {}  # the factors, if the node does nothing but multiply
    for node in reversed(nodes):
        if not hasattr(node, "operator"):
            sizes[id(node)], products[id(node)] = 1, {str(node)}
            continue
        symbol = node.operator.symbol
        operands = [sizes[id(arg)] for arg in node.args]
        size = max(others, 2) if symbol == "." else sum(operands)
        if symbol in ("**", "^") and operands[0] == 1:
            raise InputError(_not_a_power(f"x{symbol}2"))
        if symbol in ("**", "^"):
            if not str(node.args[1]).isdecimal():
                raise InputError("A power of terms is a whole number, as in (a + b)^2.")
            size = operands[0] ** min(int(str(node.args[1])), 64)
        elif symbol in ("*", ":"):
            left, right = (products.get(id(arg), set()) for arg in node.args)
            if left & right:
                raise InputError(_not_a_power(f"x{symbol}x"))
            products[id(node)] = left | right
            size = operands[0] * operands[1] + (size if symbol == "*" else 0)  # a*b is a + b + a:b
        if size > _MOST_EXPANDED:
            raise InputError(f"The formula expands to more than {_MOST_EXPANDED:,} terms.")
        sizes[id(node)] = size
