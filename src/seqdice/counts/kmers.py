"""The table of k-mer counts."""

from collections.abc import Iterator, Sequence
from typing import Any, Literal, Self, get_args

import numpy as np

from seqdice._kernels.text import count_lines
from seqdice._kernels.words import pool_strands
from seqdice.alphabet import Alphabet
from seqdice.counts.dense import Table, longest_word
from seqdice.errors import InputError, whole_number
from seqdice.io.archive import Archive, alphabet_meta, write_archive
from seqdice.io.streams import FilePath
from seqdice.machine import require_memory
from seqdice.parallel import Workers, slices

Strand = Literal["forward", "canonical", "both"]


def check_strand(strand: str, alphabet: Alphabet) -> None:
    if strand not in get_args(Strand):
        raise InputError(f'strand must be "forward", "canonical" or "both"; got {strand!r}.')
    if strand != "forward" and not alphabet.has_strands:
        raise InputError(f"strand {strand!r} needs DNA or RNA; the alphabet is {alphabet}.")


def check_length(k: object, alphabet: Alphabet) -> int:
    k = whole_number(k, "k", 1)
    if k > (longest := longest_word(alphabet.size)):
        raise InputError(
            f"Words of {k} letters are too long: with {alphabet.size} letters in the alphabet, "
            f"seqdice counts words of up to {longest}."
        )
    return k


def pool_in_place(tables: Sequence[Table], strand: Strand) -> None:
    """Turn the forward counts of each length from 1 into those of `strand`."""
    if strand != "forward":
        for length, table in enumerate(tables, 1):
            pool_strands(table, length, strand == "canonical")


class KmerCounts:
    """Exact 64-bit counts of the words of k letters, and of every shorter length.

    Made by `count_kmers` or `load`. `records` and `positions` say how much was read.

    >>> from seqdice import count_kmers
    >>> counts = count_kmers(b"GATTACANGAT", 3)
    >>> counts["GAT"], counts.total, counts.distinct, counts.skipped
    (2, 6, 5, 1)
    >>> counts.shorter(1).to_numpy()
    array([4, 1, 2, 3], dtype=uint64)
    """

    def __init__(
        self,
        tables: Sequence[Table],
        alphabet: Alphabet,
        strand: Strand,
        records: int,
        positions: int,
    ) -> None:
        for table in tables:
            table.flags.writeable = False
        self._tables = tuple(tables)
        self._alphabet, self._strand = alphabet, strand
        self._records, self._positions = records, positions

    @property
    def k(self) -> int:
        return len(self._tables)

    @property
    def alphabet(self) -> Alphabet:
        return self._alphabet

    @property
    def strand(self) -> Strand:
        return self._strand

    @property
    def records(self) -> int:
        return self._records

    @property
    def letters(self) -> int:
        """The valid letters that were read."""
        return int(self._tables[0].sum()) // (2 if self.strand == "both" else 1)

    @property
    def skipped(self) -> int:
        """The positions that broke words: ambiguity letters, gaps and skipped lower case."""
        return self._positions - self.letters

    @property
    def total(self) -> int:
        return int(self._tables[-1].sum())

    @property
    def distinct(self) -> int:
        return int(np.count_nonzero(self._tables[-1]))

    def __repr__(self) -> str:
        return (
            f"<KmerCounts k={self.k}, {self.alphabet}, {self.strand}: "
            f"{self.total:,} words, {self.distinct:,} distinct>"
        )

    def __getitem__(self, word: str) -> int:
        """The count of a word. In canonical counts, either orientation finds it."""
        if not isinstance(word, str) or len(word) != self.k:
            raise InputError(f"Look up a str of {self.k} letters; got {word!r}.")
        index = self.alphabet.index(word)
        if self.strand == "canonical":
            index = min(index, 4**self.k - 1 - self.alphabet.index(word[::-1]))
        return int(self._tables[-1][index])

    def __contains__(self, word: str) -> bool:
        return self[word] > 0

    __iter__ = None  # or Python would try counts[0], counts[1], ...

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, KmerCounts)
            and (self.k, self.alphabet, self.strand) == (other.k, other.alphabet, other.strand)
            and all(map(np.array_equal, self._tables, other._tables))
        )

    def __add__(self, other: "KmerCounts") -> "KmerCounts":
        if not isinstance(other, KmerCounts):
            return NotImplemented
        for setting in ("k", "alphabet", "strand"):
            if (ours := getattr(self, setting)) != (theirs := getattr(other, setting)):
                raise InputError(f"Cannot add counts that differ in {setting}: {ours}, {theirs}.")
        if (positions := self._positions + other._positions) >= 2**63:
            raise InputError("The sum of these counts does not fit in 64 bits.")
        tables = list(map(np.add, self._tables, other._tables))
        return KmerCounts(
            tables, self.alphabet, self.strand, self.records + other.records, positions
        )

    def __radd__(self, zero: Literal[0]) -> Self:
        """Lets the built-in `sum` start."""
        return self if zero == 0 else NotImplemented

    def __reduce__(self) -> tuple[type[Self], tuple[Any, ...]]:
        return type(self), (self._tables, self.alphabet, self.strand, self.records, self._positions)

    def to_numpy(self) -> Table:
        """All Aᵏ counts in alphabet order, read-only. A word that is not canonical has 0."""
        return self._tables[-1]

    def shorter(self, k: int) -> "KmerCounts":
        """What counting the same input with this smaller k gives."""
        if whole_number(k, "k", 1) > self.k:
            raise InputError(f"These counts have words of up to {self.k} letters; {k} are needed.")
        return KmerCounts(
            self._tables[:k], self.alphabet, self.strand, self.records, self._positions
        )

    def with_strand(self, strand: Strand) -> "KmerCounts":
        """Forward counts as canonical or both-strand counts."""
        check_strand(strand, self.alphabet)
        if strand == self.strand:
            return self
        if self.strand != "forward":
            raise InputError(f"Cannot turn counts of strand {self.strand!r} into {strand!r}.")
        tables = [table.copy() for table in self._tables]
        pool_in_place(tables, strand)
        return KmerCounts(tables, self.alphabet, strand, self.records, self._positions)

    def lines(self, threads: int | None = None) -> Iterator[bytes]:
        """``word<TAB>count`` lines in alphabet order, many at a time, with zeros left out."""
        letters = self.alphabet.letters.encode()

        def spell(part: slice) -> bytes:
            counts = self._tables[-1][part]
            text = np.empty(len(counts) * (self.k + 22), np.uint8)
            return text[: count_lines(counts, part.start, self.k, letters, text)].tobytes()

        with Workers(threads) as workers:
            yield from filter(None, workers.map(spell, slices(len(self._tables[-1]), 1 << 16)))

    def save(self, path: FilePath) -> None:
        """Write an archive that `seqdice.load` reads."""
        arrays: dict[str, Any] = {}
        for length, table in enumerate(self._tables, 1):
            if 4 * np.count_nonzero(table) < len(table):
                words = np.flatnonzero(table)
                arrays[f"words_{length}"], table = words.astype(np.uint32), table[words]
            arrays[f"counts_{length}"] = table.astype(np.min_scalar_type(table.max(initial=0)))
        meta: dict[str, Any] = {"k": self.k, "strand": self.strand, "records": self.records}
        meta |= {"positions": self._positions, **alphabet_meta(self.alphabet)}
        write_archive(path, "KmerCounts", meta, arrays)

    @classmethod
    def _from_archive(cls, archive: Archive) -> Self:
        alphabet, meta = archive.alphabet, archive.meta
        check_strand(meta["strand"], alphabet)
        sizes = [alphabet.size**n for n in range(1, check_length(meta["k"], alphabet) + 1)]
        require_memory(8 * sum(sizes), "The table")
        tables = []
        for length, size in enumerate(sizes, 1):
            counts = archive.arrays[f"counts_{length}"].astype(np.uint64, casting="safe")
            if (words := archive.arrays.get(f"words_{length}")) is None:
                tables.append(counts.reshape(size))
            else:
                tables.append(np.zeros(size, np.uint64))
                tables[-1][words] = counts
        return cls(tables, alphabet, meta["strand"], int(meta["records"]), int(meta["positions"]))
