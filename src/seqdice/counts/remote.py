"""Counting on an executor's workers, which share a file system with this process.

Large results go to a shared folder, and come back as paths. A task that is run again writes to a
new file, so a lost worker changes nothing.
"""

import os
import sys
from concurrent.futures import Executor
from dataclasses import replace
from functools import partial

import numpy as np

from seqdice.arrays import narrowed
from seqdice.counts.dense import DenseCounts
from seqdice.counts.local import CountingPlan
from seqdice.counts.sorted.segments import PARTITIONS, SortedCounts, merge_width, sum_of
from seqdice.counts.sorted.storage import InMemory, OnDisk, SpillFile, Stored
from seqdice.io.sequences.blocks import Seen
from seqdice.io.sequences.source import Sequences
from seqdice.io.temporary import Folder
from seqdice.parallel import Workers, remote_map, slices

_LARGEST_RETURNED = 1 << 18  # words
_MERGE_TASKS = 32
_USABLE_FRACTION = 0.6  # of a Dask worker's limit; beyond that, it starts to spill, and then pauses
_WORKER_AT_REST = 120e6  # bytes


def count_remotely(
    plan: CountingPlan, sequences: Sequences, executor: Executor, folder: Folder
) -> tuple[DenseCounts | SortedCounts, Seen]:
    """Each task counts a share of the input, and the results are added."""
    sequences.shares()  # refuse what is not files, without waiting for a worker
    (plan,) = remote_map(executor, _within_worker, [plan])  # it depends on the workers' memory
    if plan.is_dense:
        return _sum_of_tables(plan, sequences, folder)
    lists, seen = zip(*sequences.map_shares(partial(_sort, plan, folder.path)), strict=True)
    threads = plan.sorting_threads(sequences.threads or 1)
    width = merge_width(plan.budget, threads)
    return _sum_of_lists(list(lists), width, threads, executor, folder), sum(seen, Seen())


def _within_worker(plan: CountingPlan) -> CountingPlan:
    """With no more memory than one task may have on the Dask worker that runs this, if one does."""
    try:
        worker = sys.modules["distributed"].get_worker()
    except (KeyError, ValueError):
        return plan
    if not (limit := worker.memory_manager.memory_limit):
        return plan
    usable = int(max(limit / 10, _USABLE_FRACTION * limit - _WORKER_AT_REST))
    memory = min(plan.budget.memory, usable // worker.state.nthreads)
    return replace(plan, budget=plan.budget._replace(memory=memory))


def _sum_of_tables(
    plan: CountingPlan, sequences: Sequences, folder: Folder
) -> tuple[DenseCounts, Seen]:
    words = plan.words
    shared = folder.path if words.possible > _LARGEST_RETURNED else None
    totals = [np.zeros(words.of_length(k).possible, np.uint64) for k in range(1, words.k + 1)]
    all_seen = Seen()
    for tables, seen in sequences.map_shares(partial(_count_dense, plan, shared)):
        for total, (stored, dtype) in zip(totals, tables, strict=True):
            total += stored.read().view(dtype)
        for path in {stored.path for stored, _ in tables if isinstance(stored, OnDisk)}:
            os.unlink(path)
        all_seen += seen
    return DenseCounts(totals), all_seen


def _count_dense(
    plan: CountingPlan, folder: str | None, share: Sequences
) -> tuple[list[tuple[Stored, str]], Seen]:
    """The table of each length, stored in its narrowest type, with the name of that type."""
    counts, seen = _within_worker(plan).count_dense(share)
    keep = InMemory if folder is None else SpillFile(folder).keep
    narrow = map(narrowed, counts.tables)
    return [(keep(table.view(np.uint8)), table.dtype.str) for table in narrow], seen


def _sort(plan: CountingPlan, folder: str, share: Sequences) -> tuple[SortedCounts, Seen]:
    return _within_worker(plan).count_sorted(share, lambda: folder, to_disk=True)


def _sum_of_lists(
    lists: list[SortedCounts], width: int, threads: int, executor: Executor, folder: Folder
) -> SortedCounts:
    """Add `width` at a time. Each task has its own prefixes, so no process has the whole table."""
    prefix_ranges = slices(PARTITIONS, PARTITIONS // _MERGE_TASKS)
    while len(lists) > 1:
        terms, lists = lists[:width], lists[width:]
        tasks = [[term.only(prefixes) for term in terms] for prefixes in prefix_ranges]
        sums = remote_map(executor, partial(_merge, threads, folder.path), tasks)
        total = SortedCounts.empty(terms[0].split)
        for prefixes, partial_sum in zip(prefix_ranges, sums, strict=True):
            total.segments[prefixes] = partial_sum.segments[prefixes]
        lists.append(total)
        for term in terms:
            term.delete_files()
    return lists[0]


def _merge(threads: int, folder: str, terms: list[SortedCounts]) -> SortedCounts:
    in_use = [
        prefix for prefix in range(PARTITIONS) if any(term.segments[prefix] for term in terms)
    ]
    with Workers(threads) as workers:
        return sum_of(terms, terms[0].split, SpillFile(folder), workers, in_use)
