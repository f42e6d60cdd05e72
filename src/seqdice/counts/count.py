"""From a source to its counts: by counting its sequences, or by adding counts made earlier."""

from __future__ import annotations  # so that help() shows the names of aliases

import os
from concurrent.futures import Executor
from dataclasses import replace
from typing import Any

from seqdice.alphabet import Alphabet
from seqdice.checks import whole_number
from seqdice.counts import remote
from seqdice.counts.dense import LARGEST_TABLE
from seqdice.counts.histogram import KmerHistogram
from seqdice.counts.kmers import KmerCounts
from seqdice.counts.local import CountingPlan
from seqdice.counts.sorted.stages import Goal, Outcome, count_here
from seqdice.counts.sorted.storage import Budget
from seqdice.errors import InputError
from seqdice.io.archive import is_archive, read_archive
from seqdice.io.sequences.blocks import Seen
from seqdice.io.sequences.source import Sequences, Source
from seqdice.io.streams import FilePath
from seqdice.io.temporary import Folder
from seqdice.parallel import Progress
from seqdice.words import Strand, Words, longest_word

# With no length given, a model gets words for order 10, or the longest whose table is no larger.
_AUTO_LENGTH = 11


def count_kmers(
    source: Source | KmerCounts,
    k: int | None = None,
    alphabet: str | Alphabet | None = None,
    strand: Strand | None = None,
    max_memory: int | None = None,
    *,
    min_count: int = 1,
    skip_masked: bool = False,
    threads: int | None = None,
    progress: Progress | None = None,
    executor: Executor | None = None,
    temp_dir: FilePath | None = None,
) -> KmerCounts:
    """Count every word of k letters, exactly and in one pass; or add up counts made earlier.

    Parameters
    ----------
    source : sequences or counts
        Any source that `Sequences` takes; or one or more `KmerCounts`, or their archives.
    k : int, optional
        The length of a word, which must fit 64 bits: up to 32 for DNA, and 14 for protein. Only
        counts can do without it. A dense table of them also gives any smaller k.
    alphabet : {"dna", "rna", "protein"} or Alphabet, optional
        The default is that of the counts, and otherwise DNA.
    strand : {"forward", "canonical", "both"}, optional
        With "canonical", a word and its reverse complement count under the smaller of the two.
        With "both", each gets their sum. The default is that of the counts, or else "forward".
    max_memory : int, optional
        In bytes; what does not fit goes to `temp_dir`. The default is half of what this process
        may use.
    min_count : int
        Leave out the words that occur fewer times. Long ones are dropped before they are sorted.
    skip_masked, threads, progress, executor, temp_dir
        As for `Sequences`.

    Returns
    -------
    KmerCounts

    Raises
    ------
    InputError
        If the input has not a single word.

    Examples
    --------
    >>> counts = count_kmers(b"GATCC", 4, strand="both")
    >>> counts["GATC"], count_kmers([counts, counts], 2)["CC"]
    (2, 2)
    """
    sequences = Sequences(
        source,
        alphabet,
        skip_masked=skip_masked,
        threads=threads,
        max_memory=max_memory,
        progress=progress,
        executor=executor,
        temp_dir=temp_dir,
    )
    counts = _count(sequences, k, strand, "forward", min_count, only_histogram=False)
    assert isinstance(counts, KmerCounts)
    return counts


def kmer_histogram(
    source: Source | KmerCounts,
    k: int | None = None,
    alphabet: str | Alphabet | None = None,
    strand: Strand | None = None,
    max_memory: int | None = None,
    *,
    min_count: int = 1,
    skip_masked: bool = False,
    threads: int | None = None,
    progress: Progress | None = None,
    executor: Executor | None = None,
    temp_dir: FilePath | None = None,
) -> KmerHistogram:
    """How many words of k letters occur once, twice, and so on. Long words are not kept or sorted.

    Parameters
    ----------
    source, k, alphabet
        As for `count_kmers`.
    strand : {"forward", "canonical", "both"}, optional
        As for `count_kmers`, but the default for DNA and RNA is "canonical", since reads come from
        both strands. Counts keep their own.
    max_memory, min_count
        As for `count_kmers`.
    skip_masked, threads, progress, executor, temp_dir
        As for `Sequences`.

    Returns
    -------
    KmerHistogram
        A table of each `count` that occurs, rising, and how many `words` have it.

    Raises
    ------
    InputError
        If the input has not a single word.

    Examples
    --------
    >>> kmer_histogram(b"GATTACANTAATC", 4)
    count  words
        1      2
        2      2
    """
    sequences = Sequences(
        source,
        alphabet,
        skip_masked=skip_masked,
        threads=threads,
        max_memory=max_memory,
        progress=progress,
        executor=executor,
        temp_dir=temp_dir,
    )
    usual: Strand = "canonical" if sequences.alphabet.has_strands else "forward"
    counted = _count(sequences, k, strand, usual, min_count, only_histogram=True)
    return counted.histogram() if isinstance(counted, KmerCounts) else counted


def _count(
    sequences: Sequences,
    k: int | None,
    strand: Strand | None,
    usual_strand: Strand,
    min_count: int,
    only_histogram: bool,
) -> KmerCounts | KmerHistogram:
    """Counts, unless only a histogram is wanted and could be made without them."""
    min_count = whole_number(min_count, "min_count", 1)
    if (counts := given_counts(sequences, keep_dense=False)) is not None:
        counts = counts.shorter(counts.k if k is None else k).with_strand(strand or counts.strand)
    else:
        words = Words.checked(k, sequences.alphabet, strand or usual_strand)
        plan = _plan_for(sequences, words)
        if not plan.is_dense:
            least = min(min_count, 2**63)  # which no count reaches, and the kernels can take
            outcome = _count_sorted(sequences, plan, Goal(words, least, only_histogram))
            if not outcome.had_words:
                raise _no_words(sequences, words.k, outcome.seen)
            if only_histogram:
                return outcome.tally.histogram(words, outcome.seen, min_count)
            return KmerCounts(words, outcome.counts, outcome.seen, plan.budget, min_count)
        counts = _count_dense(sequences, plan)
    _require_words(counts, sequences)
    return counts.at_least(min_count)


def counts_for_model(
    sequences: Sequences, k: int | None, strand: Strand | None, bytes_per_word: int = 0
) -> KmerCounts:
    """A dense table, from sequences or from counts, on the strand "forward" or "both".

    With a k of None it is as long as any model needs, and may lack the longest words. If the caller
    will need `bytes_per_word` for each possible word, too large a k is refused before counting.
    """

    def require_room(words: Words) -> None:
        if "canonical" in (strand, words.strand):
            raise InputError(
                "Canonical counts merge each word with its reverse complement, and cannot give "
                'transitions. Count with strand "forward" or "both", not "canonical".'
            )
        if k is not None:
            what = f"A table of all words of {words.k} letters"
            sequences.require_memory(bytes_per_word * words.possible, what)

    if (counts := given_counts(sequences)) is not None:
        counts._require_one_input()
        length = k or min(counts.k, _auto_length(counts.alphabet))
        require_room(counts._words.of_length(min(length, counts.k)))
        counts._require_dense()
        counts = counts.shorter(length).with_strand(strand or counts.strand)
    else:
        length = k or _auto_length(sequences.alphabet)
        words = Words.checked(length, sequences.alphabet, strand or "forward", LARGEST_TABLE)
        require_room(words)
        counts = count_words(sequences, words, needs_shorter=True)
    _require_words(counts if k else counts.shorter(1), sequences)
    return counts


def _auto_length(alphabet: Alphabet) -> int:
    return min(_AUTO_LENGTH, longest_word(alphabet.size, 4**_AUTO_LENGTH))


def count_words(sequences: Sequences, words: Words, needs_shorter: bool = False) -> KmerCounts:
    """The counts of these sequences, even if they have no word."""
    plan = _plan_for(sequences, words, needs_shorter)
    if plan.is_dense:
        return _count_dense(sequences, plan)
    outcome = _count_sorted(sequences, plan, Goal(words))
    return KmerCounts(words, outcome.counts, outcome.seen, plan.budget)


def _plan_for(sequences: Sequences, words: Words, needs_shorter: bool = False) -> CountingPlan:
    plan = CountingPlan(words, budget_of(sequences), needs_shorter)
    return plan if sequences.executor is None else remote.plan_for_workers(plan, sequences)


def _count_dense(sequences: Sequences, plan: CountingPlan) -> KmerCounts:
    if sequences.executor is None:
        store, seen = plan.count_dense(sequences)
    else:
        with Folder(sequences.temp_dir) as folder:
            store, seen = remote.count_dense_remotely(plan, sequences, folder)
    return KmerCounts(plan.words, store, seen, plan.budget)


def _count_sorted(sequences: Sequences, plan: CountingPlan, goal: Goal) -> Outcome:
    with Folder(sequences.temp_dir) as folder:
        if sequences.executor is None:
            with plan.room(sequences.threads, lambda: folder.path) as room:
                outcome = count_here(sequences, goal, room)
        else:
            outcome = remote.count_sorted_remotely(plan, goal, sequences, folder)
    return outcome._replace(counts=replace(outcome.counts, folder=folder))


def budget_of(sequences: Sequences) -> Budget:
    is_shared = sequences.executor is not None
    return Budget.of(sequences.max_memory, sequences.temp_dir, is_shared)


def _require_words(counts: KmerCounts, sequences: Sequences) -> None:
    if next(counts.blocks(), None) is None and counts.min_count == 1 and not counts.is_derived:
        raise _no_words(sequences, counts.k, counts._seen)


def _no_words(sequences: Sequences, k: int, seen: Seen) -> InputError:
    if seen.records == 0:
        return InputError(f"{sequences.name}: there are no sequences.")
    return InputError(
        f"{sequences.name}: there is no valid word of length {k} "
        f"(records: {seen.records:,}; valid letters: {seen.letters:,}; "
        f"ambiguous or masked: {seen.positions - seen.letters:,})."
    )


def has_counts(sequences: Sequences) -> bool:
    inputs = sequences.inputs
    return KmerCounts in map(type, inputs.known) or any(map(is_archive, inputs.files))


def given_counts(sequences: Sequences, keep_dense: bool = True) -> KmerCounts | None:
    """The sum of the counts and the archives in a source, or None if it has sequences instead.

    Without `keep_dense`, a saved table that is too large for the budget is read as sorted lists.
    """
    if not has_counts(sequences):
        return None
    inputs = sequences.inputs
    items = inputs.listed()
    if sum(map(is_archive, inputs.files)) + list(map(type, items)).count(KmerCounts) < len(items):
        raise InputError(f"{sequences.name}: pass either saved counts or sequences, not both.")

    # Adding by halves keeps the time from being quadratic, with one term in hand at each depth.
    budget = budget_of(sequences)
    budget = budget._replace(memory=budget.memory // max(1, len(items).bit_length() - 1))
    loaded = 0

    def total(terms: list[Any]) -> KmerCounts:
        nonlocal loaded
        if len(terms) > 1:
            half = len(terms) // 2
            return total(terms[:half])._combined(
                total(terms[half:]), "sum", sequences.threads, budget
            )
        if isinstance(terms[0], KmerCounts):
            return terms[0]
        with read_archive(terms[0], KmerCounts) as archive:
            counts = KmerCounts._from_archive(archive, budget, keep_dense)
        loaded += os.path.getsize(terms[0])
        if sequences.progress is not None:
            sequences.progress(loaded, stored)
        return counts

    stored = inputs.stored_size()
    counts = total(items)
    refuse_reading_options(sequences, counts.alphabet)
    return counts


def refuse_reading_options(sequences: Sequences, counted: Alphabet | None) -> None:
    """Refuse the options that counts over the alphabet `counted` can no longer honour."""
    if sequences.skip_masked:
        raise InputError("Counts do not remember case: skip masked letters when counting.")
    if sequences.executor is not None:
        raise InputError("Counts are added and used in this process: leave out the executor.")
    if counted is not None and sequences.known_alphabet not in (None, counted):
        raise InputError(f"These counts are over {counted}, not {sequences.alphabet}.")
