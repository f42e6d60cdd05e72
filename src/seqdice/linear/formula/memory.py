"""Keeping a fit's cross-products within the memory that the user allows."""

from collections.abc import Collection

from seqdice.linear.formula.levels import distinct_labels
from seqdice.linear.gram import bytes_to_fit
from seqdice.machine import require_memory


def require_room(terms: int, max_memory: int | None) -> None:
    """Refuse a fit with too many terms. They are counted without the intercept."""
    require_memory(bytes_to_fit(terms), f"A fit of {terms:,} terms", max_memory)


def require_room_for_labels(labels: Collection[str], max_memory: int) -> None:
    """Refuse a fit in which the labels of one factor, so far, already make too many terms."""
    if bytes_to_fit(len(labels)) > max_memory:  # only then is it worth finding the twin spellings
        terms = len(distinct_labels([labels])) - 1
        require_memory(bytes_to_fit(terms), f"A fit of at least {terms:,} terms", max_memory)
