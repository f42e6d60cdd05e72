"""Words that do not overlap, read in frame from the start of each record, as codons are."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from seqdice._kernels.counts.words import frame_words
from seqdice.arrays import Floats
from seqdice.counts.count import count_kmers
from seqdice.counts.sorted.segments import Counts
from seqdice.errors import InputError
from seqdice.io.sequences.blocks import Codes, Offsets
from seqdice.io.sequences.records import Located
from seqdice.io.sequences.source import Sequences
from seqdice.io.sequences.windows import WindowSpans, WindowStatistic
from seqdice.parallel import Workers
from seqdice.words import Words


def count_in_frame(words: Words, sequences: Sequences) -> Counts | Offsets:
    """The count of every word."""
    if words.k == 1:
        return count_kmers(sequences, 1).to_numpy()
    sequences.require_memory(24 * words.possible, f"Counting words of {words.k} letters")
    counts = np.sum(list(sequences.distribute(partial(_count_here, words))), axis=0)
    if not counts.any():
        raise InputError(f"{sequences.name}: there is no valid word of length {words.k} in frame.")
    return counts


def _count_here(words: Words, sequences: Sequences) -> Iterator[Offsets]:
    def keys_of(located: Located) -> Offsets:
        spans = located.spans
        return keys_in_frame(
            words, located.block.codes, spans.starts, spans.stops, spans.positions
        )[1]

    counts = None
    with Workers(sequences.threads) as workers:
        for keys in workers.map(keys_of, sequences.located_blocks(words.k - 1, workers)):
            found = np.bincount(keys, minlength=words.possible)
            counts = found if counts is None else counts + found
    if counts is not None:
        yield counts


def sums_in_frame(words: Words, values: Floats, sequences: Sequences) -> Iterator[Floats]:
    """For each record, in batches: the sum over its words of `values`, which has one for each."""
    statistic = WindowStatistic(partial(_sums, words, values), words.k - 1, needs_names=False)
    return (rows.values for rows in sequences.by_window(statistic))


def _sums(words: Words, values: Floats, codes: Codes, spans: WindowSpans) -> Floats:
    sizes, keys = keys_in_frame(words, codes, spans.starts, spans.stops, spans.before)
    span_of_word = np.repeat(np.arange(len(sizes)), sizes)
    return np.bincount(span_of_word, values[keys], len(sizes)).astype(float)


def keys_in_frame(
    words: Words, codes: Codes, starts: Offsets, stops: Offsets, positions: Offsets
) -> tuple[Offsets, Offsets]:
    """How many valid words end in each span, and the keys of all of them."""
    sizes = np.empty(len(starts), np.int64)
    keys = np.empty(len(codes) // words.k + 1, np.int64)
    frame_words(
        codes, starts - positions % words.k, stops, words.k, words.alphabet.size, sizes, keys
    )
    return sizes, keys[: sizes.sum()]
