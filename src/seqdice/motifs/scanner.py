"""One pass over sequences for many motifs."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from seqdice import _kernels
from seqdice.arrays import Floats
from seqdice.io.sequences.records import Located
from seqdice.motifs.bank import banks_of
from seqdice.motifs.p_values import TIE, Tail
from seqdice.motifs.profile import Profile
from seqdice.numerics.fdr import benjamini_hochberg
from seqdice.parallel import Workers, slices
from seqdice.table import Table

_HITS_AT_ONCE = 1 << 16


class _Stretch(NamedTuple):
    """The windows that end in part of a block."""

    located: Located
    part: slice


class Scanner:
    """A *lane* is one motif on one strand. Each motif has as many in a row as it has `strands`."""

    def __init__(
        self,
        profiles: Sequence[Profile],
        strands: list[int],
        scores: list[Floats],
        tails: list[Tail],
    ) -> None:
        self._profiles, self._tails, self._banks = profiles, tails, banks_of(scores, tails)
        self._strands, self._first_lanes = strands, np.cumsum([0, *strands])
        self._motif_of = np.repeat(np.arange(len(profiles)), strands)  # by lane
        self._is_minus = np.arange(len(tails)) > self._first_lanes[self._motif_of]
        self._widths = np.array(list(map(len, scores)))
        self._widest = int(self._widths.max())
        self._room = max(len(tails), min(_HITS_AT_ONCE, 32 * _HITS_AT_ONCE // self._widest))
        # Every level of every lane has a number, so that hits can be tallied in bounded memory.
        self._first_levels = np.cumsum([0, *(len(tail.p) for tail in tails)])
        self._p = np.concatenate([tail.p for tail in tails])
        self._tally = np.zeros(len(self._p), np.int64)
        self._windows = np.zeros(self._widest + 1, np.int64)  # by width

    def unreachable(self) -> list[str]:
        """The motifs that have no word rare enough to be a hit."""
        levels = np.diff(self._first_levels[self._first_lanes])
        return [
            profile.name for profile, own in zip(self._profiles, levels, strict=True) if not own
        ]

    def untested(self) -> list[str]:
        """After the pass: the motifs for which the input had no window."""
        return [profile.name for profile in self._profiles if not self._windows[len(profile)]]

    def hits(self, blocks: Iterable[Located], workers: Workers) -> Iterator[Table]:
        """Batches of hits in order of record and start, for `described`.

        The blocks' lead is at least the widest motif's length less one.
        """
        expected = sum(tail.p[-1] for tail in self._tails if len(tail.p))
        length = int(
            min(1 << 23 - len(self._banks).bit_length(), 1 + self._room / (2 * expected + 1e-9))
        )
        stretches = (
            _Stretch(located, slice(lead + part.start, lead + part.stop))
            for located in blocks
            for lead in [located.block.lead]
            for part in slices(len(located.block.codes) - lead, length)
        )
        held: list[Table] = []
        for stretch, found in workers.map(lambda own: (own, self._search(own)), stretches):
            located = stretch.located
            self._count_windows(stretch)
            for stop, batch in self._whole(stretch, found):
                np.add.at(self._tally, batch["level"], 1)
                # A wider motif's hit that ends later may still start before the last few.
                hits = Table.joined([*held, batch])
                hits = hits[np.lexsort([hits["lane"], hits["start"], hits["number"]])]
                piece = max(0, int(located.spans.starts.searchsorted(stop, "right")) - 1)
                starts, _, records, positions = (own[piece] for own in located.spans)
                waits = (hits["number"] == records) & (
                    hits["start"] > positions + stop - starts - self._widest
                )
                held = [hits[waits]]
                yield hits[~waits]
        yield from held

    def _codes(self, stretch: _Stretch) -> tuple[Any, int]:
        """With the lead that its first windows need, and the offset of that in the block."""
        offset = max(0, stretch.part.start - self._widest + 1)
        return stretch.located.block.codes[offset : stretch.part.stop], offset

    def _count_windows(self, stretch: _Stretch) -> None:
        codes, offset = self._codes(stretch)
        _kernels.sieve.count_windows(codes, stretch.part.start - offset, self._windows)

    def _whole(self, stretch: _Stretch, found: Table | None) -> Iterator[tuple[int, Table]]:
        """A stretch with too many hits to hold is searched again in halves."""
        located, part = stretch
        if found is not None:
            yield part.stop, found
            return
        for start, stop in pairwise([part.start, (part.start + part.stop) // 2, part.stop]):
            half = _Stretch(located, slice(start, stop))
            yield from self._whole(half, self._search(half))

    def _search(self, stretch: _Stretch) -> Table | None:
        codes, offset = self._codes(stretch)
        places, values, n = np.empty((self._room, 2), np.int64), np.empty((self._room, 2)), 0
        for bank in self._banks:
            n = _kernels.sieve.find_hits(
                codes, stretch.part.start - offset, *bank, places, values, n
            )
            if n < 0:
                return None
        (at, lanes), (losses, scores) = places[:n].T, values[:n].T
        levels, by_lane = self._first_levels[lanes], np.argsort(lanes)
        for chosen in np.split(by_lane, np.flatnonzero(np.diff(lanes[by_lane])) + 1) if n else []:
            own = self._tails[lanes[chosen[0]]].levels
            levels[chosen] += own.searchsorted(losses[chosen] - TIE).clip(0, len(own) - 1)

        pieces, widths = stretch.located.spans, self._widths[lanes]
        piece = pieces.starts.searchsorted(offset + at + widths - 1, "right") - 1
        return Table(
            lane=lanes.copy(),
            level=levels,
            number=pieces.records[piece],
            record=stretch.located.names(pieces.records[piece]),
            start=offset + at + (pieces.positions - pieces.starts)[piece],
            score_bits=scores.copy(),
            match=self._matches(codes, at, widths, self._is_minus[lanes]),
        )

    def _matches(self, codes: Any, at: Any, widths: Any, minus: Any) -> Any:
        """As the motif reads them, so reverse complemented on the minus strand."""
        places, minus = np.arange(self._widest), minus[:, None]
        own = codes.take(
            at[:, None] + np.where(minus, widths[:, None] - 1 - places, places), mode="clip"
        )
        letters = np.frombuffer(self._profiles[0].alphabet.letters.encode(), np.uint8)
        text = letters.take(np.where(minus, 3 - own, own), mode="clip") * (places < widths[:, None])
        return text.view(f"S{self._widest}").ravel()

    def q_values(self) -> Floats:
        """Of each level, after the pass. Each motif's tests are its windows on all strands."""
        q = np.ones(len(self._p))
        bounds = pairwise(self._first_levels[self._first_lanes])
        for profile, strands, (start, stop) in zip(
            self._profiles, self._strands, bounds, strict=True
        ):
            seen = start + np.flatnonzero(self._tally[start:stop])
            tests = strands * int(self._windows[len(profile)])
            q[seen] = benjamini_hochberg(self._p[seen], tests, self._tally[seen])
        return q

    def described(self, hits: Table, q: Floats) -> Table:
        motifs, minus = self._motif_of[hits["lane"]], self._is_minus[hits["lane"]]
        return Table(
            motif=np.array([profile.name for profile in self._profiles], object)[motifs],
            alt_name=np.array([profile.alt_name for profile in self._profiles], object)[motifs],
            record=hits["record"],
            start=hits["start"],
            stop=hits["start"] + self._widths[hits["lane"]],
            strand=np.where(minus, "-", "+"),
            score_bits=hits["score_bits"],
            p=self._p[hits["level"]],
            q=q[hits["level"]],
            match=hits["match"].astype(str),
        )
