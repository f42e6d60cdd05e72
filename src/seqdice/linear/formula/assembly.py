"""From sums by cell to the cross-products of a design, once its levels are known."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.sparse import csr_array, eye_array

from seqdice import _kernels
from seqdice.arrays import Floats
from seqdice.linear.formula.cell_sums import CellSums, Numbers
from seqdice.linear.formula.factors import Factor
from seqdice.linear.formula.survey import Plan
from seqdice.linear.gram import Gram, check_overflow
from seqdice.linear.statistic import LevelSums, Statistic

LevelPlaces = Mapping[Factor, Numbers]
"""For each factor, the place among its levels of each label's number in one table."""


def assembled(
    plan: Plan, numeric: Gram, by_table: Sequence[tuple[CellSums, LevelPlaces]], sample: Any
) -> Statistic:
    """`numeric` has the numeric columns of all the tables. `sample` is a few rows of inputs."""
    target = _Target(plan, numeric.monomials.size)
    own = target.numeric_columns
    rows, columns = np.tril_indices(len(own))
    target.add(own[rows], own[columns], numeric.sums[:, rows, columns].T)

    for sums, places in by_table:
        for (first, second), (labels, values) in sums.about(numeric.origin).terms():
            levels = {factor: places[factor][numbers] for factor, numbers in labels.items()}
            ours, theirs = target.weights(first, levels), target.weights(second, levels)
            # Of a product with itself, the last column has the squares.
            target.add_products(ours, theirs, values[:, -1], is_square=first == second)
            if first == second:
                target.add_rows(ours, values[:, :-1])
    return target.statistic(numeric, sample)


class _Target:
    """The cross-products in the making. An absorbed factor has a row below them for each level.

    columns   | 1 | inputs | powers | y |
              |  a lower triangle       |
              |  a row for each level   |
    """

    def __init__(self, plan: Plan, numeric_size: int) -> None:
        self._plan = plan
        encoding = plan.encoding
        widths = np.array(encoding.widths, np.int64)
        self._levels = 0
        if plan.absorbed is not None:
            self._levels = int(widths[plan.absorbed]) + plan.design.intercept
            widths[plan.absorbed] = 0
        self._starts = 1 + widths.cumsum() - widths  # of each product's columns
        of_inputs = self._starts[encoding.numeric_products]
        after_inputs = 1 + widths.sum() + np.arange(numeric_size - 1 - len(of_inputs))
        self.numeric_columns = np.r_[0, of_inputs, after_inputs]
        self._size = int(after_inputs[-1]) + 1
        self._sums = np.zeros((self._size + self._levels, self._size, 2))

    def weights(self, place: int, levels: Mapping[Factor, Numbers]) -> csr_array:
        """What these cells of a product add to each row of the target: 1, −1 or nothing."""
        encoding = self._plan.encoding
        coding, start = encoding.codings[place], self._starts[place]
        if place == self._plan.absorbed:
            coding, start = csr_array(eye_array(self._levels)), self._size
        chosen = coding[encoding.cells(encoding.products[place], levels)]
        shape = chosen.shape[0], len(self._sums)
        return csr_array((chosen.data, start + chosen.indices, chosen.indptr), shape)

    def add(self, rows: Numbers, columns: Numbers, values: Floats) -> None:
        """Add each double-double value at its place, or at the mirror image of that."""
        rows, columns = np.maximum(rows, columns), np.minimum(rows, columns)
        flat = self._sums.reshape(-1, 1, 2)
        values = np.ascontiguousarray(values).reshape(-1, 1, 2)
        _kernels.algebra.add_at(flat, rows * self._size + columns, values)

    def add_rows(self, weights: csr_array, values: Floats) -> None:
        """Add the sums of each cell with the numeric columns."""
        entries = weights.tocoo()
        rows, columns = np.broadcast_arrays(entries.col[:, None], self.numeric_columns)
        self.add(rows.ravel(), columns.ravel(), entries.data[:, None, None] * values[entries.row])

    def add_products(
        self, ours: csr_array, theirs: csr_array, values: Floats, is_square: bool
    ) -> None:
        """Add each cell's value for every pair of its entries in two products."""
        first = ours.tocoo()
        second = theirs[first.row].tocoo()  # a row for each entry of the first
        rows, columns = first.col[second.row].astype(np.int64), second.col.astype(np.int64)
        signed = (first.data[second.row] * second.data)[:, None] * values[first.row[second.row]]
        is_kept = (columns <= rows) & (rows < self._size) if is_square else slice(None)
        self.add(rows[is_kept], columns[is_kept], signed[is_kept])

    def statistic(self, numeric: Gram, sample: Any) -> Statistic:
        design = summed = self._plan.design
        sums = self._sums.transpose(2, 0, 1)
        levels = None
        if (absorbed := self._plan.absorbed) is not None:
            levels = LevelSums(int(self._starts[absorbed]) - 1, sums[:, self._size :].copy())
            summed = levels.others(design)
            sample = sample[:, np.delete(np.arange(sample.shape[1]), levels.inputs(design))]
        gram = Gram.empty(summed.monomials)
        gram.sums[:] = sums[:, : self._size]
        check_overflow(gram.sums[0].diagonal())
        gram.nonzero[:] = (gram.sums[0].diagonal() != 0) | (gram.sums[0, :, 0] != 0)
        for name in "origin", "peaks", "nonzero":
            getattr(gram, name)[self.numeric_columns] = getattr(numeric, name)
        gram = replace(gram, rows=numeric.rows, log_weights=numeric.log_weights)
        return Statistic(design, gram.with_sample(sample.toarray()), None, levels)
