"""Histograms of k-mer counts: a count and its number of words on each line, or seqdice's JSON.

Jellyfish, KMC and meryl all write the two columns, which say nothing of k or the strand.
"""

import json
import re
from collections.abc import Callable
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from seqdice.arrays import Floats
from seqdice.errors import InputError
from seqdice.io.grids.rows import Row
from seqdice.io.grids.text import SEPARATORS, TextGrid, lines_of
from seqdice.io.numbers import MARKS, is_amount, parse_amounts
from seqdice.io.streams import InputStream
from seqdice.io.text import decoded

FORWARD_MARK = "# forward strand"
"""Begins a line of seqdice's own, where the histogram could pass for a canonical one."""

_TWO_NUMBERS = re.compile(rb'(?:^|[\r\n])[ \t,;|"]*\d[\d.eE+]*[ \t,;|"]+\d')
_HEADING = re.compile(rb'(?i)(?:\xef\xbb\xbf)?"?count\b')
_RECORD = re.compile(rb"(?:^|[\r\n])(?:\xef\xbb\xbf)?[>@]")
_JSON = re.compile(rb'(?:\xef\xbb\xbf|\xff\xfe|\xfe\xff)?\s*\{\s*"')
_ROWS_TO_JUDGE_BY = 100


class Histogram(NamedTuple):
    """Rising counts above 0, how many words have each, and what is known of the counting."""

    name: str
    counts: Floats
    words: Floats
    has_rare_words: bool  # false if they may have been dropped
    k: int | None = None
    strand: str | None = None
    alphabet: str | None = None


def recognises(head: bytes) -> bool:
    """Whether a file that starts so is JSON or has rows of numbers, and is not FASTA or FASTQ."""
    text = head.replace(b"\0", b"")  # as in UTF-16
    is_table = _HEADING.match(text) or _TWO_NUMBERS.search(text)
    return bool(_JSON.match(text) or (is_table and not _RECORD.search(text)))


def read(stream: InputStream) -> Histogram:
    """The histogram in a file."""
    with decoded(stream) as text:
        lines = list(lines_of(text, stream.name))
    if "".join(lines[:_ROWS_TO_JUDGE_BY]).lstrip().startswith("{"):
        return _from_json("".join(lines), stream.name)
    is_forward = any(line.startswith(FORWARD_MARK) for line in lines[:_ROWS_TO_JUDGE_BY])
    return _from_lines(lines, stream.name)._replace(strand="forward" if is_forward else None)


def from_columns(
    name: str, counts: Any, words: Any, place: Callable[[int], str] = "row {}".format
) -> Histogram:
    """Check and sort two columns, and drop their zeros. `place` names a row by its index."""
    try:
        table = np.array([counts, words], float)
    except (TypeError, ValueError, OverflowError):
        table = np.empty(0)
    if table.ndim != 2:
        raise InputError(f"{name}: counts and words must be two columns of numbers, of one length.")
    is_valid = (table >= 0) & (table < 2.0**63) & (table == np.floor(table))
    if not is_valid.all():
        row, column = np.argwhere(~is_valid.T)[0]
        raise InputError(
            f"{name}, {place(row)}: {table[column, row]:g} is not a whole number, 0 or more. "
            "A histogram has each count, and then how many words have it."
        )
    order = np.argsort(table[0], kind="stable")
    counts, words = table[:, order]
    if len(repeated := np.flatnonzero(np.diff(counts) == 0)):
        raise InputError(
            f"{name}, {place(order[repeated[0] + 1])}: the count {counts[repeated[0]]:.0f} is "
            "there twice. Give one histogram, with the counts in its first column."
        )
    is_filled = (counts > 0) & (words > 0)
    if not is_filled.any():
        raise InputError(f"{name}: the histogram has no words.")
    counts, words = counts[is_filled], words[is_filled]
    return Histogram(name, counts, words, has_rare_words=counts[0] == 1)


def _from_json(text: str, name: str) -> Histogram:
    try:
        facts = json.loads(text)
        counts, words = facts["histogram"]["count"], facts["histogram"]["words"]
        k, strand, alphabet = int(facts["k"]), str(facts["strand"]), str(facts["alphabet"])
    except (ValueError, KeyError, TypeError, OverflowError):
        raise InputError(
            f"{name} is not the JSON of a whole histogram. Write one with "
            "seqdice count --histogram --strand canonical --json."
        ) from None
    return from_columns(name, counts, words)._replace(k=k, strand=strand, alphabet=alphabet)


def _is_data(row: Row) -> bool:
    return len(row.filled) >= 2 and all(map(is_amount, row.filled[:2]))


def _from_lines(lines: list[str], name: str) -> Histogram:
    grids = [TextGrid(name, lines, separator) for separator in SEPARATORS]
    grid = max(grids, key=lambda grid: sum(map(_is_data, islice(grid.rows(), _ROWS_TO_JUDGE_BY))))
    rows = [row for row in grid.rows() if not row.text.lstrip().startswith("#")]
    first = _first_data_row(rows, name)
    heading = [cell.lower() for cell in rows[first - 1].cells] if first else []
    rows = rows[first:]

    if {"count", "words"} <= set(heading) and len(heading) == len(rows[0].cells):
        count_at, words_at = heading.index("count"), heading.index("words")
        pairs = [[row.cell(count_at), row.cell(words_at)] for row in rows]
    else:
        pairs = [row.filled for row in rows]
    for row, pair in zip(rows, pairs, strict=True):
        if len(pair) != 2:
            raise InputError(
                f"{name}, line {row.end}: expected a count and a number of words, and found "
                f"{row.text[:40]!r}. Keep those two columns, or head them count and words."
            )
    counts, words = (_column(cells, rows, name) for cells in zip(*pairs, strict=True))
    return from_columns(name, counts, words, lambda at: f"line {rows[at].end}")


def _first_data_row(rows: list[Row], name: str) -> int:
    """Its index, past any title and heading. A damaged first row is data, and is refused later."""
    first = next((at for at, row in enumerate(rows) if is_amount(row.filled[0])), None)
    if first is None:
        raise InputError(f"{name}: no line has a count and then a number of words.")
    lacks_singletons = rows[first].filled[0] not in ("0", "1")
    if first and lacks_singletons:
        above = rows[first - 1].filled
        if len(above) == 2 and is_amount(above[1]):
            return first - 1
    return first


def _column(cells: tuple[str, ...], rows: list[Row], name: str) -> Floats:
    """The numbers are whole, which settles whether 1,234 or 1.234 has decimals or thousands."""
    readings = []
    for mark in MARKS:
        if (values := parse_amounts(cells, mark)) is not None:
            if (values == np.floor(values)).all():
                return values
            readings.append(values)
    if readings:
        return readings[0]
    for cell, row in zip(cells, rows, strict=True):
        if not is_amount(cell):
            raise InputError(
                f"{name}, line {row.end}: {cell[:40]!r} is not a number. Correct or remove it."
            )
    raise InputError(f"{name}: a column mixes decimal points and commas. Write plain digits.")
