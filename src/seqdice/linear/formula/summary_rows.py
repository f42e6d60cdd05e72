"""Whether rows that are named like totals are totals: their numbers decide.

An ordinary row is one with no such name. The sums of some rows are an array of shape (2, columns),
with the sum of each column and then the count of its numbers, so that sums add and subtract.
"""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from seqdice.arrays import Floats
from seqdice.io.grids.totals import STATISTIC_NAME, SUM_NAME, agrees


class NamedRow(NamedTuple):
    """A row that is named like a total or a statistic."""

    row: int
    name: str
    values: Floats  # the response first
    above: Floats  # the sums of the ordinary rows above
    number_column: str | None  # the column of numbers in which the name stands, if it does

    @property
    def sums(self) -> Floats:
        """The sums of this row alone."""
        return np.array([np.nan_to_num(self.values), ~np.isnan(self.values)])

    @property
    def is_statistic(self) -> bool:
        """Whether its name is one such as SD or Max."""
        return re.search(STATISTIC_NAME, self.name) is not None

    @property
    def is_named_sum(self) -> bool:
        """Whether its name is one such as Total, and not one such as Mean or All."""
        return re.search(SUM_NAME, self.name) is not None

    @property
    def is_phrase(self) -> bool:
        """Whether its name has more words, as "total RNA" has."""
        return " " in self.name.removeprefix("Grand ")

    def comes_after(self, rows: Floats) -> bool:
        """Whether the ordinary rows above this one are just those with these sums."""
        return np.array_equal(self.above[1], rows[1])

    def summarises(self, group: Floats, may_be_mean: bool = True) -> bool:
        """Whether each of its numbers is the sum or the mean of its column, by a group's sums."""
        cells = zip(self.values.tolist(), *group.tolist(), strict=True)
        filled = [(value, total, count) for value, total, count in cells if not np.isnan(value)]
        least = 1 if self.name.lower().endswith("total") else 2
        if not np.nan_to_num(self.values).any() or any(count < least for _, _, count in filled):
            return False
        is_sum = np.array([agrees(value, total, count) for value, total, count in filled])
        is_mean = np.array([agrees(value, total / count) for value, total, count in filled])
        return all(is_sum | is_mean) and (may_be_mean or (self.is_named_sum and any(is_sum)))


def summary_rows(named: Sequence[NamedRow], ordinary: Floats) -> list[int]:
    """The numbers of the rows that are totals, subtotals, means, or statistics beside those.

    Parameters
    ----------
    named : sequence of NamedRow
        The rows that are named like totals, in the table's order.
    ordinary : array of shape (2, columns)
        The sums of all the other rows.
    """
    found = _adding_up(named, ordinary, inner_means=True)
    # Any ordinary value may lie close to the mean, beside a remark such as "not at all". So a mean
    # inside the table takes more than one number, and most of the named rows adding up.
    totals = [row for row in found if not row.is_statistic]
    is_usual = 2 * len(totals) > sum(not row.is_statistic for row in named)
    if not is_usual or sum(row.sums[1].sum() for row in totals) < 2:
        found = _adding_up(named, ordinary, inner_means=False)
    # A label such as ALL is on many rows, and one of them may add up by chance.
    uses = Counter(row.name for row in named)
    adding_up = Counter(row.name for row in found)
    return sorted(row.row for row in found if 2 * adding_up[row.name] > uses[row.name])


def _adding_up(named: Sequence[NamedRow], ordinary: Floats, inner_means: bool) -> list[NamedRow]:
    """The named rows that summarise others. `inner_means` allows a mean in the table's middle."""
    found: list[NamedRow] = []
    kept = np.zeros_like(ordinary)  # the sums of the named rows so far that are data
    # A row may summarise all the rows above it, or its group: those since the last total found.
    group_start = above_last_found = np.zeros_like(ordinary)
    last_statistics: list[NamedRow] = []  # below all the ordinary rows, and not yet explained
    for at, row in enumerate(named):
        above = row.above + kept
        is_at_end = row.comes_after(ordinary)
        follows_found = bool(found) and row.comes_after(found[-1].above)
        if found and not follows_found:  # a mean below a subtotal is of the same group
            group_start = above_last_found
        groups = [above - group_start]
        if not (found[0] if found else row).above[1].any():  # totals stand on top of their rows
            next_above = named[at + 1].above if at + 1 < len(named) else ordinary
            groups += [ordinary - row.above, next_above - row.above]

        if row.is_statistic:  # SD may be South Dakota, even below the total of another region
            is_found = follows_found and (is_at_end or not found[-1].is_named_sum)
        else:
            statistics = sum(statistic.sums for statistic in last_statistics)
            if last_statistics and row.summarises(above - statistics):
                found += last_statistics
                kept, above = kept - statistics, above - statistics
                last_statistics = []
            may_be_mean = inner_means or is_at_end or not row.above[1].any()
            is_found = any(row.summarises(group, may_be_mean) for group in [above, *groups])
        if is_found:
            found.append(row)
            above_last_found = above
        else:
            kept = kept + row.sums
            if is_at_end and row.is_statistic:
                last_statistics.append(row)
    return found
