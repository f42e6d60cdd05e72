"""From what a scanner found to the table that users get: in order, with names and q-values."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from seqdice.arrays import Floats
from seqdice.io.sequences.blocks import Offsets
from seqdice.io.sequences.coordinates import LONGEST_RECORD, Origins
from seqdice.io.sequences.source import Sequences
from seqdice.motifs.profile import Profile
from seqdice.motifs.scanner import Found, Scanner
from seqdice.numerics.fdr import benjamini_hochberg
from seqdice.parallel import slices
from seqdice.table import Table

_ROWS_AT_ONCE = 1 << 16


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

    def _tests(self, profile: int) -> int:
        """A motif's tests are its windows on all its strands."""
        return self._strands[profile] * int(self._windows_by_width[len(self._profiles[profile])])

    def _is_minus(self, hits: Table) -> NDArray[np.bool_]:
        return self._scanner.is_minus[hits["lane"]]

    @cached_property
    def _q(self) -> Floats:
        """The q-value of each step."""
        p = self._scanner.p
        q = np.ones(len(p))
        for at, (first, end) in enumerate(pairwise(self._first_steps)):
            seen = first + np.flatnonzero(self._hits_by_step[first:end])
            q[seen] = benjamini_hochberg(p[seen], self._tests(at), self._hits_by_step[seen])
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
            strand=np.where(self._is_minus(hits), "-", "+"),
            score_bits=hits["score_bits"],
            p=self._scanner.p[hits["step"]],
            q=self._q[hits["step"]],
            match=hits["match"].astype(str),
        )


class GenomeHits(Hits):
    """A scan of records that may overlap in their genome. A place there is one test and one row."""

    def __init__(
        self,
        scanner: Scanner,
        profiles: Sequence[Profile],
        strands: list[int],
        sequences: Sequences,
        origins: Origins,
    ) -> None:
        super().__init__(scanner, profiles, strands)
        self._sequences = sequences
        self._origins = origins
        self._runs: list[Table] = []

    def in_order(self, stretches: Iterable[Found]) -> Iterator[Table]:
        """All are held, since the last record may lie first in the genome."""
        hits = Table.joined(self._sequences.kept(self._noted(stretches), "Sorting the hits"))
        numbers, lanes = hits["number"], hits["lane"]
        stops = hits["start"] + self._scanner.widths[lanes]
        names, starts, _ = self._origins.placed(numbers, hits["start"], stops)
        hits = Table(**hits.to_dict() | {"record": names, "start": starts})
        places = self._zeros[numbers] + starts
        kinds = 2 * self._profile_of_lane[lanes] + self._is_minus(hits)
        # Of a site's copies, one that was read forwards is kept, as a scan of the genome has it.
        order = np.lexsort([self._origins.is_minus[numbers], kinds, places])
        is_new = np.diff(places[order], prepend=-1) | np.diff(kinds[order], prepend=-1)
        order = order[is_new != 0]
        np.add.at(self._hits_by_step, hits["step"][order], 1)
        for some in slices(len(order), _ROWS_AT_ONCE) or [slice(0)]:
            yield hits[order[some]]

    def _noted(self, stretches: Iterable[Found]) -> Iterator[Table]:
        for found in stretches:
            assert found.runs is not None
            self._runs.append(found.runs)
            self._windows_by_width += found.windows
            yield found.hits

    @cached_property
    def _zeros(self) -> Offsets:
        """Where each record's chromosome starts, on one axis that has them all."""
        return self._origins.genome_records() * LONGEST_RECORD

    def _is_minus(self, hits: Table) -> NDArray[np.bool_]:
        return super()._is_minus(hits) ^ self._origins.is_minus[hits["number"]]

    def _tests(self, profile: int) -> int:
        return self._tests_by_shape[len(self._profiles[profile]), self._strands[profile]]

    @cached_property
    def _tests_by_shape(self) -> dict[tuple[int, int], int]:
        """For each width and number of strands that a motif has."""
        runs = Table.joined(self._runs)
        numbers = runs["number"]
        _, starts, stops = self._origins.placed(numbers, runs["start"], runs["stop"])
        edges = self._zeros[numbers] + np.array([starts, stops])
        order = np.argsort(edges[0])
        edges, is_minus = edges[:, order], self._origins.is_minus[numbers[order]]
        # A motif of one strand reads each record in the record's own direction.
        read_by_strands = {1: [edges[:, is_minus], edges[:, ~is_minus]], 2: [edges, edges]}
        return {
            (width, strands): sum(_windows_in(read, width) for read in read_by_strands[strands])
            for width, strands in set(zip(map(len, self._profiles), self._strands, strict=True))
        }


def _windows_in(edges: Offsets, width: int) -> int:
    """The distinct windows of runs, whose starts and stops are two rows in order of the starts."""
    starts, stops = edges
    covered = np.maximum.accumulate(np.append(0, stops))[:-1]  # by the runs before each
    return int((stops - np.maximum(starts + width - 1, covered)).clip(0).sum())
