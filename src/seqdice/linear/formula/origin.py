"""How a fit came from its table."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from seqdice.io.tables.reader import Options


@dataclass(frozen=True)
class Origin:
    """The fields are saved in the fit's archive by name. Version 1 has only the first four."""

    formula: str
    response: str
    dropped_rows: int
    max_distinct: int
    weights: str = ""  # an expression
    missing: Sequence[str] | None = None  # the user's words for a missing value, if given
    notes: Sequence[str] = ()
    units: Mapping[str, str] = field(default_factory=dict)  # of the columns; "" for plain numbers
    # The least, the unweighted mean and the greatest of each predictor of numbers.
    ranges: Mapping[str, Sequence[float]] = field(default_factory=dict)
    cluster: str = ""  # a column
    decimal: str = ""  # the mark, if the user gave one
    sheet: str = ""

    def check(self) -> None:
        """Refuse what a damaged archive may hold."""
        if not all(
            isinstance(text, str)
            for text in (*(self.missing or ()), *self.notes, *self.units.values())
        ):
            raise ValueError("its notes are not text")
        if not all(
            low <= high and isinstance(mean, float) for low, mean, high in self.ranges.values()
        ):
            raise ValueError("its ranges are not numbers in order")

    def options(
        self, decimal: str | None = None, sheet: str | None = None, missing: Any = None
    ) -> Options:
        """For reading another table with the same words for missing values, and those `missing`."""
        ours, more = missing_words(self.missing), missing_words(missing)
        return Options(decimal, sheet, ours if more is None else (*(ours or ()), *more))


def missing_words(missing: Any) -> tuple[str, ...] | None:
    """The words for a missing value, from one or several of any type."""
    if missing is None:
        return None
    is_several = isinstance(missing, Iterable) and not isinstance(missing, str)
    return tuple(str(word).strip() for word in (missing if is_several else [missing]))
