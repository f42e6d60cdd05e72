"""Count matrices: a row for each record, file or window, and a column for each word."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from seqdice.alphabet import Alphabet, as_alphabet
from seqdice.arrays import narrowed, sparse_rows
from seqdice.checks import check_compressed, whole_number
from seqdice.counts.count import run_job
from seqdice.counts.local import Job
from seqdice.counts.matrix_rows import RowCounter, SparseRows
from seqdice.counts.sorted.storage import Budget
from seqdice.errors import InputError, import_extra
from seqdice.io.archive import Archive, Contents, Saveable, alphabet_meta
from seqdice.io.sequences.blocks import Coding
from seqdice.io.sequences.by_function import located_blocks, source_files
from seqdice.io.sequences.source import Source
from seqdice.machine import require_memory
from seqdice.notes import note
from seqdice.parallel import Progress, Workers, slices
from seqdice.words import Keys, Strand, check_length, check_strand, spelled

DENSE_UP_TO = 4**5  # words
ALL_COLUMNS_UP_TO = 4**12


@dataclass(frozen=True, eq=False, repr=False)
class KmerMatrix(Saveable):
    """`counts` is an array or a SciPy sparse array, with a row for each of `names`.

    `columns` are the word numbers of its columns, and `words` their text.
    """

    k: int
    alphabet: Alphabet
    strand: Strand
    names: list[str]
    columns: Keys
    counts: Any

    @property
    def words(self) -> NDArray[np.str_]:
        return spelled(self.columns, self.k, self.alphabet)

    def __repr__(self) -> str:
        kind = "dense" if isinstance(self.counts, np.ndarray) else "sparse"
        shape = f"{len(self.names):,} × {len(self.columns):,}"
        return f"<KmerMatrix k={self.k}, {self.alphabet}, {self.strand}: {shape}, {kind}>"

    def to_pandas(self) -> Any:
        frames = import_extra("pandas", "tables").DataFrame
        if isinstance(self.counts, np.ndarray):
            return frames(self.counts, self.names, self.words)
        if len(self.columns) > 4**8:
            raise InputError(f"{len(self.columns):,} columns are too many for pandas; use .counts.")
        return frames.sparse.from_spmatrix(self.counts, self.names, self.words)

    def _to_archive(self) -> Contents:
        arrays = {"columns": self.columns, "counts": self.counts}
        if not isinstance(self.counts, np.ndarray):
            rows = self.counts
            arrays |= {"counts": rows.data, "indices": rows.indices, "indptr": rows.indptr}
        arrays["counts"] = narrowed(arrays["counts"])
        meta = {"k": self.k, "strand": self.strand, "names": self.names}
        return meta | alphabet_meta(self.alphabet), arrays

    @classmethod
    def _from_archive(cls, archive: Archive) -> Self:
        meta, arrays = archive.meta, archive.arrays
        columns, counts = (
            arrays["columns"].astype(np.uint64).ravel(),
            arrays["counts"].astype(np.int64),
        )
        shape = len(meta["names"]), len(columns)
        if "indptr" in arrays:
            counts = sparse_rows(counts, arrays["indices"], arrays["indptr"], shape)
            check_compressed(counts)
        k = check_length(meta["k"], archive.alphabet)
        return cls(
            k, archive.alphabet, meta["strand"], meta["names"], columns, counts.reshape(shape)
        )


def _stacked(parts: list[NDArray[Any]], threads: int | None) -> NDArray[np.int64]:
    """In threads, since first touching the memory takes about as long as the counting."""
    ends = np.cumsum(list(map(len, parts)))
    whole = np.empty((ends[-1], parts[0].shape[1]), np.int64)
    places = np.split(whole, ends[:-1])

    def copy(some: slice) -> None:
        for place, part in zip(places[some], parts[some], strict=True):
            place[:] = part

    with Workers(threads) as workers:
        workers.run(copy, slices(len(parts), 32))
    return whole


def row_counter(
    k: int, alphabet: Alphabet, strand: Strand, window: int | None, step: int | None, sparse: bool
) -> RowCounter:
    check_strand(strand, alphabet)
    k = check_length(k, alphabet, 2**64 if sparse else ALL_COLUMNS_UP_TO)
    if window is None and step is not None:
        raise InputError("A step needs a window.")
    window = None if window is None else whole_number(window, "window", k)
    step = None if step is None else whole_number(step, "step", 1)
    return RowCounter(k, alphabet, strand, window, step, sparse)


def named_rows(
    counter: RowCounter,
    source: Source,
    by_file: bool,
    skip_masked: bool,
    threads: int | None,
    progress: Progress | None,
) -> Iterator[tuple[Any, Any]]:
    """Batches of row names, and of their dense or sparse counts."""
    if by_file:
        yield from _file_rows(counter, source, skip_masked, threads, progress)
        return
    coding = Coding(counter.alphabet, skip_masked, counter.k - 1)
    with Workers(threads) as workers:
        blocks = located_blocks(source, coding, workers, progress)
        for names, starts, stops, counts in counter.rows(blocks, workers):
            if counter.window:
                names = names + (":" + starts.astype(str) + "-" + stops.astype(str)).astype(object)
            yield names, counts


def _file_rows(
    counter: RowCounter,
    source: Source,
    skip_masked: bool,
    threads: int | None,
    progress: Progress | None,
) -> Iterator[tuple[Any, Any]]:
    files = source_files(source)
    if counter.window or len(files) != (len(source) if isinstance(source, list | tuple) else 1):
        raise InputError("Rows by file need files, and no window.")
    job = Job(counter.k, counter.alphabet, counter.strand, skip_masked, threads, Budget.of())
    for path in files:
        counts, name = run_job(job, path, None, progress), np.array([os.fspath(path)], object)
        if counts.records == 0:
            note(f"{name[0]} has no sequences, so its row is zeros.")
        if counter.sparse:
            require_memory(32 * counts.distinct, f"The row of {name[0]}")
            blocks = [np.empty((2, 0), np.uint64), *map(np.array, counts.blocks())]
            yield name, SparseRows(np.array([0, counts.distinct]), *np.hstack(blocks))
        else:
            yield name, counts.lookup(counter.columns).view(np.int64)[None]


def kmer_matrix(
    source: Source,
    k: int,
    window: int | None = None,
    step: int | None = None,
    *,
    by_file: bool = False,
    alphabet: str | Alphabet = "dna",
    strand: Strand = "forward",
    sparse: bool | None = None,
    skip_masked: bool = False,
    threads: int | None = None,
    progress: Progress | None = None,
) -> KmerMatrix:
    """The word counts of each record; or of each file; or of each `window`, `step` apart.

    The matrix is sparse if there are more than 1,024 words, unless `sparse` says otherwise. Beyond
    4¹² words, only those that occur have columns. A word and its reverse complement share a
    canonical column.

    >>> matrix = kmer_matrix({"a": "AACGTT"}, 1, window=4, step=2)
    >>> matrix.names, matrix.counts.tolist()
    (['a:0-4', 'a:2-6'], [[2, 1, 1, 0], [0, 1, 1, 2]])
    """
    alphabet = as_alphabet(alphabet)
    words = alphabet.size ** check_length(k, alphabet)
    counter = row_counter(
        k, alphabet, strand, window, step, words > DENSE_UP_TO if sparse is None else sparse
    )
    names: list[str] = []
    parts, size = list[Any](), 0
    for own_names, counts in named_rows(counter, source, by_file, skip_masked, threads, progress):
        names += own_names.tolist()
        parts.append(counts)
        size += 6 * counts.words.nbytes if counter.sparse else counts.nbytes + 8 * counts.size
        require_memory(size, f"A matrix of {len(names):,} rows or more")
    if not counter.sparse:
        dense = _stacked(parts, threads)
        return KmerMatrix(counter.k, alphabet, strand, names, counter.columns, dense)

    ends = np.r_[0, np.concatenate([np.diff(part.ends) for part in parts]).cumsum()]
    found = np.concatenate([part.words for part in parts])
    if words > ALL_COLUMNS_UP_TO:
        columns, indices = np.unique(found, return_inverse=True)
    else:
        columns, places = counter.columns, np.zeros(words, np.int32)
        places[columns] = np.arange(len(columns))
        indices = places[found]
    values = np.concatenate([part.counts for part in parts]).view(np.int64)
    rows = sparse_rows(values, indices, ends, (len(names), len(columns)))
    return KmerMatrix(counter.k, alphabet, strand, names, columns, rows)
