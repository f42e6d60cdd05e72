"""PHYLIP, with names of ten characters or of any length, and rows interleaved or in turn.

The file does not say which, so each is tried. HMMER's library takes only names of one width.
"""

import re
from collections.abc import Callable
from itertools import product

import numpy as np

from seqdice.errors import InputError
from seqdice.io.formats.alignments.grid import Grid, as_ascii, grid_of, with_ditto_dots
from seqdice.io.sequences.blocks import Coding

OPENING = re.compile(r"\A\s*(\d+)[ \t]+(\d+)(?:[ \t]+[IS])?[ \t]*$", re.M)

Split = Callable[[str], tuple[str, str]]
Records = list[tuple[str, str]]


def _strict(line: str) -> tuple[str, str]:
    return line[:10].strip(), _letters(line[10:])


def _relaxed(line: str) -> tuple[str, str]:
    name, *rest = line.split()
    return name, "".join(rest)


def _letters(line: str) -> str:
    return "".join(line.split())


def _interleaved(lines: list[str], rows: int, _: int, split: Split) -> Records:
    firsts = enumerate(map(split, lines[:rows]))
    return [
        (name, start + _letters("".join(lines[rows + at :: rows]))) for at, (name, start) in firsts
    ]


def _sequential(lines: list[str], _: int, columns: int, split: Split) -> Records:
    records: Records = []
    for line in lines:
        if records and len(records[-1][1]) < columns:
            records[-1] = records[-1][0], records[-1][1] + _letters(line)
        else:
            records.append(split(line))
    return records


def read(text: str, name: str, _: Coding) -> Grid:
    opening = OPENING.search(text)
    assert opening is not None
    rows, columns = int(opening[1]), int(opening[2])
    lines = list(filter(str.strip, as_ascii(text[opening.end() :]).split("\n")))
    readings = {}  # the names, by the rows' letters
    for layout, split in product((_interleaved, _sequential), (_strict, _relaxed)):
        records = layout(lines, rows, columns, split)
        if len(records) == rows and all(len(letters) == columns for _, letters in records):
            readings["".join(letters for _, letters in records)] = [label for label, _ in records]
    if len(readings) != 1:
        cause = "can be read in two ways" if readings else "do not fill that"
        raise InputError(
            f"{name} is PHYLIP of {rows:,} rows and {columns:,} columns, but its lines {cause}. "
            "Convert it to aligned FASTA, one alignment a file."
        )
    ((letters, names),) = readings.items()
    grid = grid_of(names, np.frombuffer(letters.encode(), np.uint8), np.full(rows, columns), name)
    return with_ditto_dots(grid, name) or grid
