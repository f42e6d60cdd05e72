"""A transition matrix laid out in rows and columns: its numbers, its labels and its title.

    Table 1                 others: titles and remarks
    from/to  sun  rain      header: its cells are the names, of which the first may be a corner
    sun      0.9  0.1       body: it is labelled if each row starts with its state
    rain     0.5  0.5

All but the numbers may be absent, and the states may be numbers themselves.
"""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice

from seqdice.arrays import Floats
from seqdice.errors import InputError
from seqdice.io.formats.transitions.cells import BLANKS, MatrixCells, counts_up
from seqdice.io.formats.transitions.states import match_states
from seqdice.io.grids.rows import Row, left_out
from seqdice.io.grids.totals import is_total_name
from seqdice.io.numbers import is_amount
from seqdice.io.spellings import value_key


def read_square(rows: Sequence[Row], cells: MatrixCells) -> tuple[Floats, list[str] | None]:
    """The matrix, with its columns in the order of its rows, and the labels of its states."""
    if cells.separator == " ":
        rows = _unwrapped([_with_whole_percentages(row) for row in rows])
    else:
        rows = [_without_axis_name(row) for row in rows]
    header, body, others = _divided(rows)
    if not body:
        raise InputError(f"{cells.name} has no row of numbers, so it is not a matrix.")
    indent = min(_first_filled(row) for row in [header, *body] if row)
    body = [row._replace(cells=row.cells[indent:]) for row in body]
    names = header.cells[indent:] if header else []
    # What was taken for the header may be a title, above a header that numbers the states.
    has_names = len(names) > 1 and all(names) and len(names) == len(body)
    is_state = body[0].cells[0] in filter(None, names[1:])  # even if it is -, like a blank
    may_be_title = not is_state and not (has_names and cells.separator != " ")
    if may_be_title and _starts_with_numbered_header(body, cells):
        others += [header] if header else []
        header = body.pop(0)
        names = header.cells

    while names and not names[-1]:
        names = names[:-1]
    labelled = _are_labelled(body) or _are_numbered(body, names)
    columns = _column_labels(names, body, labelled, cells.separator)
    if header and columns is None:
        others.append(header)
    elif header and labelled and len(names) > len(columns or ()):
        _check_orientation(names[0], header, others, cells)
    cells.notes += left_out(sorted(others), "as a title or a remark", cells.noun)

    values = cells.numbers(_evened(body, labelled, columns, cells))
    labels = [row.cells[0] for row in body] if labelled else None
    return match_states(values, labels, columns, cells.name, cells.notes)


def _first_filled(row: Row) -> int:
    return next(at for at, cell in enumerate(row.cells) if cell)


def _used_width(row: Row) -> int:
    """How many cells a row has, up to its last filled one."""
    return len(row.cells) - next(at for at, cell in enumerate(reversed(row.cells)) if cell)


def _numbers_in(row: Row) -> int:
    """How many of a row's first cells are numbers; 0 if words outnumber them after the label."""
    first = islice((cell for cell in row.cells if cell not in BLANKS), 9)
    numbers = [is_amount(cell) for cell in first]
    return sum(numbers) if 2 * sum(numbers[1:]) >= len(numbers) - 1 else 0


def _with_whole_percentages(row: Row) -> Row:
    """The row with 90 % as one cell, after it was split at spaces."""
    if "%" not in row.cells:
        return row
    return row._replace(cells="\n".join(row.cells).replace("\n%", "%").split("\n"))


def _without_axis_name(row: Row) -> Row:
    """The row without a From that stands in a column of its own, left of the rows' labels."""
    at = _first_filled(row)
    name, label, number = map(row.cell, range(at, at + 3))
    if name.lower() != "from" or not label or is_amount(label) or not is_amount(number):
        return row
    return row._replace(cells=[""] * (at + 1) + row.cells[at + 1 :])


def _unwrapped(rows: list[Row]) -> list[Row]:
    """The rows joined up, if they are a wide matrix that R has printed in panels of columns.

          a  b
        a 1  2            a  b  c
        b 3  4     ->   a 1  2  7
        c 5  6          b 3  4  8
          c             c 5  6  9
        a 7
        b 8
        c 9

    A strip is one row of the matrix, as it appears in each of the panels.
    """
    labels = [row.cells[0] for row in rows]
    ends = [at for at, label in enumerate(labels) if label == labels[-1]]  # of the panels
    if len(ends) < 2:
        return rows
    height = 1  # of a panel under its header: as far up as all the panels have the same labels
    while height < ends[1] - ends[0] - 1 and len({labels[end - height] for end in ends}) == 1:
        height += 1
    title_count = ends[0] - height
    if title_count < 0 or height < 2:
        return rows
    headers, *strips = ([rows[end - height + at] for end in ends] for at in range(height + 1))
    names = [name for header in headers for name in header.cells]
    widths = [len(header.cells) + 1 for header in headers]
    are_even = all([len(row.cells) for row in strip] == widths for strip in strips)
    if not (are_even and len(set(names)) == len(names) == height):
        return rows
    joined = [
        first._replace(cells=first.cells + [cell for row in rest for cell in row.cells[1:]])
        for first, *rest in strips
    ]
    return [*rows[:title_count], headers[0]._replace(cells=names), *joined]


def _divided(rows: Sequence[Row]) -> tuple[Row | None, list[Row], list[Row]]:
    """The row of words above the numbers, the rows of numbers, and all the other rows."""
    # A lone word is a title, the name of an axis, or a state that nothing leaves. The last is
    # refused later, as a column without a row.
    others = [row for row in rows if len(row.filled) == 1 and not is_amount(row.filled[0])]
    lone = {row.number for row in others}
    rows = [row for row in rows if row.number not in lone]
    counts = [_numbers_in(row) for row in rows]
    if not any(counts):
        return None, [], others
    stop = max(at for at, count in enumerate(counts) if count) + 1
    # The body starts at the first row with several numbers, or at rows with one just above it.
    start = next((at for at, count in enumerate(counts) if count > 1), stop - 1)
    while start and counts[start - 1] and not _is_numbered_title(rows[:start], rows[start]):
        start -= 1
    has_header = start > 0 and not counts[start - 1]
    others += [*rows[: start - has_header], *rows[stop:]]
    return rows[start - 1] if has_header else None, list(rows[start:stop]), others


def _is_numbered_title(above: Sequence[Row], below: Row) -> bool:
    """Whether the last row `above`, which has one number, is such as "Table 1" and not data."""
    label = above[-1].filled[0]
    if any(label in row.cells for row in above[:-1]):
        return False
    if len(above) == 1 and not all(map(is_amount, above[-1].filled[1:])) and " " in above[-1].text:
        return True
    is_narrower = len(above[-1].cells) < len(below.cells)
    return is_narrower or (
        not is_amount(label) and (not below.cells[0] or is_amount(below.cells[0]))
    )


def _are_labelled(body: Sequence[Row]) -> bool:
    """Whether the rows start with words, as opposed to numbers among which one word is a slip."""
    starts = [row.cells[0] for row in body if row.cells[0] not in BLANKS]
    words = [start for start in starts if not is_amount(start)]
    return bool(words) and (2 * len(words) > len(starts) or is_total_name(starts[-1]))


def _are_numbered(body: Sequence[Row], names: list[str]) -> bool:
    """Whether the rows start with labels that are numbers, which only a header can show."""
    starts = [row.cells[0] for row in body]
    if not names or len(set(starts)) < len(starts):
        return False
    width = max(map(_used_width, body))
    ends_in_totals = is_total_name(names[-1]) and not any(map(is_total_name, starts))
    has_corner = len(names) == len(body) + 1 and not ends_in_totals
    if not names[0] or has_corner or width == len(names) + 1 == len(body) + 1:
        return True
    if is_amount(names[0]):
        return width > len(names) and _states(names) == _states(starts)
    return _are_nested(_states(names[1:]), _states(starts))


def _states(labels: Sequence[str]) -> Counter[object]:
    """How often each state occurs among these labels, leaving out the names of totals."""
    return Counter(value_key(label) for label in labels if not is_total_name(label))


def _are_nested(columns: Counter[object], rows: Counter[object]) -> bool:
    """Whether these could label the columns and the rows, of which either may lack some."""
    are_distinct = set(columns.values()) == set(rows.values()) == {1}
    return are_distinct and (columns <= rows or rows <= columns)


def _starts_with_numbered_header(body: Sequence[Row], cells: MatrixCells) -> bool:
    """Whether the first row numbers the states: from 0, from 1, or as the rows below do."""
    top, *below = body
    if not below:
        return False
    first = top.cells[: _used_width(top)]
    starts = [row.cells[0] for row in below]
    rows = _states(starts)
    width = max(map(_used_width, body))
    has_totals = any(map(is_total_name, first))
    if first[0] in BLANKS and _are_labelled(below):
        return True
    if first[0] in BLANKS and width == len(body):  # or else a matrix whose first cell is 0
        are_distinct = len(set(starts)) == len(set(first[1:])) == len(below) > 1
        if all(first[1:]) and (has_totals or (are_distinct and _states(first[1:]) == rows)):
            return True
        if are_distinct and not first[0] and sum(row.cells[:width].count("") for row in body) == 1:
            raise InputError(
                f"{cells.place(top)}: this could be the states' numbers, or a row that starts with "
                "a blank. Give the rows and the columns the same states; or in a row, write the 0."
            )
        return False
    if not is_amount(first[0]):
        return "" not in rows and all(first[1:]) and _are_nested(_states(first[1:]), rows)
    if len(first) < width and _are_nested(rows, rows) and _states(first) == rows:
        if len(top.cells) == width == len(body) and not has_totals:
            raise InputError(
                f"{cells.place(top)}: this could be the states' numbers, or a row that ends "
                "in a blank. Start a header with an empty cell; in a row, write the 0."
            )
        return True
    return len(below) == len(first) == width and counts_up(first)


def _column_labels(
    names: list[str], body: Sequence[Row], labelled: bool, separator: str
) -> list[str] | None:
    """The header without its corner, or None if it is only a title."""
    width = max(map(_used_width, body)) - labelled
    if not labelled:
        fits = len(names) == width or width < len(names) == len(body)
        return names if fits and all(names) else None
    if not names:
        return None
    starts = {value_key(row.cells[0]) for row in body}
    has_long_corner = separator == " " and len(names) > width + 1  # as in "from / to"
    if has_long_corner and set(map(value_key, names[-width:])) == starts:
        return names[-width:]
    has_corner = not names[0] or (len(names) > width and value_key(names[0]) not in starts)
    columns = names[1:] if has_corner or len(names) == width + 1 == len(body) + 1 else names
    is_header = len(columns) == width or bool(starts & set(map(value_key, columns)))
    return columns if is_header or not names[0] else None


def _check_orientation(corner: str, header: Row, others: list[Row], cells: MatrixCells) -> None:
    """Refuse a matrix whose rows are headed as the states that transitions go to."""
    # pandas prints the name of the columns in the corner, and that of the rows on the next line.
    corner = next((row.filled[0] for row in others if row.number == header.number + 1), corner)
    if re.fullmatch(r"(?i)to([ _]state)?(\s*[\\/]\s*from.*)?", corner):
        raise InputError(
            f"{cells.place(header)}: the rows are headed {corner!r}, and each must be the state "
            "that a transition leaves. Transpose the matrix; or if it is right, head them 'from'."
        )


def _evened(
    body: Sequence[Row], labelled: bool, columns: list[str] | None, cells: MatrixCells
) -> list[Row]:
    """The cells that hold numbers, equally many in each row."""
    if columns:
        width = len(columns) + labelled
    else:  # a last column that is blank throughout is a state if the matrix needs one more
        width = max(map(_used_width, body))
        if width < len(body) + labelled <= min(len(row.cells) for row in body):
            width = len(body) + labelled
    # Between spaces nothing shows which cell a short row lacks, and without a header nothing
    # shows that it lacks any on purpose.
    may_be_short = columns and cells.separator != " "
    for row in body:
        if _used_width(row) > width or (len(row.cells) < width and not may_be_short):
            advice = " Write 0 in each blank cell." if len(row.cells) < width else ""
            raise InputError(
                f"{cells.place(row)}: there are {len(row.cells)} cells, and there should be "
                f"{width}.{advice}"
            )
    return [row._replace(cells=(row.cells + [""] * width)[labelled:width]) for row in body]
