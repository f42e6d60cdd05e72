"""Matrices with the letters above the columns and a row for each position.

TRANSFAC and CIS-BP write these, each after lines of keys and values, and so does a data frame:

    ID  example
    P0   A   C   G   T
    01   1   0   9   0   G
    02   8   1   0   1   A
"""

import re
from collections.abc import Iterator
from itertools import pairwise, takewhile

import numpy as np

from seqdice.arrays import Floats
from seqdice.errors import InputError
from seqdice.io.formats.motifs.motif import (
    Lines,
    Motif,
    from_counts,
    letters_of,
    row_numbers,
    sections,
)
from seqdice.io.numbers import is_number
from seqdice.io.text import fields

NAMES = ("TRANSFAC", "CIS-BP")

# Each lists its keys from the one that is preferred.
_NAME_KEYS = ("Motif", "AC", "ID", ">", "DE")
_ALT_NAME_KEYS = ("TF Name", "NA", "ID")
# A key, a space unless the key is '>', and the value.
_KEYED = re.compile(rf"({'|'.join(_NAME_KEYS + _ALT_NAME_KEYS)})(?:(?<=>)|\s+)(\S.*)")


def _is_heading(line: str) -> bool:
    return line[0] != ">" and bool(letters_of(line))


def _is_row(line: str) -> bool:
    return any(map(is_number, fields(line)[:1]))


def _width(line: str) -> int:
    return len(fields(line.lstrip("#")))


def recognises(lines: Lines) -> bool:
    # A comment could also list the letters of a matrix that has a row for each. So it counts as a
    # heading only above a row of its own width.
    return any(
        _is_heading(line) and (line[0] != "#" or (_is_row(below) and _width(below) == _width(line)))
        for (_, line), (_, below) in pairwise(lines)
    )


def read(lines: Lines, default_name: str) -> Iterator[Motif]:
    starts = [at for at, (_, line) in enumerate(lines) if _is_heading(line)]
    above = lines[: starts[0]]  # between the last matrix and this one
    for (start, heading), *rest in sections(lines, starts):
        body = list(takewhile(lambda numbered: _is_row(numbered[1]), rest))
        keys = {match[1]: match[2] for _, line in above if (match := _KEYED.fullmatch(line))}
        above = rest[len(body) :]
        if stray := next((number for number, line in above if _is_row(line)), None):
            raise InputError(f"line {stray}: this row is cut off from its matrix.")
        if not body:
            continue  # CIS-BP lists factors whose motif it may not give out
        title = next((keys[key] for key in _NAME_KEYS if key in keys), default_name)
        name, _, rest_of_title = " ".join(title.split()).partition(" ")
        alt_names = (keys[key] for key in _ALT_NAME_KEYS if key in keys and keys[key] != name)
        letters = letters_of(heading)
        counts = _counts(body, len(letters), numbered=_width(heading) > len(letters))
        yield from_counts(counts, letters, name, next(alt_names, rest_of_title), start)


def _counts(body: Lines, size: int, numbered: bool) -> Floats:
    """The table of counts, without the position before each row or the consensus after it.

    A row starts with its position if `numbered`, and otherwise may.
    """
    rows = [(number, fields(line.replace('"', ""))) for number, line in body]
    rows = [(number, cells[:-1] if cells[-1].isalpha() else cells) for number, cells in rows]
    # Counts that run 1, 2, 3 are more likely positions, beside a column that has been lost.
    counted_up = len(rows) > 2 and all(cells[0] == str(at) for at, (_, cells) in enumerate(rows, 1))
    width = size + 1 if numbered or counted_up or len(rows[0][1]) > size else size
    table = np.array([row_numbers(cells, f"line {number}", width) for number, cells in rows])
    if width > size and (skips := np.flatnonzero(np.diff(table[:, 0]) != 1)).size:
        raise InputError(f"line {rows[skips[0] + 1][0]}: the positions are not in order.")
    return table[:, -size:]
