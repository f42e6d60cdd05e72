"""Counting long words within a memory budget.

Words are first set aside by prefix. Each prefix is then sorted in cache and added to the counts in
memory. When those outgrow the budget they become a run on disk, and the runs are merged at the end.
"""

import threading
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from seqdice import _kernels
from seqdice.counts.sorted.segments import (
    PARTITIONS,
    Counted,
    KeySplit,
    SortedCounts,
    merge_width,
    merged,
    pack,
    sum_of,
)
from seqdice.counts.sorted.storage import Arena, Budget, Bytes, Sink, SpillFile
from seqdice.io.sequences.blocks import Block, Seen
from seqdice.parallel import Workers
from seqdice.words import Keys, Strand

_GROUPS = 16  # of prefixes, each of which gives its memory back as soon as it is sorted
_FIRST_LOOK = 1 << 24  # words set aside before looking for repeats among them
_MOST_WORKING = 1 << 29  # bytes for each thread to sort in


class _Batch(NamedTuple):
    """One block's words: where each prefix's are, and the memory that holds each group's."""

    addresses: NDArray[np.uintp]
    sizes: NDArray[np.int64]
    memory: list[Bytes | None]


class Sorter:
    def __init__(
        self,
        size: int,
        k: int,
        strand: Strand,
        budget: Budget,
        folder: Callable[[], str],
        workers: Workers,
    ) -> None:
        """`folder` gives the folder for runs, and is called only if there is one."""
        self._words = k, size, get_args(Strand).index(strand)
        self._per_letter = 2 if strand == "both" else 1
        self._keys = KeySplit.of(size**k)
        self._kind = np.empty(0, self._keys.suffix_type)
        self._budget, self._folder, self._workers = budget, folder, workers
        working = min(budget.memory // 3, _MOST_WORKING * workers.threads)
        self._room = budget.memory - working
        self._most_sorted = working // (64 * workers.threads)
        self._own = threading.local()
        self._arenas = [Arena() for _ in range(_GROUPS)]
        self._batches: list[_Batch] = []
        self._resident = SortedCounts.empty(self._keys)
        self._runs: list[list[SortedCounts]] = []  # by how many merges made them
        self.seen = Seen()

    def count(self, blocks: Iterator[Block], to_disk: bool = False) -> SortedCounts:
        look_at, waiting, exhausted = _FIRST_LOOK, 0, False

        def until(limit: int) -> Iterator[Block]:
            nonlocal waiting, exhausted
            for block in blocks:
                yield block
                waiting += len(block.codes) * self._per_letter
                if waiting >= limit:
                    return
            exhausted = True

        while True:
            capacity = self._room // (self._keys.width + 1) - self._resident.distinct
            for batch, seen in self._workers.map(self._set_aside, until(min(look_at, capacity))):
                self._batches.append(batch)
                self.seen += seen
            if exhausted:
                break
            if self._mostly_repeats():
                self._sort(Arena())
                if (self._keys.width + 1) * self._resident.distinct > self._room // 2:
                    self._spill()
                look_at, waiting = max(_FIRST_LOOK, 2 * self._resident.distinct), 0
            elif waiting >= capacity:
                self._spill()
                waiting = 0
            else:
                look_at *= 2

        runs = [run for level in self._runs for run in level]
        self._sort(SpillFile(self._folder()) if runs or to_disk else Arena(), runs)
        for run in runs:
            run.delete_files()
        return self._resident

    def _scratch(self, name: str, size: int) -> Keys:
        """Fresh memory would cost a page fault for every 512 words."""
        if len(getattr(self._own, name, ())) <= size:
            setattr(self._own, name, np.empty(size + size // 4 + 1, np.uint64))
        return getattr(self._own, name)

    def _set_aside(self, block: Block) -> tuple[_Batch, Seen]:
        keys, sorting = self._keys, _kernels.sorting
        words = self._scratch("words", self._per_letter * len(block.codes))
        sizes = np.zeros(PARTITIONS, np.int64)
        n = sorting.list_words(block.codes, *self._words, words, keys.shift, sizes)

        lengths = (sizes * keys.width).reshape(_GROUPS, -1)
        ends = lengths.cumsum(axis=1)
        memory = list(map(Arena.reserve, self._arenas, ends[:, -1].tolist()))
        bases = np.array([[piece.ctypes.data] for piece in memory])
        addresses = (bases + ends - lengths).astype(np.uintp).ravel()
        sorting.scatter(words[:n], keys.shift, addresses.copy(), self._kind)
        return _Batch(addresses, sizes, list(memory)), block.seen

    def _sorted(
        self, addresses: NDArray[np.uintp], sizes: NDArray[np.int64], prefix: int
    ) -> list[Iterator[Counted]]:
        """Streams of one prefix's counts. One with too many words is sorted in slices."""
        slice_of = np.cumsum(sizes) // (self._most_sorted + 1)
        cuts = [0, *(np.flatnonzero(np.diff(slice_of)) + 1), len(sizes)]
        streams = [self._resident.partition(prefix)]
        for start, stop in pairwise(cuts):
            if n := int(sizes[start:stop].sum()):
                words, counts = self._scratch("words", n)[:n], self._scratch("counts", n)
                pieces = addresses[start:stop], sizes[start:stop]
                _kernels.sorting.gather(*pieces, prefix << self._keys.shift, words, self._kind)
                n = _kernels.sorting.count_repeats(words, counts)
                blocks: Iterator[Counted] = iter([(words[:n], counts[:n])])
                if len(cuts) > 2:  # the scratch space is needed again
                    segments = pack(blocks, self._keys, Arena())
                    blocks = (segment.counted(self._keys) for segment in segments)
                streams.append(blocks)
        return streams

    def _tables(self) -> tuple[NDArray[np.uintp], NDArray[np.int64]]:
        """The addresses and sizes of the waiting words, by prefix and batch."""
        addresses = np.array([b.addresses for b in self._batches], np.uintp).reshape(-1, PARTITIONS)
        sizes = np.array([batch.sizes for batch in self._batches], np.int64).reshape(-1, PARTITIONS)
        return addresses.T, sizes.T

    def _mostly_repeats(self) -> bool:
        """Whether sorting now would halve the waiting words, going by a sample of them."""
        addresses, sizes = self._tables()
        totals = sizes.sum(axis=1)
        if not totals.any():
            return True
        sample = np.cumsum(totals).searchsorted(totals.sum() * np.array([0.2, 0.5, 0.8]))
        shares = []
        for prefix in sample.tolist():
            streams = self._sorted(addresses[prefix], sizes[prefix], prefix)
            after = sum(len(words) for words, _ in merged(streams))
            before = sum(segment.distinct for segment in self._resident.segments[prefix])
            shares.append((after - before) / totals[prefix])
        return bool(np.median(shares) < 0.5)

    def _sort(self, sink: Sink, runs: Sequence[SortedCounts] = ()) -> None:
        """Add the waiting words, and `runs`, to the resident counts, and move those to `sink`."""
        addresses, sizes = self._tables()
        segments = self._resident.segments
        self._arenas = [Arena() for _ in range(_GROUPS)]

        def sort(prefix: int) -> None:
            streams = self._sorted(addresses[prefix], sizes[prefix], prefix)
            streams += [run.partition(prefix) for run in runs]
            segments[prefix] = pack(merged(streams), self._keys, sink)

        in_use = sizes.any(axis=1) | np.array(list(map(bool, segments))) | bool(runs)
        for group, prefixes in enumerate(np.arange(PARTITIONS).reshape(_GROUPS, -1)):
            self._workers.run(sort, prefixes[in_use[prefixes]].tolist())
            for batch in self._batches:
                batch.memory[group] = None
        self._batches = []

    def _spill(self) -> None:
        self._sort(SpillFile(self._folder()))
        run, self._resident = self._resident, SortedCounts.empty(self._keys)
        for level in self._runs:
            level.append(run)
            if len(level) < merge_width(self._budget, self._workers.threads):
                return
            run, level[:] = self._merge(level), []
        self._runs.append([run])

    def _merge(self, runs: list[SortedCounts]) -> SortedCounts:
        total = sum_of(runs, self._keys, SpillFile(self._folder()), self._workers)
        for run in runs:
            run.delete_files()
        return total
