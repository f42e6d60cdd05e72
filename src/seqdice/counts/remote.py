"""One counting job on an executor's workers, which share a file system with this process.

Tasks carry paths and byte ranges. Large results go to a shared folder, and come back as paths. A
task that is run again writes to a new file, so a lost worker changes nothing.
"""

import os
import sys
from collections.abc import Iterator
from concurrent.futures import Executor
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from seqdice.arrays import narrowed
from seqdice.counts.dense import DenseCounts
from seqdice.counts.local import Job
from seqdice.counts.sorted.segments import PARTITIONS, SortedCounts, merge_width, sum_of
from seqdice.counts.sorted.storage import InMemory, OnDisk, SpillFile, Stored
from seqdice.io.sequences.blocks import Seen
from seqdice.io.sequences.source import Sequences, Source
from seqdice.io.temporary import Folder
from seqdice.parallel import Progress, Result, Workers, remote_map, slices

_LARGEST_RETURNED = 1 << 18  # words
_MERGE_TASKS = 32
_USABLE_SHARE = 0.6  # of a Dask worker's limit; beyond that, it starts to spill, and then pauses
_WORKER_AT_REST = 120e6  # bytes


def count_remotely(
    job: Job, source: Source, executor: Executor, folder: Folder, progress: Progress | None
) -> tuple[DenseCounts | SortedCounts, Seen]:
    shares = Sequences(source)._shares()
    tasks, sizes = [share.input for share in shares], [share.size for share in shares]
    job = replace(job, threads=job.threads or 1)
    (job,) = remote_map(executor, _within_worker, [job])  # the plan depends on the workers' memory
    done = np.cumsum(sizes).tolist()

    def reported(results: Iterator[Result]) -> Iterator[Result]:
        for size, result in zip(done, results, strict=True):
            yield result
            if progress is not None:
                progress(size, done[-1])

    if not job.is_dense:
        counted = list(reported(remote_map(executor, partial(_sort, job, folder.path), tasks)))
        runs = [run for run, _ in counted]
        return _merge_remotely(job, runs, executor, folder), sum(
            (seen for _, seen in counted), Seen()
        )

    shared = folder.path if job.alphabet.size**job.k > _LARGEST_RETURNED else None
    tables = [np.zeros(job.alphabet.size**length, np.uint64) for length in range(1, job.k + 1)]
    total = Seen()
    for stored, seen in reported(remote_map(executor, partial(_tally, job, shared), tasks)):
        for table, (own, kind) in zip(tables, stored, strict=True):
            table += own.read().view(kind)
        if isinstance(own, OnDisk):
            os.unlink(own.path)
        total += seen
    return DenseCounts(tables), total


def _within_worker(job: Job) -> Job:
    """With no more memory than one task may have on the Dask worker that runs this, if one does."""
    try:
        worker = sys.modules["distributed"].get_worker()
    except (KeyError, ValueError):
        return job
    if not (limit := worker.memory_manager.memory_limit):
        return job
    share = int(max(limit / 10, _USABLE_SHARE * limit - _WORKER_AT_REST)) // worker.state.nthreads
    return replace(job, budget=job.budget._replace(memory=min(job.budget.memory, share)))


def _tally(job: Job, folder: str | None, task: Any) -> tuple[list[tuple[Stored, str]], Seen]:
    """Each table in its narrowest type."""
    counts, seen = _within_worker(job).count_dense([task], None)
    keep = InMemory if folder is None else SpillFile(folder).keep
    narrow = map(narrowed, counts.tables)
    return [(keep(table.view(np.uint8)), table.dtype.str) for table in narrow], seen


def _sort(job: Job, folder: str, task: Any) -> tuple[SortedCounts, Seen]:
    return _within_worker(job).count_sorted([task], None, lambda: folder, to_disk=True)


def _merge_remotely(
    job: Job, runs: list[SortedCounts], executor: Executor, folder: Folder
) -> SortedCounts:
    """Each task adds up its own range of prefixes, so no process has the whole table."""
    width, ranges = (
        merge_width(job.budget, job.sorting_threads()),
        slices(PARTITIONS, PARTITIONS // _MERGE_TASKS),
    )
    while len(runs) > 1:
        some, runs = runs[:width], runs[width:]
        tasks = [[run.only(prefixes) for run in some] for prefixes in ranges]
        parts = remote_map(executor, partial(_merge, job, folder.path), tasks)
        segments = [
            own
            for part, prefixes in zip(parts, ranges, strict=True)
            for own in part.segments[prefixes]
        ]
        runs.append(SortedCounts(some[0].keys, segments))
        for run in some:
            run.delete_files()
    return runs[0]


def _merge(job: Job, folder: str, runs: list[SortedCounts]) -> SortedCounts:
    prefixes = [prefix for prefix in range(PARTITIONS) if any(run.segments[prefix] for run in runs)]
    with Workers(job.sorting_threads()) as workers:
        return sum_of(runs, runs[0].keys, SpillFile(folder), workers, prefixes)
