"""The background of a scan, as its transitions of each order from 0."""

import os
from typing import Any

import numpy as np

from seqdice.alphabet import PROTEIN, Alphabet
from seqdice.arrays import Floats
from seqdice.checks import as_probabilities
from seqdice.counts.count import count_words
from seqdice.errors import InputError
from seqdice.io.sequences.source import Sequences
from seqdice.markov.background import read_background
from seqdice.markov.sequence_model import Chain, SequenceModel
from seqdice.motifs.p_values import MOST_CONTEXTS
from seqdice.notes import detail, note
from seqdice.words import Strands, Words, longest_word

# The mean composition of Swiss-Prot, in per cent and in alphabet order, as HMMER 3 has it.
_AMINO_ACIDS = np.array(
    [7.879, 1.516, 5.352, 6.683, 3.971, 6.951, 2.292, 5.901, 5.944, 9.637, 2.377, 4.144, 4.829,
     3.956, 5.410, 6.834, 5.407, 6.734, 1.141, 3.041]
)  # fmt: skip
_FITTED_CONTEXTS = 16  # order 2 for DNA, which has runs of A and lacks CG; order 0 for protein

# In letters for each context. A short input must not be its own background. Nor may a set of peaks
# teach the higher orders its own motif, so those count only on the scale of a genome.
_SHRINKAGE_OF_LETTERS = 1000
_SHRINKAGE_OF_WORDS = 100_000


def fitted_tables(sequences: Sequences, strand: Strands) -> list[Floats]:
    """A chain of the input itself, each order shrunk towards the one below.

    Order 0 is shrunk towards standard frequencies.
    """
    alphabet = sequences.alphabet
    order = min(2, longest_word(alphabet.size, _FITTED_CONTEXTS))
    counts = count_words(sequences, Words(order + 1, alphabet, strand), needs_shorter=True)
    standard = _AMINO_ACIDS if alphabet == PROTEIN else np.ones(alphabet.size)
    below = standard / standard.sum()
    tables = []
    for k in range(1, order + 2):
        rows = counts.shorter(k).to_numpy().reshape(-1, alphabet.size) / (
            2 if strand == "both" else 1
        )
        shrinkage = _SHRINKAGE_OF_WORDS if k > 1 else _SHRINKAGE_OF_LETTERS
        rows += shrinkage * np.resize(below, rows.shape)  # each context gets its suffix's row
        below = rows / rows.sum(axis=1, keepdims=True)
        tables.append(below)
    pooling = ", both strands" if strand == "both" else ""
    letters = ", ".join(map("{} {:.3f}".format, alphabet.letters, tables[0][0]))
    detail(f"Background: order {order}, fitted to the input{pooling}; {letters}")
    return tables


def given_tables(
    background: Any, alphabet: Alphabet, widest: int, threads: int | None
) -> list[Floats]:
    """From "uniform", letter frequencies, a model or its file, for motifs up to this wide."""
    if isinstance(background, str) and background == "uniform":
        return [np.full((1, alphabet.size), 1 / alphabet.size)]
    if isinstance(background, str | os.PathLike):
        background = read_background(background)
    if isinstance(background, SequenceModel):
        tables = _tables_of_model(
            Chain.of(background, stationary=True, threads=threads), alphabet, widest
        )
    else:
        row = as_probabilities(background, alphabet.size, "The background", labels=alphabet.letters)
        if row.size > alphabet.size:
            raise InputError(
                "A background of frequencies is one row. For a table, use sd.MarkovModel."
            )
        tables = [row.reshape(1, -1)]
    if not tables[0].all():
        raise InputError(
            f"The background never has {alphabet.letters[tables[0].argmin()]}, so it gives no odds."
        )
    return tables


def _tables_of_model(chain: Chain, alphabet: Alphabet, widest: int) -> list[Floats]:
    if not chain.alphabet.reads_like(alphabet):
        raise InputError(f"The background is {chain.alphabet}, and the motifs are {alphabet}.")
    highest = longest_word(alphabet.size, MOST_CONTEXTS)
    if min(chain.order, widest - 1) > highest:
        note(
            f"The background has order {chain.order}; p-values use its order {highest}, "
            "the highest that fits their table."
        )
    return chain.tables[: highest + 1]
