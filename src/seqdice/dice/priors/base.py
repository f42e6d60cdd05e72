"""What dice and profiles ask of a prior."""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from seqdice.arrays import Floats
from seqdice.checks import as_counts
from seqdice.errors import InputError
from seqdice.immutable import Immutable
from seqdice.io.archive import Saveable
from seqdice.labels import faces_of, in_order, require_same_rows


class BasePrior(Immutable, Saveable):
    """A prior. Unless it is a `ConjugatePrior`, it gives `map_estimate(counts)` and no more.

    It is saved through `_to_archive` and `_from_archive`, as `Saveable` describes.
    Inside the archive of a die or a profile only its arrays are kept. It is known there by
    `_archive_mark`, the name of an array that no other prior has.
    """

    _archive_mark: ClassVar[str]
    _labels: list[str] | None = None  # of the faces, which later pandas objects are matched to


class ConjugatePrior(BasePrior):
    """A prior whose posterior is of its own kind.

    It gives `posterior`, `mean`, `mode`, `interval`, `log_evidence` and `log_bayes_factor`.
    """

    _shape: tuple[int, ...]  # (..., faces), where leading axes hold separate dice

    @property
    def size(self) -> int:
        """The number of faces."""
        return self._shape[-1]

    def _counts(self, counts: ArrayLike, like: ArrayLike | None = None) -> Floats:
        """Counts that broadcast against the dice, in the order of our labels or else `like`'s."""
        labels = self._labels or faces_of(like)
        checked = in_order(as_counts(counts, self.size), counts, labels, "Counts")
        try:
            np.broadcast_shapes(checked.shape, self._shape)
        except ValueError:
            message = f"Counts of shape {checked.shape} do not fit dice of shape {self._shape}."
            raise InputError(message) from None
        return checked

    def _both_counts(self, first: Any, second: Any) -> tuple[Floats, Floats]:
        """Counts to compare. Two frames have a row for each die, and must list them alike."""
        if getattr(first, "ndim", 1) == getattr(second, "ndim", 1) == 2:
            require_same_rows(first=first, second=second)
        return self._counts(first), self._counts(second, like=first)
