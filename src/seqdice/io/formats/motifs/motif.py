"""What the motif formats have in common."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from seqdice.alphabet import Alphabet, named_with
from seqdice.arrays import Floats
from seqdice.errors import InputError
from seqdice.io.numbers import numbers
from seqdice.words import Strands

Lines = list[tuple[int, str]]
"""A file's lines that hold anything, each with its number."""

_PLAIN_NUMBERS = re.compile(r"(?:[0-9]{1,20}(?:\.[0-9]*)?\n)+")


class Motif(NamedTuple):
    """A motif as a file holds it. The fields are the parameters of `Profile`."""

    probabilities: Floats
    name: str
    alphabet: Alphabet
    alt_name: str
    sites: float | None
    strand: Strands | None = None

    @property
    def title(self) -> str:
        """The name as one word, and then the other name."""
        return " ".join(["_".join(self.name.split()) or "motif", *self.alt_name.split()])


def sections(lines: Lines, starts: Sequence[int]) -> list[Lines]:
    """The lines from each of these places in `lines` to the next."""
    return [lines[start:stop] for start, stop in pairwise([*starts, len(lines)])]


def row_numbers(
    cells: list[str], place: str, expected: int | None = None, signed: bool = False
) -> list[float]:
    """`numbers`, with one check for the whole of a plain row, since a collection has thousands."""
    if expected in (None, len(cells)) and _PLAIN_NUMBERS.fullmatch("\n".join([*cells, ""])):
        return list(map(float, cells))
    return numbers(cells, place, expected, signed)


def letters_of(line: str) -> str:
    """The letters, if this line lists those of a named alphabet, after at most one other word."""
    if line.endswith("]"):  # a row of JASPAR's, as most lines of a collection are
        return ""
    cells = re.findall(r'[^\s,;"]+', line.lstrip("#").upper())
    return next(("".join(letters) for letters in (cells, cells[1:]) if named_with(letters)), "")


def alphabet_of(letters: str, line: int) -> tuple[Alphabet, list[int]]:
    """The alphabet of the letters on this line, and where each of its letters is among them."""
    if known := named_with(letters.upper()):
        return known, [letters.upper().index(letter) for letter in known.letters]
    try:
        return Alphabet(letters), list(range(len(letters)))
    except InputError as error:
        raise InputError(f"line {line}: {error}") from None


def from_counts(counts: Floats, letters: str, name: str, alt_name: str, line: int) -> Motif:
    """A motif from counts or probabilities, by position and then by each of `letters`."""
    alphabet, order = alphabet_of(letters, line)
    if not (totals := counts.sum(axis=1)).all():
        raise InputError(f"line {line}: column {totals.argmin() + 1} of {name!r} is all 0.")
    sites = round(float(totals.max()), 9) if totals.max() > 1.05 else None  # if counts
    return Motif(counts[:, order] / totals[:, None], name, alphabet, alt_name, sites)


def from_log_odds(table: Floats, background: Floats) -> Floats | None:
    """The probabilities behind scores in hundredths of a bit, bits or nats, if one of those fits.

    Only the right unit and background make every position sum to 1.
    """
    with np.errstate(over="ignore"):
        readings = [background * base**table for base in (2**0.01, 2, np.e)]
    errors = [np.abs(reading.sum(axis=1) - 1).max() for reading in readings]
    # In too small a unit any scores sum to about 1, so that one needs large whole numbers too.
    if not np.array_equal(table, table.round()) or np.abs(table).max() < 20:
        errors[0] = np.inf
    return readings[int(np.argmin(errors))] if min(errors) < 0.03 else None


def decimals(values: Floats) -> str:
    """The values with 15 digits, and no exponent, which not every reader takes."""
    return " ".join(np.format_float_positional(x, 15, fractional=False, trim="-") for x in values)
