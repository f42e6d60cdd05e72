"""Counts for a model, from sequences or from counts that were made earlier."""

from seqdice.alphabet import Alphabet, as_alphabet
from seqdice.counts.counting import count_words, require_words
from seqdice.counts.dense import longest_word
from seqdice.counts.kmers import KmerCounts, Strand
from seqdice.errors import InputError
from seqdice.io.archive import is_archive, read_archive
from seqdice.io.sequences import Source, source_files
from seqdice.io.streams import FilePath
from seqdice.parallel import Progress

# With no length given: words for order 10, or the longest whose table is no larger than DNA's.
_AUTO_LENGTH = 11


def counts_from(
    source: Source | KmerCounts,
    k: int | None,
    alphabet: str | Alphabet | None,
    strand: Strand | None,
    skip_masked: bool,
    threads: int | None,
    progress: Progress | None,
) -> KmerCounts:
    """Count `source`, unless it is counts or names their archives.

    An alphabet or strand of None is the counts' own, or else DNA and forward. With a k of None,
    the longest words may be absent.
    """
    counts = source if isinstance(source, KmerCounts) else _saved_counts(source)
    if counts is None:
        assert not isinstance(source, KmerCounts)
        alphabet = as_alphabet(alphabet or "dna")
        length = _auto_length(alphabet) if k is None else k
        counts = count_words(
            source, length, alphabet, strand or "forward", skip_masked, threads, progress
        )
    elif skip_masked:
        raise InputError("Counts do not remember case: skip masked letters when counting.")
    elif alphabet is not None and as_alphabet(alphabet) != counts.alphabet:
        raise InputError(f"These counts are over {counts.alphabet}, not {alphabet}.")
    else:
        length = min(counts.k, _auto_length(counts.alphabet)) if k is None else k
        counts = counts.shorter(length).with_strand(strand or counts.strand)
    require_words(counts.shorter(k or 1), source)
    return counts


def _saved_counts(source: Source) -> KmerCounts | None:
    """The sum of the archives that a source names, if it names any."""
    files = source_files(source)
    if not any(map(is_archive, files)):
        return None
    if isinstance(source, list | tuple) and len(files) < len(source):
        raise InputError("Pass either saved counts or sequences, not both.")
    return sum(map(_load, files[1:]), _load(files[0]))


def _auto_length(alphabet: Alphabet) -> int:
    return min(_AUTO_LENGTH, longest_word(alphabet.size, 4**_AUTO_LENGTH))


def _load(path: FilePath) -> KmerCounts:
    with read_archive(path) as archive:
        if archive.kind != "KmerCounts":
            raise InputError(f"it holds a {archive.kind}, not counts.")
        return KmerCounts._from_archive(archive)
