"""Square matrices from files: text, workbooks, Parquet, JSON, NumPy, SciPy and Matrix Market."""

import io
import json
import re
from collections.abc import Sequence
from contextlib import ExitStack
from itertools import islice
from typing import Any
from zipfile import BadZipFile, ZipFile

import numpy as np

from seqdice.checks import check_compressed
from seqdice.errors import InputError
from seqdice.io.formats.transitions.cells import MatrixCells
from seqdice.io.formats.transitions.edges import read_edges
from seqdice.io.formats.transitions.square import read_square
from seqdice.io.formats.transitions.states import Labels
from seqdice.io.grids.opening import COLUMNAR_MAGIC, read_grids
from seqdice.io.grids.rows import Grid, Row, comment_pattern, left_out
from seqdice.io.grids.text import TextGrid
from seqdice.io.numbers import is_amount
from seqdice.io.replay import Replayable
from seqdice.io.streams import FilePath
from seqdice.notes import note

_SAMPLE_ROWS = 100
_RULE = re.compile(r"(?=\W*$).*(?:[-=:*~─-╿]{3}|--\|).*")  # such as -----; but + and - are states


def read_matrix(path: FilePath) -> tuple[Any, Labels]:
    """The matrix, dense or sparse, and the labels of its states.

    Whatever the file holds beside the matrix, such as a title or totals, is reported in a note.

    Parameters
    ----------
    path : str or Path
        A file in any of the formats above, or ``-`` for standard input.
    """
    with ExitStack() as stack:
        source = Replayable(path, stack)
        if source.head().startswith(COLUMNAR_MAGIC):
            from seqdice.io.tables.columnar import ColumnarGrid  # this needs the extra

            return _from_grid(ColumnarGrid(source, stack))
        try:
            if (matrix := _stored_array(source)) is not None:
                return matrix, None
            grids = read_grids(source)
            if isinstance(grids[0], TextGrid):
                text = "".join(grids[0].lines)
                if re.match(r"\s*\[\[[^,]*$", text):  # as NumPy prints an array
                    rows = [" ".join(row.split()) for row in text.replace("[", "").split("]")]
                    return _from_grid(TextGrid(source.name, rows, " "))
                if re.match(r'\s*(\{\s*"|\[\s*\[)', text):
                    content = json.loads(text)
                    return content["matrix"] if isinstance(content, dict) else content, None
                grids = [_best_separated(grids)]
        except InputError:
            raise
        except (BadZipFile, EOFError, KeyError, ValueError, OverflowError, RecursionError) as error:
            raise InputError(f"{source.name} cannot be read as a matrix: {error}") from None
    return _from_grid(next((grid for grid in grids if _numeric_rows(grid) > 1), grids[0]))


def _stored_array(source: Replayable) -> Any:
    """The array in one of NumPy's or SciPy's formats, or None for any other file."""
    head = source.head()
    if not head.startswith((b"\x93NUMPY", b"PK\x03\x04", b"%%MatrixMarket")):
        return None
    with source.open() as stream:
        data = stream.readall()
    if head.startswith(b"\x93NUMPY"):
        return np.load(io.BytesIO(data), allow_pickle=False)
    if head.startswith(b"%%MatrixMarket"):
        from scipy.io import mmread

        return mmread(io.BytesIO(data), spmatrix=False)
    if not any(name.endswith(".npy") for name in ZipFile(io.BytesIO(data)).namelist()):
        return None  # a workbook is a zip file too
    from scipy.sparse import load_npz

    check_compressed(matrix := load_npz(io.BytesIO(data)))
    return matrix


def _numeric_rows(grid: Grid) -> int:
    """How many of the first rows end in numbers, with at most the labels of an edge before them."""

    def is_numeric(row: Row) -> bool:
        cells = [cell[:100] for cell in islice(filter(None, row.cells), 10)]
        numbers = [is_amount(cell) for cell in cells]
        are_legible = (is_amount(cell) or re.search(r"[^\W\d]", cell) for cell in cells)
        is_edge = len(cells) in (3, 4) and all(are_legible)  # each is a number or has a letter
        return len(row.cells) > 1 and any(numbers) and (is_edge or all(numbers[1:]))

    rows = (row for row in grid.rows() if not row.text.startswith("# "))
    return sum(map(is_numeric, islice(rows, _SAMPLE_ROWS)))


def _best_separated(grids: Sequence[Grid]) -> Grid:
    """The grid whose separator gives rows of numbers.

    Commas and spaces also occur inside cells, so they lose to any other separator that works.
    """
    grids = sorted(grids, key=lambda grid: "\t;|, ".index(grid.separator))
    counts = [_numeric_rows(grid) for grid in grids]
    if not any(counts):
        return max(grids, key=lambda grid: sum(len(row.cells) for row in islice(grid.rows(), 9)))
    enough = max(min(2, max(counts)), max(counts) / 3)
    return next(grid for grid, count in zip(grids, counts, strict=True) if count >= enough)


def _from_grid(grid: Grid) -> tuple[Any, Labels]:
    """The matrix and its labels from a list of edges or a square, with notes on the rest."""
    cells = MatrixCells(grid)
    rows = [row for row in grid.rows() if not _RULE.fullmatch(row.text)]
    is_comment = re.compile(comment_pattern(rows[:_SAMPLE_ROWS], grid.separator)).match
    comments = [row for row in rows if is_comment(row.text)]
    cells.notes += left_out(comments, "as comments", cells.noun)
    if not (rows := [row for row in rows if not is_comment(row.text)]):
        raise InputError(f"{grid.name} is empty.")
    above = max((row for row in comments if row.number < rows[0].number), default=None)
    matrix, labels = read_edges(rows, above, cells) or read_square(rows, cells)
    for remark in cells.notes:
        note(f"{grid.name}: {remark}")
    return matrix, labels
