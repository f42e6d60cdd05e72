"""From a block's path or posterior to intervals in its records."""

import numpy as np

from seqdice._kernels.hidden.trellis import mark_gaps
from seqdice.arrays import Floats
from seqdice.hidden.trellis import Trellis
from seqdice.io.sequences.blocks import Block, Codes
from seqdice.io.sequences.by_function import windows as cut
from seqdice.io.sequences.records import Spans
from seqdice.machine import require_memory
from seqdice.table import Table

_LEFT_OUT = 255


def _runs(block: Block, path: Codes, min_gap: int) -> Spans:
    """Of one state, outside the long runs of ambiguous letters."""
    mark_gaps(block.codes, min(min_gap, len(path)), _LEFT_OUT, path)
    starts = np.flatnonzero(path[1:] != path[:-1]) + 1
    kept, openings = path[starts] != _LEFT_OUT, block.record_starts
    starts, stops = starts[kept], np.append(starts, len(path))[1:][kept]
    records = openings.searchsorted(starts) - 1
    return Spans(starts, stops, records, starts - openings[records] - 1)


def _intervals(block: Block, spans: Spans) -> dict[str, np.ndarray]:
    names, stops = np.array(block.names, object), spans.positions + spans.stops - spans.starts
    return {"record": names[spans.records], "start": spans.positions, "stop": stops}


def best_segments(trellis: Trellis, block: Block, min_gap: int) -> Table:
    runs = _runs(block, path := trellis.path(block), min_gap)
    return Table(**_intervals(block, runs), state=path[runs.starts].astype(np.int64))


def mean_posteriors(
    trellis: Trellis, block: Block, states: int, window: int, min_gap: int
) -> Table:
    rows = len(block.codes) // window
    require_memory(rows * (100 + 8 * states), f"A track of {rows:,} windows")
    windows = cut(_runs(block, np.zeros_like(block.codes), min_gap), min(window, len(block.codes)))
    sums = np.zeros((len(windows.starts), states))

    def add(part: slice, posterior: Floats) -> None:
        inside = slice(
            windows.stops.searchsorted(part.start, "right"), windows.starts.searchsorted(part.stop)
        )
        edges = (np.c_[windows.starts[inside], windows.stops[inside]].ravel() - part.start).clip(0)
        with np.errstate(all="ignore"):  # between the windows lie rows that were never filled in
            sums[inside] += np.add.reduceat(posterior, edges[edges < len(posterior)])[::2]

    trellis.expect(block, add)
    means = sums / sums.sum(axis=1, keepdims=True)
    return Table(
        **_intervals(block, windows), **{f"p{state}": own for state, own in enumerate(means.T)}
    )
