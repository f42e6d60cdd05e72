"""From a block's path or posterior to intervals in its records, which are numbered from 0."""

import numpy as np

from seqdice._kernels.hidden.trellis import find_gaps
from seqdice.hidden.passes import Passes
from seqdice.io.sequences.blocks import Block, Offsets
from seqdice.io.sequences.records import Spans
from seqdice.io.sequences.windows import WindowSpans
from seqdice.machine import require_memory
from seqdice.table import Table

_BYTES_OF_A_WINDOW = 100  # beside its posteriors


def _between_gaps(block: Block, min_gap: int) -> tuple[Offsets, Offsets]:
    """The starts and stops of the records' parts that runs of `min_gap` ambiguous letters leave."""
    shortest = min(min_gap, len(block.codes))
    gaps = np.empty((block.records + len(block.codes) // shortest, 2), np.int64)
    gaps = gaps[: find_gaps(block.codes, shortest, gaps)]
    starts, stops = gaps[:, 1], np.append(gaps[1:, 0], len(block.codes))
    return starts[starts < stops], stops[starts < stops]


def _spans(block: Block, starts: Offsets, stops: Offsets) -> Spans:
    records = block.record_starts.searchsorted(starts) - 1
    return Spans(starts, stops, records, starts - block.record_starts[records] - 1)


def _intervals(block: Block, spans: Spans | WindowSpans) -> dict[str, np.ndarray]:
    stops = spans.end_positions
    names = np.array(block.names, object)[spans.records]
    starts = stops - (spans.stops - spans.starts)
    return {"number": spans.records, "record": names, "start": starts, "stop": stops}


def best_segments(passes: Passes, block: Block, min_gap: int) -> Table:
    path = passes.path(block, min_gap)
    starts, stops = _between_gaps(block, min_gap)
    changes = np.flatnonzero(path[1:] != path[:-1]) + 1
    changes = changes[starts.searchsorted(changes) > stops.searchsorted(changes, "right")]  # inside
    spans = _spans(block, np.union1d(starts, changes), np.union1d(stops, changes))
    return Table(**_intervals(block, spans), state=path[spans.starts].astype(np.int64))


def mean_posteriors(
    passes: Passes, block: Block, states: int, window: int, min_gap: int, max_memory: int | None
) -> Table:
    rows = len(block.codes) // window
    require_memory(
        rows * (_BYTES_OF_A_WINDOW + 8 * states), f"A track of {rows:,} windows", max_memory
    )
    between_gaps = _spans(block, *_between_gaps(block, min_gap))
    width = min(window, len(block.codes))
    windows = WindowSpans.of(between_gaps, width, width)
    sums = passes.window_sums(block, windows.starts, windows.stops, min_gap)
    means = sums / sums.sum(axis=1, keepdims=True)
    return Table(**_intervals(block, windows), **{f"p{n}": mean for n, mean in enumerate(means.T)})
