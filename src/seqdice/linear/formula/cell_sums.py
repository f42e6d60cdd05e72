"""Cross-products that involve factors, kept by cell, so that no level need be known beforehand.

A *cell* is a combination of labels. Each row is in one cell of a categorical product such as x:g,
where that has the value v: here x. The *numeric columns* are the constant, the other products,
their powers and y. The cross-products then have three kinds of block:

                     numeric columns c    g           x:h
    numeric columns  a `Gram`
    g                Σ w v c, by g        Σ w v², by g
    x:h              Σ w v c, by h        Σ w v v′, by g and h    Σ w v², by h

So a row costs the same however many levels there are.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from seqdice import _kernels
from seqdice.arrays import Floats, compacted
from seqdice.linear.formula.factors import Factor
from seqdice.linear.gram import Gram
from seqdice.linear.monomials import Monomials

Numbers = NDArray[np.int64]

_FEW_CELLS = 256

Block = tuple[int, int]
"""The places of two categorical products. One with itself has its numeric columns too."""


class Categorical(NamedTuple):
    """A product that has factors of labels, in some rows."""

    labels: Mapping[Factor, Numbers]  # each row's label, by its number
    values: Floats | None  # None if they are all 1


class ByCell(NamedTuple):
    labels: Mapping[Factor, Numbers]  # of each cell
    sums: Floats  # (cell, column, high and low)


@dataclass(frozen=True, eq=False)
class CellSums:
    """Each block is a sum of terms, which are merged when they are of like size."""

    blocks: Mapping[Block, Sequence[ByCell]]
    monomials: Monomials  # the numeric columns
    origin: Floats

    @classmethod
    def of(
        cls,
        products: Mapping[int, Categorical],
        inputs: Floats,
        y: Floats,
        weights: Floats | None,
        gram: Gram,
    ) -> Self:
        """`gram` is that of the numeric columns in these rows."""
        kernels, monomials = _kernels.gram, gram.monomials
        # `gram` weighs by the square of a rounded root. Exact relations need the same weight here.
        roots = None if weights is None else np.sqrt(weights)
        counts = _label_counts({f: n for p in products.values() for f, n in p.labels.items()})
        blocks = {}
        for place, (labels, values) in products.items():
            cells, by_cell = _cells_of(labels, counts, monomials.size + 1)
            kernels.add_by_cell(
                cells,
                roots,
                values,
                inputs=inputs,
                y=y,
                origin=gram.origin,
                factors=monomials.factors,
                sums=by_cell.sums,
                row=np.empty((monomials.size, 2)),
            )
            blocks[place, place] = [by_cell]
        for (first, ours), (second, theirs) in combinations(products.items(), 2):
            cells, by_cell = _cells_of({**ours.labels, **theirs.labels}, counts, 1)
            kernels.add_pairs_by_cell(cells, roots, ours.values, theirs.values, by_cell.sums)
            blocks[first, second] = [by_cell]
        return cls(blocks, monomials, gram.origin)

    def __add__(self, other: Self) -> Self:
        blocks = {}
        for block, moved in other.about(self.origin).blocks.items():
            terms = [*self.blocks[block], *moved]
            blocks[block] = compacted(terms, lambda term: len(term.sums), _merged)
        return type(self)(blocks, self.monomials, self.origin)

    def about(self, origin: Floats) -> Self:
        """The same rows, with the numeric columns measured from another origin."""
        if np.array_equal(origin, self.origin):
            return self

        def moved(term: ByCell) -> ByCell:
            by_column = term.sums.T.copy()
            _kernels.algebra.shear(by_column, self.monomials.shears, self.origin, origin)
            return term._replace(sums=by_column.T.copy())

        blocks = {
            (first, second): list(map(moved, terms)) if first == second else terms
            for (first, second), terms in self.blocks.items()
        }
        return type(self)(blocks, self.monomials, origin)

    def relabelled(self, numbers: Mapping[str, Numbers]) -> Self:
        """With new numbers for the labels of each column. A condition keeps its own."""

        def renumbered(term: ByCell) -> ByCell:
            labels = term.labels.items()
            new = {f: old if f.column is None else numbers[f.column][old] for f, old in labels}
            return term._replace(labels=new)

        blocks = {block: list(map(renumbered, terms)) for block, terms in self.blocks.items()}
        return type(self)(blocks, self.monomials, self.origin)

    def terms(self) -> Iterator[tuple[Block, ByCell]]:
        return ((block, term) for block, terms in self.blocks.items() for term in terms)


def _label_counts(labels: Mapping[Factor, Numbers]) -> dict[Factor, int]:
    return {factor: int(numbers.max()) + 1 for factor, numbers in labels.items()}


@lru_cache(maxsize=64)
def _every_cell(*counts: int) -> list[Numbers]:
    """The labels of all cells. Equal counts share these arrays, which `_merged` makes use of."""
    return list(np.indices(counts).reshape(len(counts), -1))


def _cells_of(
    labels: Mapping[Factor, Numbers], label_counts: Mapping[Factor, int], columns: int
) -> tuple[Numbers, ByCell]:
    """The cell of each row, from 0 up; and zeros for the cells, which are few or have a row."""
    length = len(next(iter(labels.values())))
    counts = [label_counts[factor] for factor in labels]
    if math.prod(counts) <= max(length, _FEW_CELLS):
        cells, *others = labels.values()
        for numbers, count in zip(others, counts[1:], strict=True):
            cells = cells * count
            cells += numbers
        of_cells = _every_cell(*counts)
    else:  # only the cells that have a row, which takes a sort
        cells = np.zeros(length, np.int64)
        for numbers, count in zip(labels.values(), counts, strict=True):
            _, examples, cells = np.unique(
                cells * count + numbers, return_index=True, return_inverse=True
            )
        of_cells = [numbers[examples] for numbers in labels.values()]
    sums = np.zeros((len(of_cells[0]), columns, 2))
    return cells, ByCell(dict(zip(labels, of_cells, strict=True)), sums)


def _merged(ours: ByCell, theirs: ByCell) -> ByCell:
    if all(numbers is theirs.labels[factor] for factor, numbers in ours.labels.items()):
        total = ours._replace(sums=ours.sums.copy())
        _kernels.algebra.add_at(total.sums, np.arange(len(total.sums)), theirs.sums)
        return total
    labels = {f: np.concatenate([numbers, theirs.labels[f]]) for f, numbers in ours.labels.items()}
    cells, total = _cells_of(labels, _label_counts(labels), ours.sums.shape[1])
    _kernels.algebra.add_at(total.sums, cells, np.concatenate([ours.sums, theirs.sums]))
    return total
