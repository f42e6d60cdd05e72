"""The rows of a BED file, as columns, with errors that name their lines."""

import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seqdice.errors import InputError
from seqdice.io.annotations.annotation import Offsets
from seqdice.io.annotations.bed_layout import NO_ROW, Layout, cells_of, number

BATCH_SIZE = 1 << 16  # characters
SAMPLE_SIZE = 20  # rows, which show what the optional columns hold

_NO_ROW_BELOW = re.compile(rf"\n(?![^\Wtb])(?:{NO_ROW}).*", re.MULTILINE)
_LARGEST = 2**53  # of the whole numbers that a float holds exactly


class Rows:
    def __init__(self, text: str, origin: str) -> None:
        self.origin = origin
        self._text = text
        lines = (line for text in self._texts() for line in text.split("\n"))
        self.layout = Layout.of(lines, origin)

    def _texts(self) -> Iterator[str]:
        """Runs of whole lines, so that only one is ever held as a list."""
        start = 0
        while (stop := self._text.find("\n", start + BATCH_SIZE)) >= 0:
            yield self._text[start:stop]
            start = stop + 1
        yield self._text[start:]

    def _batches(self) -> Iterator[list[str]]:
        """Lines that are no rows are emptied, so that the rest keep their numbers."""
        titles = self.layout.first_row
        for text in self._texts():
            lines = _NO_ROW_BELOW.sub("\n", "\n" + text).split("\n")[1:]
            emptied = min(titles, len(lines))
            lines[:emptied] = [""] * emptied
            titles -= emptied
            yield lines

    def _numbered(self) -> Iterator[tuple[int, str]]:
        lines = enumerate(chain.from_iterable(self._batches()), 1)
        return ((at, line) for at, line in lines if line)

    def sample(self, size: int) -> list[list[str]]:
        """The cells of the first rows, with empty ones for any that a row lacks."""
        padding = [""] * self.layout.width
        lines = islice(self._numbered(), size)
        return [cells_of(line, self.layout.separator) + padding for _, line in lines]

    def load(self, texts: list[int], numbers: list[int]) -> dict[int, NDArray[Any]]:
        """These columns, as objects and as floats."""
        kinds = dict.fromkeys(texts, "O") | dict.fromkeys(numbers, "f8")
        dtype = np.dtype([(str(at), kinds.get(at, "U1")) for at in range(self.layout.width)])
        batches = []
        for lines in self._batches():
            if not (count := len(lines) - lines.count("")):
                continue
            try:
                table = np.loadtxt(
                    lines,
                    dtype,
                    comments=None,
                    delimiter=self.layout.separator,
                    quotechar='"',
                    ndmin=1,
                )
            except ValueError:
                return self._load_by_row(texts, numbers)
            if len(table) != count:  # a stray quote joined lines
                return self._load_by_row(texts, numbers)
            batches.append({at: table[str(at)].copy() for at in kinds})
        return {at: np.concatenate([batch[at] for batch in batches]) for at in kinds}

    def _load_by_row(self, texts: list[int], numbers: list[int]) -> dict[int, NDArray[Any]]:
        """For what NumPy refuses: separators of thousands, stray tabs at a line's end, faults."""
        _, first_row = next(self._numbered())
        filled = len(cells_of(first_row.rstrip("\t ,;"), self.layout.separator))
        columns: dict[int, list[Any]] = {at: [] for at in texts + numbers}
        for line_number, line in self._numbered():
            place = f"{self.origin}, line {line_number}"
            cells = cells_of(line, self.layout.separator)
            if len(cells) < filled or any(cells[self.layout.width :]):
                raise InputError(
                    f"{place}: there are {len(cells)} columns, and the first row has {filled}. "
                    "Is the file cut short, or joined from two?"
                )
            cells += [""] * (self.layout.width - len(cells))
            for at in texts:
                columns[at].append(cells[at])
            for at in numbers:
                if (value := number(cells[at])) is None:
                    raise InputError(
                        f"{place}: {cells[at][:40]!r} in column {at + 1} is not a position. BED "
                        "has the record, the start and the end first, unless a header names them."
                    )
                columns[at].append(value)
        return {at: np.array(cells, "O" if at in texts else "f8") for at, cells in columns.items()}

    def positions(self, values: NDArray[Any], what: str) -> Offsets:
        is_position = (values >= 0) & (values < _LARGEST) & (values == np.floor(values))
        self.require(is_position, f"the {what} is not a whole number, 0 or more.")
        return values.astype(np.int64)

    def require(self, is_right: NDArray[np.bool_], fault: str) -> None:
        """Refuse the first row that is not right."""
        if not is_right.all():
            line_number, line = next(islice(self._numbered(), int(is_right.argmin()), None))
            shown = " ".join(line.split())[:60]
            raise InputError(f"{self.origin}, line {line_number} ({shown}): {fault}")


def distinct(cells: NDArray[Any]) -> tuple[list[str], Offsets]:
    """The texts of a column without spaces around them, each once, and each cell's among them."""
    listed = cells.tolist()
    texts: dict[str, int] = {}
    places = {cell: texts.setdefault(cell.strip(), len(texts)) for cell in dict.fromkeys(listed)}
    return list(texts), np.fromiter(map(places.__getitem__, listed), np.int64, len(listed))
