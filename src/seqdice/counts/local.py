"""One counting job, in this process."""

from collections.abc import Callable
from dataclasses import dataclass

from seqdice.alphabet import Alphabet
from seqdice.counts.dense import LARGEST_TABLE, DenseCounter, DenseCounts, Layout, pooled
from seqdice.counts.sorted.segments import SortedCounts
from seqdice.counts.sorted.sorter import Sorter
from seqdice.counts.sorted.storage import Budget
from seqdice.io.sequences.blocks import Coding, Seen
from seqdice.io.sequences.by_function import map_blocks
from seqdice.io.sequences.source import Source
from seqdice.machine import require_memory
from seqdice.parallel import Progress, Workers, thread_count
from seqdice.words import Strand, check_length, check_strand

_ALWAYS_DENSE = 1 << 23  # bytes
_SORTING_THREAD = 1 << 26  # bytes that one needs, with its share of the reader's


@dataclass(frozen=True)
class Job:
    """`needs_shorter` insists on a dense table, which is otherwise used where it fits."""

    k: int
    alphabet: Alphabet
    strand: Strand
    skip_masked: bool
    threads: int | None
    budget: Budget
    needs_shorter: bool = False

    def __post_init__(self) -> None:
        check_strand(self.strand, self.alphabet)
        thread_count(self.threads)
        k = check_length(self.k, self.alphabet, LARGEST_TABLE if self.needs_shorter else 2**64)
        object.__setattr__(self, "k", k)

    @property
    def is_dense(self) -> bool:
        if self.needs_shorter or self.alphabet.size**self.k > LARGEST_TABLE:
            return self.needs_shorter
        return self._layout.bytes_needed(1) <= max(self.budget.memory, _ALWAYS_DENSE)

    @property
    def _layout(self) -> Layout:
        return Layout(self.alphabet.size, self.k)

    @property
    def _coding(self) -> Coding:
        return Coding(self.alphabet, self.skip_masked, overlap=self.k - 1)

    def count_dense(self, source: Source, progress: Progress | None) -> tuple[DenseCounts, Seen]:
        layout, threads = self._layout, thread_count(self.threads)
        require_memory(layout.bytes_needed(1), f"Counting words of {self.k} letters")
        while threads > 1 and layout.bytes_needed(threads) > self.budget.memory:
            threads -= 1
        with Workers(threads) as workers:
            counter = DenseCounter(layout, workers)
            seen = sum(map_blocks(counter.add, source, self._coding, workers, progress), Seen())
            return pooled(counter.finish(), self.strand), seen

    def sorting_threads(self) -> int:
        return max(1, min(thread_count(self.threads), self.budget.memory // (3 * _SORTING_THREAD)))

    def count_sorted(
        self,
        source: Source,
        progress: Progress | None,
        folder: Callable[[], str],
        to_disk: bool = False,
    ) -> tuple[SortedCounts, Seen]:
        with Workers(self.sorting_threads()) as workers:
            sorter = Sorter(self.alphabet.size, self.k, self.strand, self.budget, folder, workers)
            blocks = map_blocks(lambda block: block, source, self._coding, workers, progress)
            return sorter.count(blocks, to_disk), sorter.seen
