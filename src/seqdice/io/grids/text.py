"""Lines of text, split into cells."""

import csv
import re
from collections.abc import Iterator, Sequence
from typing import TextIO

from seqdice.errors import InputError
from seqdice.io.grids.rows import Row

SEPARATORS = "\t,;| "  # the last stands for any run of spaces and tabs
LONGEST_ROW = 1 << 24  # characters
_MOST_LINES_IN_A_ROW = 20


def lines_of(text: TextIO, name: str) -> Iterator[str]:
    while line := text.readline(LONGEST_ROW):
        if len(line) == LONGEST_ROW:
            raise InputError(f"{name}: a line is longer than {LONGEST_ROW:,} characters.")
        yield line


def single_spaced(text: str) -> str:
    return re.sub(r"(?m)^ | $", "", re.sub("[ \t]+", " ", text))


class TextGrid:
    def __init__(self, name: str, lines: Sequence[str], separator: str) -> None:
        self.name, self.separator, self.lines = name, separator, lines
        self.notes: list[str] = []

    def rows(self) -> Iterator[Row]:
        start = number = 0
        while start < len(self.lines):
            cells, line_count = self._record(start)
            cells = list(map(str.strip, cells))
            number += 1
            if any(cells):
                yield Row(number, cells, self.lines[start].rstrip("\n"), start + line_count)
            start += line_count

    def _record(self, start: int) -> tuple[list[str], int]:
        """The cells of the row that starts on this line, and how many lines it takes."""
        line = self.lines[start]
        if '"' not in line:
            return re.split("[ \t]+", line.strip()) if self.separator == " " else line.split(
                self.separator
            ), 1
        # A row goes on to other lines only if its quotation marks are in order: a stray one in a
        # title or a comment must not swallow what follows.
        may_go_on = not line.lstrip().startswith("#")
        for strict in (True, False):
            lines = self.lines[
                start : start + (_MOST_LINES_IN_A_ROW if strict and may_go_on else 1)
            ]
            reader = csv.reader(
                map(single_spaced, lines) if self.separator == " " else lines,
                delimiter=self.separator,
                skipinitialspace=True,
                strict=strict,
            )
            try:
                return next(reader, []), reader.line_num
            except csv.Error:
                continue
        return [line], 1
