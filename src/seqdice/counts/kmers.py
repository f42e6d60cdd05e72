"""The table of k-mer counts."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, Self, overload

import numpy as np

from seqdice._kernels.io.text import count_lines
from seqdice.alphabet import Alphabet
from seqdice.checks import whole_number
from seqdice.counts import archived as saving
from seqdice.counts.dense import DenseCounts, pooled
from seqdice.counts.sorted.segments import (
    PARTITIONS,
    Counted,
    KeySplit,
    SortedCounts,
    sink_for,
    sum_of,
)
from seqdice.counts.sorted.storage import Budget
from seqdice.errors import InputError
from seqdice.io.archive import Archive, Contents, Saveable, alphabet_meta
from seqdice.io.sequences.blocks import Seen
from seqdice.io.temporary import Folder
from seqdice.machine import require_memory
from seqdice.parallel import Workers
from seqdice.table import Table
from seqdice.words import (
    Keys,
    Strand,
    check_length,
    check_strand,
    other_strand,
    spelled,
    word_indices,
)

_LINES_AT_ONCE = 1 << 14


@dataclass(frozen=True, eq=False, repr=False)
class KmerCounts(Saveable):
    """Exact 64-bit counts of the words of k letters, made by `count_kmers` or `load`.

    Small k has a dense table, which also holds every shorter length. Large k has a sorted list,
    which may be on disk. Words seen fewer than `min_count` times count as 0.

    >>> from seqdice import count_kmers
    >>> counts = count_kmers(b"GATTACANGAT", 3)
    >>> counts["GAT"], counts.total, counts.distinct, counts.skipped
    (2, 6, 5, 1)
    >>> counts.shorter(1).to_numpy()
    array([4, 1, 2, 3], dtype=uint64)
    """

    k: int
    alphabet: Alphabet
    strand: Strand
    _store: DenseCounts | SortedCounts
    _seen: Seen
    _budget: Budget = field(default_factory=Budget.of)
    min_count: int = 1

    @property
    def records(self) -> int:
        return self._seen.records

    @property
    def letters(self) -> int:
        """The valid letters that were read."""
        return self._seen.letters

    @property
    def skipped(self) -> int:
        """The positions that broke words: ambiguity letters, gaps and skipped lower case."""
        return self._seen.positions - self._seen.letters

    @cached_property
    def total(self) -> int:
        if self.min_count == 1:
            return self._store.total
        return sum(int(counts.sum()) for _, counts in self.blocks())

    @cached_property
    def distinct(self) -> int:
        if self.min_count == 1:
            return self._store.distinct
        return sum(len(words) for words, _ in self.blocks())

    def __repr__(self) -> str:
        return (
            f"<KmerCounts k={self.k}, {self.alphabet}, {self.strand}: "
            f"{self.total:,} words, {self.distinct:,} distinct>"
        )

    @overload
    def __getitem__(self, words: str) -> int: ...  # type: ignore[overload-overlap]
    @overload
    def __getitem__(self, words: Iterable[str]) -> Keys: ...
    def __getitem__(self, words: str | Iterable[str]) -> int | Keys:
        """The count of a word, or an array for many. Either orientation finds a canonical word."""
        if isinstance(words, str):
            return int(self.lookup([words])[0])
        if not isinstance(words, Iterable) or isinstance(words, bytes):
            raise InputError(f"Look up a str of {self.k} letters, or many; got {words!r}.")
        return self.lookup(words)

    def lookup(self, words: Iterable[Any]) -> Keys:
        """The counts of many words, given as text or as the numbers that `blocks` yields."""
        given = words if isinstance(words, np.ndarray) else np.array(list(words), object)
        if given.dtype.kind in "iu" or (given.size and isinstance(given.flat[0], int | np.integer)):
            if given.size and not 0 <= int(given.min()) <= int(given.max()) < self._words:
                raise InputError(f"Words of {self.k} letters are numbered 0 to {self._words - 1}.")
            indices = given.astype(np.uint64).ravel()
        else:
            indices = word_indices(given.astype(str).ravel(), self.k, self.alphabet)
        if self.strand == "canonical":
            indices = np.minimum(indices, other_strand(indices, self.k))
        counts = self._store.lookup(indices).reshape(given.shape)
        return counts * (counts >= self.min_count)

    def __contains__(self, word: str) -> bool:
        return self[word] > 0

    __iter__ = None  # or Python would try counts[0], counts[1], ...

    @property
    def _words(self) -> int:
        return int(self.alphabet.size**self.k)

    def partition(self, prefix: int) -> Iterator[Counted]:
        """`blocks`, for one of 1,024 consecutive ranges of words."""
        for words, counts in self._store.partition(prefix):
            if self.min_count == 1:
                yield words, counts
            elif (often := counts >= self.min_count).any():
                yield words[often], counts[often]

    def blocks(self) -> Iterator[Counted]:
        """Arrays of word numbers, in alphabet order, and of their counts; zeros are left out."""
        for prefix in range(min(PARTITIONS, self._words)):
            yield from self.partition(prefix)

    def spell(self, words: Keys) -> Any:
        """Word numbers as an array of str."""
        return spelled(words, self.k, self.alphabet)

    def to_numpy(self) -> Keys:
        """All Aᵏ counts in alphabet order, read-only. A word that is not canonical has 0."""
        if isinstance(self._store, DenseCounts) and self.min_count == 1:
            return self._store.tables[-1]
        require_memory(
            8 * self._words, f"An array of all words of {self.k} letters, unlike .blocks(),"
        )
        table = np.zeros(self._words, np.uint64)
        for words, counts in self.blocks():
            table[words] = counts
        table.flags.writeable = False
        return table

    def histogram(self) -> Table:
        """For each `count` that occurs, how many `words` have it."""
        cap = 1 << 12
        small, large = np.zeros(cap, np.int64), [np.empty(0, np.int64)]
        for _, unsigned in self.blocks():
            counts = unsigned.view(np.int64)
            small += np.bincount(np.minimum(counts, cap), minlength=cap)[:cap]
            large.append(counts[counts >= cap])
        values, times = np.unique(np.concatenate(large), return_counts=True)
        return Table(
            count=np.r_[np.flatnonzero(small), values], words=np.r_[small[small > 0], times]
        )

    def at_least(self, min_count: int) -> "KmerCounts":
        """Without the words that were seen fewer times."""
        return replace(self, min_count=max(self.min_count, whole_number(min_count, "min_count", 1)))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, KmerCounts) or self._difference(other):
            return False
        return self.distinct == other.distinct and all(
            np.array_equal(other.lookup(words), counts) for words, counts in self.blocks()
        )

    def _difference(self, other: "KmerCounts") -> str | None:
        for setting in ("k", "alphabet", "strand"):
            if (ours := getattr(self, setting)) != (theirs := getattr(other, setting)):
                return f"{setting}: {ours}, {theirs}"
        return None

    def __add__(self, other: "KmerCounts") -> "KmerCounts":
        if not isinstance(other, KmerCounts):
            return NotImplemented
        return self._plus(other, threads=None)

    def _plus(self, other: "KmerCounts", threads: int | None) -> "KmerCounts":
        if difference := self._difference(other):
            raise InputError(f"Cannot add counts that differ in {difference}.")
        if self.min_count > 1 or other.min_count > 1:
            raise InputError("Counts that have lost their rare words do not add. Add, then filter.")
        if (seen := self._seen + other._seen).positions >= 2**62:
            raise InputError("The sum of these counts does not fit in 64 bits.")
        ours, theirs = self._store, other._store
        budget = min(self._budget, other._budget, key=lambda own: own.memory)
        if isinstance(ours, DenseCounts) and isinstance(theirs, DenseCounts):
            return replace(
                self, _store=DenseCounts([*map(np.add, ours.tables, theirs.tables)]), _seen=seen
            )
        keys = KeySplit.of(self._words)
        with Folder(budget.temp_dir) as folder, Workers(threads) as workers:
            sink = sink_for(self.distinct + other.distinct, keys, budget, folder)
            store = replace(sum_of([self, other], keys, sink, workers), folder=folder)
        return replace(self, _store=store, _seen=seen, _budget=budget)

    def __radd__(self, zero: Literal[0]) -> Self:
        """Lets the built-in `sum` start."""
        return self if zero == 0 else NotImplemented

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds the counts themselves, even if they are on disk."""
        store = self._store
        return self.__dict__ | {
            "_store": store.in_memory() if isinstance(store, SortedCounts) else store
        }

    def _tables(self) -> DenseCounts:
        if not isinstance(self._store, DenseCounts) or self.min_count > 1:
            raise InputError(
                "Only a dense table with all its words holds shorter words and both strands. "
                "Count again with a smaller k, no minimum count, and enough memory."
            )
        return self._store

    def shorter(self, k: int) -> "KmerCounts":
        """What counting the same input with this smaller k gives."""
        if whole_number(k, "k", 1) > self.k:
            raise InputError(f"These counts have words of up to {self.k} letters; {k} are needed.")
        return (
            self
            if k == self.k
            else replace(self, k=k, _store=DenseCounts(self._tables().tables[:k]))
        )

    def with_strand(self, strand: Strand) -> "KmerCounts":
        """Forward counts as canonical or both-strand counts."""
        check_strand(strand, self.alphabet)
        if strand == self.strand:
            return self
        if self.strand != "forward":
            raise InputError(f"Cannot turn counts of strand {self.strand!r} into {strand!r}.")
        tables = [table.copy() for table in self._tables().tables]
        return replace(self, strand=strand, _store=pooled(tables, strand))

    def lines(self, threads: int | None = None) -> Iterator[bytes]:
        """``word<TAB>count`` lines in alphabet order, many at a time, with zeros left out."""
        letters = self.alphabet.letters.encode()

        def spell(block: Counted) -> bytes:
            text = np.empty(len(block[0]) * (self.k + 22), np.uint8)
            return text[: count_lines(*block, self.k, letters, text)].tobytes()

        with Workers(1 if self.distinct < _LINES_AT_ONCE else threads) as workers:
            yield from workers.map(spell, self.blocks())

    def _to_archive(self) -> Contents:
        meta = {"k": self.k, "strand": self.strand, "min_count": self.min_count}
        meta |= {"records": self.records, "positions": self._seen.positions, "valid": self.letters}
        if isinstance(self._store, DenseCounts) and self.min_count == 1:
            arrays = saving.dense_arrays(self._store)
        else:
            arrays = saving.sorted_arrays(self, KeySplit.of(self._words))
        return meta | alphabet_meta(self.alphabet), arrays

    @classmethod
    def _from_archive(
        cls, archive: Archive, budget: Budget | None = None, whole: bool = True
    ) -> Self:
        alphabet, meta, budget = archive.alphabet, archive.meta, budget or Budget.of()
        check_strand(meta["strand"], alphabet)
        k = check_length(meta["k"], alphabet)
        read: Any = saving.read_sorted if "suffixes" in archive.arrays else saving.read_dense
        # Adding two dense tables takes room for three.
        if (
            read is saving.read_dense
            and not whole
            and 32 * alphabet.size**k > max(budget.memory, 1 << 25)
        ):
            read = saving.read_dense_as_sorted
        seen = Seen(*(int(meta[key]) for key in ("records", "positions", "valid")))
        store = read(archive, alphabet.size, k, budget)
        return cls(k, alphabet, meta["strand"], store, seen, budget, int(meta["min_count"]))
