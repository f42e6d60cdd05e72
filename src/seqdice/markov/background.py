"""Background models in the MEME Suite's format."""

from collections.abc import Iterator

import numpy as np

from seqdice._kernels.text import frequency_lines
from seqdice.counts.kmers import KmerCounts
from seqdice.parallel import slices


def background_lines(counts: KmerCounts, pseudo: float) -> Iterator[bytes]:
    """The frequency (n + c/Aᴸ) / (N + c) of every word of each length L up to k.

    In long double, as in ``fasta-get-markov``, so that ties round the same way.
    """
    letters = counts.alphabet.letters.encode()
    spread = np.longdouble(pseudo)
    for length in range(1, counts.k + 1):
        yield f"# order {length - 1}\n".encode()
        table = counts.shorter(length).to_numpy()
        total = table.sum() + spread
        for part in slices(len(table), 1 << 16):
            frequencies = (table[part].astype(np.longdouble) + spread / len(table)) / total
            text = np.empty(len(frequencies) * (length + 22), np.uint8)
            yield text[: frequency_lines(frequencies, part.start, length, letters, text)].tobytes()
