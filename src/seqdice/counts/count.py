"""From a source to its counts."""

from concurrent.futures import Executor
from dataclasses import replace

from seqdice.alphabet import Alphabet, as_alphabet
from seqdice.checks import whole_number
from seqdice.counts.dense import DenseCounts
from seqdice.counts.kmers import KmerCounts
from seqdice.counts.local import Job
from seqdice.counts.sorted.segments import SortedCounts
from seqdice.counts.sorted.storage import Budget
from seqdice.errors import InputError
from seqdice.io.sequences.by_function import describe
from seqdice.io.sequences.source import Source
from seqdice.io.streams import FilePath
from seqdice.io.temporary import Folder
from seqdice.parallel import Progress
from seqdice.words import Strand


def count_kmers(
    source: Source,
    k: int,
    alphabet: str | Alphabet = "dna",
    strand: Strand = "forward",
    max_memory: int | None = None,
    *,
    min_count: int = 1,
    skip_masked: bool = False,
    temp_dir: FilePath | None = None,
    threads: int | None = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
) -> KmerCounts:
    """Count every word of k letters in one pass: DNA to k = 32, or as far as a word fits 64 bits.

    `strand` is "forward"; "canonical", where a word and its reverse complement count under the
    smaller; or "both", where each gets their sum. Past `max_memory` bytes, by default half of what
    the process may use, the counts go to `temp_dir`. Input without a single word is an error.

    >>> count_kmers(b"GATCC", 4, strand="both")["GATC"]
    2
    """
    whole_number(min_count, "min_count", 1)
    budget = Budget.of(max_memory, temp_dir, shared=executor is not None)
    job = Job(k, as_alphabet(alphabet), strand, skip_masked, threads, budget)
    counts = run_job(job, source, executor, progress)
    require_words(counts, source)
    return counts.at_least(min_count)


def run_job(
    job: Job, source: Source, executor: Executor | None, progress: Progress | None
) -> KmerCounts:
    store: DenseCounts | SortedCounts
    with Folder(job.budget.temp_dir) as folder:
        if executor is not None:
            from seqdice.counts.remote import count_remotely

            store, seen = count_remotely(job, source, executor, folder, progress)
        elif job.is_dense:
            store, seen = job.count_dense(source, progress)
        else:
            store, seen = job.count_sorted(source, progress, lambda: folder.path)
    if isinstance(store, SortedCounts):
        store = replace(store, folder=folder)
    return KmerCounts(job.k, job.alphabet, job.strand, store, seen, job.budget)


def require_words(counts: KmerCounts, source: object) -> None:
    if next(counts.blocks(), None) is not None or counts.min_count > 1:
        return
    if counts.records == 0:
        raise InputError(f"{describe(source)}: there are no sequences.")
    raise InputError(
        f"{describe(source)}: there is no valid word of length {counts.k} "
        f"(records: {counts.records:,}; valid letters: {counts.letters:,}; "
        f"ambiguous or masked: {counts.skipped:,})."
    )
