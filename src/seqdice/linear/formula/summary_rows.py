"""Whether rows that are named like totals are totals: their numbers decide."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from seqdice.arrays import Floats
from seqdice.io.grids.totals import STATISTIC_NAME, SUM_NAME, agrees


class NamedRow(NamedTuple):
    """A tally, such as `above`, has the sum of each column and then the count of its numbers."""

    row: int
    name: str
    values: Floats  # the response first
    above: Floats  # of the ordinary rows above, which are those with no such name
    is_in_numbers: str | None  # the column of numbers in which the name stands, if it does

    @property
    def tally(self) -> Floats:
        return np.array([np.nan_to_num(self.values), ~np.isnan(self.values)])

    @property
    def is_statistic(self) -> bool:
        return re.search(STATISTIC_NAME, self.name) is not None

    @property
    def is_named_sum(self) -> bool:
        return re.search(SUM_NAME, self.name) is not None

    def summarises(self, group: Floats, may_be_mean: bool = True) -> bool:
        """Whether each of its numbers is the sum or the mean of its column, in this tally."""
        cells = zip(self.values.tolist(), *group.tolist(), strict=True)
        filled = [(value, total, count) for value, total, count in cells if not np.isnan(value)]
        least = 1 if self.name.lower().endswith("total") else 2
        is_sum = self.is_named_sum and any(agrees(*cell) for cell in filled)
        return (
            (may_be_mean or is_sum)
            and any(value for value, _, _ in filled)
            and all(
                count >= least and (agrees(value, total, count) or agrees(value, total / count))
                for value, total, count in filled
            )
        )


def summary_rows(named: Sequence[NamedRow], ordinary: Floats) -> list[int]:
    """The numbers of those that are totals, subtotals, means, or statistics beside one of these.

    Parameters
    ----------
    named : sequence of NamedRow
        In the table's order.
    ordinary : array of shape (2, columns)
        The tally of all the other rows.
    """
    found = _adding_up(named, ordinary, has_group_means=True)
    # Any ordinary value may lie close to the mean, beside a remark such as "not at all". So a mean
    # inside the table takes more than one number, and most of the named rows adding up.
    totals = [row for row in found if not row.is_statistic]
    is_usual = 2 * len(totals) > sum(not row.is_statistic for row in named)
    if not is_usual or sum(row.tally[1].sum() for row in totals) < 2:
        found = _adding_up(named, ordinary, has_group_means=False)
    # A label such as ALL is on many rows, and one of them may add up by chance.
    uses, adding_up = (Counter(row.name for row in rows) for rows in (named, found))
    return sorted(row.row for row in found if 2 * adding_up[row.name] > uses[row.name])


def _adding_up(
    named: Sequence[NamedRow], ordinary: Floats, has_group_means: bool
) -> list[NamedRow]:
    found: list[NamedRow] = []
    kept = np.zeros_like(ordinary)  # of the named rows so far that are data
    group_start = above_last_found = np.zeros_like(ordinary)
    last_statistics: list[NamedRow] = []  # below all the ordinary rows, and not yet explained
    for at, row in enumerate(named):
        above, is_at_end = row.above + kept, np.array_equal(row.above[1], ordinary[1])
        follows_found = bool(found) and np.array_equal(found[-1].above[1], row.above[1])
        if found and not follows_found:  # a mean below a subtotal is of the same group
            group_start = above_last_found
        groups = [above - group_start]
        if not (found[0] if found else row).above[1].any():  # totals stand on top of their rows
            next_above = named[at + 1].above if at + 1 < len(named) else ordinary
            groups += [ordinary - row.above, next_above - row.above]

        if row.is_statistic:  # SD may be South Dakota, even below the total of another region
            is_found = follows_found and (is_at_end or not found[-1].is_named_sum)
        else:
            statistics = sum(statistic.tally for statistic in last_statistics)
            if last_statistics and row.summarises(above - statistics):
                found += last_statistics
                kept, above, last_statistics = kept - statistics, above - statistics, []
            may_be_mean = has_group_means or is_at_end or not row.above[1].any()
            is_found = any(row.summarises(group, may_be_mean) for group in [above, *groups])
        if is_found:
            found.append(row)
            above_last_found = above
        else:
            kept = kept + row.tally
            last_statistics += [row] * (is_at_end and row.is_statistic)
    return found
