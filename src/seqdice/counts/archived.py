"""The arrays of saved counts. docs/archives.md describes them."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np

from seqdice.counts.dense import DenseCounts
from seqdice.counts.sorted.segments import (
    CAP,
    PARTITIONS,
    SEGMENT_WORDS,
    Counted,
    KeySplit,
    Partitioned,
    SortedCounts,
    pack,
    sink_for,
    widened,
)
from seqdice.counts.sorted.storage import Budget
from seqdice.io.archive import Archive, Streamed
from seqdice.io.temporary import Folder
from seqdice.machine import require_memory
from seqdice.parallel import slices


def dense_arrays(store: DenseCounts) -> dict[str, Any]:
    arrays: dict[str, Any] = {}
    for length, table in enumerate(store.tables, 1):
        if 4 * np.count_nonzero(table) < len(table):
            words = np.flatnonzero(table)
            arrays[f"words_{length}"], table = words.astype(np.uint32), table[words]
        pieces = map(table.__getitem__, slices(len(table), 1 << 20))
        arrays[f"counts_{length}"] = Streamed(
            np.min_scalar_type(table.max(initial=0)).type, len(table), pieces
        )
    return arrays


def read_dense(archive: Archive, size: int, k: int, _: Budget) -> DenseCounts:
    require_memory(8 * sum(size**length for length in range(k + 1)), "The table")
    tables = []
    for length in range(1, k + 1):
        counts = archive.arrays[f"counts_{length}"].astype(np.uint64, casting="safe")
        if (words := archive.arrays.get(f"words_{length}")) is None:
            tables.append(counts.reshape(size**length))
        else:
            tables.append(np.zeros(size**length, np.uint64))
            tables[-1][words] = counts
    return DenseCounts(tables)


def read_dense_as_sorted(archive: Archive, size: int, k: int, budget: Budget) -> SortedCounts:
    """For a table that is too large for the budget. Its shorter words are left behind."""
    keys, counts, words = (
        KeySplit.of(size**k),
        archive.arrays[f"counts_{k}"],
        archive.arrays.get(f"words_{k}"),
    )
    edges = np.arange(PARTITIONS + 1, dtype=np.uint32) << keys.shift
    cuts = edges if words is None else words.searchsorted(edges)

    def blocks(start: int, stop: int) -> Iterator[Counted]:
        seen = int(start) + np.flatnonzero(counts[start:stop])
        yield (
            (seen if words is None else words[seen]).astype(np.uint64),
            counts[seen].astype(np.uint64),
        )

    with Folder(budget.temp_dir) as folder:
        sink = sink_for(int(np.count_nonzero(counts)), keys, budget, folder)
        return SortedCounts(
            keys, [pack(blocks(*cut), keys, sink) for cut in pairwise(cuts)], folder
        )


def sorted_arrays(counts: Partitioned, keys: KeySplit) -> dict[str, Any]:
    sizes, large = np.zeros((2, PARTITIONS), np.int64)
    for prefix in range(PARTITIONS):
        for _, own in counts.partition(prefix):
            sizes[prefix] += len(own)
            large[prefix] += np.count_nonzero(own >= CAP)

    def blocks() -> Iterator[Counted]:
        return (block for prefix in range(PARTITIONS) for block in counts.partition(prefix))

    mask, length = np.uint64((1 << keys.shift) - 1), int(sizes.sum())
    return {
        "sizes": sizes,
        "suffixes": Streamed(keys.suffix_type, length, (words & mask for words, _ in blocks())),
        "counts": Streamed(np.uint8, length, (np.minimum(own, CAP) for _, own in blocks())),
        "large": Streamed(np.uint64, int(large.sum()), (own[own >= CAP] for _, own in blocks())),
    }


def read_sorted(archive: Archive, size: int, k: int, budget: Budget) -> SortedCounts:
    keys, sizes = KeySplit.of(size**k), archive.arrays["sizes"].reshape(PARTITIONS).tolist()
    with (
        Folder(budget.temp_dir) as folder,
        archive.streamed("suffixes", keys.suffix_type) as suffixes,
        archive.streamed("counts", np.uint8) as capped,
        archive.streamed("large", np.uint64) as large,
    ):

        def blocks(prefix: int) -> Iterator[Counted]:
            least, bound = prefix << keys.shift, min(prefix + 1 << keys.shift, size**k)
            for start in range(0, sizes[prefix], SEGMENT_WORDS):
                small = capped(n := min(SEGMENT_WORDS, sizes[prefix] - start))
                words, counts = widened(
                    prefix, keys, large(int((small == CAP).sum())), suffixes(n), small
                )
                in_order = least <= int(words[0]) and int(words[-1]) < bound
                if not (in_order and (words[1:] > words[:-1]).all() and counts.all()):
                    raise ValueError("its words are not in order")
                least = int(words[-1]) + 1
                yield words, counts

        sink = sink_for(sum(sizes), keys, budget, folder)
        return SortedCounts(keys, [pack(blocks(p), keys, sink) for p in range(PARTITIONS)], folder)
