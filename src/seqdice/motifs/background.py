"""The background of a scan, as its transitions of each order from 0."""

import os
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from seqdice.alphabet import PROTEIN, Alphabet
from seqdice.arrays import Floats
from seqdice.checks import as_probabilities
from seqdice.counts.dense import DenseCounter, Layout, pooled
from seqdice.errors import InputError
from seqdice.io.sequences.blocks import Block
from seqdice.markov.background import read_model
from seqdice.markov.model import MarkovModel
from seqdice.motifs.p_values import MOST_CONTEXTS
from seqdice.notes import detail, note
from seqdice.parallel import Workers
from seqdice.words import longest_word

# The mean composition of Swiss-Prot, in per cent and in alphabet order, as HMMER 3 has it.
_AMINO_ACIDS = np.array(
    [7.879, 1.516, 5.352, 6.683, 3.971, 6.951, 2.292, 5.901, 5.944, 9.637, 2.377, 4.144, 4.829,
     3.956, 5.410, 6.834, 5.407, 6.734, 1.141, 3.041]
)  # fmt: skip
_FITTED_CONTEXTS = (
    16  # order 2 for DNA, which has runs of A and the lack of CG; order 0 for protein
)

# In letters for each context. A short input must not be its own background. Nor may a set of peaks
# teach the higher orders its own motif, so those count only on the scale of a genome.
_SHRINKAGE_OF_LETTERS = 1000
_SHRINKAGE_OF_WORDS = 100_000


def fitted_order(alphabet: Alphabet) -> int:
    return min(2, longest_word(alphabet.size, _FITTED_CONTEXTS))


def fitted_tables(
    blocks: Iterable[Block], alphabet: Alphabet, both_strands: bool, workers: Workers
) -> list[Floats]:
    """A chain of the input itself, each order shrunk towards the one below.

    Order 0 is shrunk towards standard frequencies. The blocks' lead is `fitted_order` or more.
    """
    order, size = fitted_order(alphabet), alphabet.size
    counter = DenseCounter(Layout(size, order + 1), workers)

    def count(block: Block) -> None:
        spare = max(0, block.lead - order)
        counter.add(replace(block, codes=block.codes[spare:], lead=block.lead - spare))

    workers.run(count, blocks)
    counts = pooled(counter.finish(), "both" if both_strands else "forward").tables
    standard = _AMINO_ACIDS if alphabet == PROTEIN else np.ones(size)
    tables = [standard[None] / standard.sum()]
    for words in counts:
        rows = words.reshape(-1, size) / (2 if both_strands else 1)
        shrinkage = _SHRINKAGE_OF_WORDS if len(rows) > 1 else _SHRINKAGE_OF_LETTERS
        rows += shrinkage * np.resize(tables[-1], rows.shape)
        tables.append(rows / rows.sum(axis=1, keepdims=True))
    letters = zip(alphabet.letters, tables[1][0], strict=True)
    detail(
        f"Background: order {order}, fitted to the input{', both strands' * both_strands}; "
        + ", ".join(f"{letter} {share:.3f}" for letter, share in letters)
    )
    return tables[1:]


def given_tables(background: Any, alphabet: Alphabet, widest: int, threads: int) -> list[Floats]:
    """Of "uniform", letter frequencies, a die, a Markov model or its file, for motifs this wide."""
    if isinstance(background, str) and background == "uniform":
        return [np.full((1, alphabet.size), 1 / alphabet.size)]
    if isinstance(background, str | os.PathLike):
        background = read_model(background)
    if not (getattr(background, "alphabet", None) or alphabet).reads_like(alphabet):
        raise InputError(f"The background is {background.alphabet}, and the motifs are {alphabet}.")
    if isinstance(background, MarkovModel):
        highest = longest_word(alphabet.size, MOST_CONTEXTS)
        if min(background.order, widest - 1) > highest:
            note(
                f"The background has order {background.order}; p-values use its order {highest}, "
                "the highest that fits their table."
            )
        tables = background._marginal_tables(threads)[: highest + 1]
    else:
        letters = getattr(background, "probabilities", background)
        row = as_probabilities(letters, alphabet.size, "The background", labels=alphabet.letters)
        tables = [row.reshape(1, -1)]
    if tables[0].shape[1] != alphabet.size:
        raise InputError("A background of frequencies is one row. For a table, use sd.MarkovModel.")
    if not tables[0].all():
        raise InputError(
            f"The background never has {alphabet.letters[tables[0].argmin()]}, so it gives no odds."
        )
    return tables
