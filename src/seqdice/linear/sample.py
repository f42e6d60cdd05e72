"""A bounded sample of a stream of rows, to plot."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seqdice.arrays import Floats
from seqdice.linear.rows import vector

SAMPLE_SIZE = 4000
_GOLDEN = (5**0.5 - 1) / 2


@dataclass(frozen=True, eq=False)
class Sample:
    """Rows spread evenly through the stream, and those with the extremes of the first number and y.

    Each row of `kept` is a priority, the `labels`, the other inputs, y and the weight. A row is
    kept while its priority is below SAMPLE_SIZE / `seen`. The priorities are the fractional parts
    of multiples of the golden ratio, which spread evenly however many there are.
    """

    kept: Floats | None = None
    seen: int = 0
    labels: int = 0  # how many of the inputs are the numbers of labels

    @classmethod
    def of(cls, inputs: Floats, y: Floats, weights: Floats, before: int, labels: int) -> "Sample":
        """From rows that have so many others `before` them."""
        priorities: Any = np.arange(before, before + len(y)) * _GOLDEN
        priorities -= np.floor(priorities)  # the same as % 1, and several times as quick
        chosen = np.flatnonzero(_chosen(priorities, inputs[:, labels:], y, before + len(y)))
        rows = np.column_stack([priorities[chosen], inputs[chosen], y[chosen], weights[chosen]])
        return cls(rows, len(y), labels)

    def __add__(self, other: "Sample") -> "Sample":
        rows = np.vstack([rows for rows in (self.kept, other.kept) if rows is not None])
        seen = self.seen + other.seen
        chosen = _chosen(rows[:, 0], rows[:, 1 + other.labels : -2], y=rows[:, -2], seen=seen)
        return Sample(rows[chosen], seen, other.labels)

    def relabelled(self, places: Sequence[NDArray[np.intp]]) -> "Sample":
        """With these new numbers for the labels of each column."""
        assert self.kept is not None
        rows = self.kept.copy()
        for column, numbers in enumerate(places, 1):
            rows[:, column] = numbers[rows[:, column].astype(np.intp)]
        return replace(self, kept=rows)


def _chosen(priorities: Floats, inputs: Floats, y: Floats, seen: int) -> NDArray[np.bool_]:
    """A mask of the rows to keep, when the stream has had `seen` in all."""
    chosen = priorities < SAMPLE_SIZE / seen
    for column in (y, *inputs.T[:1]):
        chosen[[column.argmin(), column.argmax()]] = True
    return chosen


def spaced_rows(length: int, y: Any, weights: Any) -> tuple[NDArray[np.intp], Floats, Floats]:
    """Evenly spaced rows of positive weight from data in memory, with their y and weights."""
    rows = np.arange(0, length, -(-length // SAMPLE_SIZE))
    weights = np.ones(len(rows)) if weights is None else vector(weights, "weights", length)[rows]
    counted = weights.ravel() > 0
    return rows[counted], vector(y, "y", length)[rows[counted]][:, 0], weights.ravel()[counted]
