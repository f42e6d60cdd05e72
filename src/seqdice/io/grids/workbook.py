"""The sheets of a workbook, as a person sees them."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any
from zipfile import BadZipFile, ZipFile

from seqdice.errors import InputError, import_extra
from seqdice.io.grids.rows import Row

WORKBOOK_MAGIC = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # xlsx and ods; xls


def cell_text(value: Any, mark: str = ".") -> str:
    """A typed cell as a text file with this decimal mark would have it, with all its digits."""
    if value is None:
        return ""
    if isinstance(value, float):
        return repr(value).removesuffix(".0").replace(".", mark)
    return str(getattr(value, "value", value)).strip()  # an error cell has a value, such as #N/A


@contextmanager
def _calamine(name: str) -> Iterator[Any]:
    """The library that reads workbooks, with its errors turned into ours."""
    calamine = import_extra("python_calamine", "tables")
    try:
        yield calamine
    except calamine.CalamineError as error:
        raise InputError(
            f"{name}, a zip or Office file taken for a workbook, cannot be read: {error}."
        ) from error


class Sheet:
    """The `Grid` of one sheet, which is loaded when first used. `others` name the rest."""

    separator = "\t"

    def __init__(self, file_name: str, book: Any, title: str, others: list[str]) -> None:
        self.name = f"{file_name}, sheet {title!r}"
        self._book, self._title = book, title
        choice = f"Read the sheet {title!r}, and left out {', '.join(others)}."
        self.notes = [choice] if others else []

    @cached_property
    def values(self) -> list[list[Any]]:
        """The typed cells from A1, by row. A merged cell's value is in every row that it covers."""
        with _calamine(self.name) as calamine:
            try:
                sheet = self._book.get_sheet_by_name(self._title, load_merged_cells=True)
                merged = sheet.merged_cell_ranges
            except calamine.MergedCellsNotSupported:
                sheet = self._book.get_sheet_by_name(self._title, load_merged_cells=False)
                merged = []
            values: list[list[Any]] = sheet.to_python(
                skip_empty_area=False, preserve_errors=True, empty_as_none=True
            )
        for (top, left), (bottom, right) in merged:
            if top < len(values) and left < len(values[top]):
                value = values[top][left]
                # Words across several columns are a heading or a remark, not a value of each.
                is_number = isinstance(value, int | float)
                stop = min(right + 1, len(values[top])) if is_number else left + 1
                for row in values[top : bottom + 1]:
                    row[left:stop] = [value] * (stop - left)
        return values

    def rows(self) -> Iterator[Row]:
        for number, values in enumerate(self.values, 1):
            if any(cells := list(map(cell_text, values))):
                yield Row(number, cells, "\t".join(cells).lstrip("\t"), number)


def memory_for(data: bytes) -> int:
    """About how many bytes a workbook takes once its sheets are loaded.

    A loaded cell takes about 100 bytes. It takes 30 to 50 in a zip file's XML, and 10 in xls.
    """
    if not data.startswith(b"PK"):
        return 10 * len(data)
    try:
        entries = ZipFile(io.BytesIO(data)).infolist()
    except (BadZipFile, NotImplementedError, ValueError):
        return len(data)  # the reader will say what is wrong
    return 3 * sum(entry.file_size for entry in entries if "media/" not in entry.filename)


def sheets_of(name: str, data: bytes, chosen: str | None) -> list[Sheet]:
    """The `chosen` sheet, or else all that are visible."""
    with _calamine(name) as calamine:
        book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(data))
        is_visible = {
            sheet.name: sheet.visible == calamine.SheetVisibleEnum.Visible
            for sheet in book.sheets_metadata
            if sheet.typ == calamine.SheetTypeEnum.WorkSheet
        }
    if chosen is not None and chosen not in is_visible:
        raise InputError(f"{name} has the sheets {list(is_visible)}, and no {chosen!r}.")
    titles = [title for title in is_visible if is_visible[title]] if chosen is None else [chosen]
    if not titles:
        raise InputError(f"{name} has no visible sheet.")
    shown = {title: f"{title!r}{'' if is_visible[title] else ' (hidden)'}" for title in is_visible}
    others = ([shown[other] for other in shown if other != title] for title in titles)
    return [Sheet(name, book, title, rest) for title, rest in zip(titles, others, strict=True)]
