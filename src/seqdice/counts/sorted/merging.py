"""Going through several sorted lists of counts together, and storing what comes of it."""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from typing import Literal, TypeVar, get_args

import numpy as np
from numpy.typing import NDArray

from seqdice._kernels.counts.merging import merge
from seqdice.counts.sorted.room import threads_within
from seqdice.counts.sorted.segments import (
    PARTITIONS,
    Counted,
    KeySplit,
    Partitioned,
    SortedCounts,
    segments_of,
    sink_for,
)
from seqdice.counts.sorted.storage import Budget
from seqdice.io.temporary import Folder
from seqdice.parallel import Workers, slices
from seqdice.words import KEY

Rule = Literal["sum", "intersection", "union", "difference", "within", "without"]
"""How a word's two counts become one."""

Result = TypeVar("Result")

_PREFIXES_IN_A_PART = 8
_NO_WORDS: Counted = np.empty(0, KEY), np.empty(0, np.uint64)


def by_prefix(job: Callable[[int], Result], workers: Workers) -> list[Result]:
    """The result of `job` for each prefix. A thread takes a few at once, since each is quick."""

    def do_some(part: slice) -> list[Result]:
        return list(map(job, range(part.start, part.stop)))

    parts = workers.map(do_some, slices(PARTITIONS, _PREFIXES_IN_A_PART))
    return list(chain.from_iterable(parts))


class ThreadSums:
    """An array of whole numbers for each thread to add to, without a lock."""

    def __init__(self, *shape: int) -> None:
        self._zeros: Callable[[], NDArray[np.int64]] = lambda: np.zeros(shape, np.int64)
        self._by_thread: defaultdict[int, NDArray[np.int64]] = defaultdict(self._zeros)

    @property
    def mine(self) -> NDArray[np.int64]:
        return self._by_thread[threading.get_ident()]

    @property
    def total(self) -> NDArray[np.int64]:
        return sum(self._by_thread.values(), self._zeros())


def merged(first: Counted, second: Counted, rule: Rule) -> Counted:
    (first_keys, first_counts), (second_keys, second_counts) = first, second
    room = len(first_keys) + len(second_keys)
    keys, counts = np.empty(room, KEY), np.empty(room, np.uint64)
    number = get_args(Rule).index(rule)
    length = merge(first_keys, first_counts, second_keys, second_counts, number, keys, counts)
    return keys[:length], counts[:length]


class _Cursor:
    """A place in a stream of consecutive lists, none of which is empty."""

    def __init__(self, stream: Iterator[Counted]) -> None:
        self._stream = stream
        self.keys, self._counts = next(stream, _NO_WORDS)
        self.following = next(stream, None)

    @property
    def rest(self) -> Counted:
        """What is left of the list in hand."""
        return self.keys, self._counts

    def take(self, last_key: int) -> Counted:
        """The words up to this key, which must not lie beyond the list in hand if one follows."""
        cut = self.keys.searchsorted(KEY(last_key), "right")
        taken = self.keys[:cut], self._counts[:cut]
        self.keys, self._counts = self.keys[cut:], self._counts[cut:]
        if self.following and not len(self.keys):
            self.keys, self._counts = self.following
            self.following = next(self._stream, None)
        return taken


def aligned(tables: Sequence[Partitioned], prefix: int) -> Iterator[list[Counted]]:
    """A list of each table, perhaps empty, for one range of keys after another."""
    cursors = [_Cursor(table.partition(prefix)) for table in tables]
    while unfinished := [int(cursor.keys[-1]) for cursor in cursors if cursor.following]:
        complete = min(unfinished)  # up to this key, every table's words are in hand
        yield [cursor.take(complete) for cursor in cursors]
    if any(len(cursor.keys) for cursor in cursors):
        yield [cursor.rest for cursor in cursors]


def stored(
    lists_of: Callable[[int], Iterable[Counted]],
    most_bytes: int,
    split: KeySplit,
    budget: Budget,
    threads: int | None,
) -> SortedCounts:
    """The lists that `lists_of` gives for each prefix: in memory if they fit, or on disk."""
    with (
        Folder(budget.temp_dir) as folder,
        Workers(threads_within(budget.memory, threads)) as workers,
    ):
        sink = sink_for(most_bytes, budget, folder)
        segments = by_prefix(lambda prefix: segments_of(lists_of(prefix), sink), workers)
        return SortedCounts(split, segments, folder)
