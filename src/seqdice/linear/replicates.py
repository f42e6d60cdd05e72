"""Pure error: the scatter of y among rows that have the same inputs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from seqdice._kernels.linear.fingerprints import fingerprint, fingerprint_sparse, pool_groups
from seqdice.arrays import Floats
from seqdice.linear.rows import Rows


class Groups(NamedTuple):
    """Groups of rows with equal inputs, with an entry for each in every array.

    A group's mean is anchor + offset. The anchor is one of its own values of y, so that a large y
    loses no digits, and equal replicates have a pure error of exactly 0.
    """

    fingerprints: NDArray[np.uint64]  # two for each: a hash of the inputs. See `of_labelled`
    weights: Floats
    anchors: Floats
    offsets: Floats


@dataclass(frozen=True, eq=False)
class Replicates:
    """Groups that wait to be merged, and the sum of squares within them so far.

    The groups of one tier are distinct, but a group may be in several tiers.
    """

    tiers: tuple[Groups, ...] = ()
    squares: float = 0.0

    @classmethod
    def of(cls, inputs: Rows, y: Floats, weights: Floats, part: slice) -> "Replicates":
        """Group a `part` of the `inputs`. `y` and `weights` are those of that part alone."""
        prints = np.zeros((len(y), 2), np.uint64)
        if inputs.sparse:
            rows = inputs.sparse_part(part)
            ends, columns = rows.indptr.astype(np.int64), rows.indices.astype(np.int64)
            fingerprint_sparse(ends, columns, rows.data, prints)
        else:
            fingerprint(inputs[part], prints)
        used = weights > 0
        singles = Groups(prints[used], weights[used], anchors=y[used], offsets=np.zeros(used.sum()))
        return cls._pooled(singles)

    @classmethod
    def of_labelled(cls, inputs: Floats, labels: int, y: Floats, weights: Floats) -> "Replicates":
        """For rows of positive weight, whose first inputs are the numbers of so many labels.

        The groups carry those numbers after their fingerprints, so that they can be `relabelled`.
        """
        prints = np.zeros((len(y), 2 + labels), np.uint64)
        fingerprint(inputs, prints)
        prints[:, 2:] = inputs[:, :labels]
        return cls._pooled(Groups(prints, weights.copy(), y.copy(), np.zeros(len(y))))

    def relabelled(self, places: Sequence[NDArray[np.intp]]) -> "Replicates":
        """With these new numbers for the labels of each column. A fingerprint is a sum."""
        merged = self.merged()
        (groups,) = merged.tiers
        old = groups.fingerprints[:, 2:].astype(np.intp)
        by_column = [numbers[column] for numbers, column in zip(places, old.T, strict=True)]
        new = np.array(by_column, np.uint64).T.reshape(old.shape)
        before, after = np.zeros((2, len(old), 2), np.uint64)
        fingerprint(old.astype(float), before)
        fingerprint(new.astype(float), after)
        prints = np.hstack([groups.fingerprints[:, :2] - before + after, new])
        return self._pooled(groups._replace(fingerprints=prints.copy("C")), merged.squares)

    def without_labels(self) -> "Replicates":
        tiers = (tier._replace(fingerprints=tier.fingerprints[:, :2].copy()) for tier in self.tiers)
        return Replicates(tuple(tiers), self.squares)

    def __add__(self, other: "Replicates") -> "Replicates":
        # Merging tiers of like size keeps them few, and the whole cost near linear.
        tiers = self.tiers + other.tiers
        squares = self.squares + other.squares
        while len(tiers) > 1 and len(tiers[-2].weights) <= 2 * len(tiers[-1].weights):
            last_two = Replicates(tiers[-2:]).merged()
            tiers = tiers[:-2] + last_two.tiers
            squares += last_two.squares
        return Replicates(tiers, squares)

    def merged(self) -> "Replicates":
        """The same with one tier. Joining groups adds Σ w (mean − joint mean)² to the squares."""
        if not self.tiers:
            nothing = np.empty(0)
            return Replicates((Groups(np.empty((0, 2), np.uint64), nothing, nothing, nothing),))
        return Replicates._pooled(
            Groups._make(map(np.concatenate, zip(*self.tiers, strict=True))), self.squares
        )

    @classmethod
    def _pooled(cls, groups: Groups, squares: float = 0) -> "Replicates":
        """From groups that may repeat, whose arrays it overwrites."""
        slots = np.full(2 << len(groups.weights).bit_length(), -1, np.int32)  # at most half full
        count, between = pool_groups(
            groups.fingerprints, groups.weights, groups.anchors, groups.offsets, slots
        )
        return cls((Groups._make(array[:count].copy() for array in groups),), squares + between)

    @property
    def bytes_to_merge(self) -> int:
        """The memory needed at the peak of a merge: four times the 40 bytes that a group takes."""
        return 160 * sum(len(tier.weights) for tier in self.tiers)

    @property
    def at_least(self) -> int:
        """A lower bound on the number of groups, which is exact just after merging."""
        return max((len(tier.weights) for tier in self.tiers), default=0)
