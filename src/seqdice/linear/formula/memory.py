"""Keeping a fit's cross-products within the memory that the user allows."""

from collections.abc import Collection

from seqdice.linear.formula.levels import distinct_labels
from seqdice.machine import require_memory
from seqdice.parallel import thread_count

# For each pair of columns, of which there are two more than the terms: the constant and y.
_BYTES_TO_SOLVE = 96  # the sums in double-double, and the copies that adding and solving make
_BYTES_FOR_A_THREAD = 200  # the sums of the parts that one thread may have on hand


def require_room(terms: int, max_memory: int | None) -> None:
    """Refuse a fit with too many terms. They are counted without the intercept."""
    require_memory(_needed(terms), f"A fit of {terms:,} terms", max_memory)


def require_room_for_labels(labels: Collection[str], max_memory: int) -> None:
    """Refuse a fit in which the labels of one factor, so far, already make too many terms."""
    if _needed(len(labels)) > max_memory:  # only then is it worth finding the twin spellings
        terms = len(distinct_labels([labels])) - 1
        require_memory(_needed(terms), f"A fit of at least {terms:,} terms", max_memory)


def _needed(terms: int) -> int:
    return _BYTES_TO_SOLVE * (terms + 2) ** 2


def affordable_threads(terms: int, threads: int | None, max_memory: int | None) -> int | None:
    """The threads that add up cross-products: those asked for, or as many as there is room for."""
    if max_memory is None:
        return threads
    room = max_memory // (_BYTES_FOR_A_THREAD * (terms + 2) ** 2)
    return min(thread_count(threads), max(room, 1))
