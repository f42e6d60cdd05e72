"""A bounded sample of a stream of rows, to plot."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seqdice.arrays import Floats
from seqdice.linear.rows import vector

SAMPLE_SIZE = 4000
_GOLDEN = (5**0.5 - 1) / 2


@dataclass(frozen=True, eq=False)
class Sample:
    """Rows spread evenly through the stream, and those with the extremes of the first input and y.

    Each row of `kept` is a priority, the inputs, y and the weight. A row is kept while its
    priority is below SAMPLE_SIZE / `seen`. The priorities are the fractional parts of multiples of
    the golden ratio, which spread evenly however many there are.
    """

    kept: Floats | None = None
    seen: int = 0

    def __add__(self, other: "Sample") -> "Sample":
        kept = [rows for rows in (self.kept, other.kept) if rows is not None]
        if not kept:
            return self
        rows = np.vstack(kept)
        seen = self.seen + other.seen
        chosen = _chosen(priorities=rows[:, 0], inputs=rows[:, 1:-2], y=rows[:, -2], seen=seen)
        return Sample(rows[chosen], seen)

    def with_rows(self, inputs: Floats, y: Floats, weights: Floats) -> "Sample":
        """The sample after these further rows."""
        priorities: Any = np.arange(self.seen, self.seen + len(y)) * _GOLDEN
        priorities -= np.floor(priorities)  # the same as % 1, and several times as quick
        chosen = _chosen(priorities, inputs, y, self.seen + len(y))
        rows = np.column_stack([priorities[chosen], inputs[chosen], y[chosen], weights[chosen]])
        return self + Sample(rows, len(y))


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
