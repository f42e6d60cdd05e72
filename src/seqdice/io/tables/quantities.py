"""Telling a quantity that cannot be read, such as 5 mg, from a label, such as 25-34 or 2seater.

A column of the first kind must be refused, because as labels it would silently fit another model.
"""

import re
from collections.abc import Collection

UNIT = (
    r"(?:[kMGcdmµμunpf]?(?:g|[lL]|m|M|s|mol|Da|bp|b|V|A|W|J|N|Pa|Hz|U|Gy|bar|cal)|hr?s?|d|y|yrs?"
    r"|(?:sec|second|min|minute|hour|day|week|month|year|gram|meter|metre|cell|count|unit|read)s?"
    r"|°? ?[CF]|K|pp[mb]|lbs?|ft|in|oz|mmHg|rpm|cpm|OD\d*|a\.?u\.?|[RC]FU|RLU|IU|percent|degrees?)"
    r"[²³23]?(?:/\w+)?"
)

_DIGITS = r"[-+−]?[.,]?\d(?:[\d.,．'’\xa0\u202f]| \d{3})*(?:[eEdD][-+−]?\d+)?"
_MONTH = "(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
DATE = re.compile(
    rf"(?:\d{{1,4}}[-/.]\d\d?[-/.]\d{{1,4}}|\d\d?[-. ]*{_MONTH}[-., ]*\d{{2,4}}"
    rf"|{_MONTH}\.? \d\d?,? \d{{4}})(?:[ T].*)?"
)
_SUFFIX = rf"[-%‰$€£*]+|{UNIT}|(?:±|\+/?-).+|\([\d.,% ]+\)|/\d+|[x×] ?10.+"
_TIME = r"(?:-?\d+ days?,? \+?)?\d+(?::\d\d){1,2}(?:\.\d+)?(?: [AP]M)?"
_QUANTITY = re.compile(
    rf"\(?[-+−~≈$€£ ]*{_DIGITS} ?(?:{_SUFFIX})?\)?|(?i:[-+]?inf(?:inity)?)|{_TIME}|{DATE.pattern}"
)
_IDENTIFIER = re.compile(r"\d+[A-Za-z]+")


def is_quantity(cell: str) -> bool:
    """Whether a cell is a number, perhaps with a unit or a sign of currency, or a date or time."""
    return len(cell) < 100 and _QUANTITY.fullmatch(cell) is not None


def are_quantities(distinct_cells: Collection[str]) -> bool:
    """Whether a column with these cells is one of quantities, perhaps with stray words.

    A single number among several words, as in 4, f and r, could only be a constant.
    """
    quantities = {cell for cell in distinct_cells if is_quantity(cell)}
    identifiers = set(filter(_IDENTIFIER.fullmatch, distinct_cells))
    if not identifiers <= quantities:  # beside 2R, 2L is an arm of a chromosome and not a volume
        quantities -= identifiers
    return len(quantities) > 1 or (len(quantities) == 1 and len(distinct_cells) < 3)
