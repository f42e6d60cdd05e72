"""When two spellings are one label."""

import re
import unicodedata

from seqdice.io.numbers import exact_number, thousands_pattern

_WHOLE_NUMBER = re.compile(r"([-+]?(?:0|[1-9][0-9]*))(?:\.0+|,0{1,2})")
_MIDNIGHT = re.compile(r"(\d{4}-\d\d-\d\d)[ T]00:00:00(?:\.0+)?")


def folded(name: str) -> str:
    """The name without differences of case, spacing or Unicode composition."""
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())


def label_key(label: str) -> str:
    """A text that is equal for the spellings that different programs give to one label.

    >>> [label_key(label) for label in ("1.0", "TRUE", "01", "Wt")]
    ['1', 'true', '01', 'Wt']
    """
    if label.lower() in ("true", "false"):
        return label.lower()
    if padded := _WHOLE_NUMBER.fullmatch(label) or _MIDNIGHT.fullmatch(label):
        return padded[1]
    return unicodedata.normalize("NFC", label)


def value_key(label: str) -> object:
    """A `label_key` that is also equal for two spellings of a number, as 0.5 and 0,50."""
    if re.fullmatch(thousands_pattern(","), label) or (value := exact_number(label)) is None:
        return label_key(label)
    return value


def sorted_labels(labels: list[str]) -> list[str]:
    """The labels that are numbers in numerical order, and then the others by their text."""

    def order(label: str) -> tuple[object, ...]:
        value = exact_number(label)
        return value is None, value or 0, label_key(label)

    return sorted(labels, key=order)
