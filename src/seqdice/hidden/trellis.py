"""The passes of any hidden Markov model, a position at a time.

A block is gone through in *chunks*. The forward pass keeps only a checkpoint for each, from which
the backward pass runs that chunk forwards again, so memory does not grow with the states.
"""

import threading
from collections.abc import Callable, Iterator

import numpy as np

from seqdice._kernels.hidden import trellis
from seqdice.arrays import Floats
from seqdice.hidden.tables import Slots, Tables, require_possible, slots_of
from seqdice.io.sequences.blocks import Block, Codes, Offsets
from seqdice.parallel import Workers, slices

MOST_STATES = 64  # this and the arithmetics are as in _kernels/hidden/trellis.pyx
_SCALED, _LOGS, _BEST = range(3)
_CELLS_PER_CHUNK = 1 << 17


class Trellis:
    """`Passes` for many states, or for a model that has to be run in logarithms."""

    def __init__(
        self, logs: Tables, size: int, order: int, workers: Workers, best: bool = False
    ) -> None:
        self._arithmetic = _BEST if best else _SCALED if logs.can_be_scaled else _LOGS
        self._tables = Tables._make(map(np.exp, logs)) if self._arithmetic == _SCALED else logs
        self._size = size
        self._order = order
        self._workers = workers
        self._per_thread = threading.local()
        self._chunk_size = max(1, _CELLS_PER_CHUNK // len(logs.initial))

    def _forward_chunk(
        self, block: Block, chunk: slice, checkpoint: Floats, sums: Floats
    ) -> tuple[Slots, Floats]:
        """The chunk's slots and forward variables. It moves `checkpoint` on, and adds to `sums`."""
        self._workers.check()
        if not hasattr(self._per_thread, "alphas"):
            self._per_thread.alphas = np.empty((self._chunk_size, len(checkpoint)))
        slots = slots_of(block.codes, chunk, self._size, self._order)
        alphas = self._per_thread.alphas[: chunk.stop - chunk.start]
        initial, transitions, emissions = self._tables
        trellis.forward(
            slots[:-1], self._arithmetic, initial, transitions, emissions, checkpoint, alphas, sums
        )
        return slots, alphas

    def _forward(self, block: Block) -> tuple[Floats, list[Floats]]:
        """Each record's ln P, and the checkpoint before each chunk."""
        sums = np.zeros(1 + block.records)  # the first is for the nothing before the first record
        opened = 0
        checkpoint = self._tables.initial.copy()
        checkpoints = []
        for chunk in slices(len(block.codes), self._chunk_size):
            checkpoints.append(checkpoint.copy())
            slots, _ = self._forward_chunk(block, chunk, checkpoint, sums[opened:])
            opened += int(np.count_nonzero(slots[:-1] < 0))
        return sums[1:], checkpoints

    def _in_reverse(self, block: Block) -> tuple[float, Iterator[tuple[slice, Slots, Floats]]]:
        """ln P of the block; and its chunks, the last first, with slots and forward variables."""
        sums, checkpoints = self._forward(block)
        require_possible(sums, block)

        def chunks() -> Iterator[tuple[slice, Slots, Floats]]:
            unused_sums = np.zeros(len(sums) + 1)
            for chunk in reversed(slices(len(block.codes), self._chunk_size)):
                slots, alphas = self._forward_chunk(block, chunk, checkpoints.pop(), unused_sums)
                yield chunk, slots, alphas

        return float(sums.sum()), chunks()

    def log_likelihoods(self, block: Block) -> Floats:
        return self._forward(block)[0]

    def expect(
        self, block: Block, visit: Callable[[slice, Floats], object] | None = None
    ) -> tuple[float, Tables]:
        """ln P and the expected counts. `visit` sees each chunk's posterior, the last first."""
        total, chunks = self._in_reverse(block)
        _, transitions, emissions = self._tables
        counts = Tables._make(map(np.zeros_like, self._tables))
        checkpoint = np.ones(len(transitions))
        first_positions = block.record_starts + 1
        for chunk, slots, posterior in chunks:  # the kernel turns alphas into the posterior
            trellis.backward(
                slots,
                self._arithmetic,
                transitions,
                emissions,
                checkpoint,
                posterior,
                counts.transitions,
                counts.emissions,
            )
            first, last = first_positions.searchsorted([chunk.start, chunk.stop])
            rows = first_positions[first:last] - chunk.start
            counts.initial[:] += posterior[rows[slots[rows] >= 0]].sum(axis=0)  # unless it is empty
            if visit is not None:
                visit(chunk, posterior)
        return total, counts

    def posterior(self, block: Block) -> Floats:
        table = np.empty((len(block.codes), len(self._tables.initial)))
        self.expect(block, visit=table.__setitem__)
        return table

    def window_sums(self, block: Block, starts: Offsets, stops: Offsets, min_gap: int) -> Floats:
        sums = np.zeros((len(starts), len(self._tables.initial)))

        def add(chunk: slice, posterior: Floats) -> None:
            inside = slice(
                stops.searchsorted(chunk.start, "right"), starts.searchsorted(chunk.stop)
            )
            # With starts and stops in turn, reduceat sums each window and then what follows it.
            edges = (np.c_[starts[inside], stops[inside]].ravel() - chunk.start).clip(0)
            # Between the windows lie rows that were never filled in.
            with np.errstate(all="ignore"):
                sums[inside] += np.add.reduceat(posterior, edges[edges < len(posterior)])[::2]

        self.expect(block, add)
        return sums

    def path(self, block: Block, min_gap: int) -> Codes:
        path = np.zeros(len(block.codes) + 1, np.uint8)
        _, chunks = self._in_reverse(block)
        for chunk, slots, alphas in chunks:
            trellis.trace_back(slots, self._tables.transitions, alphas, path[chunk.start :])
        return path[:-1]
