"""The arithmetic of a formula, in R's spelling or Python's, as a Python syntax tree."""

import ast
import re
from keyword import iskeyword

from seqdice.errors import InputError

STRING = r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\""""
NAME = r"`[^`]*`|(?<![\w.])\.?[^\W\d][\w.]*"  # R's names may hold points

_LONG = r"(?<=\d)L\b"  # R marks an integer, as in 4L
_TOKEN = re.compile(rf"{STRING}|(?P<name>{NAME})(?P<call>\s*\()?|%in%|!=|&&?|\|\|?|[!^]|{_LONG}")
# Python's own ^, & and | bind more tightly than a comparison, or more loosely than a product.
_OPERATORS = {"^": "**", "L": "", "!": " not ", "%in%": "@"}
_OPERATORS |= dict.fromkeys(["&", "&&"], " and ") | dict.fromkeys(["|", "||"], " or ")
_WORDS = {"TRUE": "True", "FALSE": "False"} | {w: w for w in ("True", "False", "and", "or", "not")}


def quoted(column: str) -> str:
    """The expression that is this column."""
    return f"Q({column!r})"


def _in_python(token: re.Match[str]) -> str:
    """One match of `_TOKEN`, as Python spells it."""
    name = token["name"]
    if name is None:
        return _OPERATORS.get(token[0], token[0])
    if token["call"]:
        return re.sub(r"^(as|is)\.", r"\1_", token[0])
    if name in _WORDS:
        return _WORDS[name]
    is_python = all(word.isidentifier() and not iskeyword(word) for word in name.split("."))
    return name if is_python else quoted(name.strip("`"))


def syntax_tree(text: str) -> ast.expr:
    """The tree of an expression in either spelling. R's %in% becomes Python's @."""
    try:
        tree = ast.parse(_TOKEN.sub(_in_python, text).strip(), mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise InputError(f"Cannot read {text!r} in the formula.") from None
    if "%in%" in text:
        for node in ast.walk(tree):
            _bind_in_before_product(node)
    return tree


def _bind_in_before_product(node: ast.AST) -> None:
    """Regroup x * g %in% c(1) as R does, to x * (g %in% c(1)). Python's @ multiplies first."""
    match node:
        case ast.BinOp(ast.BinOp(x, ast.Mult() | ast.Div() as operator, g), ast.MatMult(), choices):
            if node.left.col_offset == node.col_offset:  # so the product is not in brackets
                test = ast.copy_location(ast.BinOp(g, ast.MatMult(), choices), choices)
                node.left, node.op, node.right = x, operator, test


def tidied(text: str) -> str:
    """A term's name: Python's spelling with its usual spaces, and R's as it was written."""
    tokens = (token for token in _TOKEN.finditer(text) if not token[0].startswith("`"))
    if "Q(" in text or any(_in_python(token) != token[0] for token in tokens):
        return " ".join(text.split())

    def as_written(call: re.Match[str]) -> str:
        name = ast.literal_eval(call[1])
        return name if name.isascii() and name.isidentifier() else f"`{name}`"

    return re.sub(rf"\bQ\(({STRING})\)", as_written, ast.unparse(syntax_tree(text)))


def with_pi_as_number(text: str) -> str:
    """The expression with pi as 3.14159..., for a table that has no column of that name."""
    return _TOKEN.sub(lambda token: "np.pi" if token[0] == "pi" else token[0], text)


def column_of(node: ast.expr) -> str | None:
    """The column that a node names, as x, Sepal.Length or Q("any name")."""
    match node:
        case ast.Attribute(ast.Name("np" | "numpy" | "math"), "pi" | "e"):
            return None
        case ast.Name(name):
            return name
        case ast.Attribute(owner, name) if not isinstance(owner, ast.Call) and column_of(owner):
            return f"{column_of(owner)}.{name}"
        case ast.Call(ast.Name("Q"), [ast.Constant(str(name))], []):
            return name
    return None


def function_of(call: ast.Call) -> str:
    """The name of the function that is called, without a module's."""
    name = re.sub(r"^(np|numpy|math)\.", "", ast.unparse(call.func))
    return re.sub("^(as|is)_", r"\1.", name)


def truth_of(node: ast.expr) -> bool | None:
    """The value of an option such as raw=TRUE, which R also writes raw=T."""
    return {"True": True, "T": True, "False": False, "F": False}.get(ast.unparse(node))


def is_condition(node: ast.expr) -> bool:
    """Whether an expression is true or false, and so is a factor when it is a term by itself."""
    match node:
        case ast.Call(ast.Name("I"), [inner], []):
            return is_condition(inner)
        case ast.Call(ast.Name("ifelse"), [_, ast.Constant(bool()), ast.Constant(bool())], []):
            return True
        case ast.Compare() | ast.BoolOp() | ast.BinOp(op=ast.MatMult()):
            return True
        case ast.UnaryOp(ast.Not()):
            return True
    return False
