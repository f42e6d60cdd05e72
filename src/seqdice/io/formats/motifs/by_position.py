"""Matrices with the letters above the columns and a row for each position.

TRANSFAC and CIS-BP write these, each after lines of keys and values, and so does a data frame.
"""

import re
from collections.abc import Iterator
from itertools import pairwise, takewhile

import numpy as np

from seqdice.alphabet import named_with
from seqdice.arrays import Floats
from seqdice.errors import InputError
from seqdice.io.formats.motifs.motif import Lines, Motif, from_counts, sections
from seqdice.io.numbers import is_number, numbers
from seqdice.io.text import fields

# Each lists its keys from the one that is preferred.
_NAME_KEYS = ("Motif", "AC", "ID", ">", "DE")
_OTHER_NAME_KEYS = ("TF Name", "NA", "ID")
_KEYED = re.compile(rf"({'|'.join(_NAME_KEYS + _OTHER_NAME_KEYS)})(?:(?<=>)|\s+)(\S.*)")


def letters_of(line: str) -> str:
    """The letters, if this line lists those of a named alphabet, after at most one other word."""
    cells = re.findall(r'[^\s,;"]+', line.lstrip("#").upper())
    for letters in (cells, cells[1:]):
        if named_with(letters):
            return "".join(letters)
    return ""


def _is_row(line: str) -> bool:
    return any(map(is_number, fields(line)[:1]))


def recognises(lines: Lines) -> bool:
    return any(
        line[0] != ">" and letters_of(line) and (line[0] != "#" or _is_row_under(line, below))
        for (_, line), (_, below) in pairwise(lines)
    )


def _is_row_under(heading: str, line: str) -> bool:
    """A comment could also list the letters of a matrix that has a row for each."""
    return _is_row(line) and len(fields(line)) == len(fields(heading.lstrip("#")))


def read(lines: Lines, unnamed: str) -> Iterator[Motif]:
    starts = [at for at, (_, line) in enumerate(lines) if line[0] != ">" and letters_of(line)]
    above = lines[: starts[0]]
    for (start, heading), *rest in sections(lines, starts):
        body = list(takewhile(lambda numbered: _is_row(numbered[1]), rest))
        keys = {m[1]: m[2] for _, line in above if (m := _KEYED.fullmatch(line))}
        above = rest[len(body) :]
        if stray := next((number for number, line in above if _is_row(line)), None):
            raise InputError(f"line {stray}: this row is cut off from its matrix.")
        if not body:
            continue  # CIS-BP lists factors whose motif it may not give out
        name = next((keys[key] for key in _NAME_KEYS if key in keys), unnamed)
        others = (keys[key] for key in _OTHER_NAME_KEYS if keys.get(key, name) != name)
        name, _, rest_of_title = " ".join(name.split()).partition(" ")
        letters = letters_of(heading)
        counts = _counts(
            body, len(letters), numbered=len(fields(heading.lstrip("#"))) > len(letters)
        )
        yield from_counts(counts, letters, name, next(others, rest_of_title), start)


def _counts(body: Lines, size: int, numbered: bool) -> Floats:
    """A row starts with its position if `numbered`, and otherwise may. A consensus may end it."""
    rows = [(number, fields(line.replace('"', ""))) for number, line in body]
    rows = [(number, cells[:-1] if cells[-1].isalpha() else cells) for number, cells in rows]
    # Counts that run 1, 2, 3 are more likely positions, beside a column that has been lost.
    counted_up = len(rows) > 2 and all(cells[0] == str(at) for at, (_, cells) in enumerate(rows, 1))
    width = size + (numbered or counted_up or len(rows[0][1]) > size)
    table = np.array([numbers(cells, f"line {number}", width) for number, cells in rows])
    if width > size and (skips := np.flatnonzero(np.diff(table[:, 0]) != 1)).size:
        raise InputError(f"line {rows[skips[0] + 1][0]}: the positions are not in order.")
    return table[:, -size:]
