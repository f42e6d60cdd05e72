"""From what a scanner found to the table that users get: in order, with names and q-values."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import pairwise

import numpy as np

from seqdice.arrays import Floats
from seqdice.motifs.profile import Profile
from seqdice.motifs.scanner import Found, Scanner
from seqdice.numerics.fdr import benjamini_hochberg
from seqdice.table import Table


class Hits:
    """One scan. Each profile has as many consecutive lanes of the scanner as it has `strands`."""

    def __init__(self, scanner: Scanner, profiles: Sequence[Profile], strands: list[int]) -> None:
        self._scanner = scanner
        self._profiles = profiles
        self._strands = strands
        self._profile_of_lane = np.repeat(np.arange(len(profiles)), strands)
        self._first_steps = scanner.first_steps[np.cumsum([0, *strands])]  # of each profile
        self._hits_by_step = np.zeros(len(scanner.p), np.int64)
        self._windows_by_width = np.zeros(scanner.widest + 1, np.int64)

    def in_order(self, stretches: Iterable[Found]) -> Iterator[Table]:
        """Batches of hits, by record and start. The other methods need all to have been taken."""
        waiting: list[Table] = []
        for found in stretches:
            np.add.at(self._hits_by_step, found.hits["step"], 1)
            self._windows_by_width += found.windows
            hits = Table.joined([*waiting, found.hits])
            hits = hits[np.lexsort([hits["lane"], hits["start"], hits["number"]])]
            # A wider motif's hit that ends in the next stretch may still start before these.
            is_near_end = hits["start"] > found.end_position - self._scanner.widest
            waits = is_near_end & (hits["number"] == found.last_record)
            waiting = [hits[waits]]
            yield hits[~waits]
        yield from waiting

    def unreachable(self) -> list[str]:
        """The motifs that have no word rare enough to be a hit."""
        steps = np.diff(self._first_steps)
        return [each.name for each, count in zip(self._profiles, steps, strict=True) if not count]

    def untested(self) -> list[str]:
        """The motifs for which the input had no window."""
        return [each.name for each in self._profiles if not self._windows_by_width[len(each)]]

    @cached_property
    def _q(self) -> Floats:
        """The q-value of each step. A motif's tests are its windows on all its strands."""
        p = self._scanner.p
        q = np.ones(len(p))
        for at, (first, end) in enumerate(pairwise(self._first_steps)):
            seen = first + np.flatnonzero(self._hits_by_step[first:end])
            tests = self._strands[at] * int(self._windows_by_width[len(self._profiles[at])])
            q[seen] = benjamini_hochberg(p[seen], tests, self._hits_by_step[seen])
        return q

    def described(self, hits: Table) -> Table:
        lanes = hits["lane"]
        profiles = self._profile_of_lane[lanes]
        return Table(
            motif=np.array([profile.name for profile in self._profiles], object)[profiles],
            alt_name=np.array([profile.alt_name for profile in self._profiles], object)[profiles],
            record=hits["record"],
            start=hits["start"],
            stop=hits["start"] + self._scanner.widths[lanes],
            strand=np.where(self._scanner.is_minus[lanes], "-", "+"),
            score_bits=hits["score_bits"],
            p=self._scanner.p[hits["step"]],
            q=self._q[hits["step"]],
            match=hits["match"].astype(str),
        )
