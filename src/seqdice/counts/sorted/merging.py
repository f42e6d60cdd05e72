"""Going through several sorted lists of counts together, and storing what comes of it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Literal, get_args

import numpy as np

from seqdice._kernels.counts.merging import merge
from seqdice.counts.sorted.room import threads_within
from seqdice.counts.sorted.segments import (
    PARTITIONS,
    Counted,
    KeySplit,
    Partitioned,
    Segment,
    SortedCounts,
    pack,
    sink_for,
)
from seqdice.counts.sorted.storage import Budget
from seqdice.io.temporary import Folder
from seqdice.parallel import Workers, slices
from seqdice.words import KEY

Rule = Literal["sum", "intersection", "union", "difference", "within", "without"]
"""How a word's two counts become one."""

PREFIX_GROUPS = [range(part.start, part.stop) for part in slices(PARTITIONS, 8)]
"""The prefixes, as parts for threads."""

_NO_WORDS: Counted = np.empty(0, KEY), np.empty(0, np.uint64)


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
    most_words: int,
    split: KeySplit,
    budget: Budget,
    threads: int | None,
) -> SortedCounts:
    """The lists that `lists_of` gives for each prefix: in memory if so many fit, or on disk."""
    with (
        Folder(budget.temp_dir) as folder,
        Workers(threads_within(budget.memory, threads)) as workers,
    ):
        sink = sink_for(most_words, split, budget, folder)

        def store(prefixes: range) -> list[list[Segment]]:
            return [pack(lists_of(prefix), split, sink) for prefix in prefixes]

        groups = workers.map(store, PREFIX_GROUPS)
        return SortedCounts(split, [segments for group in groups for segments in group], folder)
