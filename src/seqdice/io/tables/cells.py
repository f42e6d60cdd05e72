"""Cells as numbers or as labels, with an error for whatever could be either."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from seqdice.errors import InputError
from seqdice.io.tables.base import Reader, pa, pc

Numbers = NDArray[np.int64]

_NO_LABEL = ["", "NA", "N/A", "#N/A", "NaN"]
_NO_NUMBER = ["", "na", "n/a", "#n/a", "nan", "-nan", "+nan", "null", "none", "."]
_NUMBER = r"(?i)^[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity)$"
_QUANTITY = r"(?i)^[-+−(<>~$€£ ]*([.,]?\d|inf$|infinity$)"
_MARKS = {".": "point", ",": "comma"}


class Labels(NamedTuple):
    codes: NDArray[np.int32]  # places in `names`, or −1 where the cell is missing
    names: list[str]


class Kind(NamedTuple):
    is_labels: bool
    first_word: str = ""  # and its place, if that is all that says so
    declared_levels: Sequence[str] = ()


def _encoded(column: Any) -> Any:
    encoded = pc.dictionary_encode(column)
    return encoded.combine_chunks() if isinstance(encoded, pa.ChunkedArray) else encoded


def _is_typed_number(column: Any) -> bool:
    kinds = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_null)
    return any(is_kind(column.type) for is_kind in kinds)


def _first(mask: Any) -> int | None:
    place = pc.index(mask, True).as_py()
    return None if place < 0 else int(place)


def _without(text: Any, missing: Any) -> Any:
    return pc.if_else(missing, pa.scalar(None, text.type), text)


class Cells:
    """Reads one table's cells. Threads may share it.

    A decimal comma is read like a point. Whether that was right can depend on rows still to come,
    so `check_marks` follows the last batch.
    """

    def __init__(self, reader: Reader, decimal: str | None) -> None:
        self._reader, self._decimal = reader, decimal
        self._marked: dict[str, str] = {}  # a cell that has each mark
        self._proven: set[str] = set()  # the marks seen where they cannot separate thousands

    def place(self, row: int, name: str) -> str:
        return f"{self._reader.name}, row {row}, column {name!r}"

    def _text(self, column: Any, name: str) -> Any:
        try:
            return pc.utf8_trim_whitespace(pc.cast(column, pa.string()))
        except pa.ArrowException:
            raise InputError(
                f"{self._reader.name}, column {name!r}: cannot use {column.type}."
            ) from None

    def _number_text(self, column: Any, name: str) -> Any:
        text = self._text(column, name)
        return _without(text, pc.is_in(pc.utf8_lower(text), pa.array(_NO_NUMBER)))

    def kind(self, column: Any, rows: Numbers, name: str) -> Kind | None:
        """What a column starts as; None if these cells are all missing."""
        if pa.types.is_dictionary(column.type):
            levels = _encoded(column).dictionary
            return Kind(True, declared_levels=self._text(levels, name).to_pylist())
        if _is_typed_number(column):
            return Kind(False)
        text = self._number_text(column, name)
        if (at := _first(pc.is_valid(text))) is None:
            return None
        if pc.match_substring_regex(text[at], _QUANTITY).as_py():
            return Kind(False)
        return Kind(True, first_word=f"{self.place(rows[at], name)}: {text[at].as_py()!r}")

    def labels(self, column: Any, name: str, first_word: str = "") -> Labels:
        """With a `first_word`, nobody said that these are labels, so none may be a quantity."""
        text = self._text(column, name)
        missing = pc.is_in(text, pa.array(_NO_LABEL))
        if pa.types.is_floating(column.type):
            missing = pc.is_nan(column)
        encoded = _encoded(_without(text, missing))
        if first_word and pc.any(pc.match_substring_regex(encoded.dictionary, _QUANTITY)).as_py():
            raise InputError(_stray_word(first_word, name))
        # Arrow leaves the quotation marks on a cell that has a space before them.
        names = pc.replace_substring_regex(encoded.dictionary, '^"(.*)"$', r"\1")
        return Labels(np.asarray(encoded.indices.fill_null(-1)), names.to_pylist())

    def numbers(self, column: Any, rows: Numbers, name: str) -> NDArray[np.float64]:
        """NaN where the cell is missing."""
        values = None
        if _is_typed_number(column) or pa.types.is_boolean(column.type):
            values = pc.cast(column, pa.float64(), safe=False)
        elif pa.types.is_string(column.type) and self._decimal != ",":
            try:
                values = pc.cast(column, pa.float64())
                self._note_mark(".", column, rows, name)
            except pa.ArrowInvalid:
                pass
        if values is None:
            values = self._untidy_numbers(column, rows, name)
        numbers: NDArray[np.float64] = values.to_numpy(zero_copy_only=False)
        if (infinite := np.isinf(numbers)).any():
            at = int(infinite.argmax())
            raise InputError(f"{self.place(rows[at], name)}: {numbers[at]} is not finite.")
        return numbers

    def _untidy_numbers(self, column: Any, rows: Numbers, name: str) -> Any:
        original = self._number_text(column, name)
        text = pc.replace_substring(original, "−", "-")
        misplaced = False
        if self._decimal:
            other = "," if self._decimal == "." else "."
            grouped = (
                rf"^[-+]?[1-9]\d{{0,2}}([{other} '\xa0\x{{202f}}]\d{{3}})+([{self._decimal}]\d*)?$"
            )
            plain = pc.replace_substring_regex(text, rf"[{other} '\xa0\x{{202f}}]", "")
            text = pc.if_else(pc.match_substring_regex(text, grouped), plain, text)
            misplaced = pc.match_substring(text, other)
        points = pc.replace_substring(text, ",", ".")
        bad = pc.or_(pc.invert(pc.match_substring_regex(points, _NUMBER)), misplaced)
        if (at := _first(bad)) is not None:
            cell = f"{self.place(rows[at], name)}: {original[at].as_py()!r}"
            if pc.match_substring_regex(text[at], r"^[-+]?\d[\d., '\xa0\x{202f}]*$").as_py():
                raise InputError(f"{cell} is not a plain number. {_SAY_MARK}")
            raise InputError(_stray_word(cell, name))
        for mark in _MARKS:
            self._note_mark(mark, text, rows, name)
        return pc.cast(points, pa.float64())

    def _note_mark(self, mark: str, text: Any, rows: Numbers, name: str) -> None:
        if self._decimal or mark in self._proven:
            return
        marked = pc.match_substring(text, mark)
        if (at := _first(marked)) is not None:
            self._marked.setdefault(mark, f"{self.place(rows[at], name)}: {text[at].as_py()!r}")
            thousands = pc.match_substring_regex(text, rf"^[-+]?[1-9]\d{{0,2}}[{mark}]\d{{3}}$")
            if mark == self._reader.usual_mark or pc.any(pc.and_not(marked, thousands)).as_py():
                self._proven.add(mark)

    def check_marks(self) -> None:
        """Refuse a table with both marks, or whose unusual mark might separate thousands."""
        for mark, cell in self._marked.items():
            if mark != self._reader.usual_mark and len(self._marked) > 1:
                raise InputError(f"{cell} has a {_MARKS[mark]}, unlike other numbers. {_SAY_MARK}")
            if mark not in self._proven:
                raise InputError(
                    f"{cell} has a {_MARKS[mark]} that may mark decimals or thousands. {_SAY_MARK}"
                )


_SAY_MARK = "Give the decimal mark, as --decimal . or --decimal , (decimal= in Python)."


def _stray_word(cell: str, name: str) -> str:
    return f"{cell} is not a number. If the column holds labels, write C({name})."
