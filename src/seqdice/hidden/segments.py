"""From a block's path or posterior to intervals in its records, which are numbered from 0."""

import numpy as np

from seqdice._kernels.hidden.trellis import mark_gaps
from seqdice.arrays import Floats
from seqdice.hidden.trellis import Trellis
from seqdice.io.sequences.blocks import Block, Codes
from seqdice.io.sequences.records import Spans
from seqdice.io.sequences.windows import WindowSpans
from seqdice.machine import require_memory
from seqdice.table import Table

_LEFT_OUT = 255  # in place of a state
_BYTES_OF_A_WINDOW = 100  # beside its posteriors


def _spans_of_one_state(block: Block, path: Codes, min_gap: int) -> Spans:
    """Without the marks that open records, and the stretches of `min_gap` ambiguous letters."""
    mark_gaps(block.codes, min(min_gap, len(path)), _LEFT_OUT, path)
    changes = np.flatnonzero(path[1:] != path[:-1]) + 1
    kept = path[changes] != _LEFT_OUT
    starts, stops = changes[kept], np.append(changes, len(path))[1:][kept]
    records = block.record_starts.searchsorted(starts) - 1
    return Spans(starts, stops, records, starts - block.record_starts[records] - 1)


def _intervals(block: Block, spans: Spans | WindowSpans) -> dict[str, np.ndarray]:
    stops = spans.end_positions
    names = np.array(block.names, object)[spans.records]
    starts = stops - (spans.stops - spans.starts)
    return {"number": spans.records, "record": names, "start": starts, "stop": stops}


def best_segments(trellis: Trellis, block: Block, min_gap: int) -> Table:
    path = trellis.path(block)
    spans = _spans_of_one_state(block, path, min_gap)
    return Table(**_intervals(block, spans), state=path[spans.starts].astype(np.int64))


def mean_posteriors(
    trellis: Trellis, block: Block, states: int, window: int, min_gap: int, max_memory: int | None
) -> Table:
    rows = len(block.codes) // window
    require_memory(
        rows * (_BYTES_OF_A_WINDOW + 8 * states), f"A track of {rows:,} windows", max_memory
    )
    between_gaps = _spans_of_one_state(block, np.zeros_like(block.codes), min_gap)
    width = min(window, len(block.codes))
    windows = WindowSpans.of(between_gaps, width, width)
    sums = np.zeros((len(windows.starts), states))

    def add(chunk: slice, posterior: Floats) -> None:
        first = windows.stops.searchsorted(chunk.start, "right")
        inside = slice(first, windows.starts.searchsorted(chunk.stop))
        # With starts and stops in turn, reduceat sums each window and then what follows it.
        edges = (np.c_[windows.starts[inside], windows.stops[inside]].ravel() - chunk.start).clip(0)
        with np.errstate(all="ignore"):  # between the windows lie rows that were never filled in
            sums[inside] += np.add.reduceat(posterior, edges[edges < len(posterior)])[::2]

    trellis.expect(block, add)
    means = sums / sums.sum(axis=1, keepdims=True)
    return Table(**_intervals(block, windows), **{f"p{n}": mean for n, mean in enumerate(means.T)})
