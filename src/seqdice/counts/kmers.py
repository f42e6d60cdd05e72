"""The table of k-mer counts."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, Self, Unpack, overload

import numpy as np
from numpy.typing import NDArray

from seqdice._kernels.io.text import count_lines
from seqdice.alphabet import Alphabet
from seqdice.checks import whole_number
from seqdice.counts import archived
from seqdice.counts.coverage import counts_along, coverage_of
from seqdice.counts.dense import DenseCounts, pooled
from seqdice.counts.histogram import KmerHistogram, Tally
from seqdice.counts.index import Finder, IndexCache
from seqdice.counts.orientation import meet_on_opposite_strands
from seqdice.counts.sorted.merging import Rule, aligned, merged, stored
from seqdice.counts.sorted.segments import (
    PARTITIONS,
    Counted,
    Counts,
    KeySplit,
    SortedCounts,
)
from seqdice.counts.sorted.storage import Budget
from seqdice.errors import InputError
from seqdice.io.archive import Archive, Contents, Saveable, alphabet_meta
from seqdice.io.sequences.blocks import Seen
from seqdice.io.sequences.inputs import is_path, letters_or_file
from seqdice.io.sequences.options import LocalOptions, lists_options
from seqdice.io.sequences.source import Sequences, Source
from seqdice.machine import require_memory
from seqdice.notes import warn
from seqdice.parallel import Workers
from seqdice.table import Table
from seqdice.words import KEY, Keys, Strand, Words

_LINES_AT_ONCE = 1 << 14
_BYTES_AFTER_A_WORD = 22  # a tab, 20 digits and a line end
_SHORT = 1 << 19  # letters
_ALWAYS_READ_DENSE = 1 << 25  # bytes


@dataclass(frozen=True, eq=False, repr=False)
class KmerCounts(Saveable):
    """Exact 64-bit counts of the words of k letters, made by `count_kmers` or `load`.

    ``counts["GAT"]`` is a word's count, ``counts[words]`` an array of them, and ``a + b`` the
    counts of both inputs. As with `collections.Counter`, ``a & b`` has each word's smaller count,
    ``a | b`` its larger one, and ``a - b`` the difference where that is positive.

    Small k has a dense table, which also holds every shorter length. Large k has a sorted list,
    which may be on disk.

    Attributes
    ----------
    min_count : int
        Words that were seen fewer times count as 0.
    is_derived : bool
        Whether they come from ``&``, ``|``, ``-``, `within`, `without` or `between`. Such counts
        describe no one input. So they have no shorter words and cannot be fitted, and their
        `records`, `letters` and `skipped` are 0.

    Examples
    --------
    >>> from seqdice import count_kmers
    >>> counts = count_kmers(b"GATTACANGAT", 3)
    >>> counts["GAT"], counts.total, counts.distinct, counts.skipped
    (2, 6, 5, 1)
    """

    _words: Words
    _store: DenseCounts | SortedCounts
    _seen: Seen
    _budget: Budget
    min_count: int = 1
    is_derived: bool = False

    @property
    def k(self) -> int:
        """The length of a word."""
        return self._words.k

    @property
    def alphabet(self) -> Alphabet:
        """The letters, whose order is that of the words."""
        return self._words.alphabet

    @property
    def strand(self) -> Strand:
        """How a word and its reverse complement were counted: "forward", "canonical" or "both"."""
        return self._words.strand

    @property
    def records(self) -> int:
        """How many records were read."""
        return self._seen.records

    @property
    def letters(self) -> int:
        """How many valid letters were read."""
        return self._seen.letters

    @property
    def skipped(self) -> int:
        """How many positions broke words: ambiguous letters, gaps and skipped lower case."""
        return self._seen.positions - self._seen.letters

    @cached_property
    def total(self) -> int:
        """The sum of the counts."""
        if self.min_count == 1:
            return self._store.total
        return sum(int(counts.sum()) for _, counts in self.blocks())

    @cached_property
    def distinct(self) -> int:
        """How many words have a count above 0."""
        if self.min_count == 1:
            return self._store.distinct
        return sum(len(keys) for keys, _ in self.blocks())

    def __repr__(self) -> str:
        derived = ", derived" if self.is_derived else ""
        return (
            f"<KmerCounts {self._words}{derived}: {self.total:,} words, {self.distinct:,} distinct>"
        )

    @overload
    def __getitem__(self, words: str) -> int: ...  # type: ignore[overload-overlap]
    @overload
    def __getitem__(self, words: Iterable[str]) -> Counts: ...
    def __getitem__(self, words: str | Iterable[str]) -> int | Counts:
        if isinstance(words, str):
            return int(self.lookup([words])[0])
        if not isinstance(words, Iterable) or isinstance(words, bytes):
            raise InputError(f"Look up a str of {self.k} letters, or many; got {words!r}.")
        return self.lookup(words)

    def __contains__(self, word: str) -> bool:
        return self[word] > 0

    __iter__ = None  # or Python would try counts[0], counts[1], ...

    def lookup(self, words: Iterable[Any]) -> Counts:
        """The counts of many words. Either orientation finds a canonical word.

        Parameters
        ----------
        words : array-like of str, or of int
            Words of k letters, or their keys as `blocks` yields them.

        Returns
        -------
        array of uint64
            Of the same shape.
        """
        given = words if isinstance(words, np.ndarray) else np.array(list(words), object)
        if given.dtype.kind in "iu" or (given.size and isinstance(given.flat[0], int | np.integer)):
            last = self._words.possible - 1
            if given.size and not 0 <= int(given.min()) <= int(given.max()) <= last:
                raise InputError(f"Words of {self.k} letters are numbered 0 to {last}.")
            keys = given.astype(KEY).ravel()
        else:
            keys = self._words.keys_of(given.astype(str).ravel())
        counts = self._store.lookup(self._words.counted_under(keys)).reshape(given.shape)
        return counts * (counts >= self.min_count)

    @lists_options
    def along(self, sequence: Source, **options: Unpack[LocalOptions]) -> Counts:
        """The count of the word that starts at each position of one sequence.

        Parameters
        ----------
        sequence : str or sequences
            Its letters, or any source of one record that `Sequences` takes.
        skip_masked, threads, max_memory, progress
            As for `Sequences`.

        Returns
        -------
        array of uint64, as long as the sequence
            0 where there is no valid word, and so at the last k − 1 positions.

        Examples
        --------
        >>> from seqdice import count_kmers
        >>> count_kmers(b"GATTAGAT", 3).along("CGATTNGAT").tolist()
        [0, 2, 1, 0, 0, 0, 2, 0, 0]
        """
        sequence = letters_or_file(sequence)
        sequences = Sequences(sequence, self.alphabet, **options)
        finder = Finder(self, sequences)
        if isinstance(sequence, str | bytes) and not is_path(sequence) and len(sequence) < _SHORT:
            sequences = sequences.changed(threads=1)  # starting more would take longer than the job
        return counts_along(finder, sequences)

    @lists_options
    def coverage(self, source: Source, **options: Unpack[LocalOptions]) -> Table:
        """How many of each record's words are in this table, and their median count.

        Parameters
        ----------
        source : sequences
            Any source that `Sequences` takes. Forward counts find only words of the same strand.
        skip_masked, threads, max_memory, progress
            As for `Sequences`.

        Returns
        -------
        Table
            A row for each `record`. `words` is how many positions start a valid word, and `found`
            how many of those have a count above 0. The `median` is over all of them, or else NaN.

        Examples
        --------
        >>> from seqdice import count_kmers
        >>> count_kmers(b"GATTAGAT", 3).coverage({"a": "CGATT", "b": "GA"})
        record  words  found  median
        a           3      2       1
        b           0      0     nan
        """
        sequences = Sequences(source, self.alphabet, **options)
        return coverage_of(Finder(self, sequences), sequences)

    @cached_property
    def _index_cache(self) -> IndexCache:
        return IndexCache()

    def blocks(self) -> Iterator[Counted]:
        """Go through the words that occur, in alphabet order and in bounded memory.

        Yields
        ------
        keys : array of uint64
            Each word's place among all words of k letters. `spell` gives their text.
        counts : array of uint64
            Of the same length.
        """
        for prefix in range(min(PARTITIONS, self._words.possible)):
            yield from self.partition(prefix)

    def partition(self, prefix: int) -> Iterator[Counted]:
        """`blocks`, for one of 1,024 consecutive ranges of words, so that threads can share them.

        Parameters
        ----------
        prefix : int
            From 0 to 1,023: the highest ten bits of the keys.

        Yields
        ------
        keys, counts : arrays of uint64
        """
        for keys, counts in self._store.partition(prefix):
            if self.min_count == 1:
                yield keys, counts
            elif (often := counts >= self.min_count).any():
                yield keys[often], counts[often]

    def spell(self, words: Keys) -> NDArray[np.str_]:
        """The text of words.

        Parameters
        ----------
        words : array of int, of shape (n,)
            Their keys, as `blocks` yields them.

        Returns
        -------
        array of str, of shape (n,)
        """
        return self._words.spell(words)

    def to_numpy(self) -> Counts:
        """The count of every possible word, in alphabet order. A word that is not canonical has 0.

        Returns
        -------
        array of uint64, of shape (A**k,)
            Read-only. It is refused if it would not fit in memory.
        """
        if isinstance(self._store, DenseCounts) and self.min_count == 1:
            return self._store.tables[-1]
        what = f"An array of all words of {self.k} letters, unlike .blocks(),"
        require_memory(8 * self._words.possible, what)
        table = np.zeros(self._words.possible, np.uint64)
        for keys, counts in self.blocks():
            table[keys] = counts
        table.flags.writeable = False
        return table

    def lines(self, threads: int | None = None) -> Iterator[bytes]:
        """The text that ``seqdice count`` writes: ``word<TAB>count`` for each word that occurs.

        Parameters
        ----------
        threads
            As for `Sequences`.

        Yields
        ------
        bytes
            Many whole lines at a time, in alphabet order.
        """
        letters = self.alphabet.letters.encode()

        def spell(counted: Counted) -> bytes:
            keys, counts = counted
            text = np.empty(len(keys) * (self.k + _BYTES_AFTER_A_WORD), np.uint8)
            return text[: count_lines(keys, counts, self.k, letters, text)].tobytes()

        with Workers(1 if self.distinct < _LINES_AT_ONCE else threads) as workers:
            yield from workers.map(spell, self.blocks())

    def histogram(self) -> KmerHistogram:
        """The k-mer spectrum. `kmer_histogram`, given this strand, needs no table for it.

        Returns
        -------
        KmerHistogram
            A table of each `count` that occurs, rising, and how many `words` have it.
        """
        tally = Tally()
        for _, counts in self.blocks():
            tally.add(counts)
        histogram = tally.histogram(self._words, self._seen, self.min_count)
        histogram.is_derived = self.is_derived
        return histogram

    def at_least(self, min_count: int) -> "KmerCounts":
        """These counts without the rare words. They can then be neither added nor fitted.

        Parameters
        ----------
        min_count : int
            The smallest count to keep.

        Returns
        -------
        KmerCounts
        """
        return replace(self, min_count=max(self.min_count, whole_number(min_count, "min_count", 1)))

    def shorter(self, k: int) -> "KmerCounts":
        """Exactly what counting the same input with a smaller k gives. It needs a dense table.

        Parameters
        ----------
        k : int
            From 1 to the present length.

        Returns
        -------
        KmerCounts

        Examples
        --------
        >>> from seqdice import count_kmers
        >>> count_kmers(b"GATTACANGAT", 3).shorter(1).to_numpy()
        array([4, 1, 2, 3], dtype=uint64)
        """
        if (k := whole_number(k, "k", 1)) > self.k:
            raise InputError(f"These counts have words of up to {self.k} letters; {k} are needed.")
        if k == self.k:
            return self
        store = DenseCounts(self._require_dense().tables[:k])
        return replace(self, _words=self._words.of_length(k), _store=store)

    def with_strand(self, strand: Strand) -> "KmerCounts":
        """Exactly what counting the same input on this strand gives, from a dense forward table.

        Parameters
        ----------
        strand : {"forward", "canonical", "both"}
            As for `count_kmers`.

        Returns
        -------
        KmerCounts
        """
        words = Words.checked(self.k, self.alphabet, strand)
        if strand == self.strand:
            return self
        if self.strand != "forward":
            raise InputError(f"Cannot turn counts of strand {self.strand!r} into {strand!r}.")
        tables = [table.copy() for table in self._require_dense().tables]
        return replace(self, _words=words, _store=pooled(tables, strand))

    def _require_one_input(self) -> None:
        if self.is_derived:
            raise InputError(
                "These counts were made by combining or selecting words, and no longer describe "
                "one input. So they have no shorter words or other strand, and cannot be fitted."
            )

    def _require_dense(self) -> DenseCounts:
        self._require_one_input()
        if not isinstance(self._store, DenseCounts) or self.min_count > 1:
            raise InputError(
                "Only a dense table with all its words holds shorter words and both strands. "
                "Count again with a smaller k, no minimum count, and enough memory."
            )
        return self._store

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, KmerCounts) or self._words != other._words:
            return False
        return self.distinct == other.distinct and all(
            np.array_equal(other.lookup(keys), counts) for keys, counts in self.blocks()
        )

    def __add__(self, other: "KmerCounts") -> "KmerCounts":
        return self._combined(other, "sum") if isinstance(other, KmerCounts) else NotImplemented

    def __radd__(self, zero: Literal[0]) -> Self:
        """Lets the built-in `sum` start."""
        return self if zero == 0 else NotImplemented

    def __and__(self, other: "KmerCounts") -> "KmerCounts":
        return self._as_sets(other, "intersection")

    def __or__(self, other: "KmerCounts") -> "KmerCounts":
        return self._as_sets(other, "union")

    def __sub__(self, other: "KmerCounts") -> "KmerCounts":
        return self._as_sets(other, "difference")

    def within(self, other: "KmerCounts") -> "KmerCounts":
        """These counts, for the words that `other` has.

        Parameters
        ----------
        other : KmerCounts
            Of the same k, alphabet and strand.

        Returns
        -------
        KmerCounts
            Derived ones.

        Examples
        --------
        >>> from seqdice import count_kmers
        >>> a, b = count_kmers(b"AAAACC", 2), count_kmers(b"AAC", 2)
        >>> a.within(b)["AA"], (a & b)["AA"], (a - b)["AA"], a.without(b)["AA"]
        (3, 1, 2, 0)
        """
        return self._as_sets(other, "within")

    def without(self, other: "KmerCounts") -> "KmerCounts":
        """These counts, for the words that `other` lacks.

        Parameters
        ----------
        other : KmerCounts
            Of the same k, alphabet and strand.

        Returns
        -------
        KmerCounts
            Derived ones.
        """
        return self._as_sets(other, "without")

    def between(
        self, least: int, most: int | None = None, *, threads: int | None = None
    ) -> "KmerCounts":
        """These counts, for the words whose count lies in a range.

        Parameters
        ----------
        least, most : int
            Both ends are included. Without `most`, there is no upper one.
        threads
            As for `Sequences`.

        Returns
        -------
        KmerCounts
            Derived ones.
        """
        least, most = count_range(least, most)

        def chosen(prefix: int) -> Iterator[Counted]:
            for keys, counts in self.partition(prefix):
                kept = np.flatnonzero((least <= counts) & (counts <= most))
                yield keys[kept], counts[kept]

        most_bytes = self._split.most_bytes(self._store.distinct, self._store.total)
        store = stored(chosen, most_bytes, self._split, self._budget, threads)
        return KmerCounts(self._words, store, Seen(), self._budget, is_derived=True)

    @property
    def _split(self) -> KeySplit:
        return KeySplit.of(self._words.possible)

    def _as_sets(self, other: "KmerCounts", rule: Rule) -> "KmerCounts":
        if not isinstance(other, KmerCounts):
            raise InputError(
                f"Counts combine with other counts, not with {type(other).__name__}. For files, "
                "use sd.combine_kmers."
            )
        if meet_on_opposite_strands(self, other):
            warn(
                "These forward counts share many words on opposite strands, and so keep them "
                'apart. To join them, count with strand="canonical".'
            )
        return self._combined(other, rule)

    def _combined(
        self,
        other: "KmerCounts",
        rule: Rule,
        threads: int | None = None,
        budget: Budget | None = None,
    ) -> "KmerCounts":
        """The default budget is the smaller of the two that they were made with."""
        self._words.require_same(other._words, "add" if rule == "sum" else "combine")
        budget = budget or min(self._budget, other._budget, key=lambda budget: budget.memory)
        is_derived = rule != "sum" or self.is_derived or other.is_derived
        seen = Seen() if is_derived else self._seen + other._seen
        if rule == "sum":
            self._require_addable(other)
            if isinstance(self._store, DenseCounts) and isinstance(other._store, DenseCounts):
                tables = list(map(np.add, self._store.tables, other._store.tables))
                return KmerCounts(self._words, DenseCounts(tables), seen, budget)

        def lists(prefix: int) -> Iterator[Counted]:
            return (merged(ours, theirs, rule) for ours, theirs in aligned([self, other], prefix))

        stores = self._store, other._store
        sizes = [self._split.most_bytes(store.distinct, store.total) for store in stores]
        bounds = {"sum": sum(sizes), "union": sum(sizes), "intersection": min(sizes)}
        store = stored(lists, bounds.get(rule, sizes[0]), self._split, budget, threads)
        return KmerCounts(self._words, store, seen, budget, is_derived=is_derived)

    def _require_addable(self, other: "KmerCounts") -> None:
        if self.min_count > 1 or other.min_count > 1:
            raise InputError("Counts that have lost their rare words do not add. Add, then filter.")
        sizes = (each.total if each.is_derived else each._seen.positions for each in (self, other))
        if sum(sizes) >= 2**62:
            raise InputError("The sum of these counts does not fit in 64 bits.")

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds the counts themselves, even if they are on disk."""
        if isinstance(self._store, SortedCounts):
            return vars(self) | {"_store": self._store.in_memory()}
        return vars(self)

    def _to_archive(self) -> Contents:
        meta = {"k": self.k, "strand": self.strand, "min_count": self.min_count}
        meta |= {"derived": self.is_derived}
        meta |= {"records": self.records, "positions": self._seen.positions, "valid": self.letters}
        if isinstance(self._store, DenseCounts) and self.min_count == 1:
            arrays = archived.dense_arrays(self._store)
        else:
            arrays = archived.sorted_arrays(self, self._split)
        return meta | alphabet_meta(self.alphabet), arrays

    @classmethod
    def _from_archive(
        cls, archive: Archive, budget: Budget | None = None, keep_dense: bool = True
    ) -> Self:
        meta = archive.meta
        budget = budget or Budget.of()
        words = Words.checked(meta["k"], archive.alphabet, meta["strand"])
        seen = Seen(int(meta["records"]), int(meta["positions"]), int(meta["valid"]))
        room_to_add = 32 * words.possible  # three tables, each with its shorter words
        store: DenseCounts | SortedCounts
        if "suffixes" in archive.arrays:
            store = archived.read_sorted(archive, words, budget)
        elif keep_dense or room_to_add <= max(budget.memory, _ALWAYS_READ_DENSE):
            store = archived.read_dense(archive, words)
        else:
            store = archived.read_dense_as_sorted(archive, words, budget)
        is_derived = bool(meta.get("derived", False))
        if is_derived and isinstance(store, DenseCounts):
            raise ValueError("derived counts have no dense table")
        return cls(words, store, seen, budget, int(meta["min_count"]), is_derived)


def count_range(least: int, most: float | None) -> tuple[int, int]:
    """The checked ends of a range of counts. A `most` of None or infinity is no limit."""
    least = whole_number(least, "The least count", 0)
    if most is None or most == np.inf:
        return least, max(least, int(np.iinfo(np.uint64).max))
    return least, whole_number(most, "The greatest count", least)
