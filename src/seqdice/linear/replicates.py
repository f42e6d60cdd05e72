"""Pure error: the scatter of y among rows that have the same inputs."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from seqdice._kernels.linear.fingerprints import find_firsts, fingerprint, fingerprint_sparse
from seqdice.arrays import Floats
from seqdice.linear.rows import Rows


class Groups(NamedTuple):
    """Each group's mean is anchor + offset. The anchor is one of its own values of y, so that
    a large y loses no digits, and equal replicates have a pure error of exactly 0."""

    keys: NDArray[np.uint64]
    weights: Floats
    anchors: Floats
    offsets: Floats


@dataclass(frozen=True, eq=False)
class Replicates:
    """Groups that wait to be merged, and the squares within them so far."""

    batches: tuple[Groups, ...] = ()
    squares: float = 0.0

    @classmethod
    def of(cls, inputs: Rows, y: Floats, weights: Floats, part: slice) -> Self:
        """`y` and `weights` are those of the `part` of `inputs`."""
        keys = np.zeros((len(y), 2), np.uint64)
        if inputs.sparse:
            rows = inputs.sparse_part(part)
            ends, columns = rows.indptr.astype(np.int64), rows.indices.astype(np.int64)
            fingerprint_sparse(ends, columns, rows.data, keys)
        else:
            fingerprint(inputs[part], keys)
        used = weights > 0
        return cls((Groups(keys[used], weights[used], y[used], np.zeros(used.sum())),)).merged()

    def __add__(self, other: Self) -> Self:
        # Merging batches of like size keeps them few, and the whole cost near linear.
        batches, squares = self.batches + other.batches, self.squares + other.squares
        while len(batches) > 1 and len(batches[-2].keys) <= 2 * len(batches[-1].keys):
            last = type(self)(batches[-2:]).merged()
            batches, squares = batches[:-2] + last.batches, squares + last.squares
        return type(self)(batches, squares)

    def merged(self) -> Self:
        """With one batch of distinct groups. Joining groups adds Σ w (mean − joint mean)²."""
        if not self.batches:
            return type(self)((Groups(np.empty((0, 2), np.uint64), *np.empty((3, 0))),))
        columns: list[Any] = [np.concatenate(column) for column in zip(*self.batches, strict=True)]
        keys, weights, anchors, offsets = columns
        firsts = np.empty(len(keys), np.int64)
        find_firsts(keys, np.full(2 << len(keys).bit_length(), -1, np.int64), firsts)
        leads = firsts == np.arange(len(keys))
        group = (np.cumsum(leads) - 1)[firsts]

        offsets += anchors - anchors[firsts]
        totals = np.bincount(group, weights).astype(float)
        gaps = offsets - offsets[firsts]  # exactly 0 in a group that is joined to nothing
        moves = np.bincount(group, weights * gaps) / totals
        squares = float((weights * (gaps - moves[group]) ** 2).sum())
        groups = Groups(keys[leads], totals, anchors[leads], offsets[leads] + moves)
        return type(self)((groups,), self.squares + squares)

    @property
    def bytes_to_merge(self) -> int:
        """A group is stored in 40 bytes, and merging takes up to four times as much."""
        return 160 * sum(len(batch.keys) for batch in self.batches)

    @property
    def at_least(self) -> int:
        """A lower bound on the number of groups, which is exact just after merging."""
        return max((len(batch.keys) for batch in self.batches), default=0)
