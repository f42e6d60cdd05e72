"""A transition matrix as a list: a row for each transition, with its two states and its weight."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from seqdice.errors import InputError
from seqdice.io.formats.transitions.cells import BLANKS, MatrixCells, counts_up
from seqdice.io.grids.rows import Row, left_out
from seqdice.io.grids.totals import agrees, is_total_name
from seqdice.io.numbers import is_amount, is_number, parse_number
from seqdice.io.spellings import label_key, sorted_labels

_ORIGIN = re.compile(r"from|source|src|origin|current|prev|previous|before|start|i|row")
_TARGET = re.compile(r"to|target|dst|dest|destination|next|after|end|j|col|column")
_WEIGHT = re.compile(r"weights?|w|p|prob\w*|n|counts?|freq\w*|value|rate|x|percent|share")


class _Columns(NamedTuple):
    """The places of a list's columns: the state that is left, the one entered, and the weight."""

    origin: int
    target: int
    weight: int | None  # without one, each row is one observed transition


def read_edges(
    rows: Sequence[Row], comment_above: Row | None, cells: MatrixCells
) -> tuple[Any, list[str]] | None:
    """The sparse matrix and its states, or None if the rows are not a list of transitions.

    The comment just above the rows may be their header, as NumPy writes one.
    """
    if max(len(row.filled) for row in rows[-3:]) > 8:
        return None
    for at, row in enumerate(rows[:20]):
        if (body := rows[at + 1 :]) and (columns := _named_columns(row, body, cells)):
            cells.notes += left_out(rows[:at], "above the header", cells.noun)
            return _matrix(body, columns, cells)
    if comment_above:
        names = [cell.lstrip("# ") for cell in comment_above.cells if cell != "#"]
        if columns := _named_columns(comment_above._replace(cells=names), rows, cells):
            cells.notes.append(f"Took {cells.noun} {comment_above.number} for the header.")
            return _matrix(rows, columns, cells)
    # With no header to say so, a list is rows of three cells, perhaps after their own numbers.
    start = next((at for at, row in enumerate(rows) if _ends_in_number(row)), None)
    if start is None:
        return None
    body = rows[start:]
    header = rows[start - 1].filled if start else []
    is_indexed = len(rows[-1].filled) == 4 and counts_up([row.cells[0] for row in body])
    if is_indexed and len(body) == 4 and len(header) != 3:
        return None  # a square of counts, whose first column happens to count up
    layouts = {tuple(at for at, cell in enumerate(row.cells) if cell) for row in body}
    if len(layouts) > 1 or len(layouts.pop()) != 3 + is_indexed:
        return None
    body = [row._replace(cells=row.filled[-3:]) for row in body]
    if not _is_list(body, header, is_indexed, cells):
        return None
    cells.notes += left_out(rows[: max(start - 1, 0)], "above the header", cells.noun)
    cells.notes.append("Read each row as a transition: from, to and weight, in that order.")
    return _matrix(body, _Columns(0, 1, 2), cells)


def _ends_in_number(row: Row) -> bool:
    """Whether a row could be a transition, with or without its own number first."""
    is_header = row.filled == ["level_0", "level_1", "0"]  # of pandas' stack().reset_index()
    return len(row.filled) in (3, 4) and is_amount(row.filled[-1]) and not is_header


def _has_word(name: str, words: re.Pattern[str]) -> bool:
    """Whether a heading, such as next_state or nextState, has one of these words."""
    return any(words.fullmatch(word.lower()) for word in re.findall("[A-Z]?[a-z]+|[A-Z]+", name))


def _named_columns(header: Row, body: Sequence[Row], cells: MatrixCells) -> _Columns | None:
    """The columns, if this row names one as the origin and another as the target."""
    names = header.cells
    if all(len(row.filled) == len(names) + 1 and row.cells[0].isdecimal() for row in body[:9]):
        names = ["", *names]  # R leaves out the heading of its row names
    if any(any(row.cells[len(names) :]) or len(row.cells) < len(header.filled) for row in body[:2]):
        return None  # a title
    filled = [at for at, name in enumerate(names) if name]
    origins = [at for at in filled if _has_word(names[at], _ORIGIN)]
    targets = [at for at in filled if _has_word(names[at], _TARGET)]
    weights = [at for at in filled if _has_word(names[at], _WEIGHT)]
    if len(filled) == 3 and len(weights) == 1:  # as in state, next_state, p
        rest = [at for at in filled if at not in (*origins, *targets, *weights)]
        origins, targets = origins or rest, targets or rest
    if len(origins) != 1 or len(targets) != 1 or origins == targets:
        return None
    ends = origins[0], targets[0]
    starts = {row.filled[0] for row in body}
    if any(names[at] in starts for at in ends) or len(starts & set(names)) > 1:
        return None  # these are states, with names such as start and end
    others = [at for at in filled if at not in ends]
    weights = [at for at in weights if at in others]
    if len(weights) > 1:
        shown = " and ".join(repr(names[at]) for at in weights)
        raise InputError(f"{cells.place(header)}: {shown} could each be the weight. Keep only one.")
    is_explicit = [names[at].lower() for at in ends] in (["from", "to"], ["source", "target"])
    is_square = len(body) == len(filled) and all(all(map(is_amount, r.filled)) for r in body)
    if is_square and not is_explicit:  # the names may be those of states, such as Start, N, End
        left, entered = ({row.cell(at) for row in body} for at in ends)
        if not (weights and entered <= left and all(map(str.isdecimal, left))):
            return None
    if not weights and len(others) > 1:
        return None
    if others and not weights and names[others[0]] != "0":  # as pandas heads a series
        raise InputError(
            f"{cells.place(header)}: {names[others[0]]!r} could be the weight of each transition, "
            "or an id or a time. Name it weight; or delete it, to count each row once."
        )
    origin, target = ends
    return _Columns(origin, target, weight=next(iter(weights or others), None))


def _is_list(body: Sequence[Row], header: list[str], is_indexed: bool, cells: MatrixCells) -> bool:
    """Whether rows of three cells, under no header that says so, are transitions."""
    pairs = [(label_key(row.cells[0]), label_key(row.cells[1])) for row in body]
    origins, targets = map(set, zip(*pairs, strict=True))
    if not origins & targets or targets & BLANKS:
        return False
    if sum(not is_amount(target) for _, target in pairs) * 2 > len(pairs):
        return True
    if not all(map(str.isdecimal, origins | targets)) or origins != targets:
        return False
    if len(set(pairs)) < len(pairs) or len(body) < 3:
        return False
    if len(body) > 3:
        return not set(header) >= origins and not counts_up(body[0].cells)
    if len(header) >= 3 and _has_word(header[-1], _WEIGHT):
        return True
    # Three rows of three numbers are a matrix, unless they would make a likely list too.
    weights = [parse_number(row.cells[2]) or 0 for row in body]
    leaving = defaultdict[str, float](float)
    for (origin, _), weight in zip(pairs, weights, strict=True):
        leaving[origin] += weight
    are_probabilities = all(abs(total - 1) < 0.02 for total in leaving.values())
    is_in_order = pairs == sorted(pairs) and not header and not is_indexed
    if min(weights) > 0 and (are_probabilities or is_in_order):
        raise InputError(
            f"{cells.name} could be a 3 × 3 matrix or a list of three transitions. Put the header "
            "from, to, weight above a list, or the states' names above a matrix."
        )
    return False


def _matrix(body: Sequence[Row], columns: _Columns, cells: MatrixCells) -> tuple[Any, list[str]]:
    """The sparse matrix of these transitions, less a last row of totals; and its states."""
    from scipy.sparse import csr_array

    origin, target, at = columns
    weight_cells = [row._replace(cells=["1" if at is None else row.cell(at)]) for row in body]
    for row in weight_cells:
        if row.cells[0] in BLANKS:
            raise InputError(f"{cells.place(row)}: the transition has no weight.")
    weights = cells.numbers(weight_cells, whole_rows=False)[:, 0]
    ends = [(label_key(row.cell(origin)), label_key(row.cell(target))) for row in body]
    is_total = all(not label or is_total_name(label) for label in ends[-1])
    if is_total and len(body) > 2 and agrees(weights[-1], weights[:-1].sum(), len(body)):
        cells.notes += left_out(body[-1:], "as a total", cells.noun)
        body, ends, weights = body[:-1], ends[:-1], weights[:-1]
    for row, pair, weight in zip(body, ends, weights, strict=True):
        if not all(pair):
            raise InputError(f"{cells.place(row)}: a transition needs both of its states.")
        if weight < 0:
            raise InputError(f"{cells.place(row)}: the weight {weight:g} is negative.")
    origins, targets = zip(*ends, strict=True)
    states = list(dict.fromkeys([*origins, *targets]))
    if all(map(is_number, states)):
        states = sorted_labels(states)
    if columns.weight is not None and len(set(ends)) < len(ends):
        cells.notes.append("Added the weights of transitions that are listed more than once.")
    places = {state: at for at, state in enumerate(states)}
    entries = [places[state] for state in origins], [places[state] for state in targets]
    return csr_array((weights, entries), shape=(len(states), len(states))), states
