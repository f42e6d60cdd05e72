"""The one grammar of numbers in text, for every kind of file.

The patterns mean the same to `re` and to Arrow, so a column of a table is read in bulk by the rules
that `parse_number` applies to one cell.
"""

import re
from collections.abc import Sequence
from decimal import Decimal, InvalidOperation
from functools import cache
from itertools import takewhile

import numpy as np

from seqdice.arrays import Floats
from seqdice.errors import InputError

MARKS = {".": "point", ",": "comma"}
OTHER_MARK = {".": ",", ",": "."}

_SPACERS = " '’\xa0\u202f"  # these separate thousands, whatever the decimal mark
_FIRST_GROUP = "[1-9][0-9]{0,2}"
_PLAIN_CHARACTERS = re.compile("[-+0-9.eE]*")


def number_pattern(mark: str | None) -> str:
    """A number with this decimal mark, perhaps in groups of thousands.

    With no mark it is a number with either, and without groups.
    """
    point = f"[{mark or '.,'}]"
    digits = f"(?:[0-9]+(?:{point}[0-9]*)?|{point}[0-9]+)(?:[eE][-+−]?[0-9]+)?"
    if mark:
        digits += f"|{_FIRST_GROUP}(?:[{OTHER_MARK[mark]}{_SPACERS}][0-9]{{3}})+(?:{point}[0-9]*)?"
    return f"[-+−]?(?:{digits})"


def thousands_pattern(mark: str) -> str:
    """A number such as 1,234, in which this mark could stand for decimals or for thousands."""
    return f"[-+−]?{_FIRST_GROUP}[{mark}][0-9]{{3}}"


def respellings(mark: str | None) -> list[tuple[str, str]]:
    """The replacements, in order, that leave a match of `number_pattern` as `float` reads it."""
    separators = OTHER_MARK[mark] + _SPACERS if mark else ""
    to_point = [] if mark == "." else [(",", ".")]
    return [*((separator, "") for separator in separators), *to_point, ("−", "-")]


@cache
def _rules(mark: str | None) -> tuple[re.Pattern[str], dict[int, str]]:
    """The compiled pattern of a number, and the table that translates it for `float`."""
    return re.compile(number_pattern(mark)), {ord(old): new for old, new in respellings(mark)}


def _plain(cell: str, mark: str | None) -> str | None:
    """The cell as `float` would read it, or None if it is not a number."""
    pattern, replacements = _rules(mark)
    return cell.translate(replacements) if pattern.fullmatch(cell) else None


def parse_number(cell: str, mark: str | None = None) -> float | None:
    """A cell's value, or None if it is not a number.

    Parameters
    ----------
    cell : str
        Without spaces around it.
    mark : ".", "," or None
        The decimal mark. None takes either for one, and allows no separator of thousands.

    Examples
    --------
    >>> parse_number("1.234,5", ","), parse_number("1,234.5", "."), parse_number("1_000")
    (1234.5, 1234.5, None)
    """
    return None if (plain := _plain(cell, mark)) is None else float(plain)


def exact_number(cell: str) -> Decimal | None:
    """A cell's value with every digit, so that long identifiers stay apart; or None."""
    try:
        return None if (plain := _plain(cell, None)) is None else Decimal(plain)
    except InvalidOperation:  # an exponent of twenty digits
        return None


def parse_amount(cell: str, mark: str) -> float | None:
    """The value of a count or probability, which may be written as 90% or 9/10; or None."""
    if cell.endswith("%"):
        percent = parse_number(cell[:-1].rstrip(), mark)
        return None if percent is None else percent / 100
    above, slash, below = cell.partition("/")
    numerator = parse_number(above.rstrip(), mark)
    denominator = parse_number(below.lstrip(), mark) if slash else 1
    return None if numerator is None or not denominator else numerator / denominator


def parse_amounts(cells: Sequence[str], mark: str) -> Floats | None:
    """`parse_amount` of each cell, or None if one of them is not a number."""
    joined = "".join(cells)
    # Among these characters NumPy's grammar is ours, and it reads them all in one call.
    if _PLAIN_CHARACTERS.fullmatch(joined) and (mark == "." or "." not in joined):
        try:
            return np.array(cells, float)
        except ValueError:
            return None
    parsed = (parse_amount(cell, mark) for cell in cells)  # lazily, to stop at the first word
    values = list(takewhile(lambda value: value is not None, parsed))
    return np.array(values, float) if len(values) == len(cells) else None


def is_amount(cell: str) -> bool:
    """Whether `parse_amount` reads the cell with one mark or the other."""
    return any(parse_amount(cell, mark) is not None for mark in MARKS)


def is_number(cell: str) -> bool:
    """Whether the cell is a number with either decimal mark, and no groups of thousands."""
    return parse_number(cell) is not None


def numbers(
    cells: list[str], place: str, expected: int | None = None, signed: bool = False
) -> list[float]:
    """Read counts or probabilities from one line of a small file, or refuse the line.

    Parameters
    ----------
    cells : list of str
        The line's fields.
    place : str
        The file and line, for an error.
    expected : int, optional
        How many there must be.
    signed : bool
        Whether they may be negative, as scores may.
    """
    values = []
    for cell in cells:
        if re.fullmatch(thousands_pattern(","), cell):
            raise InputError(f"{place}: the comma in {cell} could mark decimals or thousands.")
        if (value := parse_number(cell)) is None or not abs(value) < 1e100:
            raise InputError(f"{place}: {cell[:40]!r} is not a number.")
        if value < 0 and not signed:
            raise InputError(f"{place}: {cell} is negative.")
        values.append(value)
    if expected is not None and len(cells) != expected:
        raise InputError(
            f"{place}: there are {len(cells)} numbers, and there should be {expected}."
        )
    return values
