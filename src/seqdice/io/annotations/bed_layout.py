"""Where the rows of a BED file begin, what separates their cells, and what each column holds."""

import csv
import re
from collections.abc import Iterable
from dataclasses import dataclass

from seqdice.errors import InputError
from seqdice.io.numbers import parse_number

# What a line that is no row starts with, or has alone. A record may be named track_1.
NO_ROW = r'[ \t]*"?(?:#|(?:track|browser) +[A-Za-z]|track$)|[ \t,;"]*$'

_SEPARATORS = "\t", ";", ",", "|", None  # None is any run of spaces and tabs
_MOST_TITLE_LINES = 20
_MOST_COLUMNS = 50  # among which the coordinates are looked for
# The headings of each role, in lower case and without punctuation.
_HEADINGS = {
    "record": "chr|chrom|chromosome|chrname|contig|scaffold|seqid|seqnames?|genoname|record",
    "start": "(?:chrom|chr|tx|geno|peak|region)?start(?:pos|position)?|begin",
    "stop": "(?:chrom|chr|tx|geno|peak|region)?(?:end|stop)(?:pos|position)?",
    "name": "name",
    "strand": "strand",
    "summit": "(?:abs|absolute|rel|relative|peak)?summits?(?:pos|position|offset)?",
    "length": "width|length",
}


@dataclass(frozen=True)
class Layout:
    first_row: int  # its place among the lines
    separator: str | None
    width: int
    columns: dict[str, int]  # by role; the roles are those of _HEADINGS
    headings: list[str]  # empty unless a header names the record, the start and the end

    @property
    def is_standard(self) -> bool:
        """Whether the columns stand as in BED, perhaps after others such as UCSC's bin."""
        first = self.columns["record"]
        return (self.columns["start"], self.columns["stop"]) == (first + 1, first + 2)

    @classmethod
    def of(cls, every_line: Iterable[str], origin: str) -> "Layout":
        """It takes lines only as far as the first row."""
        lines: list[str] = []
        titles: list[int] = []  # the places of those that are neither rows nor comments
        for at, line in enumerate(every_line):
            lines.append(line)
            if re.match(NO_ROW, line):
                continue
            for separator in _SEPARATORS:
                above = _headings(lines[at - 1], separator) if at else []
                if _has_coordinates(cells_of(line, separator), _named_columns(above)):
                    return cls._from_row(lines, at, separator, titles, origin)
            titles.append(at)
            if len(titles) > _MOST_TITLE_LINES:
                break
        if not titles or _named_columns(_headings(lines[titles[-1]], None)):
            raise InputError(f"{origin} has no rows: there are no regions.")
        raise _not_a_row(origin, lines, titles[0])

    @classmethod
    def _from_row(
        cls, lines: list[str], first_row: int, separator: str | None, titles: list[int], origin: str
    ) -> "Layout":
        row = cells_of(lines[first_row], separator)
        width = len(row)
        # The header is the last line of text above the rows, or a comment below that.
        for line in reversed(lines[titles[-1] if titles else 0 : first_row]):
            headings = _headings(line, separator)
            if len(headings) == width - 1 and re.match(r'"\d+"|\d+\s+\D', lines[first_row]):
                headings.insert(0, "")  # R gives its row names no heading
            if len(headings) <= width and (columns := _named_columns(headings)):
                if len(headings) < width and max(columns.values()) == len(headings) - 1 == 2:
                    break  # it names only the three columns that every BED file has
                return cls(first_row, separator, width, columns, headings)
        for at in titles:
            cells = cells_of(lines[at], separator)
            if _is_damaged_row(cells, row) and (separator or len(cells) in (1, width)):
                raise _not_a_row(origin, lines, at)
            if _headings(lines[at], separator)[1:2] in (["pos"], ["position"], ["bp"]):
                raise InputError(
                    f"{origin}, line {at + 1}: these are positions, which may count from 0 or 1. "
                    "Write them as BED: the record, the start from 0, and the end."
                )
        if width < 3:
            raise _not_a_row(origin, lines, first_row)
        return cls(first_row, separator, width, {"record": 0, "start": 1, "stop": 2}, [])


def cells_of(line: str, separator: str | None) -> list[str]:
    if separator is None:
        return [cell.strip('"') for cell in re.findall(r'"[^"]*"|\S+', line)]
    if line.count('"') % 2:  # a stray quote, as for inches or a double prime
        return [cell.strip() for cell in line.split(separator)]
    try:
        return [cell.strip() for cell in next(csv.reader([line], delimiter=separator), [])]
    except csv.Error:  # a cell too long for that module, such as a sequence
        return line.split(separator)


def number(cell: str) -> float | None:
    return parse_number(cell.strip(), ".")


def _has_coordinates(cells: list[str], columns: dict[str, int]) -> bool:
    """Whether there are numbers in the named columns, or any two side by side after the first."""
    numeric = {at for at, cell in enumerate(cells[:_MOST_COLUMNS]) if number(cell) is not None}
    if columns and {columns["start"], columns["stop"]} <= numeric:
        return True
    return any(at + 1 in numeric for at in numeric - {0})


def _is_damaged_row(cells: list[str], row: list[str]) -> bool:
    """Whether a line above the first whole `row` has cells that no title or header would have."""
    record, other = (re.sub(r"\d+", "0", each[0]) for each in (cells, row))
    return (
        bool(record and record == other)
        or bool(re.fullmatch(r"chr(?:0|[XYM])", record))
        or any(number(cell) is not None or cell in ("NA", "+") for cell in cells[1:6])
    )


def _headings(line: str, separator: str | None) -> list[str]:
    cells = cells_of(line.lstrip("# "), separator)
    if len(cells) == 1:  # a comment may be spaced otherwise than the rows
        cells = re.split(r"[\s,;]+", cells[0])
    return [re.sub(r"[\W_]", "", cell.lower()) for cell in cells]


def _named_columns(headings: list[str]) -> dict[str, int]:
    """The first column of each role; or nothing, unless the three that matter are there."""
    columns: dict[str, int] = {}
    for at, heading in enumerate(headings):
        for role, pattern in _HEADINGS.items():
            if re.fullmatch(pattern, heading):
                columns.setdefault(role, at)
    return columns if columns.keys() >= {"record", "start", "stop"} else {}


def _not_a_row(origin: str, lines: list[str], at: int) -> InputError:
    return InputError(
        f"{origin}, line {at + 1}: {lines[at][:60]!r} is not a row of BED, which starts with a "
        "record, a start and an end. Nor is the file GFF3, GTF, GenBank or EMBL."
    )
