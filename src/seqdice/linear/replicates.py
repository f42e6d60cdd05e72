"""Pure error: the scatter of y among rows that have the same inputs."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from seqdice._kernels.linear.fingerprints import find_firsts, fingerprint, fingerprint_sparse
from seqdice.arrays import Floats
from seqdice.linear.rows import Rows


class Groups(NamedTuple):
    """Groups of rows with equal inputs, with an entry for each in every array.

    A group's mean is anchor + offset. The anchor is one of its own values of y, so that a large y
    loses no digits, and equal replicates have a pure error of exactly 0.
    """

    fingerprints: NDArray[np.uint64]  # of shape (groups, 2): a 128-bit hash of the inputs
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
        return cls((singles,)).merged()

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
        prints, weights, anchors, offsets = map(np.concatenate, zip(*self.tiers, strict=True))
        firsts = np.empty(len(prints), np.int64)  # for each group, the first with its fingerprint
        # The second argument is an empty hash table, which will be at most half full.
        find_firsts(prints, np.full(2 << len(prints).bit_length(), -1, np.int64), firsts)
        is_first = firsts == np.arange(len(prints))
        joint = (np.cumsum(is_first) - 1)[firsts]  # the number of the group that each joins

        # A joint group keeps the anchor of its first, whose mean moves by the mean gap.
        offsets += anchors - anchors[firsts]
        totals = np.bincount(joint, weights).astype(float)
        gaps = offsets - offsets[firsts]  # exactly 0 in a group that is joined to nothing
        moves = np.bincount(joint, weights * gaps) / totals
        squares = float((weights * (gaps - moves[joint]) ** 2).sum())
        groups = Groups(prints[is_first], totals, anchors[is_first], offsets[is_first] + moves)
        return Replicates((groups,), self.squares + squares)

    @property
    def bytes_to_merge(self) -> int:
        """The memory needed at the peak of a merge: four times the 40 bytes that a group takes."""
        return 160 * sum(len(tier.weights) for tier in self.tiers)

    @property
    def at_least(self) -> int:
        """A lower bound on the number of groups, which is exact just after merging."""
        return max((len(tier.weights) for tier in self.tiers), default=0)
