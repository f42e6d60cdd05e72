"""From a source to its count matrix, whole or in batches."""

import os
from collections.abc import Iterator
from functools import partial
from typing import Any, Unpack

import numpy as np
from numpy.typing import NDArray

from seqdice.alphabet import Alphabet
from seqdice.arrays import sparse_rows
from seqdice.checks import whole_number
from seqdice.counts.count import count_words
from seqdice.counts.matrix import KmerMatrix
from seqdice.counts.matrix_rows import RowCounter, SparseRows
from seqdice.errors import InputError
from seqdice.io.sequences.coordinates import with_origins
from seqdice.io.sequences.options import PlacedOptions, lists_options
from seqdice.io.sequences.source import Sequences, Source
from seqdice.io.sequences.windows import WHOLE_RECORD
from seqdice.notes import note
from seqdice.parallel import Workers, slices
from seqdice.words import Strand, Words

DENSE_UP_TO = 4**5  # words
ALL_COLUMNS_UP_TO = 4**12

_NamedRows = tuple[list[str], Any]
"""A batch of rows: their names, and their counts as an array or as `SparseRows`."""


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
