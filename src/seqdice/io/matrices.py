"""Square matrices from files: text with or without labels, JSON, NumPy, SciPy and Matrix Market."""

import csv
import io
import json
import re
from fractions import Fraction
from typing import Any
from zipfile import BadZipFile

import numpy as np

from seqdice.arrays import check_compressed
from seqdice.errors import InputError
from seqdice.io.streams import FilePath, InputStream, display_name, open_input
from seqdice.io.text import decoded

Labels = list[str] | None


def read_matrix(path: FilePath) -> tuple[Any, Labels]:
    """The matrix, dense or sparse, and the labels of its states."""
    name = display_name(path)
    with open_input(path) as stream:
        data = stream.readall()
    try:
        if data.startswith(b"\x93NUMPY"):
            return np.load(io.BytesIO(data), allow_pickle=False), None
        if data.startswith(b"PK\x03\x04"):
            from scipy.sparse import load_npz

            check_compressed(matrix := load_npz(io.BytesIO(data)))
            return matrix, None
        if data.startswith(b"%%MatrixMarket"):
            from scipy.io import mmread

            return mmread(io.BytesIO(data), spmatrix=False), None
        with decoded(InputStream(name, io.BytesIO(data))) as file:
            text = file.read()
        if re.match(r'\s*(\{\s*"|\[\s*\[)', text):
            content = json.loads(text)
            return content["matrix"] if isinstance(content, dict) else content, None
    except InputError:
        raise
    except (BadZipFile, EOFError, KeyError, ValueError, OverflowError, RecursionError) as error:
        raise InputError(f"{name} cannot be read as a matrix: {error}") from None
    return _Grid(name, text).matrix()


def _number(cell: str) -> float | None:
    try:
        return float(Fraction(cell)) if "/" in cell else float(cell.replace(",", "."))
    except (ValueError, ZeroDivisionError, OverflowError):
        return None


class _Grid:
    """The last line is always a row of the matrix, so it shows the separator and the width."""

    def __init__(self, name: str, text: str) -> None:
        self._name = name
        numbered = enumerate(text.split("\n"), 1)
        self._lines = [(n, line) for n, line in numbered if re.search(r"^(?!\s*#).*\w", line)]
        if not self._lines:
            raise InputError(f"{name} is empty.")
        last = self._lines[-1][1]
        self._separator = next((mark for mark in "\t;,|" if mark in last.strip()), None)

    def _cells(self, line: str) -> list[str]:
        line = line.rstrip(f" \t{self._separator or ''}")
        if self._separator is None:
            line = line.strip()
        try:
            cells = next(
                csv.reader([line], delimiter=self._separator or " ", skipinitialspace=True)
            )
        except csv.Error as error:
            raise InputError(f"{self._name} cannot be read as a matrix: {error}") from None
        return [cell.strip() for cell in cells]

    def matrix(self) -> tuple[Any, Labels]:
        lines, width = self._lines, len(self._cells(self._lines[-1][1]))

        def is_row(line: str) -> bool:
            cells = self._cells(line)
            numbers = sum(_number(cell) is not None for cell in cells)
            return len(cells) == width and cells[0] != "" and 2 * numbers >= width

        first = next((i for i, (_, line) in enumerate(lines) if is_row(line)), len(lines) - 1)
        if self._is_numeric_header(first):
            first += 1
        header = self._cells(lines[first - 1][1]) if first else []
        body = lines[first:]
        starts = [self._cells(line)[0] for _, line in body]
        labelled = _number(starts[-1]) is None or (width == len(body) + 1 and bool(header))
        matrix = np.array([self._row(n, line, width, labelled) for n, line in body])

        columns = header[-len(body) :] if len(header) - len(body) in (0, 1) else None
        if labelled and len(set(starts)) < len(starts):
            raise InputError(f"{self._name}: two rows have the same label.")
        if labelled and columns and set(columns) & set(starts) and matrix.shape[1] == len(body):
            places = {label.casefold(): place for place, label in enumerate(columns)}
            places |= {label: place for place, label in enumerate(columns)}
            order = [places.get(label, places.get(label.casefold(), -1)) for label in starts]
            if -1 in order:
                raise InputError(
                    f"{self._name}: the row {starts[order.index(-1)]!r} has no column."
                )
            matrix = matrix[:, order]
        return matrix, starts if labelled else columns

    def _is_numeric_header(self, at: int) -> bool:
        """Whether this line numbers the states: from 0, from 1, or as the rows below do."""
        cells, below = self._cells(self._lines[at][1]), self._lines[at + 1 :]
        if len(below) == len(cells):
            return any(cells == [str(i + base) for i in range(len(cells))] for base in (0, 1))
        return (
            len(below) == len(cells) - 1 > 0
            and _number(cells[0]) is None
            and sorted(cells[1:]) == sorted(self._cells(line)[0] for _, line in below)
        )

    def _row(self, number: int, line: str, width: int, labelled: bool) -> Any:
        cells = self._cells(line)
        if len(cells) != width:
            raise InputError(
                f"{self._name}, line {number}: there are {len(cells)} cells, and the last line "
                f"has {width}."
            )
        try:
            return np.array(cells[labelled:], float)
        except ValueError:
            values = [_number(cell) for cell in cells[labelled:]]
        if None in values:
            cell = cells[labelled + values.index(None)]
            raise InputError(f"{self._name}, line {number}: {cell!r} is not a number.")
        return values
