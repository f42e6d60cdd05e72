"""The canonical histogram of whatever a user passes: reads, counts, columns or a file."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from seqdice.alphabet import NAMED
from seqdice.checks import is_numeric
from seqdice.counts.count import given_counts, kmer_histogram, refuse_reading_options
from seqdice.counts.histogram import KmerHistogram
from seqdice.counts.samples import USUAL_K
from seqdice.errors import InputError
from seqdice.io.formats import histograms
from seqdice.io.formats.histograms import Histogram
from seqdice.io.sequences.blocks import Coding, Part
from seqdice.io.sequences.formats import format_of, is_fastx
from seqdice.io.sequences.inputs import Inputs
from seqdice.io.sequences.options import Options
from seqdice.io.sequences.source import Sequences
from seqdice.io.signatures import HEAD_SIZE
from seqdice.io.streams import FilePath, InputStream, is_file_for_all, open_input
from seqdice.parallel import Workers
from seqdice.table import Table

_GIVEN = "the histogram"


def canonical_histogram(source: Any, k: int | None, options: Options) -> Histogram:
    """Its k is never None. Its strand is, if the source does not say how it was counted."""
    histogram = _in_memory(source)
    if histogram is None:
        histogram = _read(Sequences(source, **options), k)
    else:
        refuse_reading_options(Sequences(b"", **options), None)

    name = histogram.name
    if k is not None and histogram.k not in (None, k):
        raise InputError(f"{name} has words of {histogram.k} letters, not {k}. Leave k out.")
    if histogram.alphabet not in (None, str(NAMED["dna"]), str(NAMED["rna"])):
        raise InputError(f"{name} is over {histogram.alphabet}, and a spectrum needs reads of DNA.")
    if histogram.strand not in (None, "canonical"):
        raise InputError(
            f'{name} was counted with strand "{histogram.strand}", which keeps a word apart from '
            'its reverse complement and would double the size. Count with strand "canonical".'
        )
    return histogram._replace(k=histogram.k or k or USUAL_K)


def _in_memory(source: Any) -> Histogram | None:
    """The histogram, if the source is a table or numbers."""
    if isinstance(source, KmerHistogram):
        return _of_counted(source, _GIVEN)
    is_table = isinstance(source, Table) or hasattr(source, "columns")
    if is_table or (isinstance(source, Mapping) and is_numeric(list(source.values()))):
        names = list(source.columns if is_table else source)
        if "count" in names and "words" in names:
            return histograms.from_columns(_GIVEN, source["count"], source["words"])
        if len(names) == 2:
            return histograms.from_columns(_GIVEN, source[names[0]], source[names[1]])
        if is_table:
            raise InputError(f"A histogram needs the columns count and words; got {names}.")
        return histograms.from_columns(_GIVEN, names, list(source.values()))
    if not is_numeric(source) or getattr(source, "ndim", None) == 0:
        return None
    if isinstance(source, list | tuple | np.ndarray):
        if len(source) == 2:
            return histograms.from_columns(_GIVEN, source[0], source[1])
        if all(np.shape(row) == (2,) for row in source):
            counts, words = np.reshape(source, (-1, 2)).T
            return histograms.from_columns(_GIVEN, counts, words)
    raise InputError("A histogram has two columns. Pass (counts, words), or an array of such rows.")


def _of_counted(counted: KmerHistogram, name: str) -> Histogram:
    if counted.is_derived:
        raise InputError(
            f"{name}: these counts were combined or filtered, and no longer describe one set of "
            "reads. Fit the counts that they came from."
        )
    histogram = histograms.from_columns(name, counted["count"], counted["words"])
    return histogram._replace(k=counted.k, strand=counted.strand, alphabet=str(counted.alphabet))


def _read(sequences: Sequences, k: int | None) -> Histogram:
    if (counts := given_counts(sequences, keep_dense=False)) is not None:
        histogram = _of_counted(counts.histogram(), sequences.name)
        return histogram._replace(has_rare_words=counts.min_count == 1)

    files = sequences.inputs.files
    is_alone = len(files) == 1 and sequences.inputs.only_files() == files
    for path in files if is_alone else filter(is_file_for_all, files):
        with open_input(path) as stream:
            if _is_histogram(stream):
                if not is_alone:
                    raise InputError(
                        f"{stream.name} is a histogram, and histograms do not add. Pass it alone, "
                        "or pass all the reads."
                    )
                refuse_reading_options(sequences, None)
                return histograms.read(stream)
            if not is_file_for_all(path) and sequences.executor is None:
                return _counted(sequences.changed(_inputs=_OpenedPipe(path, stream)), k)
    return _counted(sequences, k)


def _counted(sequences: Sequences, k: int | None) -> Histogram:
    if not sequences.alphabet.has_strands:
        raise InputError(f"{sequences.name} is {sequences.alphabet}, and a spectrum needs DNA.")
    counted = kmer_histogram(sequences, k or USUAL_K, strand="canonical")
    return _of_counted(counted, sequences.name)._replace(has_rare_words=True)


def _is_histogram(stream: InputStream) -> bool:
    return is_fastx(stream) and histograms.recognises(stream.peek(HEAD_SIZE))


class _OpenedPipe(Inputs):
    """Sequences in a pipe whose start has been looked at, so that it cannot be opened again."""

    def __init__(self, path: FilePath, stream: InputStream) -> None:
        super().__init__(path)
        self._stream = stream

    def parts(self, coding: Coding, workers: Workers, max_memory: int | None) -> Iterator[Part]:
        yield from format_of(self._stream).parts(self._stream, coding)
