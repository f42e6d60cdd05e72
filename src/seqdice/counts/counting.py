"""From a source to its counts."""

from seqdice.alphabet import Alphabet, as_alphabet
from seqdice.counts.dense import DenseCounter, Layout
from seqdice.counts.kmers import KmerCounts, Strand, check_length, check_strand, pool_in_place
from seqdice.errors import InputError, whole_number
from seqdice.io.blocks import Block, Coding
from seqdice.io.sequences import Source, describe, map_blocks
from seqdice.machine import require_memory, usable_memory
from seqdice.parallel import Progress, Workers, thread_count


def count_kmers(
    source: Source,
    k: int,
    alphabet: str | Alphabet = "dna",
    strand: Strand = "forward",
    max_memory: int | None = None,
    *,
    skip_masked: bool = False,
    threads: int | None = None,
    progress: Progress | None = None,
) -> KmerCounts:
    """Count every word of k letters, and of every shorter length, in one pass.

    `strand` is "forward"; "canonical", where a word and its reverse complement count under the
    smaller; or "both", where each gets their sum. Tables that would take more than `max_memory`
    bytes are refused. Input without a single word of k letters is an error.

    >>> count_kmers(b"GATCC", 4, strand="both")["GATC"]
    2
    """
    counts = count_words(
        source, k, as_alphabet(alphabet), strand, skip_masked, threads, progress, max_memory
    )
    require_words(counts, source)
    return counts


def count_words(
    source: Source,
    k: int,
    alphabet: Alphabet,
    strand: Strand,
    skip_masked: bool,
    threads: int | None,
    progress: Progress | None,
    max_memory: int | None = None,
) -> KmerCounts:
    """`count_kmers` for callers that can fall back on shorter words."""
    check_strand(strand, alphabet)
    layout = Layout(alphabet.size, check_length(k, alphabet))
    budget = usable_memory() // 2
    if max_memory is not None:
        budget = whole_number(max_memory, "max_memory", 1)
    require_memory(layout.bytes_needed(1), f"Counting words of {k} letters", max_memory)
    threads = thread_count(threads)
    while threads > 1 and layout.bytes_needed(threads) > budget:
        threads -= 1

    counter = DenseCounter(layout)

    def add(block: Block) -> tuple[int, int]:
        counter.add(block)
        return block.records, len(block.codes) - block.lead - block.records

    records = positions = 0
    coding = Coding(alphabet, skip_masked, overlap=layout.k - 1)
    with Workers(threads) as workers:
        for new_records, new_positions in map_blocks(add, source, coding, workers, progress):
            records += new_records
            positions += new_positions
        tables = counter.finish(workers)
    pool_in_place(tables, strand)
    return KmerCounts(tables, alphabet, strand, records, positions)


def require_words(counts: KmerCounts, source: object) -> None:
    if counts.to_numpy().any():
        return
    if counts.records == 0:
        raise InputError(f"{describe(source)}: there are no sequences.")
    raise InputError(
        f"{describe(source)}: there is no valid word of length {counts.k} "
        f"(records: {counts.records:,}; valid letters: {counts.letters:,}; "
        f"ambiguous or masked: {counts.skipped:,})."
    )
