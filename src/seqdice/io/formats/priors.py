"""Dirichlet mixtures as text: a line for each component, with its weight and then its α."""

import numpy as np

from seqdice.alphabet import ALPHABET_BY_SIZE, Alphabet, named_with
from seqdice.arrays import Floats
from seqdice.errors import InputError
from seqdice.io.numbers import is_number, numbers
from seqdice.io.output import write_file
from seqdice.io.streams import FilePath, display_name
from seqdice.io.text import fields, numbered_lines


def read_mixture(path: FilePath) -> Floats:
    """A row for each component: its weight, then its α.

    A heading that lists the letters of a named alphabet puts the columns in that one's order.
    """
    name = display_name(path)
    rows: list[list[float]] = []
    headings = []  # the words of each line above the first row, which is mostly numbers
    for number, line in numbered_lines(path):
        cells = fields(line.partition("#")[0])
        if not rows and 2 * sum(map(is_number, cells)) <= len(cells):
            headings.append(fields(line.lstrip("#").upper()))
        elif cells:
            place = f"{name}, line {number}"
            rows.append(numbers(cells, place, len(rows[0]) if rows else None))
            if len(cells) < 3 or 0 in rows[-1][1:]:
                raise InputError(f"{place}: expected a weight, then an α above 0 for each letter.")
    if not rows:
        raise InputError(f"{name}: there is no line of numbers, so it is not a Dirichlet mixture.")
    table = np.array(rows)
    faces = table.shape[1] - 1
    for heading in headings:
        letters = heading[-faces:]
        if len(letters) == faces and (alphabet := named_with(letters)):
            return table[:, [0, *(1 + letters.index(letter) for letter in alphabet.letters)]]
    return table


def write_mixture(path: FilePath, table: Floats, alphabet: Alphabet | None) -> None:
    """Write the table that `read_mixture` gives, with the alphabet's letters as a heading."""
    alphabet = alphabet or ALPHABET_BY_SIZE.get(table.shape[1] - 1)
    lines = [
        "# A Dirichlet mixture. One component a row.",
        "# weight " + (" ".join(alphabet.letters) if alphabet else "alpha..."),
        *(" ".join(map(repr, row)) for row in table.tolist()),
    ]
    write_file(["\n".join([*lines, ""]).encode()], path)
