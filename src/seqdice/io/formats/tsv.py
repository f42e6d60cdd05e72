"""Result tables as tab-separated text."""

import re
from collections.abc import Iterable, Iterator

import numpy as np

from seqdice._kernels.io.text import table_lines
from seqdice.parallel import slices
from seqdice.table import Table

_TEXT, _WHOLE, _REAL = range(3)  # as in _kernels/io/text.pyx
_KINDS = {"f": _REAL, "i": _WHOLE, "u": _WHOLE}  # by NumPy's kind; any other is text
_CELLS_AT_ONCE = 1 << 19
_LONGEST_NUMBER = 25  # bytes, with its tab

# What a spreadsheet would run, or a CSV reader would take for quoting.
_ACTIVE = re.compile(r'^(?=[=+\-@"])(?![-+]?[\d.]*$)', re.MULTILINE)
_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f]")


def tsv_chunks(batches: Iterable[Table], bed: bool = False) -> Iterator[bytes]:
    """The text of tables that have the same columns, under one header.

    `bed` is for genome browsers: no header, and names exactly as they are in the sequences.
    """
    for number, batch in enumerate(batches):
        if number == 0 and not bed:
            yield _as_text(batch.columns, guard=True)[:-1].replace(b"\n", b"\t") + b"\n"
        for rows in slices(len(batch), max(1, _CELLS_AT_ONCE // len(batch.columns))):
            yield _lines([batch[name][rows] for name in batch], guard=not bed)


def _as_text(cells: list[str], guard: bool) -> bytes:
    """The cells, each ending in a newline, with spaces for any control characters in them.

    With `guard`, an apostrophe goes before each cell that a spreadsheet would not show as it is.
    """
    text = "\n".join([*cells, ""])
    if text.count("\n") > len(cells):
        text = "".join(cell.replace("\n", " ") + "\n" for cell in cells)
    text = _CONTROL.sub(" ", text)
    return (_ACTIVE.sub("'", text) if guard else text).encode(errors="surrogateescape")


def _lines(columns: list[np.ndarray], guard: bool) -> bytes:
    """The rows of these columns, as lines. Whole numbers must not be negative."""
    kinds = bytes(_KINDS.get(column.dtype.kind, _TEXT) for column in columns)
    rows = len(columns[0])

    def gather(wanted: int, dtype: type) -> np.ndarray:
        """The columns of one kind, side by side."""
        chosen = [column for column, kind in zip(columns, kinds, strict=True) if kind == wanted]
        return np.ascontiguousarray(np.array(chosen, dtype).reshape(-1, rows).T)

    texts = _as_text(gather(_TEXT, object).ravel().tolist(), guard) + b"\n"
    out = np.empty(len(texts) + _LONGEST_NUMBER * rows * len(columns), np.uint8)
    size = table_lines(kinds, gather(_WHOLE, np.int64), gather(_REAL, float), texts, out)
    return out[:size].tobytes()
