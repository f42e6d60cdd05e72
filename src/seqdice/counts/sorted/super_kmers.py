"""The first stage for long DNA words: from blocks to super-k-mers, and on to distinct words.

_kernels/counts/super_kmers.pyx explains the method.
"""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray

from seqdice import _kernels
from seqdice.counts.sorted.buckets import BucketNumbers, Buckets, Contents, TraysByShelf
from seqdice.counts.sorted.payoff import Payoff
from seqdice.counts.sorted.room import Room, Scratch
from seqdice.counts.sorted.segments import Counts
from seqdice.counts.sorted.staging import Staging
from seqdice.counts.sorted.trays import BUCKETS, Edges, Entries
from seqdice.io.sequences.blocks import Block, Seen
from seqdice.parallel import slices
from seqdice.words import KEY, Keys, Words

WordSink = Callable[[Keys, Counts, bool], None]
"""Takes words in no order, their counts, and whether those are the totals of distinct words."""

_MOST_STAGED = 1 << 18  # super-k-mers that a thread collects before it puts them in buckets
_LETTERS_AT_ONCE = 1 << 19
_WORDS_AT_ONCE = 1 << 19
_PIECE_OF_A_BIN = 1 << 13  # super-k-mers
_SWOLLEN = 2  # times the median bucket; few are so large in a genome without satellites
_LARGE_BY_CHANCE = 100  # super-k-mers that a bucket of a small input may have without any repeat


class _SuperKmerFormat:
    width = 16
    lot_scale = 1
    may_repeat = True
    deepest = 1  # into its bins

    def __init__(self, scratch: Scratch) -> None:
        self._scratch = scratch

    def are_unweighted(self, entries: Entries) -> bool:
        return False  # a byte in 16 is not worth leaving out

    def merge(self, entries: Entries, edges: Edges) -> Edges:
        """This also puts them in order of bins, and returns the edges of those."""
        size, scratch = len(entries), self._scratch
        bin_edges = np.empty(size + 1, np.int64)  # of which little is touched
        bins = _kernels.super_kmers.merge(
            entries,
            edges,
            bin_edges,
            spare=scratch("spare", np.uint64, size, 2),
            sums=scratch("sums", np.uint64, size),
            scratch=scratch("slots", np.uint32, 6 * size),
        )
        return bin_edges[: bins + 1]

    def finer_buckets(self, entries: Entries, depth: int) -> BucketNumbers:
        bins = entries[:, 1] >> _kernels.super_kmers.BITS_BELOW_BIN
        return bins.astype(np.uint16) & np.uint16(BUCKETS - 1)


def _are_swollen(sizes: NDArray[np.int64]) -> NDArray[np.bool_]:
    """Which buckets of these sizes are far larger than most that have anything."""
    filled = sizes[sizes > 0]  # a cluster's worker has only a range of the buckets
    median = float(np.median(filled)) if len(filled) else 0
    return sizes > max(_SWOLLEN * median, _LARGE_BY_CHANCE)


class SuperKmers:
    """Threads add blocks, and then `count` hands on their words."""

    def __init__(self, words: Words, room: Room, trays: TraysByShelf | None = None) -> None:
        self._words = words
        self._room = room
        self._format = _SuperKmerFormat(room.scratch)
        self._staging = Staging(
            Buckets(self._format, room, trays),
            lanes=2,
            enough=min(_MOST_STAGED, room.largest_lot // 4),
            most_at_once=_LETTERS_AT_ONCE + words.k,
        )
        self._either_strand = words.strand != "forward"
        self._most_words = min(_WORDS_AT_ONCE, room.largest_lot)
        self._batch_size = self._most_words // _kernels.super_kmers.most_words(words.k)
        self._scratch = Scratch()

    def add_block(self, block: Block) -> Seen:
        """Take the words that end in this block. Its lead is k − 1 codes."""
        k = self._words.k
        for start in range(0, len(block.codes) - k + 1, _LETTERS_AT_ONCE):
            codes = block.codes[start : start + _LETTERS_AT_ONCE + k - 1]
            vacancy = self._staging.vacancy()
            self._staging.keep(_kernels.super_kmers.cut(codes, k, self._either_strand, *vacancy))
        return block.seen

    def filled_buckets(self) -> Buckets:
        """Put in them what is still staged. No thread may still be adding."""
        return self._staging.finished()

    def count(
        self, sink: WordSink, uncounted: Callable[[Entries], None], needs_totals: bool
    ) -> None:
        """Give every word to `sink`, from several threads.

        A genome's words are nearly all distinct, so counting them here gains nothing, unless the
        sink `needs_totals`. Their super-k-mers then go to `uncounted` instead. But a satellite
        swells a few buckets, of which the others tell nothing, so those are always counted.
        """
        buckets, counting = self.filled_buckets(), Payoff()
        is_swollen = _are_swollen(buckets.sizes())

        def hand_on(contents: Contents) -> None:
            if is_swollen[contents.buckets].any():
                self._count_into(sink, contents)
            elif (needs_totals and contents.is_whole) or counting.is_worth_trying():
                words = _kernels.super_kmers.words_in_all(contents.entries)
                counting.record(words, self._count_into(sink, contents))
            else:
                uncounted(contents.entries)

        for _ in buckets.drain(hand_on):
            pass

    def _count_into(self, sink: WordSink, contents: Contents) -> int:
        """Return how many words are distinct."""
        bin_edges = self._format.merge(contents.entries, contents.edges)
        size = self._most_words + _kernels.super_kmers.SPARE_WORDS
        keys, counts = self._scratch("keys", KEY, size), self._scratch("counts", np.uint64, size)
        k, in_all = self._words.k, 0
        for edges, has_whole_bins in self._batches(bin_edges):
            slots = self._room.scratch("slots", np.uint32, 6 * len(keys))
            distinct = _kernels.super_kmers.count(
                contents.entries, edges, k, self._either_strand, keys, counts, slots
            )
            self._give(
                sink, keys[:distinct], counts[:distinct], contents.is_whole and has_whole_bins
            )
            in_all += distinct
        return in_all

    def _batches(self, bin_edges: Edges) -> Iterator[tuple[Edges, bool]]:
        """The edges of as many bins as the buffers hold, or else of a piece of one, and which."""
        most = self._batch_size
        first = 0
        while first < len(bin_edges) - 1:
            start = int(bin_edges[first])
            last = int(bin_edges.searchsorted(start + most, "right")) - 1
            if last > first:
                yield bin_edges[first : last + 1], True
            else:
                last += 1
                # Smaller than they might be, since one bin's words should fit the cache.
                for piece in slices(int(bin_edges[last]) - start, min(most, _PIECE_OF_A_BIN)):
                    yield start + np.array([piece.start, piece.stop]), False
            first = last

    def _give(self, sink: WordSink, keys: Keys, counts: Counts, are_totals: bool) -> None:
        if self._words.strand == "both":
            # Each of a pair gets its count, and so a palindrome twice that.
            others = self._words.other_strand(keys)
            is_palindrome = others == keys
            counts[is_palindrome] *= 2
            sink(others[~is_palindrome], counts[~is_palindrome], are_totals)
        sink(keys, counts, are_totals)
