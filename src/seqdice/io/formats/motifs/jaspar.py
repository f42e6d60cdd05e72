"""Matrices that are bare, or under a '>' line.

JASPAR's have a row for each letter, and HOMER's and HOCOMOCO's a row for each position.

    >MA0001.1 example              >GA  example  5.1
    A [ 1 8 ]                      0.1  0.0  0.9  0.0
    C [ 0 1 ]                      0.8  0.1  0.0  0.1
    G [ 9 0 ]
    T [ 0 1 ]
"""

import re
from collections.abc import Iterator
from itertools import dropwhile

import numpy as np

from seqdice.alphabet import ALPHABET_BY_SIZE, DNA, PROTEIN
from seqdice.arrays import Floats
from seqdice.errors import InputError
from seqdice.io.formats.motifs.motif import (
    Lines,
    Motif,
    decimals,
    from_counts,
    from_log_odds,
    row_numbers,
    sections,
)
from seqdice.io.numbers import is_number
from seqdice.io.text import fields
from seqdice.notes import note

NAMES = ("JASPAR", "HOMER", "HOCOMOCO")
SUFFIXES = (".jaspar", ".pfm")

# A row may start with its letter, and then has separators and its cells. The letter can be a digit
# only before a bracket.
_ROW = re.compile(r"(?:([^\s\d.+-])(?=[\s,;:|\[])|(\d)(?=\s*\[))?[\s,;:|\[]*(.*)")
_HOMER_HEADER = re.compile(r">(?P<consensus>[A-Za-z]+)\t(?P<name>[^\t]+)\t[-+]?\d")
_JASPAR_HEADER = re.compile(r">\s*[A-Z]{2,3}\d{3,4}\.\d")
_SITES_IF_UNKNOWN = 100
_BOTH_WAYS = (
    "could have a row for each position, or one for each letter. Put the letters above the "
    "columns, or write rows such as 'A [ 3 0 9 ]'."
)


def _row(line: str) -> tuple[str, list[str]]:
    """The letter, if the row has one, and the cells."""
    letter, digit, rest = _ROW.fullmatch(line).groups("")  # type: ignore[union-attr]
    return letter or digit, fields(rest.rstrip("],; \t"))


def _is_row(line: str) -> bool:
    return bool(cells := _row(line)[1]) and all(map(is_number, cells[:2]))


def recognises(lines: Lines) -> bool:
    return any(line[0] == ">" or _is_row(line) for _, line in lines)


def read(lines: Lines, default_name: str) -> Iterator[Motif]:
    lines = [(number, line) for number, line in lines if line[0] != "#"]
    starts = [at for at, (_, line) in enumerate(lines) if line[0] == ">"]
    before = lines[: starts[0]] if starts else lines
    bare = list(dropwhile(lambda numbered: not _is_row(numbered[1]), before))
    if len(bare) < len(before):
        note(f"Left out the title {before[0][1][:60]!r} above the motifs of {default_name}.")
    if bare:
        yield _motif(bare[0][0], f">{default_name}", bare, default_name)
    for (start, title), *body in sections(lines, starts):
        yield _motif(start, title, body, default_name)


def _motif(start: int, title: str, body: Lines, default_name: str) -> Motif:
    """The motif whose '>' line has the number `start`, in whichever layout `body` has."""
    name, _, alt_name = " ".join(title[1:].split()).partition(" ")
    if homer := _HOMER_HEADER.match(title):
        name, alt_name = homer["consensus"], homer["name"]
    name = name or default_name
    place = f"line {start}: motif {name!r}"
    letters = ""
    rows: list[list[float]] = []
    for number, line in body:
        letter, cells = _row(line)
        width = len(rows[0]) if rows else None
        rows.append(row_numbers(cells, f"line {number}", width, signed=not letter))
        letters += letter
    table = np.array(rows)
    if len(letters) == len(rows) - 1 > 0 and _is_numbering(table[0]) and not _row(body[0][1])[0]:
        table = table[1:]  # a data frame's header

    if letters and "[" not in body[0][1] and _is_consensus(letters, table):
        if sorted(letters) == list("ACGT") and np.ptp(table.sum(axis=0)) < 0.02 * table[0].sum():
            raise InputError(f"{place} {_BOTH_WAYS}")
        return from_counts(table, "ACGT", name, alt_name, start)
    if table.size and not letters:
        positions = _by_position(table, title, place)
        letters = ALPHABET_BY_SIZE[positions.shape[1]].letters
        return from_counts(positions, letters, name, alt_name, start)
    lacks_a_base = len(letters) < 4 and set(letters.upper()) < set("ACGTU")
    lacks_an_amino_acid = PROTEIN.letters[:-1].startswith(letters.upper())
    if len(letters) != len(table) or not table.size or lacks_a_base or lacks_an_amino_acid:
        raise InputError(
            f"{place} has {len(table)} rows. It needs a row of counts for each letter, such as "
            "'A [ 3 0 9 ]'."
        )
    return from_counts(table.T, letters, name, alt_name, start)


def _by_position(table: Floats, title: str, place: str) -> Floats:
    """A matrix without letters, turned so that it has a row for each position.

    Every position has about the same total, which is what tells the two ways apart.
    """
    is_numbered = table.shape[1] - 1 in ALPHABET_BY_SIZE and _is_numbering(table[:, 0])
    unnumbered = table[:, 1:] if is_numbered and len(table) > 1 else table
    ways = {"position": unnumbered, "letter": table.T}  # by what a row of the file would be
    ways = {way: matrix for way, matrix in ways.items() if matrix.shape[1] in ALPHABET_BY_SIZE}
    if _HOMER_HEADER.match(title):
        ways.pop("letter", None)
    elif _JASPAR_HEADER.match(title):
        ways.pop("position", None)

    if (table < 0).any():
        tried = (from_log_odds(matrix, np.array(1 / matrix.shape[1])) for matrix in ways.values())
        readings = [matrix for matrix in tried if matrix is not None]
        if not readings:
            found = "has negative numbers that are not log-odds"
            raise InputError(f"{place} {found}. Pass its counts.")
    else:
        readings = [matrix for matrix in ways.values() if _has_even_totals(matrix, within=0.02)]
        if list(ways) == ["position"] and _has_even_totals(ways["position"], within=0.2):
            return ways["position"]
        # JASPAR's totals can differ a good deal, since it leaves ambiguous letters uncounted.
        if not readings and "letter" in ways and (len(ways) == 1 or table.shape == (4, 20)):
            return ways["letter"]
    if len(readings) == 1 or (readings and np.array_equal(readings[0], readings[1])):
        return readings[0]
    if len(ways) == 2:
        raise InputError(f"{place} {_BOTH_WAYS}")
    raise InputError(
        f"{place} has {len(table)} rows of {table.shape[1]}. It needs a row for each letter, or "
        "rows of the same total for each position."
    )


def _is_consensus(letters: str, table: Floats) -> bool:
    """Whether each row is a position of DNA after its consensus letter, as ENCODE writes."""
    if table.shape != (len(letters), 4) or letters == "ACGT":
        return False
    return np.ptp(table.sum(axis=1)) <= 0.02 * table[0].sum() and all(
        row["ACGT".index(letter)] == row.max() if letter in "ACGT" else letter in DNA.ambiguous
        for letter, row in zip(letters, table, strict=True)
    )


def _is_numbering(values: Floats) -> bool:
    """Whether these count up from 0 or from 1."""
    return values[0] in (0, 1) and bool((np.diff(values) == 1).all())


def _has_even_totals(matrix: Floats, within: float) -> bool:
    """Whether no row's total falls short of the largest by more than this fraction."""
    totals = matrix.sum(axis=1)
    return bool(totals.min() >= (1 - within) * totals.max())


def text(motifs: list[Motif]) -> str:
    """A file in JASPAR's format. Counts are probabilities times sites, with their fractions."""
    lines = []
    for motif in motifs:
        counts = motif.probabilities.T * max(motif.sites or _SITES_IF_UNKNOWN, 1)
        rows = zip(motif.alphabet.letters, map(decimals, counts), strict=True)
        lines += [f">{motif.title}", *(f"{letter} [ {row} ]" for letter, row in rows)]
    return "\n".join([*lines, ""])
