"""The levels of a categorical factor, from the labels in one or more tables."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from seqdice.errors import InputError
from seqdice.io.spellings import folded, label_key, sorted_labels, value_key
from seqdice.io.tables.cells import Labels
from seqdice.linear.formula.factors import Factor
from seqdice.notes import abridged

CONDITION_LEVELS = ("False", "True")


class LabelNumbers:
    """Numbers for the labels of one column, from 0 in the order in which they come."""

    def __init__(self) -> None:
        self._numbers: dict[str, int] = {}

    @property
    def names(self) -> list[str]:
        return list(self._numbers)

    def of_names(self, names: Iterable[str]) -> NDArray[np.int64]:
        known = self._numbers
        return np.array([known.setdefault(name, len(known)) for name in names], np.int64)

    def of(self, labels: Labels) -> NDArray[np.int64]:
        """For each row of a batch in which none is missing."""
        places = labels.places.astype(np.intp)
        occurring = np.flatnonzero(np.bincount(places)).tolist()
        numbers = np.zeros(len(labels.names), np.int64)
        numbers[occurring] = self.of_names(map(labels.names.__getitem__, occurring))
        return numbers.take(places)


def _grouped(labels: Iterable[str], key: Callable[[str], object]) -> list[list[str]]:
    """The labels in groups of equal key, each with its shortest spelling first."""
    groups = defaultdict(list)
    for label in sorted(labels, key=lambda label: (len(label), label)):
        groups[key(label)].append(label)
    return list(groups.values())


def distinct_labels(by_table: Sequence[Collection[str]]) -> list[str]:
    """One spelling of each label.

    0.5 in one table is 0.50 in another. But a table that has both 1.1 and 1.10 means two things,
    and a leading zero makes an identifier.
    """
    keys_by_table = [set(map(label_key, labels)) for labels in by_table]
    spellings = [group[0] for group in _grouped(set[str]().union(*by_table), label_key)]
    distinct = []
    for group in _grouped(spellings, value_key):
        keys = set(map(label_key, group))
        are_identifiers = any(re.match(r"0\d", label) for label in group)
        are_apart = are_identifiers or any(len(keys & table) > 1 for table in keys_by_table)
        distinct += group if are_apart else group[:1]
    return distinct


def level_places(labels: Sequence[str], levels: Sequence[str]) -> NDArray[np.intp]:
    """The place of each label among the levels, by text or else by value; −1 if it has none."""
    places = np.full(len(labels), -1, np.intp)
    for key in (str, label_key, value_key):
        if (unplaced := np.flatnonzero(places < 0)).size:
            known = {key(level): place for place, level in enumerate(levels)}
            places[unplaced] = [known.get(key(labels[at]), -1) for at in unplaced.tolist()]
    return places


def ordered_levels(factor: Factor, labels: Sequence[str], declared: Sequence[str]) -> list[str]:
    """The levels: the reference, then the formula's order, or the `declared` one, or sorted."""
    places = level_places(factor.order or declared, labels)
    levels = [labels[place] for place in dict.fromkeys(places) if place >= 0]
    others = sorted_labels(list(set(labels) - set(levels)))
    if factor.order and others:
        raise InputError(f"{factor.label} does not list the level {others[0]!r}.")
    levels += others
    if factor.reference is not None:
        if (place := int(level_places([factor.reference], levels)[0])) < 0:
            raise no_such_level(factor.label, factor.reference, levels)
        levels.insert(0, levels.pop(place))
    return levels


def no_such_level(name: str, level: str, levels: Sequence[str]) -> InputError:
    """The error for a level that a formula names and the table lacks."""
    shown = abridged(list(map(repr, levels)), 12)
    return InputError(f"{name} has no level {level!r}; it has {shown}.")


def notes_on_labels(column: str, labels: Sequence[str]) -> Iterator[str]:
    """Notes on labels that may be slips: near twins, and words that often mean a missing value."""
    groups = _grouped(labels, lambda label: value_key(folded(label)))
    if twins := [group for group in groups if len(group) > 1]:
        shown = "; ".join(" and ".join(map(repr, group)) for group in twins[:5])
        shown += f"; and {len(twins) - 5:,} more" if len(twins) > 5 else ""
        yield f"Kept apart in {column!r}, though they differ only in case or spelling: {shown}."
    for label in sorted(labels):
        if label.casefold() in ("na", "n/a", "nan"):
            yield f"Kept {label!r} as a level of {column!r} (--missing {label} drops its rows)."
