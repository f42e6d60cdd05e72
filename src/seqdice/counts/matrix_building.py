"""From a source to its count matrix, whole or in batches."""

import os
from collections.abc import Iterator, Mapping
from functools import partial
from itertools import islice
from typing import Any, Unpack

import numpy as np
from numpy.typing import NDArray

from seqdice.alphabet import Alphabet, as_alphabet
from seqdice.arrays import sparse_rows
from seqdice.checks import whole_number
from seqdice.counts.count import count_words, has_counts
from seqdice.counts.kmers import KmerCounts
from seqdice.counts.matrix import KmerMatrix
from seqdice.counts.matrix_columns import FixedColumns, GivenColumns, with_common_columns
from seqdice.counts.matrix_rows import RowCounter, SparseRows
from seqdice.counts.samples import Sample, common_words, counted_strand, samples_of
from seqdice.errors import InputError
from seqdice.io.sequences.coordinates import with_origins
from seqdice.io.sequences.inputs import is_path
from seqdice.io.sequences.options import PlacedOptions, lists_options
from seqdice.io.sequences.source import Sequences, Source
from seqdice.io.sequences.windows import WHOLE_RECORD
from seqdice.machine import require_memory
from seqdice.notes import note, warn
from seqdice.parallel import Workers, slices
from seqdice.words import Keys, Strand, Words

DENSE_UP_TO = 4**5  # words
ALL_COLUMNS_UP_TO = 4**12

_MOST_SAMPLES = 100_000
_TELLING_K = 15  # a longer word is seldom on both strands of one genome

_NamedRows = tuple[list[str], Any]
"""A batch of rows: their names, and their counts as an array or as `SparseRows`."""


@lists_options
def kmer_matrix(
    source: Source | KmerCounts,
    k: int | None = None,
    window: int | None = None,
    step: int | None = None,
    *,
    by_file: bool = False,
    alphabet: str | Alphabet | None = None,
    strand: Strand | None = None,
    sparse: bool | None = None,
    columns: Any = None,
    min_samples: int = 0,
    **options: Unpack[PlacedOptions],
) -> KmerMatrix:
    """Count the words of each record, of each window of a record, or of each file.

    Parameters
    ----------
    source : sequences or counts
        Any source that `Sequences` takes. Or `KmerCounts` or their archives, in a list or by name
        in a mapping: each is then a row, as is any file of sequences among them.
    k : int, optional
        The length of a word. Only `columns` or counts can do without it. Beyond 4¹² possible
        words, only those that occur have columns.
    window : int, optional
        Give a row to each window of so many positions. A record's last may be shorter.
    step : int, optional
        The positions from one window's start to the next. The default is `window`.
    by_file : bool
        Give a row to each file.
    alphabet : {"dna", "rna", "protein"} or Alphabet, optional
        The default is that of `columns` or the counts, or else DNA.
    strand : {"forward", "canonical", "both"}, optional
        As for `count_kmers`. A word and its reverse complement share a canonical column. The
        default is that of `columns` or the counts, or else "forward".
    sparse : bool, optional
        The default is a sparse matrix if there are more than 1,024 possible words, or columns.
    columns : KmerMatrix, KmerCounts, an archive of one, or list of str, optional
        Have just these words as columns, in order. So new samples get those of a training set.
    min_samples : int
        Keep only the columns whose word is in at least so many rows.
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
    min_samples = whole_number(min_samples, "min_samples", 0)
    if min_samples and columns is not None:
        raise InputError("Give either the columns or min_samples, which would drop some of them.")
    job = _Job(source, k, alphabet, strand, sparse, columns, options)
    words = job.counter.words
    if min_samples and strand is None and words.are_forward_dna and words.k >= _TELLING_K:
        warn(
            "These are the words of one strand, so genomes and contigs in opposite orientations "
            "share none. Give the strand: canonical, or forward to keep them apart."
        )
    all_names: list[str] = []
    batches = []
    size = 0
    for names, rows in job.named_rows(window, step, by_file):
        all_names += names
        batches.append(rows)
        # For the batch, and for its copy in the matrix, with the sort that finds sparse columns.
        size += 48 * rows.size if job.counter.sparse else rows.nbytes + 8 * rows.size
        job.sequences.require_memory(size, f"A matrix of {len(all_names):,} rows or more")
    if job.counter.sparse:
        matrix = job.matrix(all_names, SparseRows.concatenate(batches))
    else:
        matrix = job.matrix(all_names, _stacked(batches, job.sequences.threads))
    return with_common_columns(matrix, min_samples) if min_samples else matrix


@lists_options
def kmer_matrix_batches(
    source: Source | KmerCounts,
    k: int | None = None,
    window: int | None = None,
    step: int | None = None,
    *,
    by_file: bool = False,
    alphabet: str | Alphabet | None = None,
    strand: Strand | None = None,
    sparse: bool | None = None,
    columns: Any = None,
    **options: Unpack[PlacedOptions],
) -> Iterator[KmerMatrix]:
    """`kmer_matrix` a few rows at a time, so that memory does not grow with the input.

    Parameters
    ----------
    source, k, window, step, by_file, alphabet, strand, sparse, columns
        As for `kmer_matrix`.
    skip_masked, threads, max_memory, progress, executor, temp_dir, genome_coordinates
        As for `Sequences`.

    Yields
    ------
    KmerMatrix
        Consecutive rows, perhaps none. All have the same columns if those are given, or up to 4¹²
        possible words.
    """
    job = _Job(source, k, alphabet, strand, sparse, columns, options)
    return (job.matrix(names, rows) for names, rows in job.named_rows(window, step, by_file))


class _Job:
    """The checked arguments. With fixed columns, rows are counted sparse and then cut down."""

    def __init__(
        self,
        source: Any,
        k: int | None,
        alphabet: str | Alphabet | None,
        strand: Strand | None,
        sparse: bool | None,
        columns: Any,
        options: PlacedOptions,
    ) -> None:
        given = None if columns is None else GivenColumns(columns)
        if given is not None:
            k, alphabet, strand = given.settings(
                k, as_alphabet(alphabet) if alphabet else None, strand
            )
        self.sequences = Sequences(source, alphabet, **options)
        self._samples = _counted_samples(source, self.sequences, alphabet, options)
        if self._samples:
            words = common_words(self._samples, k, strand or counted_strand(self._samples))
        else:
            words = Words.checked(k, self.sequences.alphabet, strand or "forward")

        self._fixed = None if given is None else FixedColumns(given.keys(words))
        width = words.possible if self._fixed is None else len(self._fixed.keys)
        self._sparse = width > DENSE_UP_TO if sparse is None else sparse
        if not self._sparse and self._fixed is None:
            Words.checked(words.k, words.alphabet, most=ALL_COLUMNS_UP_TO)
        self.counter = RowCounter(
            words, self._sparse or given is not None, self.sequences.max_memory
        )

    def named_rows(
        self, window: int | None, step: int | None, by_file: bool
    ) -> Iterator[_NamedRows]:
        if not self._samples:
            batches = _named_rows(self.sequences, self.counter, window, step, by_file)
        elif window is None and step is None and not self.sequences.genome_coordinates:
            batches = map(partial(_row_of_sample, self.counter), self._samples)
        else:
            raise InputError("Counts have no positions, and so no windows.")
        if (fixed := self._fixed) is None:
            return batches
        return ((names, fixed.taken_from(rows)) for names, rows in batches)

    def matrix(self, names: list[str], rows: Any) -> KmerMatrix:
        counter, words = self.counter, self.counter.words
        if not counter.sparse:
            columns, counts = counter.columns, rows.astype(np.int64, copy=False)
        else:
            columns, indices = self._columns_and_indices(rows)
            shape = len(names), len(columns)
            counts = sparse_rows(rows.counts.view(np.int64), indices, rows.edges, shape)
            if self._fixed is not None:
                counts.sort_indices()
            if not self._sparse:
                what = f"A dense matrix of {len(names):,} rows"
                self.sequences.require_memory(8 * len(names) * len(columns), what)
                counts = counts.toarray()
        return KmerMatrix(words.k, words.alphabet, words.strand, names, columns, counts)

    def _columns_and_indices(self, rows: SparseRows) -> tuple[Keys, NDArray[Any]]:
        """The key of each column, and the column of each cell."""
        if self._fixed is not None:
            return self._fixed.keys, rows.keys.view(np.int64)
        if self.counter.words.possible <= ALL_COLUMNS_UP_TO:
            return self.counter.columns, self.counter.column_of_key[rows.keys]
        if len(rows) == 1:  # perhaps a genome's words, which are distinct and in order already
            return rows.keys, np.arange(rows.size)
        return np.unique(rows.keys, return_inverse=True)


def _counted_samples(
    source: Any, sequences: Sequences, alphabet: str | Alphabet | None, options: PlacedOptions
) -> list[Sample]:
    """A sample for each item of a source that has counts, and none for any other source."""
    if isinstance(source, Mapping):
        # A mapping of millions is one of reads, and not worth going through.
        if not any(map(_is_counts, islice(source.values(), _MOST_SAMPLES))):
            return []
    elif not has_counts(sequences):
        return []
    elif not isinstance(source, Sequences):
        source = sequences.inputs.listed()
    return samples_of(source, alphabet, **options)


def _is_counts(item: Any) -> bool:
    """In a mapping a `str` is mostly a sequence, so an archive goes by its name."""
    return isinstance(item, KmerCounts) or (is_path(item) and os.fspath(item).endswith(".npz"))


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
    return _row_of(counts, counter, file.inputs.name), counts.records


def _row_of_sample(counter: RowCounter, sample: Sample) -> _NamedRows:
    if sample.counted is None:
        return [sample.name], _row_of_file(counter, sample.sequences)[0]
    return [sample.name], _row_of(sample.counts(counter.words), counter, sample.name)


def _row_of(counts: KmerCounts, counter: RowCounter, name: str) -> Any:
    if not counter.sparse:
        return counts.lookup(counter.columns).view(np.int64)[None]
    require_memory(32 * counts.distinct, f"The row of {name}", counter.max_memory)
    keys, values = np.hstack([np.empty((2, 0), np.uint64), *map(np.array, counts.blocks())])
    return SparseRows.of((keys, values))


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
