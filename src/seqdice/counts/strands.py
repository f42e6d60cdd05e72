"""Canonical counts from forward ones, however those are stored."""

from dataclasses import replace

from seqdice.counts.dense import DenseCounts
from seqdice.counts.kmers import KmerCounts
from seqdice.counts.local import CountingPlan
from seqdice.counts.sorted.merging import by_prefix
from seqdice.counts.sorted.sorter import Sorter
from seqdice.counts.sorted.storage import Budget
from seqdice.io.temporary import Folder
from seqdice.words import Words


def as_canonical(counts: KmerCounts, budget: Budget, threads: int | None) -> KmerCounts:
    """Each word's count added to that of its reverse complement. Words left out count as 0."""
    if isinstance(counts._store, DenseCounts) and counts.min_count == 1:
        return counts.with_strand("canonical")
    words = Words.checked(counts.k, counts.alphabet, "canonical")
    with (
        Folder(budget.temp_dir) as folder,
        CountingPlan(words, budget).room(threads, lambda: folder.path) as room,
    ):
        sorter = Sorter(words, room)

        def add(prefix: int) -> None:
            for keys, forward in counts.partition(prefix):
                sorter.add(words.counted_under(keys), forward)

        by_prefix(add, room.workers)
        store = replace(sorter.sorted_counts(min_count=1), folder=folder)
    return replace(counts, _words=words, _store=store, _budget=budget)
