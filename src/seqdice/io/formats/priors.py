"""Dirichlet mixtures as text: a line for each component, with its weight and then its α."""

from itertools import product

import numpy as np
from numpy.typing import NDArray

from seqdice.alphabet import ALPHABET_BY_SIZE, NAMED, Alphabet
from seqdice.errors import InputError
from seqdice.io.numbers import is_number, numbers
from seqdice.io.output import write_file
from seqdice.io.streams import FilePath, display_name
from seqdice.io.text import fields, numbered_lines


def read_mixture(path: FilePath) -> NDArray[np.float64]:
    """A heading that lists the letters of a named alphabet puts the columns in that one's order."""
    name, rows, headings = display_name(path), list[list[float]](), list[list[str]]()
    for number, line in numbered_lines(path):
        cells = fields(line.partition("#")[0])
        if not cells or not (rows or sum(map(is_number, cells)) * 2 > len(cells)):
            headings += [] if rows else [fields(line.lstrip("#").upper())]
            continue
        place = f"{name}, line {number}"
        rows.append(numbers(cells, place, len(rows[0]) if rows else None))
        if len(cells) < 3 or 0 in rows[-1][1:]:
            raise InputError(f"{place}: expected a weight, then an α above 0 for each letter.")
    if not rows:
        raise InputError(f"{name}: there is no line of numbers, so it is not a Dirichlet mixture.")
    table = np.array(rows)
    for heading, alphabet in product(headings, NAMED.values()):
        letters = heading[1 - table.shape[1] :]
        if sorted(letters) == sorted(alphabet.letters) and alphabet.size == table.shape[1] - 1:
            return table[:, [0, *(1 + letters.index(letter) for letter in alphabet.letters)]]
    return table


def write_mixture(path: FilePath, table: NDArray[np.float64], alphabet: Alphabet | None) -> None:
    alphabet = alphabet or ALPHABET_BY_SIZE.get(table.shape[1] - 1)
    lines = [
        "# A Dirichlet mixture. One component a row.",
        "# weight " + (" ".join(alphabet.letters) if alphabet else "alpha..."),
        *(" ".join(map(repr, row)) for row in table.tolist()),
    ]
    write_file(["\n".join([*lines, ""]).encode()], path)
