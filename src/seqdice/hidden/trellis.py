"""Passes over whole records. Only a checkpoint is kept for each chunk, which is then run again."""

import threading
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from seqdice._kernels.hidden import trellis
from seqdice.arrays import Floats
from seqdice.errors import InputError
from seqdice.io.sequences.blocks import BREAK, Block, Codes
from seqdice.parallel import Workers, slices

Slots = NDArray[np.int32]

MOST_STATES = 64  # these and the arithmetics are as in _kernels/hidden/trellis.pyx
_SCALED, _LOGS, _BEST = range(3)
_CELLS_PER_CHUNK = 1 << 17
_SAFE_TO_SCALE = -69  # ln 1e-30


class Tables(NamedTuple):
    """Log probabilities, or expected counts. `emissions` has a row for each slot."""

    initial: Floats
    transitions: Floats
    emissions: Floats

    def flat(self) -> Floats:
        return np.concatenate(list(map(np.ravel, self)))

    @classmethod
    def from_flat(cls, point: Floats, states: int) -> "Tables":
        initial, transitions, emissions = np.split(point, [states, states + states**2])
        return cls(initial, transitions.reshape(states, states), emissions.reshape(-1, states))


def slots_of(codes: Codes, part: slice, size: int, order: int) -> Slots:
    """With one more, for the position that follows."""
    slots = np.full(part.stop - part.start + 1, -1, np.int32)
    trellis.fill_slots(codes, part.start, size, order, slots[: len(codes) - part.start])
    return slots


class Trellis:
    """Threads may share one. Its blocks hold whole records."""

    def __init__(
        self, logs: Tables, size: int, order: int, workers: Workers, best: bool = False
    ) -> None:
        # Scaling keeps every state within range only if all of them feed each other.
        least = min(logs.transitions.min(), logs.flat()[logs.flat() > -np.inf].min())
        self._kind = _BEST if best else _SCALED if least > _SAFE_TO_SCALE else _LOGS
        self._tables = Tables(*map(np.exp, logs)) if self._kind == _SCALED else logs
        self._words, self._workers, self._own = (size, order), workers, threading.local()
        self._chunk = max(1, _CELLS_PER_CHUNK // len(logs.initial))

    def _run(
        self, block: Block, part: slice, checkpoint: Floats, sums: Floats
    ) -> tuple[Slots, Floats]:
        self._workers.check()
        if not hasattr(self._own, "alphas"):
            self._own.alphas = np.empty((self._chunk, len(checkpoint)))
        slots, alphas = (
            slots_of(block.codes, part, *self._words),
            self._own.alphas[: part.stop - part.start],
        )
        trellis.forward(slots[:-1], self._kind, *self._tables, checkpoint, alphas, sums)
        return slots, alphas

    def forward(self, block: Block) -> tuple[Floats, list[Floats]]:
        """Each record's ln P, and each chunk's checkpoint."""
        sums, record, checkpoints = np.zeros(block.records + 1), 0, [self._tables.initial]
        for part in slices(len(block.codes), self._chunk):
            checkpoints.append(checkpoints[-1].copy())
            record += int(
                np.count_nonzero(self._run(block, part, checkpoints[-1], sums[record:])[0][:-1] < 0)
            )
        return sums[1:], checkpoints[:-1]

    def _in_reverse(self, block: Block) -> tuple[float, Iterator[tuple[slice, Slots, Floats]]]:
        sums, checkpoints = self.forward(block)
        if sums.min() == -np.inf:
            raise InputError(
                f"Record {block.names[sums.argmin()]!r} has probability 0 on every path."
            )
        parts, unused = (
            zip(slices(len(block.codes), self._chunk), checkpoints, strict=True),
            np.zeros(len(sums) + 1),
        )
        chunks = (
            (part, *self._run(block, part, own.copy(), unused))
            for part, own in reversed(list(parts))
        )
        return float(sums.sum()), chunks

    def expect(
        self, block: Block, visit: Callable[[slice, Floats], object] | None = None
    ) -> tuple[float, Tables]:
        """ln P and the expected counts. `visit` sees each chunk's posterior, the last first."""
        total, chunks = self._in_reverse(block)
        counts, checkpoint = (
            Tables(*map(np.zeros_like, self._tables)),
            np.ones(len(self._tables.initial)),
        )
        for part, slots, posterior in chunks:
            trellis.backward(
                slots, self._kind, *self._tables[1:], checkpoint, posterior, *counts[1:]
            )
            firsts = np.flatnonzero(
                block.codes[max(part.start - 1, 0) : part.stop - 1] == BREAK
            ) + (part.start == 0)
            counts.initial[:] += posterior[firsts[slots[firsts] >= 0]].sum(axis=0)
            if visit is not None:
                visit(part, posterior)
        return total, counts

    def path(self, block: Block) -> Codes:
        """The state at each of the block's codes."""
        path = np.zeros(len(block.codes) + 1, np.uint8)
        for part, slots, alphas in self._in_reverse(block)[1]:
            trellis.trace_back(slots, self._tables.transitions, alphas, path[part.start :])
        return path[:-1]
