"""Shuffles that keep the k-mer counts."""

from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from typing import Unpack

import numpy as np

from seqdice._kernels.markov.random_sequences import shuffle_runs
from seqdice.alphabet import DNA, Alphabet
from seqdice.counts.dense import LARGEST_TABLE
from seqdice.errors import InputError
from seqdice.io.sequences.blocks import THYMINE, URACIL, Block, Codes, Coding
from seqdice.io.sequences.generated import Records
from seqdice.io.sequences.options import LocalOptions, lists_options
from seqdice.io.sequences.source import Sequences, Source
from seqdice.parallel import Workers, interruptible
from seqdice.seeds import Rng, kernel_seed
from seqdice.words import Words


@lists_options
def shuffle(
    source: Source,
    k: int,
    rng: Rng = None,
    *,
    alphabet: str | Alphabet | None = None,
    **options: Unpack[LocalOptions],
) -> Records:
    """Shuffle each record, keeping its exact counts of all words of up to k letters.

    Each run is drawn uniformly from all such sequences, and what breaks runs stays in place.

    Parameters
    ----------
    source : sequences
        Any source that `Sequences` takes. One record is held at a time.
    k : int
        The longest words to keep: 1 keeps the letters, and 2 the pairs. Up to 14 for DNA.
    rng : int or numpy.random.Generator, optional
        A seed, or a generator to draw from.
    alphabet : {"dna", "rna", "protein"} or Alphabet, optional
        The default is DNA.
    skip_masked, threads, max_memory, progress
        As for `Sequences`.

    Returns
    -------
    Records
        An iterator of (name, sequence) pairs, which any function takes as a source, once.

    Examples
    --------
    >>> [(name, sorted(text)) for name, text in shuffle({"a": "GANT"}, 1, rng=0)]
    [('a', ['A', 'G', 'N', 'T'])]
    """
    sequences = Sequences(source, alphabet, **options)
    words = Words.checked(k, sequences.alphabet, most=LARGEST_TABLE)
    contexts = words.of_length(words.k - 1).possible
    sequences.require_memory(4 * words.possible + contexts, f"A shuffle that keeps {k}-mers")
    coding = sequences.coding(marks_u=sequences.alphabet == DNA)
    return Records(_shuffled(sequences, coding, words, kernel_seed(rng)), coding)


def shuffler(words: Words, seed: int) -> Callable[[Codes], None]:
    """A function that shuffles each run in place, keeping the counts of these words."""
    # The kernel's scratch: a graph with a vertex for each context, and an edge for each word.
    edges = np.zeros(words.possible, np.uint32).reshape(-1, words.alphabet.size)
    exits = np.zeros(len(edges), np.uint8)
    state = np.array([seed], np.uint64)
    return lambda codes: interruptible(partial(shuffle_runs, codes, words.k, edges, exits, state))


def _shuffled(
    sequences: Sequences, coding: Coding, words: Words, seed: int
) -> Generator[Block, None, None]:
    shuffle_in_place = shuffler(words, seed)
    with Workers(sequences.threads) as workers:
        for block in sequences.whole_records(workers, coding):
            if len(block.codes) >= 2**32:
                raise InputError(f"The record {block.names[0]!r} is too long to shuffle.")
            with _u_as_t(block) if coding.marks_u else nullcontext():
                shuffle_in_place(block.codes)
            yield block


@contextmanager
def _u_as_t(block: Block) -> Iterator[None]:
    """Make U and T one letter for a while. Then each record spells it as it mostly did before."""
    codes, starts = block.codes, block.record_starts
    if not (is_u := codes == URACIL).any():
        yield
        return
    us = np.add.reduceat(is_u, starts, dtype=np.int64)
    ts = np.add.reduceat(codes == THYMINE, starts, dtype=np.int64)
    codes[is_u] = THYMINE
    yield
    in_record_with_u = np.repeat(us > ts, np.diff(starts, append=len(codes)))
    codes[in_record_with_u & (codes == THYMINE)] = URACIL
