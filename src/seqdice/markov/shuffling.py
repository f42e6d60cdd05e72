"""Shuffles that keep the k-mer counts."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import partial

import numpy as np

from seqdice._kernels.markov.random_sequences import shuffle_runs
from seqdice.alphabet import DNA, Alphabet, as_alphabet
from seqdice.counts.dense import LARGEST_TABLE
from seqdice.errors import InputError
from seqdice.io.sequences.blocks import THYMINE, URACIL, Block, Coding
from seqdice.io.sequences.by_function import located_blocks, spell, whole_records
from seqdice.io.sequences.source import Source
from seqdice.machine import require_memory
from seqdice.parallel import Progress, Workers, interruptible
from seqdice.seeds import Rng, kernel_seed
from seqdice.words import check_length


def shuffled_blocks(
    source: Source,
    k: int,
    rng: Rng,
    alphabet: Alphabet,
    skip_masked: bool,
    threads: int | None,
    progress: Progress | None,
) -> Iterator[Block]:
    k = check_length(k, alphabet, LARGEST_TABLE)
    vertices = alphabet.size ** (k - 1)
    require_memory((4 * alphabet.size + 1) * vertices, f"A shuffle that keeps {k}-mers")
    state = np.array([kernel_seed(rng)], np.uint64)

    def blocks() -> Iterator[Block]:  # apart, so that bad arguments fail at the call
        edges, exits = np.zeros((vertices, alphabet.size), np.uint32), np.zeros(vertices, np.uint8)
        with Workers(threads) as workers:
            coding = Coding(alphabet, skip_masked, overlap=0, marks_u=alphabet == DNA)
            for block in whole_records(located_blocks(source, coding, workers, progress)):
                if len(block.codes) >= 2**32:
                    raise InputError(f"The record {block.names[0]!r} is too long to shuffle.")
                with _u_as_t(block) if coding.marks_u else nullcontext():
                    interruptible(partial(shuffle_runs, block.codes, k, edges, exits, state))
                yield block

    return blocks()


@contextmanager
def _u_as_t(block: Block) -> Iterator[None]:
    """Make U and T one letter for a while. Then each record spells it as it mostly did before."""
    codes, starts = block.codes, block.record_starts
    if not (is_u := codes == URACIL).any():
        yield
        return
    us, ts = (np.add.reduceat(found, starts, dtype=np.int64) for found in (is_u, codes == THYMINE))
    codes[is_u] = THYMINE
    yield
    codes[np.repeat(us > ts, np.diff(starts, append=len(codes))) & (codes == THYMINE)] = URACIL


def shuffle(
    source: Source,
    k: int,
    rng: Rng = None,
    *,
    alphabet: str | Alphabet = "dna",
    skip_masked: bool = False,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Iterator[tuple[str, str]]:
    """Yield each record's name, and a shuffle with the same counts of all words up to k letters.

    Each unbroken run is drawn uniformly from all such sequences; what breaks runs stays in place.

    >>> [(name, sorted(text)) for name, text in shuffle({"a": "GANT"}, 1, rng=0)]
    [('a', ['A', 'G', 'N', 'T'])]
    """
    alphabet = as_alphabet(alphabet)
    blocks = shuffled_blocks(source, k, rng, alphabet, skip_masked, threads, progress)
    return (
        (name, spell(codes, alphabet))
        for block in blocks
        for name, codes in zip(
            block.names, np.split(block.codes, block.record_starts[1:]), strict=True
        )
    )
