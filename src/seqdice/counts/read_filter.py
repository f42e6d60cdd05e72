"""Keeping or dropping reads by the share of their words that a table has."""

import io
import os
from collections.abc import Sequence
from contextlib import ExitStack, closing
from typing import Any, NamedTuple, Unpack

import numpy as np

from seqdice.alphabet import Alphabet
from seqdice.checks import non_negative
from seqdice.counts.index import Finder
from seqdice.counts.kmers import KmerCounts
from seqdice.counts.samples import Sample, common_words, together, warn_of_chance
from seqdice.errors import InputError
from seqdice.io.output import Destination, PieceWriter, content_suffix
from seqdice.io.sequences.blocks import Offsets
from seqdice.io.sequences.inputs import is_path
from seqdice.io.sequences.options import SpillingOptions, lists_options
from seqdice.io.sequences.raw_records import Ragged, RawReader, RawRecords, chosen_text, in_step
from seqdice.io.sequences.source import Sequences, Source
from seqdice.io.streams import FilePath
from seqdice.notes import warn
from seqdice.parallel import Workers

_CODES_AT_ONCE = 1 << 20
_IS_FASTQ = dict.fromkeys([".fq", ".fastq"], True) | dict.fromkeys(
    [".fa", ".fasta", ".fas", ".fna", ".faa"], False
)


class Filtered(NamedTuple):
    """What `filter_reads` did.

    Attributes
    ----------
    reads, kept : int
        How many records were read, and how many written. A pair counts as two.
    pairs : int
        How many pairs were read.
    """

    reads: int
    kept: int
    pairs: int


@lists_options
def filter_reads(
    table: KmerCounts | Source,
    reads: FilePath | Sequence[FilePath],
    output: Destination | Sequence[Destination],
    k: int | None = None,
    *,
    min_share: float = 0.05,
    drop: bool = False,
    alphabet: str | Alphabet | None = None,
    **options: Unpack[SpillingOptions],
) -> Filtered:
    """Write the reads that match a table of words, on either strand; or all the others.

    Records are written unchanged and in order. The two reads of a pair are judged by all their
    words together, and both are written or neither.

    Parameters
    ----------
    table : counts or sequences
        `KmerCounts` or their archive; or any source that `Sequences` takes, which is counted.
    reads : str or Path, or two of them
        FASTA or FASTQ, perhaps compressed. Two files hold the two reads of each pair. In one,
        two records in a row are a pair if they have one name, apart from ``/1`` and ``/2``.
    output : str, Path or binary file, or two of them
        A name such as ``x.fq.gz`` asks for compression. One output for two files is interleaved.
    k : int, optional
        The length of a word. The default is that of the counts, or else 21.
    min_share : float
        A read matches if the table has at least this share of its valid words, and at least one.
    drop : bool
        Write the reads that do not match.
    alphabet : {"dna", "rna", "protein"} or Alphabet, optional
        The default is that of the counts, or else DNA.
    skip_masked, threads, max_memory, progress, temp_dir
        As for `Sequences`.

    Returns
    -------
    Filtered
        How many records were read and kept.
    """
    if non_negative(min_share, "min_share") > 1:
        raise InputError(f"min_share must be from 0 to 1; got {min_share!r}.")
    paths, outputs = _checked_files(reads, output)
    sample, of_reads = together(
        [
            Sample("The table", Sequences(table, alphabet, **options)),
            Sample("The reads", Sequences(paths, alphabet, **options)),
        ]
    )
    of_reads.sequences.require_one_process()
    counts = _table_of(sample, k)
    sequences = Sequences(of_reads.sequences, counts.alphabet)
    judge = _Judge(Finder(counts, sequences), min_share, drop)
    readers = [RawReader(path, sequences.coding(), sequences.max_memory) for path in paths]
    total = sequences.inputs.stored_size()
    with ExitStack() as stack:
        writers = [stack.enter_context(PieceWriter.opened(each)) for each in outputs]

        def work(files: list[RawRecords]) -> tuple[list[bytes], Filtered]:
            is_kept, pairs = judge.verdict(files)
            groups = [files] if len(writers) == 1 else [[each] for each in files]
            pieces = [
                writer.prepared(chosen_text(group, is_kept))
                for writer, group in zip(writers, groups, strict=True)
            ]
            return pieces, Filtered(
                len(files) * len(is_kept), len(files) * int(is_kept.sum()), pairs
            )

        workers = stack.enter_context(Workers(sequences.threads))
        done = np.zeros(len(Filtered._fields), np.int64)
        for pieces, filtered in workers.map(work, stack.enter_context(closing(in_step(readers)))):
            if not done.any():
                _require_one_format(readers, outputs)
            for writer, piece in zip(writers, pieces, strict=True):
                writer.write(piece)
            done += filtered
            if sequences.progress is not None:
                sequences.progress(sum(each.stored_bytes_read for each in readers), total)
        for writer in writers:  # so that a full disk stops both files from being replaced
            writer.finish()
    return Filtered._make(done.tolist())


def _checked_files(reads: Any, output: Any) -> tuple[list[FilePath], list[Destination]]:
    paths = list(reads) if isinstance(reads, list | tuple) else [reads]
    outputs = list(output) if isinstance(output, list | tuple) else [output]
    if not (1 <= len(paths) <= 2 and all(map(is_path, paths))):
        raise InputError(
            "Filter one file of reads, or two with their pairs. For other sequences, use coverage."
        )
    if len(paths) == 2 and "-" in paths:
        raise InputError("Standard input takes both reads of each pair, interleaved, or neither.")
    are_files = all(
        is_path(each) or (hasattr(each, "write") and not isinstance(each, io.TextIOBase))
        for each in outputs
    )
    if not (are_files and 1 <= len(outputs) <= len(paths)):
        raise InputError(
            "Give a name or a binary file as the output, or two for two files of pairs."
        )
    for files, role in (paths, "read"), (outputs, "written"):
        if (
            len(files) == 2
            and all(map(is_path, files))
            and len(set(map(os.path.realpath, files))) == 1
        ):
            raise InputError(f"{files[0]} cannot be {role} for both reads of a pair.")
    inputs = set(map(os.path.realpath, filter(os.path.isfile, paths)))
    for each in outputs:
        if isinstance(each, str | os.PathLike) and os.path.realpath(each) in inputs:
            raise InputError(f"{each} is also an input; write to another file.")
    return paths, outputs


def _require_one_format(readers: list[RawReader], outputs: list[Destination]) -> None:
    formats = ["FASTQ" if reader.is_fastq else "FASTA" for reader in readers]
    if len(set(formats)) > 1:
        first, second = (reader.name for reader in readers)
        raise InputError(f"{first} is {formats[0]} and {second} is {formats[1]}; pairs need one.")
    for output in outputs:
        if _IS_FASTQ.get(content_suffix(output)) not in (None, readers[0].is_fastq):
            raise InputError(
                f"{output}: the reads are written unchanged, as {formats[0]}. Name it so, or "
                "check that the table comes before the reads."
            )


def _table_of(sample: Sample, k: int | None) -> KmerCounts:
    """Reads come from both strands, and forward counts would match only half of them."""
    has_both = sample.counted is not None and sample.counted.strand == "both"
    words = common_words([sample], k, "both" if has_both else None)
    counts = sample.counts(words, exact=False)
    if not counts.distinct:
        warn("The table has no words, so no read matches.")
    warn_of_chance(words, counts.distinct, "unrelated reads match it")
    return counts


class _Judge(NamedTuple):
    finder: Finder
    min_share: float
    drop: bool

    def verdict(self, files: list[RawRecords]) -> tuple[Any, int]:
        """Whether to write each record of a file, and how many pairs there are."""
        tallies = np.sum([self._words_and_found(records.codes) for records in files], axis=0)
        pairs = files[0].size if len(files) == 2 else _pool_pairs(tallies, files[0].first_mates())
        words, found = tallies
        matches = (found > 0) & (found / np.maximum(words, 1) >= self.min_share)
        return matches != self.drop, pairs

    def _words_and_found(self, records: Ragged) -> Offsets:
        """A row of each. A long record is looked up in parts."""
        codes, edges = records
        tallies = np.zeros((2, len(edges) - 1), np.int64)
        for start in range(edges[0], edges[-1], _CODES_AT_ONCE):
            within = edges.clip(start, start + _CODES_AT_ONCE)
            found = self.finder.in_spans(codes, within[:-1], within[1:])
            tallies += found.words_by_span, found.found_by_span
        return tallies


def _pool_pairs(tallies: Offsets, firsts: Offsets) -> int:
    """Give both records of each interleaved pair the sum of their columns. Return the pairs."""
    tallies[:, firsts] += tallies[:, firsts + 1]
    tallies[:, firsts + 1] = tallies[:, firsts]
    return len(firsts)
