"""The k-mer spectrum: how many words occur once, twice, and so on."""

from __future__ import annotations  # so that help() shows the names of aliases

import threading
from collections import Counter
from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from seqdice._kernels.counts.words import tally_counts
from seqdice.counts.sorted.segments import Counts
from seqdice.io.sequences.blocks import Seen
from seqdice.table import Table
from seqdice.words import Words

_COMMON_COUNTS = 1 << 10  # there is a bin ready for each count below this


class KmerHistogram(Table):
    """A table of each `count` that occurs, rising, and how many `words` have it.

    Attributes
    ----------
    k, alphabet, strand, records, letters, skipped, total, distinct, is_derived
        As for `KmerCounts`.
    """

    def __init__(self, words: Words, seen: Seen, /, **columns: ArrayLike) -> None:
        super().__init__(**columns)
        self.k, self.alphabet, self.strand = words.k, words.alphabet, words.strand
        self.records, self.letters = seen.records, seen.letters
        self.skipped = seen.positions - seen.letters
        self.total = int(self["count"] @ self["words"])
        self.distinct = int(self["words"].sum())
        self.is_derived = False

    def lines(self, caution: bool = True) -> Iterator[bytes]:
        """The text that ``seqdice count --histogram`` writes, in the layout of ``jellyfish histo``.

        Parameters
        ----------
        caution : bool
            Whether to start with a comment if these are one strand's words of reads. Nothing else
            shows that their spectrum would give twice the genome's size.

        Yields
        ------
        bytes
            Whole lines.
        """
        from seqdice.counts.spectrum.peaks import find_peak
        from seqdice.io.formats.histograms import FORWARD_MARK

        is_one_of_two = self.strand == "forward" and self.alphabet.has_strands
        if caution and is_one_of_two and find_peak(self["count"], self["words"]):
            yield f"{FORWARD_MARK}; for a genome's size, count with --strand canonical\n".encode()
        yield "".join(map("{} {}\n".format, self["count"], self["words"])).encode()


class Tally:
    """A histogram in the making. Threads may `add` at once."""

    _lock = threading.Lock()  # of the class, so that a tally pickles

    def __init__(self) -> None:
        self._common = np.zeros(_COMMON_COUNTS, np.int64)
        self._rare: Counter[int] = Counter()

    def add(self, counts: Counts) -> None:
        """Take the counts of words that it has not had."""
        words = np.zeros((_COMMON_COUNTS + 1, 4), np.int64)
        tally_counts(counts, words)
        rare = counts[counts >= _COMMON_COUNTS].tolist() if words[-1].any() else []
        with self._lock:
            self._common += words[:-1].sum(axis=1)
            self._rare.update(rare)

    def include(self, other: Tally) -> None:
        self._common += other._common
        self._rare += other._rare

    def histogram(self, words: Words, seen: Seen, min_count: int) -> KmerHistogram:
        common = np.flatnonzero(self._common)
        rare = np.array(sorted(self._rare.items()), np.int64).reshape(-1, 2)
        counts = np.append(common, rare[:, 0])
        numbers = np.append(self._common[common], rare[:, 1])
        kept = counts >= min_count
        return KmerHistogram(words, seen, count=counts[kept], words=numbers[kept])
