"""Going through several sorted lists of counts together."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from seqdice._kernels.counts.merging import merge
from seqdice.counts.sorted.segments import (
    PARTITIONS,
    SEGMENT_WORDS,
    Counted,
    KeySplit,
    Partitioned,
    Segment,
    SortedCounts,
    pack,
)
from seqdice.counts.sorted.storage import Sink
from seqdice.parallel import Workers


def added(lists: Sequence[Counted]) -> Counted:
    """The sum of one or more lists, by a tree of merges."""
    if len(lists) == 1:
        return lists[0]
    first_keys, first_counts = added(lists[: len(lists) // 2])
    second_keys, second_counts = added(lists[len(lists) // 2 :])
    keys, counts = np.empty((2, len(first_keys) + len(second_keys)), np.uint64)
    length = merge(first_keys, first_counts, second_keys, second_counts, keys, counts)
    return keys[:length], counts[:length]


def merged(streams: Iterable[Iterator[Counted]]) -> Iterator[Counted]:
    """The sum of streams of consecutive lists that are not empty, holding one list of each."""
    heads = [(stream, head) for stream in streams if (head := next(stream, None))]
    while heads:
        reach = 1 + 4 * SEGMENT_WORDS // len(heads)  # so that the tree of merges stays small
        # Up to this key, no stream has anything that is not in its head.
        complete = min(keys[:reach][-1] for _, (keys, _) in heads)
        taken, left = [], []
        for stream, (keys, counts) in heads:
            cut = int(keys.searchsorted(complete, "right"))
            taken.append((keys[:cut], counts[:cut]))
            head = (keys[cut:], counts[cut:]) if cut < len(keys) else next(stream, None)
            if head:
                left.append((stream, head))
        heads = left
        yield added(taken)


def sum_of(
    terms: Sequence[Partitioned], split: KeySplit, sink: Sink, workers: Workers
) -> SortedCounts:
    def add(prefix: int) -> list[Segment]:
        return pack(merged(term.partition(prefix) for term in terms), split, sink)

    return SortedCounts(split, list(workers.map(add, range(PARTITIONS))))
