"""Count matrices: a row for each record, file or window, and a column for each word."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from seqdice.alphabet import Alphabet
from seqdice.arrays import narrowed, sparse_rows
from seqdice.checks import check_compressed
from seqdice.errors import InputError, import_extra
from seqdice.io.archive import Archive, Contents, Saveable, alphabet_meta
from seqdice.parallel import slices
from seqdice.table import Table
from seqdice.words import KEY, Keys, Strand, Words

_SPARSE_COLUMNS_FOR_PANDAS = 4**8
_LINES_AT_ONCE = 1 << 18


@dataclass(frozen=True, eq=False, repr=False)
class KmerMatrix(Saveable):
    """The word counts of each record, window or file, made by `kmer_matrix` or `load`.

    Attributes
    ----------
    k : int
        The length of a word.
    alphabet : Alphabet
        The letters, whose order is that of the columns.
    strand : {"forward", "canonical", "both"}
        As for `count_kmers`.
    names : list of str
        The name of each row. A window's is ``record:start-stop``, from 0.
    columns : array of uint64
        The key of each column's word: its place among all words of k letters.
    counts : array or scipy.sparse.csr_array, of shape (rows, columns)
        Of int64.
    """

    k: int
    alphabet: Alphabet
    strand: Strand
    names: list[str]
    columns: Keys
    counts: Any

    @property
    def words(self) -> NDArray[np.str_]:
        """The word of each column."""
        return self._words.spell(self.columns)

    @property
    def _words(self) -> Words:
        return Words(self.k, self.alphabet, self.strand)

    @property
    def _is_dense(self) -> bool:
        return isinstance(self.counts, np.ndarray)

    def __repr__(self) -> str:
        shape = f"{len(self.names):,} × {len(self.columns):,}"
        return f"<KmerMatrix {self._words}: {shape}, {'dense' if self._is_dense else 'sparse'}>"

    def to_pandas(self) -> Any:
        """The counts as a data frame, indexed by name and with a column for each word.

        Returns
        -------
        pandas.DataFrame
            Sparse if the matrix is, and then of at most 65,536 columns.
        """
        frame = import_extra("pandas", "tables").DataFrame
        if self._is_dense:
            return frame(self.counts, self.names, self.words)
        if len(self.columns) > _SPARSE_COLUMNS_FOR_PANDAS:
            raise InputError(f"{len(self.columns):,} columns are too many for pandas; use .counts.")
        return frame.sparse.from_spmatrix(self.counts, self.names, self.words)

    def tables(self) -> Iterator[Table]:
        """The rows that ``seqdice matrix`` writes, for `write_table`.

        Yields
        ------
        Table
            From a dense matrix, one table with `name` and a column for each word. From a sparse
            one, one or more with `name`, `word` and `count`, for each count above 0.
        """
        names = np.array(self.names, object)
        if self._is_dense:
            by_word = dict(zip(self.words.tolist(), self.counts.T, strict=True))
            yield Table(**{"row name" if "name" in by_word else "name": names}, **by_word)
            return
        name_of_cell = np.repeat(names, np.diff(self.counts.indptr))
        for cells in slices(len(name_of_cell), _LINES_AT_ONCE) or [slice(0)]:
            words = self._words.spell(self.columns[self.counts.indices[cells]])
            yield Table(name=name_of_cell[cells], word=words, count=self.counts.data[cells])

    def _to_archive(self) -> Contents:
        meta = {"k": self.k, "strand": self.strand, "names": self.names}
        counts = self.counts
        arrays = {
            "columns": self.columns,
            "counts": narrowed(counts if self._is_dense else counts.data),
        }
        if not self._is_dense:
            arrays |= {"indices": counts.indices, "indptr": counts.indptr}
        return meta | alphabet_meta(self.alphabet), arrays

    @classmethod
    def _from_archive(cls, archive: Archive) -> Self:
        meta, arrays = archive.meta, archive.arrays
        words = Words.checked(meta["k"], archive.alphabet, meta["strand"])
        columns = arrays["columns"].astype(KEY).ravel()
        counts = arrays["counts"].astype(np.int64)
        shape = len(meta["names"]), len(columns)
        if "indptr" in arrays:
            counts = sparse_rows(counts, arrays["indices"], arrays["indptr"], shape)
            check_compressed(counts)
        return cls(
            words.k, words.alphabet, words.strand, meta["names"], columns, counts.reshape(shape)
        )
