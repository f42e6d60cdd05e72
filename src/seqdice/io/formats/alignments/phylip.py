"""PHYLIP, with names of ten characters or of any length, and rows interleaved or in turn.

The file does not say which, so each is tried. HMMER's library takes only names of one width.
"""

import re
from collections.abc import Callable
from itertools import product

from seqdice.errors import InputError
from seqdice.io.formats.alignments.grid import Grid, as_ascii, grid_of_rows, with_ditto_dots
from seqdice.io.sequences.blocks import Coding

# The numbers of rows and of columns, and perhaps I for interleaved or S for sequential.
OPENING = re.compile(r"\A\s*(\d+)[ \t]+(\d+)(?:[ \t]+[IS])?[ \t]*$", re.M)

Record = tuple[str, str]  # a name, and its letters
Split = Callable[[str], Record]  # reads a record's first line


def _strict(line: str) -> Record:
    return line[:10].strip(), _letters(line[10:])


def _relaxed(line: str) -> Record:
    name, *rest = line.split()
    return name, "".join(rest)


def _letters(line: str) -> str:
    return "".join(line.split())


def _interleaved(lines: list[str], rows: int, _columns: int, split: Split) -> list[Record]:
    """The records, if they take a line each in turn, and have names only the first time."""
    records = []
    for row, (name, start) in enumerate(map(split, lines[:rows])):
        records.append((name, start + _letters("".join(lines[rows + row :: rows]))))
    return records


def _sequential(lines: list[str], _rows: int, columns: int, split: Split) -> list[Record]:
    """The records, if each takes lines until it has all its columns."""
    records: list[Record] = []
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
    readings = {}  # the names, by the rows' letters: readings that differ only in names are one
    for layout, split in product((_interleaved, _sequential), (_strict, _relaxed)):
        records = layout(lines, rows, columns, split)
        if len(records) == rows and all(len(letters) == columns for _, letters in records):
            readings[tuple(letters for _, letters in records)] = [label for label, _ in records]
    if len(readings) != 1:
        cause = "can be read in two ways" if readings else "do not fill that"
        raise InputError(
            f"{name} is PHYLIP of {rows:,} rows and {columns:,} columns, but its lines {cause}. "
            "Convert it to aligned FASTA, one alignment a file."
        )
    letters_by_row, names = readings.popitem()
    grid = grid_of_rows(names, letters_by_row, name)
    return with_ditto_dots(grid, name) or grid
