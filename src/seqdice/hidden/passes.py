"""What is asked of a hidden Markov model for a block of whole records, and who works it out."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import groupby
from typing import Protocol, TypeVar

from seqdice.arrays import Floats
from seqdice.hidden import lanes
from seqdice.hidden.tables import Tables
from seqdice.hidden.trellis import Trellis
from seqdice.io.sequences.blocks import Block, Codes, Offsets
from seqdice.parallel import Workers

Result = TypeVar("Result")

_LONG_BLOCK = 1 << 20  # codes; a longer one is shared among the threads


class Passes(Protocol):
    """Threads may share one. Where there is a `min_gap`, gaps that long may be left unworked."""

    def log_likelihoods(self, block: Block) -> Floats:
        """ln P of each record."""

    def expect(self, block: Block) -> tuple[float, Tables]:
        """ln P of the block, and the expected counts."""

    def posterior(self, block: Block) -> Floats:
        """The probabilities of the states, with a row for each code."""

    def window_sums(self, block: Block, starts: Offsets, stops: Offsets, min_gap: int) -> Floats:
        """Those rows, added up in windows that are in order and do not overlap."""

    def path(self, block: Block, min_gap: int) -> Codes:
        """The state at each code on the most probable path. It needs passes made with `best`."""


def for_each_block(
    job: Callable[[Passes, Block], Result],
    blocks: Iterable[Block],
    logs: Tables,
    size: int,
    order: int,
    workers: Workers,
    best: bool = False,
) -> Iterator[Result]:
    """The results of `job` in order, for a model with an alphabet of this `size`."""
    if not lanes.can_run(logs, best):
        yield from workers.map(partial(job, Trellis(logs, size, order, workers, best)), blocks)
        return
    # Threads take either whole blocks or parts of one: a thread that waited for others could
    # leave none to do the work.
    shared = lanes.Lanes(logs, size, order, workers.map, best)
    alone = lanes.Lanes(logs, size, order, map, best)
    for is_long, alike in groupby(blocks, lambda block: len(block.codes) > _LONG_BLOCK):
        if is_long:
            yield from map(partial(job, shared), alike)
        else:
            yield from workers.map(partial(job, alone), alike)
