"""Matrices that are bare, or under a '>' line.

JASPAR's have a row for each letter, and HOMER's and HOCOMOCO's a row for each position.
"""

import re
from collections.abc import Iterator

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
    sections,
)
from seqdice.io.numbers import is_number, numbers
from seqdice.io.text import fields
from seqdice.notes import note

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


def read(lines: Lines, unnamed: str) -> Iterator[Motif]:
    lines = [(number, line) for number, line in lines if line[0] != "#"]
    starts = [at for at, (_, line) in enumerate(lines) if line[0] == ">"]
    before = lines[: starts[0]] if starts else lines
    first_row = next((at for at, (_, line) in enumerate(before) if _is_row(line)), len(before))
    if first_row:
        note(f"Left out the title {before[0][1][:60]!r} above the motifs of {unnamed}.")
    if bare := before[first_row:]:
        yield _motif((bare[0][0], f">{unnamed}"), bare, unnamed)
    for header, *body in sections(lines, starts):
        yield _motif(header, body, unnamed)


def _motif(header: tuple[int, str], body: Lines, unnamed: str) -> Motif:
    start, title = header
    name, _, alt_name = " ".join(title[1:].split()).partition(" ")
    if homer := _HOMER_HEADER.match(title):
        name, alt_name = homer["consensus"], homer["name"]
    name = name or unnamed
    letters, rows = "", list[list[float]]()
    for number, line in body:
        letter, cells = _row(line)
        width = len(rows[0]) if rows else None
        rows.append(numbers(cells, f"line {number}", width, signed=not letter))
        letters += letter

    if len(letters) == len(rows) - 1 > 0 and _is_numbering(np.array(rows[0])):
        rows = rows[1:] if not _row(body[0][1])[0] else rows  # a data frame's header
    if letters and "[" not in body[0][1] and _is_consensus(letters, rows):
        if sorted(letters) == list("ACGT") and np.ptp(np.sum(rows, axis=0)) < 0.02 * sum(rows[0]):
            raise InputError(f"line {start}: motif {name!r} {_BOTH_WAYS}")
        return from_counts(np.array(rows), "ACGT", name, alt_name, start)
    if rows and rows[0] and not letters:
        positions = _by_position(np.array(rows), title, f"line {start}: motif {name!r}")
        letters = ALPHABET_BY_SIZE[positions.shape[1]].letters
        return from_counts(positions, letters, name, alt_name, start)
    cut_short = (len(letters) < 4 and set(letters.upper()) < set("ACGTU")) or (
        PROTEIN.letters[:-1].startswith(letters.upper())
    )
    if len(letters) != len(rows) or not rows or not rows[0] or cut_short:
        raise InputError(
            f"line {start}: motif {name!r} has {len(rows)} rows. It needs a row of counts for "
            "each letter, such as 'A [ 3 0 9 ]'."
        )
    return from_counts(np.array(rows).T, letters, name, alt_name, start)


def _by_position(table: Floats, title: str, place: str) -> Floats:
    """A matrix without letters, turned so that it has a row for each position.

    Every position has about the same total, which is what tells the two ways apart.
    """
    if table.shape[1] - 1 in ALPHABET_BY_SIZE and _is_numbering(table[:, 0]) and len(table) > 1:
        ways = {"position": table[:, 1:], "letter": table.T}
    else:
        ways = {"position": table, "letter": table.T}
    ways = {way: own for way, own in ways.items() if own.shape[1] in ALPHABET_BY_SIZE}
    if _HOMER_HEADER.match(title):
        ways.pop("letter", None)
    elif _JASPAR_HEADER.match(title):
        ways.pop("position", None)

    if (table < 0).any():
        odds = (from_log_odds(own, np.array(1 / own.shape[1])) for own in ways.values())
        readings = [own for own in odds if own is not None]
        if not readings:
            raise InputError(
                f"{place} has negative numbers that are not log-odds. Pass its counts."
            )
    else:
        readings = [own for own in ways.values() if np.ptp(own.sum(1)) <= 0.02 * own.sum(1).max()]
        if not readings and list(ways) == ["position"] and _is_nearly_even(ways["position"]):
            readings = [ways["position"]]
        # JASPAR's totals can differ a good deal, since it leaves ambiguous letters uncounted.
        if not readings and "letter" in ways and (len(ways) == 1 or table.shape == (4, 20)):
            readings = [ways["letter"]]
    if len(readings) == 1 or (readings and np.array_equal(readings[0], readings[1])):
        return readings[0]
    if len(ways) == 2:
        raise InputError(f"{place} {_BOTH_WAYS}")
    raise InputError(
        f"{place} has {len(table)} rows of {table.shape[1]}. It needs a row for each letter, or "
        "rows of the same total for each position."
    )


def _is_consensus(letters: str, rows: list[list[float]]) -> bool:
    """Whether each row is a position of DNA after its consensus letter, as ENCODE writes."""
    if len(letters) != len(rows) or len(rows[0]) != 4 or letters == "ACGT":
        return False
    return np.ptp(np.sum(rows, axis=1)) <= 0.02 * sum(rows[0]) and all(
        row["ACGT".index(letter)] == max(row) if letter in "ACGT" else letter in DNA.ambiguous
        for letter, row in zip(letters, rows, strict=True)
    )


def _is_numbering(column: Floats) -> bool:
    return column[0] in (0, 1) and bool((np.diff(column) == 1).all())


def _is_nearly_even(positions: Floats) -> bool:
    return bool(positions.sum(axis=1).min() >= 0.8 * positions.sum(axis=1).max())


def text(motifs: list[Motif]) -> str:
    """In JASPAR's format. The counts are probabilities times sites, with their fractions."""
    lines = []
    for motif in motifs:
        counts = motif.probabilities.T * max(motif.sites or _SITES_IF_UNKNOWN, 1)
        rows = zip(motif.alphabet.letters, map(decimals, counts), strict=True)
        lines += [f">{motif.title}", *(f"{letter} [ {row} ]" for letter, row in rows)]
    return "\n".join([*lines, ""])
