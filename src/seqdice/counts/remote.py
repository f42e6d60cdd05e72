"""Counting on an executor's workers, which share a file system with this process.

Large results go to a shared folder, and come back as paths. A task that is run again writes to a
new file, so a lost worker changes nothing.
"""

import os
import sys
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import TypeVar

import numpy as np

from seqdice.arrays import narrowed
from seqdice.counts.dense import DenseCounts
from seqdice.counts.histogram import Tally
from seqdice.counts.local import CountingPlan
from seqdice.counts.sorted import stages
from seqdice.counts.sorted.buckets import TraysByShelf
from seqdice.counts.sorted.room import Room
from seqdice.counts.sorted.segments import KeySplit, SortedCounts
from seqdice.counts.sorted.sorter import Sorter
from seqdice.counts.sorted.storage import InMemory, OnDisk, SpillFile, Stored
from seqdice.counts.sorted.super_kmers import SuperKmers
from seqdice.counts.sorted.trays import SHELF_SIZE, SHELVES
from seqdice.io.sequences.blocks import Seen
from seqdice.io.sequences.source import Sequences
from seqdice.io.temporary import Folder
from seqdice.parallel import remote_map, slices

Result = TypeVar("Result")

_LARGEST_RETURNED = 1 << 18  # words
_BUCKETS_IN_A_TASK = 32
_USABLE_FRACTION = 0.6  # of a Dask worker's limit; beyond that, it starts to spill, and then pauses
_WORKER_AT_REST = 120e6  # bytes


def plan_for_workers(plan: CountingPlan, sequences: Sequences) -> CountingPlan:
    """Whether there is a dense table depends on the workers' memory."""
    assert sequences.executor is not None
    sequences.shares()  # refuse what is not files, without waiting for a worker
    (plan,) = remote_map(sequences.executor, _within_worker, [plan])
    return plan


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


def _delete_files(stored: Iterable[Stored]) -> None:
    """Several things may be stored in one file."""
    for path in {each.path for each in stored if isinstance(each, OnDisk)}:
        os.unlink(path)


def count_dense_remotely(
    plan: CountingPlan, sequences: Sequences, folder: Folder
) -> tuple[DenseCounts, Seen]:
    """Each task counts a share of the input, and the tables are added."""
    words = plan.words
    shared = folder.path if words.possible > _LARGEST_RETURNED else None
    totals = [np.zeros(words.of_length(k).possible, np.uint64) for k in range(1, words.k + 1)]
    all_seen = Seen()
    for tables, seen in sequences.map_shares(partial(_count_dense, plan, shared)):
        for total, (stored, dtype) in zip(totals, tables, strict=True):
            total += stored.read().view(dtype)
        _delete_files(stored for stored, _ in tables)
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


@dataclass(frozen=True)
class _Tasks:
    """The stages of a count of long words, each of which leaves its result in `folder`."""

    plan: CountingPlan
    goal: stages.Goal
    threads: int
    folder: str

    def _room(self) -> AbstractContextManager[Room]:
        return _within_worker(self.plan).room(self.threads, lambda: self.folder)

    def read(self, share: Sequences) -> tuple[TraysByShelf, Seen]:
        with self._room() as room:
            stage, seen = stages.read(share, self.goal, room)
            return stage.filled_buckets().written_out(), seen

    def expand(self, trays: TraysByShelf) -> tuple[TraysByShelf, Tally]:
        with self._room() as room:
            super_kmers = SuperKmers(self.goal.words, room, trays)
            sorter = stages.expand(super_kmers, self.goal, room, tally := Tally())
            return sorter.filled_buckets().written_out(), tally

    def finish(self, trays: TraysByShelf) -> tuple[SortedCounts, Tally]:
        with self._room() as room:
            sorter = Sorter(self.goal.words, room, trays)
            return stages.finish(sorter, self.goal, tally := Tally(), to_disk=True), tally


def count_sorted_remotely(
    plan: CountingPlan, goal: stages.Goal, sequences: Sequences, folder: Folder
) -> stages.Outcome:
    """A task reads a share of the input, and in each later stage takes some buckets of them all."""
    tasks = _Tasks(plan, goal, sequences.threads or 1, folder.path)
    tally = Tally()

    def by_buckets(
        task: Callable[[TraysByShelf], tuple[Result, Tally]], written: Iterable[TraysByShelf]
    ) -> list[Result]:
        assert sequences.executor is not None
        trays = [list(chain.from_iterable(shelf)) for shelf in zip(*written, strict=True)]
        results = []
        for result, tallied in remote_map(sequences.executor, task, _ranges_of_buckets(trays)):
            results.append(result)
            tally.include(tallied)
        _delete_files(tray.stored for tray in chain.from_iterable(trays))
        return results

    shares = list(sequences.map_shares(tasks.read))
    written = [trays for trays, _ in shares]
    had_words = any(map(any, written))
    if goal.has_super_kmers:
        written = by_buckets(tasks.expand, written)
    counts = SortedCounts.empty(KeySplit.of(goal.words.possible))
    for part in by_buckets(tasks.finish, written):
        for all_segments, segments in zip(counts.segments, part.segments, strict=True):
            all_segments += segments
    return stages.Outcome(counts, tally, sum((seen for _, seen in shares), Seen()), had_words)


def _ranges_of_buckets(trays: TraysByShelf) -> list[TraysByShelf]:
    """For each task that has any, the entries of its buckets."""
    tasks = []
    for number, shelf in enumerate(trays):
        for buckets in slices(SHELF_SIZE, _BUCKETS_IN_A_TASK):
            if chosen := [each for tray in shelf if (each := tray.only(buckets)).size]:
                tasks.append([chosen if other == number else [] for other in range(SHELVES)])
    return tasks
