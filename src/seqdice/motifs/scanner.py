"""Searching blocks for many motifs at once. A *lane* is one motif on one strand."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from seqdice import _kernels
from seqdice.alphabet import Alphabet
from seqdice.arrays import Floats
from seqdice.io.sequences.blocks import BREAK, Codes, Offsets
from seqdice.io.sequences.records import Located, Spans
from seqdice.io.sequences.source import Sequences
from seqdice.motifs.bank import banks_of
from seqdice.motifs.p_values import TIE, Tail
from seqdice.parallel import Workers, slices
from seqdice.table import Table

_HITS_AT_ONCE = 1 << 16
_CODES_TIMES_BANKS = 1 << 23  # in one call of the kernel, so that Ctrl-C is prompt


class Found(NamedTuple):
    """The hits that end in a stretch of input, in any order.

    A hit's `step` is its p-value's place in `Scanner.p`, and `number` is its record's number.
    """

    hits: Table
    windows: Offsets  # how many were tested, by width
    last_record: int
    end_position: int  # of the stretch, in that record
    runs: Table | None  # if asked for: the `number`, `start` and `stop` of what holds the windows


class Scanner:
    """It does not change as it searches, so threads and an executor's workers can share one."""

    def __init__(
        self,
        alphabet: Alphabet,
        scores: list[Floats],
        tails: list[Tail],
        is_minus: NDArray[np.bool_],
        lists_runs: bool = False,
    ) -> None:
        """`scores`, `tails` and `is_minus` have an entry for each lane."""
        self._lists_runs = lists_runs
        self.is_minus = is_minus
        self.widths = np.array(list(map(len, scores)))
        self.widest = int(self.widths.max())
        # A lane's p-value rises in steps. All steps are numbered, lane after lane, so that the hits
        # can be counted by p-value in bounded memory.
        self.p = np.concatenate([tail.p for tail in tails])
        self.first_steps = np.cumsum([0, *(len(tail.p) for tail in tails)])
        self._letters = np.frombuffer(alphabet.letters.encode(), np.uint8)
        self._tails = tails
        self._banks = banks_of(scores, tails)
        self._room = max(len(tails), min(_HITS_AT_ONCE, 32 * _HITS_AT_ONCE // self.widest))

    def search(self, sequences: Sequences) -> Iterator[Found]:
        """What each stretch has. In background sequence, a stretch fills half the room for hits."""
        hits_per_position = sum(tail.p[-1] for tail in self._tails if len(tail.p))
        length = 1 + int(self._room / (2 * hits_per_position + 1e-9))
        length = min(length, _CODES_TIMES_BANKS >> len(self._banks).bit_length())

        def stretches(located: Located) -> Iterator[tuple[Located, int, int]]:
            lead = located.block.lead
            for part in slices(len(located.block.codes) - lead, length):
                yield located, lead + part.start, lead + part.stop

        with Workers(sequences.threads) as workers:
            blocks = sequences.located_blocks(self.widest - 1, workers)
            parts = chain.from_iterable(map(stretches, blocks))
            yield from chain.from_iterable(workers.map(lambda part: self._found(*part), parts))

    def _found(self, located: Located, start: int, stop: int) -> Iterable[Found]:
        """For the windows that end in these codes. Too many hits are found in halves, on demand."""
        offset = max(0, start - self.widest + 1)
        codes = located.block.codes[offset:stop]
        lead = start - offset
        places, values = np.empty((self._room, 2), np.int64), np.empty((self._room, 2))
        count = 0
        for bank in self._banks:
            count = _kernels.sieve.find_hits(
                codes,
                lead,
                bank.sieve,
                bank.group_length,
                bank.lanes,
                bank.widths,
                bank.limits,
                bank.columns,
                places,
                values,
                count,
            )
            if count < 0:
                middle = (start + stop) // 2
                halves = map(self._found, [located, located], [start, middle], [middle, stop])
                return chain.from_iterable(halves)
        at, lanes = places[:count].T
        losses, scores = values[:count].T

        spans = located.spans
        to_position = spans.positions - spans.starts
        span = spans.starts.searchsorted(offset + at, "right") - 1
        span = span.clip(0)  # a hit that starts in the lead belongs to the first
        hits = Table(
            lane=lanes.copy(),
            step=self._steps(lanes, losses),
            number=spans.records[span],
            record=located.names(spans.records[span]),
            start=offset + at + to_position[span],
            score_bits=scores.copy(),
            match=self._matches(codes, at, lanes),
        )
        windows = np.zeros(self.widest + 1, np.int64)
        _kernels.sieve.count_windows(codes, lead, windows)
        last = max(0, int(spans.starts.searchsorted(stop, "right")) - 1)
        runs = _runs(codes, lead, offset, spans) if self._lists_runs else None
        return [Found(hits, windows, spans.records[last], stop + to_position[last], runs)]

    def _steps(self, lanes: Offsets, losses: Floats) -> Offsets:
        steps = self.first_steps[lanes]
        by_lane = np.argsort(lanes)
        for chosen in filter(len, np.split(by_lane, np.flatnonzero(np.diff(lanes[by_lane])) + 1)):
            cutoffs = self._tails[lanes[chosen[0]]].cutoffs
            steps[chosen] += cutoffs.searchsorted(losses[chosen] - TIE).clip(0, len(cutoffs) - 1)
        return steps

    def _matches(self, codes: Codes, starts: Offsets, lanes: Offsets) -> NDArray[Any]:
        """The letters as the motif reads them, so reverse complemented on the minus strand."""
        widths, is_minus = self.widths[lanes, None], self.is_minus[lanes, None]
        columns = np.arange(self.widest)
        read = codes.take(
            starts[:, None] + np.where(is_minus, widths - 1 - columns, columns), mode="clip"
        )
        letters = self._letters.take(np.where(is_minus, 3 - read, read), mode="clip")
        return (letters * (columns < widths)).view(f"S{self.widest}").ravel()  # zeros end the text


def _runs(codes: Codes, lead: int, offset: int, spans: Spans) -> Table:
    """The runs that reach past the lead of these codes, which start at `offset` in their block."""
    edges = np.flatnonzero(np.diff(codes < BREAK, prepend=False, append=False)).reshape(-1, 2)
    starts, stops = offset + edges[edges[:, 1] > lead].T
    span = (spans.starts.searchsorted(starts, "right") - 1).clip(0)
    to_position = (spans.positions - spans.starts)[span]
    return Table(number=spans.records[span], start=starts + to_position, stop=stops + to_position)
