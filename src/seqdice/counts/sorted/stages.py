"""Counting long words in one process, within a memory budget.

    four letters       blocks → super-k-mers → distinct words ─→ sorter → sorted counts
                                                              └→ tally
    other alphabets    blocks → words → sorter → sorted counts, or tally

A histogram needs no order. It sends to the sorter only the words of a bin that was too large to
count at once, since their counts are still to be added.
"""

from typing import NamedTuple

from seqdice.counts.histogram import Tally
from seqdice.counts.sorted.room import Room
from seqdice.counts.sorted.segments import Counts, KeySplit, SortedCounts
from seqdice.counts.sorted.sorter import Sorter
from seqdice.counts.sorted.super_kmers import SuperKmers
from seqdice.io.sequences.blocks import Seen
from seqdice.io.sequences.source import Sequences
from seqdice.words import Keys, Words


class Goal(NamedTuple):
    """The words to count, and what is wanted of them."""

    words: Words
    min_count: int = 1
    only_histogram: bool = False

    @property
    def has_super_kmers(self) -> bool:
        return self.words.alphabet.size == 4


class Outcome(NamedTuple):
    """One of `counts` and `tally` has the words, as the goal says, and the other is empty."""

    counts: SortedCounts
    tally: Tally
    seen: Seen
    had_words: bool  # before the rare ones were dropped


def read(sequences: Sequences, goal: Goal, room: Room) -> tuple[SuperKmers | Sorter, Seen]:
    """Put the input in buckets."""
    stage = SuperKmers(goal.words, room) if goal.has_super_kmers else Sorter(goal.words, room)
    coding = sequences.coding(overlap=goal.words.k - 1)
    seen = sequences.map_blocks(stage.add_block, coding, room.workers, in_order=False)
    return stage, sum(seen, Seen())


def expand(super_kmers: SuperKmers, goal: Goal, room: Room, tally: Tally) -> Sorter:
    """Count the words of super-k-mers into `tally`, or into the sorter that it returns."""
    sorter = Sorter(goal.words, room)

    def take(keys: Keys, counts: Counts, are_totals: bool) -> None:
        if are_totals and goal.only_histogram:
            tally.add(counts)
        else:
            sorter.add(keys, counts, goal.min_count if are_totals else 1)

    needs_totals = goal.only_histogram or goal.min_count > 1
    super_kmers.count(take, sorter.add_super_kmers, needs_totals)
    return sorter


def finish(sorter: Sorter, goal: Goal, tally: Tally, to_disk: bool = False) -> SortedCounts:
    """Sort the words into `tally`, or into the counts that it returns."""
    if goal.only_histogram:
        for _ in sorter.drain(lambda _, counts: tally.add(counts), goal.min_count):
            pass
        return SortedCounts.empty(KeySplit.of(goal.words.possible))
    return sorter.sorted_counts(goal.min_count, to_disk)


def count_here(sequences: Sequences, goal: Goal, room: Room) -> Outcome:
    stage, seen = read(sequences, goal, room)
    had_words = len(stage.filled_buckets()) > 0
    tally = Tally()
    sorter = expand(stage, goal, room, tally) if isinstance(stage, SuperKmers) else stage
    del stage  # with its buffers
    return Outcome(finish(sorter, goal, tally), tally, seen, had_words)
