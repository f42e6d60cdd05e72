"""The arrays of saved counts. docs/archives.md describes them."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seqdice.counts.dense import DenseCounts
from seqdice.counts.sorted.segments import (
    PARTITIONS,
    SEGMENT_WORDS,
    Counted,
    KeySplit,
    Partitioned,
    SortedCounts,
    segments_of,
    sink_for,
)
from seqdice.counts.sorted.storage import Budget
from seqdice.io.archive import Archive, Streamed
from seqdice.io.temporary import Folder
from seqdice.machine import require_memory
from seqdice.parallel import slices
from seqdice.words import KEY, Words

_CAP = 255  # part of the format: a count of this or more is also saved in full


def dense_arrays(store: DenseCounts) -> dict[str, Any]:
    """A table that is mostly zeros is saved as the keys that occur, and their counts."""
    arrays: dict[str, Any] = {}
    for length, table in enumerate(store.tables, 1):
        if 4 * np.count_nonzero(table) < len(table):
            keys = np.flatnonzero(table)
            arrays[f"words_{length}"] = keys.astype(np.uint32)
            table = table[keys]
        dtype = np.min_scalar_type(table.max(initial=0)).type
        parts = map(table.__getitem__, slices(len(table), 1 << 20))
        arrays[f"counts_{length}"] = Streamed(dtype, len(table), parts)
    return arrays


def _saved_table(
    archive: Archive, length: int, possible: int
) -> tuple[NDArray[Any] | None, NDArray[Any]]:
    """The keys and counts of the words of one length. Without keys, a count's place is its key."""
    keys, counts = archive.arrays.get(f"words_{length}"), archive.arrays[f"counts_{length}"]
    if counts.shape != (possible if keys is None else len(keys),) or counts.dtype.kind != "u":
        raise ValueError("its counts do not fit its words")
    if keys is not None:
        _require_order(keys.astype(np.uint32, casting="safe", copy=False), 0, possible)
    return keys, counts


def read_dense(archive: Archive, words: Words) -> DenseCounts:
    sizes = [words.of_length(length).possible for length in range(1, words.k + 1)]
    require_memory(8 * sum(sizes), "The table")
    tables = []
    for length, size in enumerate(sizes, 1):
        keys, counts = _saved_table(archive, length, size)
        if keys is None:
            tables.append(counts.astype(np.uint64))
        else:
            tables.append(np.zeros(size, np.uint64))
            tables[-1][keys] = counts
    return DenseCounts(tables)


def read_dense_as_sorted(archive: Archive, words: Words, budget: Budget) -> SortedCounts:
    """For a table that is too large for the budget. Its shorter words are left behind."""
    split = KeySplit.of(words.possible)
    keys, counts = _saved_table(archive, words.k, words.possible)
    first_keys = np.arange(PARTITIONS + 1, dtype=np.uint32) << split.shift
    cuts = first_keys if keys is None else keys.searchsorted(first_keys)

    def counted(prefix: int) -> Counted:
        start, stop = cuts[prefix : prefix + 2].tolist()
        seen = start + np.flatnonzero(counts[start:stop])
        return (seen if keys is None else keys[seen]).astype(KEY), counts[seen].astype(np.uint64)

    with Folder(budget.temp_dir) as folder:
        most_bytes = split.most_bytes(int(np.count_nonzero(counts)), int(counts.sum()))
        sink = sink_for(most_bytes, budget, folder)
        segments = [segments_of([counted(prefix)], sink) for prefix in range(PARTITIONS)]
        return SortedCounts(split, segments, folder)


def _require_order(keys: NDArray[Any], least: int, bound: int) -> None:
    """The kernels that store a list rely on this."""
    in_range = not len(keys) or (least <= int(keys[0]) and int(keys[-1]) < bound)
    if not (keys.ndim == 1 and in_range and (keys[1:] > keys[:-1]).all()):
        raise ValueError("its words are not in order")


def _suffix_type(split: KeySplit) -> type[np.unsignedinteger[Any]]:
    return np.uint32 if split.shift <= 32 else KEY


def sorted_arrays(store: Partitioned, split: KeySplit) -> dict[str, Any]:
    """Each array is made by a pass of its own over the counts, while it is written."""
    sizes = np.zeros(PARTITIONS, np.int64)
    large = 0
    for prefix in range(PARTITIONS):
        for _, counts in store.partition(prefix):
            sizes[prefix] += len(counts)
            large += int(np.count_nonzero(counts >= _CAP))

    def lists() -> Iterator[Counted]:
        for prefix in range(PARTITIONS):
            yield from store.partition(prefix)

    distinct = int(sizes.sum())
    suffix_mask = KEY((1 << split.shift) - 1)
    suffixes = (keys & suffix_mask for keys, _ in lists())
    return {
        "sizes": sizes,
        "suffixes": Streamed(_suffix_type(split), distinct, suffixes),
        "counts": Streamed(np.uint8, distinct, (np.minimum(counts, _CAP) for _, counts in lists())),
        "large": Streamed(np.uint64, large, (counts[counts >= _CAP] for _, counts in lists())),
    }


def read_sorted(archive: Archive, words: Words, budget: Budget) -> SortedCounts:
    split = KeySplit.of(words.possible)
    sizes = archive.arrays["sizes"].reshape(PARTITIONS).tolist()
    with (
        Folder(budget.temp_dir) as folder,
        archive.streamed("suffixes", _suffix_type(split)) as read_suffixes,
        archive.streamed("counts", np.uint8) as read_capped,
        archive.streamed("large", np.uint64) as read_large,
    ):

        def lists(prefix: int) -> Iterator[Counted]:
            least = split.first_key(prefix)
            bound = min(split.first_key(prefix + 1), words.possible)
            for start in range(0, sizes[prefix], SEGMENT_WORDS):
                length = min(SEGMENT_WORDS, sizes[prefix] - start)
                keys = read_suffixes(length) | KEY(split.first_key(prefix))
                _require_order(keys, least, bound)
                counts = read_capped(length).astype(np.uint64)
                is_capped = counts == _CAP
                counts[is_capped] = read_large(int(np.count_nonzero(is_capped)))
                if not counts.all():
                    raise ValueError("one of its words has a count of 0")
                least = int(keys[-1]) + 1
                yield keys, counts

        sink = sink_for(split.most_bytes(sum(sizes)) + archive.arrays.size("large"), budget, folder)
        segments = [segments_of(lists(prefix), sink) for prefix in range(PARTITIONS)]
        return SortedCounts(split, segments, folder)
