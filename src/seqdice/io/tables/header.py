"""The top of a table in a text file or a workbook: its title, its header and its row of units."""

import re
from collections.abc import Sequence
from itertools import islice, pairwise
from typing import NamedTuple

from seqdice.errors import InputError
from seqdice.io.grids.rows import Grid, Row, comment_pattern, left_out
from seqdice.io.grids.text import TextGrid
from seqdice.io.numbers import is_number
from seqdice.io.spellings import folded
from seqdice.io.tables.quantities import UNIT, is_quantity

HEADER_ROWS = 200  # how far down a header is looked for
TOP_ROWS = 2 * HEADER_ROWS  # with the data that show what it means

_UNIT_CELL = re.compile(
    rf"[(\[].*[)\]]|(?:in )?(?:{UNIT})|.*[%°‰].*|(?!n/a)\w+/\w+.*", re.IGNORECASE
)
# What may stand in a first row of data in place of a number, such as n.d.
_NO_READING = re.compile(r"(?i)\W*n\W*[ad]\W*|nan|null|none|[-.?]*|#.*")


class Header(NamedTuple):
    """What the top of a grid shows about its table."""

    grid: Grid
    names: list[str]
    last_row: Row  # the data start after this
    comment: str  # the pattern of what starts a comment
    notes: list[str]
    width: int  # up to an empty column, beyond which a sheet may have a box of statistics
    numeric: set[int]  # the columns that start with a number


def find_header(grids: Sequence[Grid], wanted: Sequence[str]) -> Header:
    """The header: the first row with the most of the `wanted` names, in the grid that has most."""
    keys = set(map(folded, wanted))
    candidates = []
    for grid in grids:
        rows = list(islice(grid.rows(), TOP_ROWS))
        if rows:
            at, found = _header_row(rows, keys, grid.separator)
            width = len(rows[at].filled)
            # A title can have the wanted words between spaces, so spaces come last.
            rank: tuple[int, ...] = (found, grid.separator != " ", 0 if found else width)
            if isinstance(grid, TextGrid):
                rank += (not rows[at].text.startswith("#"), width > 1, -rows[at].number, width)
            candidates.append((rank, grid, rows, at))
            if found == len(keys) and not isinstance(grid, TextGrid):
                break  # the later sheets need not be loaded
    if not candidates:
        raise InputError(f"{grids[0].name} is empty.")
    _, grid, rows, at = max(candidates, key=lambda candidate: candidate[0])

    names = _names(rows[at], keys, grid.separator)
    below = rows[at + 1 :]
    notes = [*grid.notes, *left_out(rows[:at], "above the header")]
    comment = comment_pattern(below, grid.separator)
    sample = [row for row in below if not re.match(comment, row.text)]
    last_row = rows[at]
    if sample and _is_units(sample[0], names, sample[1:]):
        last_row = sample.pop(0)
        notes += left_out([row for row in below if row.number < last_row.number], "as comments")
        notes += left_out([last_row], "as units")
    if sample and all(row.text.startswith("#") for row in sample):
        notes.append("Every row starts with #, so the rows are read as data and not as comments.")
    if _has_row_names(sample, names, rows[at], grid):
        names = ["", *names]
        notes.append("The header is one name short, so the first column holds the rows' names.")
    width = _width(names, keys, sample)
    return Header(grid, names, last_row, comment, notes, width, _numeric_columns(sample[:1]))


def _numeric_columns(rows: Sequence[Row]) -> set[int]:
    """The places of the columns in which any of these rows has a number."""
    return {at for row in rows for at, cell in enumerate(row.cells) if is_number(cell)}


def _width(names: list[str], wanted: set[str], sample: Sequence[Row]) -> int:
    """The place of the first empty column after the wanted ones."""
    last = max((at for at, name in enumerate(names) if folded(name) in wanted), default=len(names))
    unnamed = (at for at in range(last, len(names)) if not names[at])
    return next((at for at in unnamed if not any(row.cell(at) for row in sample)), len(names))


def _names(row: Row, wanted: set[str], separator: str) -> list[str]:
    """The cells, without the # that NumPy and many tools put before a header."""
    first, *rest = row.cells
    if not first.startswith("#") or folded(first) in wanted:
        return row.cells
    if first.strip("#"):
        return [first.lstrip("# "), *rest]
    return rest if separator == " " else row.cells


def _header_row(rows: Sequence[Row], wanted: set[str], separator: str) -> tuple[int, int]:
    """The header's place, and how many of the names it has. Failing any, it is the widest row."""
    top = rows[:HEADER_ROWS]
    found = [len(wanted & set(map(folded, _names(row, wanted, separator)))) for row in top]
    most = max(found)
    if not most:
        return max(range(len(top)), key=lambda at: len(top[at].filled)), 0
    # A title or a comment may have the same words, with no data between it and the header.
    contenders = [found.index(most)]
    data_width = 0
    for at in range(contenders[0] + 1, len(top)):
        if found[at] == most:
            contenders.append(at)
        elif _is_data(top[at], top[contenders[-1]], separator):
            data_width = len(top[at].cells)
            break

    def rank(at: int) -> tuple[bool, bool, int]:
        fits = len(_names(top[at], wanted, separator)) == data_width
        is_comment = top[at].text.startswith("#")
        return not is_comment, is_comment and fits, at

    return max(contenders, key=rank), most


def _is_data(row: Row, header: Row, separator: str) -> bool:
    """Whether a row under a possible header is data, and not more of a title."""
    numbers = sum(map(is_quantity, row.cells[:50]))
    if row.text.startswith("#") or not numbers:
        return False
    return separator != " " or len(row.cells) >= len(header.cells) - 1 or numbers > 1


def _is_units(row: Row, names: list[str], below: Sequence[Row]) -> bool:
    """Whether a row has no number, and has units where the rows below have numbers.

    A different word above each of several such columns is taken for units too.
    """
    if any(map(is_quantity, row.cells)):
        return False
    numeric = _numeric_columns(below[:5])
    cells = ["" if cell == name else cell for cell, name in zip(row.cells, names, strict=False)]
    if set(cells) - {""} == {"-"} and cells.count("-") > 1:  # no column has a unit
        return True
    above_numbers = [cell for at, cell in enumerate(cells) if at in numeric]
    words = [cell for cell in above_numbers if not _NO_READING.fullmatch(cell)]
    return len(set(words)) == len(numeric) > 1 or any(map(_UNIT_CELL.fullmatch, words))


def _has_row_names(sample: Sequence[Row], names: list[str], header: Row, grid: Grid) -> bool:
    """Whether the first column holds the rows' names, and has no heading.

    R's write.table leaves it out, and so does a printed data frame. A last column without a
    heading looks the same, so the first cells must be like names.
    """
    if not sample or any(len(row.cells) != len(names) + 1 for row in sample):
        return False
    starts = [row.cells[0] for row in sample]
    if len(set(starts)) < len(starts):
        return False
    # R quotes names and not numbers. Where every cell is quoted, the marks show nothing.
    has_bare_cells = sample[0].text.count('"') < 2 * len(sample[0].filled)
    are_quoted = has_bare_cells and all(row.text.startswith('"') for row in sample)
    if not any(row.cells[-1] for row in sample):
        if are_quoted and all(map(str.isdecimal, starts)):
            raise InputError(
                f"{grid.name}, row {sample[0].number}: the header is one name short, and either "
                "the rows have names or they end in a spare separator. Add a name to the header, "
                "at its start or at its end."
            )
        return False
    if are_quoted or not any(map(is_quantity, starts)):
        return True
    if grid.separator not in "\t " or not all(re.fullmatch("[0-9]+", start) for start in starts):
        return False
    is_ascending = all(int(a) < int(b) for a, b in pairwise(starts))
    return header.text.startswith(" ") or (is_ascending and starts[0] != "0")
