"""Words that do not overlap, read in frame from the start of each record."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from seqdice._kernels.counts.words import frame_words
from seqdice.alphabet import Alphabet
from seqdice.counts.count import count_kmers
from seqdice.errors import InputError
from seqdice.io.sequences.blocks import Coding, Offsets
from seqdice.io.sequences.by_function import describe, located_blocks
from seqdice.io.sequences.records import Located
from seqdice.io.sequences.source import Source
from seqdice.parallel import Progress, Workers


def frames(
    source: Source,
    alphabet: Alphabet,
    k: int,
    skip_masked: bool,
    threads: int | None,
    progress: Progress | None,
) -> Iterator[tuple[Offsets, Offsets, Offsets]]:
    """For each block: its records, how many valid words each has in it, and those words."""

    def read(located: Located) -> tuple[Offsets, Offsets, Offsets]:
        codes, (starts, stops, records, positions) = located.block.codes, located.spans
        sizes, words = np.empty(len(starts), np.int64), np.empty(len(codes) // k + 1, np.int64)
        frame_words(codes, starts - positions % k, stops, k, alphabet.size, sizes, words)
        return records, sizes, words[: sizes.sum()]

    with Workers(threads) as workers:
        coding = Coding(alphabet, skip_masked, k - 1)
        yield from workers.map(read, located_blocks(source, coding, workers, progress))


def count_frames(
    source: Source,
    alphabet: Alphabet,
    k: int,
    skip_masked: bool,
    threads: int | None,
    progress: Progress | None,
) -> Any:
    if k == 1:
        return count_kmers(
            source, 1, alphabet, skip_masked=skip_masked, threads=threads, progress=progress
        ).to_numpy()
    counts = np.zeros(alphabet.size**k, np.int64)
    for _, _, words in frames(source, alphabet, k, skip_masked, threads, progress):
        counts += np.bincount(words, minlength=len(counts))
    if not counts.any():
        raise InputError(f"{describe(source)}: there is no valid word of length {k} in frame.")
    return counts
