"""From sums by cell to the cross-products of a design, once its levels are known."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.sparse import csr_array, eye_array, vstack

from seqdice import _kernels
from seqdice.arrays import Floats
from seqdice.linear.formula.cell_sums import CellSums, Numbers
from seqdice.linear.formula.factors import Factor
from seqdice.linear.formula.levels import CONDITION_LEVELS, level_places
from seqdice.linear.formula.survey import Plan
from seqdice.linear.gram import Gram, check_overflow
from seqdice.linear.statistic import LevelSums, Statistic

_CELLS_AT_ONCE = 1 << 16  # since a call of SciPy's costs as much as thousands of cells


def assembled(
    plan: Plan, numeric: Gram, sums: CellSums, labels: Mapping[str, Sequence[str]], sample: Any
) -> Statistic:
    """`labels` has those of each column by their numbers, and `sample` a few rows of inputs."""
    encoding = plan.encoding
    places = {
        factor: level_places(
            CONDITION_LEVELS if factor.column is None else labels[factor.column], levels
        )
        for factor, levels in encoding.levels.items()
    }
    target = _Target(plan, numeric.monomials.size)
    own = target.numeric_columns
    rows, columns = np.tril_indices(len(own))
    target.add(own[rows], own[columns], numeric.sums[:, rows, columns].T)

    pairs: list[tuple[Numbers, Numbers, Floats]] = []
    waiting = 0
    for (first, second), (numbers, values) in sums.about(numeric.origin).terms():
        levels = {factor: places[factor][each] for factor, each in numbers.items()}
        ours, theirs = target.cells(first, levels), target.cells(second, levels)
        if first == second:
            target.add_rows(ours, values[:, :-1])
        pairs.append((ours, theirs, values[:, -1]))  # which for one product are the squares
        if (waiting := waiting + len(ours)) >= _CELLS_AT_ONCE:
            target.add_products(pairs)
            pairs, waiting = [], 0
    target.add_products(pairs)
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

        # For each cell of each product, what it adds to each row of the target: 1, −1 or nothing.
        codings = []
        for place, (coding, start) in enumerate(zip(encoding.codings, self._starts, strict=True)):
            if place == plan.absorbed:
                coding, start = csr_array(eye_array(self._levels)), self._size
            shape = coding.shape[0], len(self._sums)
            codings.append(csr_array((coding.data, start + coding.indices, coding.indptr), shape))
        self._coding = csr_array(vstack(codings))
        self._first_cells = np.cumsum([0, *(coding.shape[0] for coding in codings)])

    def cells(self, place: int, levels: Mapping[Factor, Numbers]) -> Numbers:
        """The numbers of some cells of one product, among those of all."""
        encoding = self._plan.encoding
        return np.asarray(
            self._first_cells[place] + encoding.cells(encoding.products[place], levels)
        )

    def add(self, rows: Numbers, columns: Numbers, values: Floats) -> None:
        """Add each double-double value at its place, or at the mirror image of that."""
        rows, columns = np.maximum(rows, columns), np.minimum(rows, columns)
        flat = self._sums.reshape(-1, 1, 2)
        values = np.ascontiguousarray(values).reshape(-1, 1, 2)
        _kernels.algebra.add_at(flat, rows * self._size + columns, values)

    def add_rows(self, cells: Numbers, values: Floats) -> None:
        """Add the sums of each cell with the numeric columns."""
        entries = self._coding[cells].tocoo()
        rows, columns = np.broadcast_arrays(entries.col[:, None], self.numeric_columns)
        self.add(rows.ravel(), columns.ravel(), entries.data[:, None, None] * values[entries.row])

    def add_products(self, pairs: Sequence[tuple[Numbers, Numbers, Floats]]) -> None:
        """Add the value of each pair of cells, for every entry of one with each of the other."""
        if not pairs:
            return
        ours, theirs, values = map(np.concatenate, zip(*pairs, strict=True))
        first = self._coding[ours].tocoo()
        second = self._coding[theirs[first.row]].tocoo()  # a row for each entry of the first
        pair = first.row[second.row]
        rows, columns = first.col[second.row].astype(np.int64), second.col.astype(np.int64)
        signed = (first.data[second.row] * second.data)[:, None] * values[pair]
        # A cell with itself gives both triangles, and the absorbed levels' squares have no place.
        is_kept = (ours != theirs)[pair] | ((columns <= rows) & (rows < self._size))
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
