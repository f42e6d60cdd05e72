"""Lines of text, split into cells."""

import csv
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import TextIO

from seqdice.errors import InputError
from seqdice.io.grids.rows import Row

SEPARATORS = "\t,;| "  # the last stands for any stretch of spaces and tabs
LONGEST_ROW = 1 << 24  # characters
_MOST_LINES_IN_A_ROW = 20


def lines_of(text: TextIO, name: str) -> Iterator[str]:
    """The lines of a file. One that is too long to be a row is refused before it is held whole."""
    while line := text.readline(LONGEST_ROW):
        if len(line) == LONGEST_ROW:
            raise too_long(name)
        yield line


def too_long(name: str) -> InputError:
    return InputError(f"{name}: a line is longer than {LONGEST_ROW:,} characters.")


def single_spaced(text: str) -> str:
    """The text with one space between words, and none at the ends of its lines."""
    return re.sub(r"(?m)^ | $", "", re.sub("[ \t]+", " ", text))


class TextGrid:
    """The `Grid` that some lines make when they are split at one separator."""

    def __init__(self, name: str, lines: Sequence[str], separator: str) -> None:
        self.name, self.separator, self.lines = name, separator, lines
        self.notes: list[str] = []

    def rows(self) -> Iterator[Row]:
        start = number = 0
        while start < len(self.lines):
            cells, line_count = self._row_at(start)
            cells = list(map(str.strip, cells))
            number += 1
            if any(cells):
                yield Row(number, cells, self.lines[start].rstrip("\n"), start + line_count)
            start += line_count

    def _row_at(self, start: int) -> tuple[list[str], int]:
        """The cells of the row that starts on this line, and how many lines it takes."""
        line = self.lines[start]
        is_spaced = self.separator == " "
        if '"' not in line:
            cells = re.split("[ \t]+", line.strip()) if is_spaced else line.split(self.separator)
            return cells, 1
        # A row goes on to other lines only if its quotation marks are in order: a stray one in a
        # title or a comment must not swallow what follows.
        most_lines = 1 if line.lstrip().startswith("#") else _MOST_LINES_IN_A_ROW
        for strict, line_count in [(True, most_lines), (False, 1)]:
            written = self.lines[start : start + line_count]
            lines = map(single_spaced, written) if is_spaced else written
            rows = csv.reader(lines, delimiter=self.separator, skipinitialspace=True, strict=strict)
            with suppress(csv.Error):
                return next(rows, []), rows.line_num
        return [line], 1
