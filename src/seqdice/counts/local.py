"""Whether a count has a dense table, and counting into one in this process."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from seqdice.counts.dense import LARGEST_TABLE, DenseCounter, DenseCounts, Layout, pooled
from seqdice.counts.sorted.room import Room, threads_within
from seqdice.counts.sorted.storage import Budget
from seqdice.io.sequences.blocks import Seen
from seqdice.io.sequences.source import Sequences
from seqdice.parallel import Workers, thread_count
from seqdice.words import Words

_ALWAYS_DENSE = 1 << 23  # bytes


@dataclass(frozen=True)
class CountingPlan:
    """What to count, and in how much memory.

    `needs_shorter` insists on a dense table, since only that has the shorter words too.
    """

    words: Words
    budget: Budget
    needs_shorter: bool = False

    @property
    def is_dense(self) -> bool:
        if self.needs_shorter:
            return True
        if self.words.possible > LARGEST_TABLE:
            return False
        return self._layout.bytes_needed(1) <= max(self.budget.memory, _ALWAYS_DENSE)

    @property
    def _layout(self) -> Layout:
        return Layout(self.words.alphabet.size, self.words.k)

    def count_dense(self, sequences: Sequences) -> tuple[DenseCounts, Seen]:
        layout = self._layout
        if layout.bytes_needed(1) > _ALWAYS_DENSE:
            what = f"Counting words of {self.words.k} letters"
            sequences.require_memory(layout.bytes_needed(1), what)
        threads = thread_count(sequences.threads)
        while threads > 1 and layout.bytes_needed(threads) > self.budget.memory:
            threads -= 1
        with Workers(threads) as workers:
            counter = DenseCounter(layout, workers)
            coding = sequences.coding(overlap=self.words.k - 1)
            seen = sum(sequences.map_blocks(counter.add, coding, workers, in_order=False), Seen())
            return pooled(counter.finish(), self.words.strand), seen

    @contextmanager
    def room(self, threads: int | None, folder: Callable[[], str]) -> Iterator[Room]:
        """The memory and the threads for long words. `folder` is as for `Room`."""
        memory = self.budget.memory
        with (
            Workers(threads_within(memory, threads)) as workers,
            Room(memory, folder, workers) as room,
        ):
            yield room
