"""A statistic that adds, for each record or for each window of a record.

A kernel sees one block, and gives a row for the span that the block has of each window. A window
that the block cuts off is *open*. Its row waits until the next block has added the rest:

    blocks     |------------ 1 ------------|------------ 2 ------------|
    windows    [ a     ][ b     ][ c       :   ][ d     ][ e     ][ f  :
    batches     a        b        c, open    c    d        e        f, open
    result      a        b                   c    d        e
"""

from bisect import bisect_left
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import reduce
from itertools import pairwise
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from seqdice.arrays import compacted, ranges
from seqdice.io.sequences.blocks import Codes, Offsets
from seqdice.io.sequences.records import Located, Spans

WHOLE_RECORD = 1 << 60  # as a window's width or step
_CELLS_PER_BATCH = 1 << 20


class WindowSpans(NamedTuple):
    """The span that one block has of each of some windows."""

    starts: Offsets  # in the block's codes
    stops: Offsets
    records: Offsets
    window_starts: Offsets  # in the record
    before: Offsets  # how many of the window's positions come before this span

    @classmethod
    def of(cls, spans: Spans, width: int, step: int) -> "WindowSpans":
        """Window i of a record is its positions i·step to i·step + width."""
        if width == WHOLE_RECORD:  # and then an empty record has a row too
            zeros = np.zeros(len(spans.starts), np.int64)
            return cls(spans.starts, spans.stops, spans.records, zeros, before=spans.positions)
        ends = spans.end_positions
        # A span meets the windows from the first that ends after its start, up to but not
        # including the first that starts at its end or later.
        first = np.maximum(0, (spans.positions - width) // step + 1)
        counts = np.where(ends > spans.positions, -(-ends // step) - first, 0)
        span, numbers = ranges(first, counts)
        window_starts = numbers * step

        left = np.maximum(window_starts, spans.positions[span])
        right = np.minimum(window_starts + width, ends[span])
        to_code = (spans.starts - spans.positions)[span]
        before = left - window_starts
        return cls(left + to_code, right + to_code, spans.records[span], window_starts, before)

    @property
    def end_positions(self) -> Offsets:
        return self.window_starts + self.before + self.stops - self.starts


class WindowRows(NamedTuple):
    """A batch of finished rows, with the name of each one's record and its window's place there."""

    names: NDArray[Any]
    starts: Offsets
    stops: Offsets
    values: Any
    records: Offsets  # their numbers


class _Batch(NamedTuple):
    """Rows so far. Their values are the sum of `terms`, and the first `closed` are complete."""

    records: Offsets
    names: NDArray[Any]
    starts: Offsets
    stops: Offsets
    terms: list[Any]
    closed: int

    @property
    def length(self) -> int:
        return len(self.records)

    def rows(self, start: int, stop: int) -> "_Batch":
        if (start, stop) == (0, self.length):
            return self
        part = slice(start, stop)
        records, names = self.records[part], self.names[part]
        terms = [term[part] for term in self.terms]
        closed = min(max(self.closed, start), stop) - start
        return _Batch(records, names, self.starts[part], self.stops[part], terms, closed)


@dataclass(frozen=True)
class WindowStatistic:
    """What to compute, and for which windows. By default, a row is a whole record.

    `kernel` gives a row for each span. Rows are an array, or anything else that has a `size` and
    can be sliced, given its own `add` and `concatenate`. For an executor, all three must pickle.
    """

    kernel: Callable[[Codes, WindowSpans], Any]
    overlap: int  # how many codes the kernel looks back before a span
    width: int = WHOLE_RECORD
    step: int = WHOLE_RECORD
    cells_per_row: int = 1
    add: Callable[[Any, Any], Any] = np.add
    concatenate: Callable[[list[Any]], Any] = np.concatenate
    needs_names: bool = True  # or the records' numbers stand in for them, which is quicker

    def parts(self, located: Located) -> Iterator[tuple[Located, WindowSpans]]:
        """A block's spans in one or more parts, each with a bounded amount of work and memory."""
        spans = WindowSpans.of(located.spans, self.width, self.step)
        positions = len(located.block.codes) * max(1, self.width // self.step)
        if positions + len(spans.starts) * self.cells_per_row < _CELLS_PER_BATCH:
            yield located, spans
            return
        cells = (spans.stops - spans.starts + self.cells_per_row).cumsum()
        cuts = np.flatnonzero(np.diff(cells // _CELLS_PER_BATCH)) + 1
        for start, stop in pairwise([0, *cuts, len(cells)]):
            yield located, WindowSpans._make(column[start:stop] for column in spans)

    def batch_of(self, part: tuple[Located, WindowSpans]) -> _Batch:
        located, spans = part
        stops = spans.end_positions
        closed = bisect_left(spans.records, located.spans.records[-1])  # those of earlier records
        if self.width < WHOLE_RECORD:
            closed += int(np.count_nonzero((stops - spans.window_starts)[closed:] == self.width))
        values = self.kernel(located.block.codes, spans)
        names = located.names(spans.records) if self.needs_names else spans.records
        return _Batch(spans.records, names, spans.window_starts, stops, [values], closed)

    def finished(self, batches: Iterable[_Batch]) -> Iterator[WindowRows]:
        """The rows of consecutive batches, each once it is complete. The first may have none."""
        waiting: deque[_Batch] = deque()  # open rows, all of one record, in order
        for number, batch in enumerate(batches):
            done = [batch.rows(0, 0)] if number == 0 else []
            while waiting and batch.length and waiting[0].records[0] != batch.records[0]:
                done.append(waiting.popleft())  # their record ended with the last block
            for rows in self._continuing(batch, waiting):
                if rows.closed > 0:
                    done.append(rows.rows(0, rows.closed))
                if rows.closed < rows.length:
                    waiting.append(rows.rows(rows.closed, rows.length))
            if done:
                yield self._joined(done)
        if waiting:
            yield self._joined(list(waiting))

    def _continuing(self, batch: _Batch, waiting: deque[_Batch]) -> list[_Batch]:
        """The batch's rows, in order. Its first ones take over the waiting rows that they go on."""
        continued = []
        at = 0
        while waiting and at < batch.length and waiting[0].starts[0] == batch.starts[at]:
            earlier = waiting.popleft()
            count = min(earlier.length, batch.length - at)
            if count < earlier.length:
                waiting.appendleft(earlier.rows(count, earlier.length))
            rows = batch.rows(at, at + count)
            at += count
            terms = compacted(
                earlier.rows(0, count).terms + rows.terms, attrgetter("size"), self.add
            )
            continued.append(rows._replace(terms=terms))
        if at < batch.length:
            continued.append(batch.rows(at, batch.length))
        return continued

    def _joined(self, batches: list[_Batch]) -> WindowRows:
        values = [reduce(self.add, reversed(batch.terms)) for batch in batches]
        return WindowRows(
            names=np.concatenate([batch.names for batch in batches]),
            starts=np.concatenate([batch.starts for batch in batches]),
            stops=np.concatenate([batch.stops for batch in batches]),
            values=self.concatenate(values) if len(values) > 1 else values[0],
            records=np.concatenate([batch.records for batch in batches]),
        )
