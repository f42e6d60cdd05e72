"""The last stage for long words: they wait by prefix, and each prefix is sorted in the cache."""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import TypeVar

import numpy as np

from seqdice import _kernels
from seqdice.counts.sorted.buckets import BucketNumbers, Buckets, Contents, TraysByShelf
from seqdice.counts.sorted.room import Room, Scratch
from seqdice.counts.sorted.segments import (
    PREFIX_BITS,
    Counts,
    KeySplit,
    Segment,
    SortedCounts,
    segments_of,
)
from seqdice.counts.sorted.staging import Staging
from seqdice.counts.sorted.storage import Arena
from seqdice.counts.sorted.trays import BUCKETS, Edges, Entries
from seqdice.errors import InputError
from seqdice.io.sequences.blocks import Block, Seen
from seqdice.parallel import slices
from seqdice.words import KEY, Keys, Words

Result = TypeVar("Result")

_NARROWEST_ENTRY = 5  # bytes, that the kernels can store
_MOST_STAGED = 1 << 20  # words that a thread collects before it puts them in buckets
_ENTRIES_AT_ONCE = 1 << 19


class _WordFormat:
    """An entry is a word's suffix, and then its weight."""

    deepest = None  # a bucket ends up with one word, whose entries merge into a few
    lot_scale = 2

    def __init__(self, words: Words, scratch: Scratch) -> None:
        split = KeySplit.of(words.possible)
        self.may_repeat = words.alphabet.size != 4  # or else super-k-mers have merged the repeats
        self._weight_bits = _kernels.sorting.BITS_BELOW_SUFFIX
        self._shift = split.shift
        self._scratch = scratch
        self.width = max(_NARROWEST_ENTRY, split.bytes_per_word)

    def are_unweighted(self, entries: Entries) -> bool:
        return _kernels.shelving.are_unweighted(entries)

    def merge(self, entries: Entries, edges: Edges) -> None:
        spare = self._scratch("spare", np.uint64, 2, len(entries))
        _kernels.sorting.merge_entries(entries.ravel(), edges, self._shift, spare)

    def finer_buckets(self, entries: Entries, depth: int) -> BucketNumbers:
        below = max(0, self._shift - depth * PREFIX_BITS)
        return (entries.ravel() >> (below + self._weight_bits)).astype(np.uint16) & np.uint16(
            BUCKETS - 1
        )


class Sorter:
    """Threads add words with counts, in any order and any number of times."""

    def __init__(self, words: Words, room: Room, trays: TraysByShelf | None = None) -> None:
        self._words = words
        self._room = room
        self._split = KeySplit.of(words.possible)
        self._scratch = Scratch()
        self._most_at_once = min(_ENTRIES_AT_ONCE, room.largest_lot // 2)
        self._staging = Staging(
            Buckets(_WordFormat(words, room.scratch), room, trays),
            lanes=1,
            enough=min(_MOST_STAGED, room.largest_lot // 2),
            most_at_once=self._most_at_once,
        )

    def filled_buckets(self) -> Buckets:
        """Put in them what is still staged. No thread may still be adding."""
        return self._staging.finished()

    def add(self, keys: Keys, counts: Counts, min_count: int = 1) -> None:
        """Take those of these words whose count here is at least `min_count`."""
        while len(keys):
            taken, made = _kernels.sorting.make_entries(
                keys, counts, min_count, self._split.shift, *self._staging.vacancy()
            )
            if not taken:  # an entry stands for about 2⁴⁰ at most
                raise InputError(f"A count of {counts[0]:,} is too large to sort in this memory.")
            self._staging.keep(made)
            keys, counts = keys[taken:], counts[taken:]

    def add_super_kmers(self, super_kmers: Entries) -> None:
        """Take every word of these, as often as it occurs."""
        kernel, k, shift = _kernels.super_kmers, self._words.k, self._split.shift
        strand = self._words.strand_number
        most_entries = kernel.most_words(k) * (2 if self._words.strand == "both" else 1)
        for part in slices(len(super_kmers), self._most_at_once // most_entries):
            vacancy = self._staging.vacancy()
            self._staging.keep(kernel.list_entries(super_kmers[part], k, strand, shift, *vacancy))

    def add_block(self, block: Block) -> Seen:
        """Take every word that ends in this block, for an alphabet with no first stage."""
        keys = self._scratch("keys", KEY, len(block.codes) + 1)
        edges = np.empty(2, np.int64)
        _kernels.sorting.list_words(
            block.codes,
            starts=np.array([0]),
            stops=np.array([len(block.codes)]),
            k=self._words.k,
            size=self._words.alphabet.size,
            canonical=False,
            keys=keys,
            edges=edges,
        )
        self.add(keys[: edges[1]], np.ones(edges[1], np.uint64))
        return block.seen

    def drain(
        self, job: Callable[[Keys, Counts], Result], min_count: int
    ) -> Iterator[tuple[int, Result]]:
        """Run `job` in threads on sorted lists. Yield each one's prefix and result.

        The lists of one prefix come in order.
        """
        shift = self._split.shift

        def sort(contents: Contents) -> list[tuple[int, Result]]:
            results = []
            for prefix, (start, stop) in enumerate(
                pairwise(contents.edges.tolist()), contents.first
            ):
                if start == stop:
                    continue
                keys = contents.entries.ravel()[start:stop]
                counts = self._room.scratch("spare", np.uint64, stop - start)
                if distinct := _kernels.sorting.add_entries(keys, shift, prefix, min_count, counts):
                    results.append((prefix, job(keys[:distinct], counts[:distinct])))
            return results

        for results in self.filled_buckets().drain(sort):
            yield from results

    def sorted_counts(self, min_count: int, to_disk: bool = False) -> SortedCounts:
        """The result, in memory if it is sure to fit. It takes the place of the entries."""
        split = self._split
        # A large count waits as several entries, which leaves about the room that it needs.
        most_bytes = split.most_bytes(len(self.filled_buckets()))
        stays_in_memory = most_bytes <= self._room.limit and not to_disk
        sink = Arena(self._room.slabs, most_bytes) if stays_in_memory else self._room.new_file()
        result = SortedCounts.empty(split)

        def store(keys: Keys, counts: Counts) -> list[Segment]:
            return segments_of([(keys, counts)], sink)

        for prefix, segments in self.drain(store, min_count):
            result.segments[prefix] += segments
        return result
