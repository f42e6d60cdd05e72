"""Counting long words within a memory budget.

Words are first set aside by prefix, where they *wait*. Each prefix is then sorted in cache and
added to the *resident* counts, in memory. When those outgrow the budget they are *spilled* to disk,
and the spills are merged at the end.
"""

import threading
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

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
from seqdice.words import KEY, Keys, Words

_GROUPS = 16  # of prefixes, each of which gives its memory back as soon as it is sorted
_FIRST_LOOK = 1 << 24  # words set aside before looking for repeats among them
_MOST_WORKING = 1 << 29  # bytes for each thread to sort in
_WORKING_BYTES_PER_WORD = 64


class _Waiting(NamedTuple):
    """One block's words: where each prefix's are, and the memory that holds each group's."""

    addresses: NDArray[np.uintp]
    sizes: NDArray[np.int64]
    memory: list[Bytes | None]


class Sorter:
    def __init__(
        self, words: Words, budget: Budget, folder: Callable[[], str], workers: Workers
    ) -> None:
        """`folder` gives the folder for spills, and is called only if there is one."""
        self._words = words
        self._budget = budget
        self._folder = folder
        self._workers = workers
        self._words_per_letter = 2 if words.strand == "both" else 1
        self._split = KeySplit.of(words.possible)
        self._suffix_kind = np.empty(0, self._split.suffix_type)  # selects a kernel's build
        working = min(budget.memory // 3, _MOST_WORKING * workers.threads)
        self._room = (budget.memory - working) // self._split.bytes_per_word  # in words
        self._most_sorted_at_once = working // (_WORKING_BYTES_PER_WORD * workers.threads)
        self._per_thread = threading.local()
        self._arenas = [Arena() for _ in range(_GROUPS)]
        self._waiting: list[_Waiting] = []
        self._resident = SortedCounts.empty(self._split)
        self._spills: list[list[SortedCounts]] = []  # by how many merges made them
        self.seen = Seen()

    def count(self, blocks: Iterator[Block], to_disk: bool = False) -> SortedCounts:
        """Sort early where words repeat, as in reads, since that frees memory; otherwise late."""
        next_look = _FIRST_LOOK
        waiting = 0  # words
        exhausted = False

        def until(limit: int) -> Iterator[Block]:
            nonlocal waiting, exhausted
            for block in blocks:
                yield block
                waiting += len(block.codes) * self._words_per_letter
                if waiting >= limit:
                    return
            exhausted = True

        while True:
            capacity = self._room - self._resident.distinct
            for words, seen in self._workers.map(self._set_aside, until(min(next_look, capacity))):
                self._waiting.append(words)
                self.seen += seen
            if exhausted:
                break
            if self._mostly_repeats():
                self._sort(Arena())
                if self._resident.distinct > self._room // 2:
                    self._spill()
                next_look = max(_FIRST_LOOK, 2 * self._resident.distinct)
                waiting = 0
            elif waiting >= capacity:
                self._spill()
                waiting = 0
            else:
                next_look *= 2

        spills = list(chain.from_iterable(self._spills))
        self._sort(SpillFile(self._folder()) if spills or to_disk else Arena(), spills)
        for spill in spills:
            spill.delete_files()
        return self._resident

    def _scratch(self, name: str, size: int) -> Keys:
        """This thread's buffer of that name. Fresh memory would fault for every 512 words."""
        if len(getattr(self._per_thread, name, ())) <= size:
            setattr(self._per_thread, name, np.empty(size + size // 4 + 1, KEY))
        return getattr(self._per_thread, name)

    def _set_aside(self, block: Block) -> tuple[_Waiting, Seen]:
        words, shift = self._words, self._split.shift
        keys = self._scratch("keys", self._words_per_letter * len(block.codes))
        sizes = np.zeros(PARTITIONS, np.int64)
        found = _kernels.sorting.list_words(
            block.codes, words.k, words.alphabet.size, words.strand_number, keys, shift, sizes
        )
        # Each group gets one stretch of its arena, with its prefixes' suffixes end to end.
        lengths = (sizes * self._split.suffix_bytes).reshape(_GROUPS, -1)
        ends = lengths.cumsum(axis=1)
        memory = list(map(Arena.reserve, self._arenas, ends[:, -1].tolist()))
        group_addresses = np.array([[room.ctypes.data] for room in memory])
        addresses = (group_addresses + ends - lengths).astype(np.uintp).ravel()
        _kernels.sorting.scatter(keys[:found], shift, addresses.copy(), self._suffix_kind)
        return _Waiting(addresses, sizes, list(memory)), block.seen

    def _streams(
        self, addresses: NDArray[np.uintp], sizes: NDArray[np.int64], prefix: int
    ) -> list[Iterator[Counted]]:
        """A prefix's resident counts and its waiting words, sorted, in several lots if need be."""
        lot_of_block = np.cumsum(sizes) // (self._most_sorted_at_once + 1)
        cuts = [0, *(np.flatnonzero(np.diff(lot_of_block)) + 1), len(sizes)]
        streams = [self._resident.partition(prefix)]
        first_key = self._split.first_key(prefix)
        for lot in map(slice, cuts, cuts[1:]):
            if size := int(sizes[lot].sum()):
                keys, counts = self._scratch("keys", size)[:size], self._scratch("counts", size)
                _kernels.sorting.gather(
                    addresses[lot], sizes[lot], first_key, keys, self._suffix_kind
                )
                distinct = _kernels.sorting.count_repeats(keys, counts)
                stream: Iterator[Counted] = iter([(keys[:distinct], counts[:distinct])])
                if len(cuts) > 2:  # the next lot needs the scratch space
                    segments = pack(stream, self._split, Arena())
                    stream = (segment.counted(self._split) for segment in segments)
                streams.append(stream)
        return streams

    def _waiting_by_prefix(self) -> tuple[NDArray[np.uintp], NDArray[np.int64]]:
        """The addresses and sizes of the waiting words, of shape (prefixes, blocks)."""
        addresses = np.array([block.addresses for block in self._waiting], np.uintp)
        sizes = np.array([block.sizes for block in self._waiting], np.int64)
        return addresses.reshape(-1, PARTITIONS).T, sizes.reshape(-1, PARTITIONS).T

    def _mostly_repeats(self) -> bool:
        """Whether sorting now would halve the waiting words, going by three of the prefixes."""
        addresses, sizes = self._waiting_by_prefix()
        totals = sizes.sum(axis=1)
        if not totals.any():
            return True
        sampled = np.cumsum(totals).searchsorted(totals.sum() * np.array([0.2, 0.5, 0.8]))
        new_fractions = []
        for prefix in sampled.tolist():
            streams = self._streams(addresses[prefix], sizes[prefix], prefix)
            after = sum(len(keys) for keys, _ in merged(streams))
            before = sum(segment.distinct for segment in self._resident.segments[prefix])
            new_fractions.append((after - before) / totals[prefix])
        return bool(np.median(new_fractions) < 0.5)

    def _sort(self, sink: Sink, spills: Sequence[SortedCounts] = ()) -> None:
        """Add the waiting words, and `spills`, to the resident counts, and move those to `sink`."""
        addresses, sizes = self._waiting_by_prefix()
        segments = self._resident.segments
        self._arenas = [Arena() for _ in range(_GROUPS)]

        def sort(prefix: int) -> None:
            streams = self._streams(addresses[prefix], sizes[prefix], prefix)
            streams += [spill.partition(prefix) for spill in spills]
            segments[prefix] = pack(merged(streams), self._split, sink)

        in_use = sizes.any(axis=1) | np.array(list(map(bool, segments))) | bool(spills)
        for group, prefixes in enumerate(np.arange(PARTITIONS).reshape(_GROUPS, -1)):
            self._workers.run(sort, prefixes[in_use[prefixes]].tolist())
            for block in self._waiting:
                block.memory[group] = None
        self._waiting = []

    def _spill(self) -> None:
        """Like a carry in a sum: a full set of spills becomes one of the next generation."""
        self._sort(SpillFile(self._folder()))
        spill = self._resident
        self._resident = SortedCounts.empty(self._split)
        for generation in self._spills:
            generation.append(spill)
            if len(generation) < merge_width(self._budget, self._workers.threads):
                return
            spill = sum_of(generation, self._split, SpillFile(self._folder()), self._workers)
            while generation:
                generation.pop().delete_files()
        self._spills.append([spill])
