"""Count matrices: a row for each record, file or window, and a column for each word."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, Self, Unpack

import numpy as np
from numpy.typing import NDArray

from seqdice.alphabet import Alphabet
from seqdice.arrays import narrowed, sparse_rows
from seqdice.checks import check_compressed, whole_number
from seqdice.counts.count import count_words
from seqdice.counts.matrix_rows import RowCounter, SparseRows
from seqdice.errors import InputError, import_extra
from seqdice.io.archive import Archive, Contents, Saveable, alphabet_meta
from seqdice.io.sequences.coordinates import with_origins
from seqdice.io.sequences.options import PlacedOptions, lists_options
from seqdice.io.sequences.source import Sequences, Source
from seqdice.io.sequences.windows import WHOLE_RECORD
from seqdice.notes import note
from seqdice.parallel import Workers, slices
from seqdice.table import Table
from seqdice.words import KEY, Keys, Strand, Words

DENSE_UP_TO = 4**5  # words
ALL_COLUMNS_UP_TO = 4**12
_SPARSE_COLUMNS_FOR_PANDAS = 4**8
_LINES_AT_ONCE = 1 << 18

_NamedRows = tuple[list[str], Any]
"""A batch of rows: their names, and their counts as an array or as `SparseRows`."""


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


@lists_options
def kmer_matrix(
    source: Source,
    k: int,
    window: int | None = None,
    step: int | None = None,
    *,
    by_file: bool = False,
    alphabet: str | Alphabet | None = None,
    strand: Strand = "forward",
    sparse: bool | None = None,
    **options: Unpack[PlacedOptions],
) -> KmerMatrix:
    """Count the words of each record, of each window of a record, or of each file.

    Parameters
    ----------
    source : sequences
        Any source that `Sequences` takes.
    k : int
        The length of a word. Beyond 4¹² possible words, only those that occur have columns.
    window : int, optional
        Give a row to each window of so many positions. A record's last may be shorter.
    step : int, optional
        The positions from one window's start to the next. The default is `window`.
    by_file : bool
        Give a row to each file.
    alphabet : {"dna", "rna", "protein"} or Alphabet, optional
        The default is DNA.
    strand : {"forward", "canonical", "both"}
        As for `count_kmers`. A word and its reverse complement share a canonical column.
    sparse : bool, optional
        The default is a sparse matrix if there are more than 1,024 possible words.
    skip_masked, threads, max_memory, progress, executor, temp_dir, genome_coordinates
        As for `Sequences`.

    Returns
    -------
    KmerMatrix

    Examples
    --------
    >>> matrix = kmer_matrix({"a": "AACGTT"}, 1, window=4, step=2)
    >>> matrix.names, matrix.counts.tolist()
    (['a:0-4', 'a:2-6'], [[2, 1, 1, 0], [0, 1, 1, 2]])
    """
    sequences = Sequences(source, alphabet, **options)
    counter = _counter(sequences, k, strand, sparse)
    all_names: list[str] = []
    batches = []
    size = 0
    for names, rows in _named_rows(sequences, counter, window, step, by_file):
        all_names += names
        batches.append(rows)
        # For the batch, and for its copy in the matrix, with the sort that finds sparse columns.
        size += 48 * rows.size if counter.sparse else rows.nbytes + 8 * rows.size
        sequences.require_memory(size, f"A matrix of {len(all_names):,} rows or more")
    rows = (
        SparseRows.concatenate(batches) if counter.sparse else _stacked(batches, sequences.threads)
    )
    return _matrix(counter, all_names, rows)


@lists_options
def kmer_matrix_batches(
    source: Source,
    k: int,
    window: int | None = None,
    step: int | None = None,
    *,
    by_file: bool = False,
    alphabet: str | Alphabet | None = None,
    strand: Strand = "forward",
    sparse: bool | None = None,
    **options: Unpack[PlacedOptions],
) -> Iterator[KmerMatrix]:
    """`kmer_matrix` a few rows at a time, so that memory does not grow with the input.

    Parameters
    ----------
    source, k, window, step, by_file, alphabet, strand, sparse
        As for `kmer_matrix`.
    skip_masked, threads, max_memory, progress, executor, temp_dir, genome_coordinates
        As for `Sequences`.

    Yields
    ------
    KmerMatrix
        Consecutive rows, perhaps none. Up to 4¹² possible words, all have the same columns.
    """
    sequences = Sequences(source, alphabet, **options)
    counter = _counter(sequences, k, strand, sparse)
    batches = _named_rows(sequences, counter, window, step, by_file)
    return (_matrix(counter, names, rows) for names, rows in batches)


def _counter(sequences: Sequences, k: int, strand: Strand, sparse: bool | None) -> RowCounter:
    words = Words.checked(k, sequences.alphabet, strand)
    if sparse is None:
        sparse = words.possible > DENSE_UP_TO
    if not sparse:
        Words.checked(k, sequences.alphabet, most=ALL_COLUMNS_UP_TO)
    return RowCounter(words, sparse, sequences.max_memory)


def _named_rows(
    sequences: Sequences, counter: RowCounter, window: int | None, step: int | None, by_file: bool
) -> Iterator[_NamedRows]:
    if window is None and step is not None:
        raise InputError("A step needs a window.")
    if window is None and sequences.genome_coordinates:
        raise InputError("Genome coordinates need a window.")
    if by_file:
        if window is not None or not sequences.inputs.separate_files():
            raise InputError("Rows by file need files, and no window.")
        return _file_rows(sequences, counter)
    if window is None:
        batches = sequences.by_window(counter.statistic(WHOLE_RECORD, WHOLE_RECORD))
        return ((batch.names.tolist(), batch.values) for batch in batches)
    width = min(whole_number(window, "window", counter.words.k), WHOLE_RECORD - 1)
    step = width if step is None else min(whole_number(step, "step", 1), WHOLE_RECORD)
    return _window_rows(sequences, counter, width, step)


def _window_rows(
    source: Sequences, counter: RowCounter, width: int, step: int
) -> Iterator[_NamedRows]:
    with with_origins(source) as (sequences, origins):
        batches = sequences.by_window(counter.statistic(width, step))
        for names, starts, stops, rows, records in batches:
            # At a record's end, a window that lies within the one before it is no row.
            kept = (starts == 0) | (starts - step + width < stops)
            if origins is not None:
                names, starts, stops = origins.placed(records, starts, stops)
            places = ":" + starts[kept].astype(str) + "-" + stops[kept].astype(str)
            if not kept.all():
                rows = rows.where(kept) if counter.sparse else rows[kept]
            yield (names[kept] + places.astype(object)).tolist(), rows


def _file_rows(sequences: Sequences, counter: RowCounter) -> Iterator[_NamedRows]:
    results = sequences.map_files(partial(_row_of_file, counter))
    for path, (row, records) in zip(sequences.inputs.files, results, strict=True):
        if records == 0:
            note(f"{os.fspath(path)} has no sequences, so its row is zeros.")
        yield [os.fspath(path)], row


def _row_of_file(counter: RowCounter, file: Sequences) -> tuple[Any, int]:
    """The file's row, and how many records it has."""
    counts = count_words(file, counter.words)
    if not counter.sparse:
        return counts.lookup(counter.columns).view(np.int64)[None], counts.records
    file.require_memory(32 * counts.distinct, f"The row of {file.inputs.name}")
    keys, values = np.hstack([np.empty((2, 0), np.uint64), *map(np.array, counts.blocks())])
    return SparseRows.of((keys, values)), counts.records


def _stacked(batches: list[NDArray[Any]], threads: int | None) -> NDArray[np.int64]:
    """Copied in threads, since first touching the memory takes about as long as the counting."""
    ends = np.cumsum(list(map(len, batches)))
    whole = np.empty((ends[-1], batches[0].shape[1]), np.int64)
    places = np.split(whole, ends[:-1])

    def copy(some: slice) -> None:
        for place, batch in zip(places[some], batches[some], strict=True):
            place[:] = batch

    with Workers(threads) as workers:
        workers.run(copy, slices(len(batches), 32))
    return whole


def _matrix(counter: RowCounter, names: list[str], rows: Any) -> KmerMatrix:
    words = counter.words
    if not counter.sparse:
        columns, counts = counter.columns, rows.astype(np.int64, copy=False)
    else:
        if words.possible <= ALL_COLUMNS_UP_TO:
            columns, indices = counter.columns, counter.column_of_key[rows.keys]
        elif len(rows) == 1:  # perhaps a genome's words, which are distinct and in order already
            columns, indices = rows.keys, np.arange(rows.size)
        else:
            columns, indices = np.unique(rows.keys, return_inverse=True)
        shape = len(names), len(columns)
        counts = sparse_rows(rows.counts.view(np.int64), indices, rows.edges, shape)
    return KmerMatrix(words.k, words.alphabet, words.strand, names, columns, counts)
