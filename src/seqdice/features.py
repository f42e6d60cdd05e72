"""Sparse features of short sequences, to regress a measured activity on.

Sequences here are text, not file names: a list, array or series of str or bytes, or of
(name, sequence) pairs.
"""

from collections.abc import Iterable, Mapping
from operator import itemgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seqdice.alphabet import Alphabet, as_alphabet
from seqdice.arrays import sparse_rows
from seqdice.checks import whole_number
from seqdice.counts.matrix_building import kmer_matrix
from seqdice.errors import InputError
from seqdice.linear.monomials import MOST_TERMS, check_term_count
from seqdice.linear.rows import Features
from seqdice.words import Strand, Words

__all__ = ["Features", "kmers", "pairs", "positions"]


def kmers(
    sequences: Iterable[Any], k: int, alphabet: str | Alphabet = "dna", strand: Strand = "forward"
) -> Features:
    """How often each word occurs in each sequence.

    Parameters
    ----------
    sequences : list, array or series of str or bytes
        They may differ in length.
    k : int
        The length of a word.
    alphabet : {"dna", "rna", "protein"} or Alphabet
        The letters.
    strand : {"forward", "canonical", "both"}
        As for `count_kmers`.

    Returns
    -------
    Features
        A row for each sequence, and a column for each word.
    """
    alphabet = as_alphabet(alphabet)
    Words.checked(k, alphabet, most=2 * MOST_TERMS)  # canonical words are half as many
    source = dict(enumerate(_listed(sequences)))
    matrix = kmer_matrix(source, k, alphabet=alphabet, strand=strand, sparse=True)
    return Features(matrix.counts, matrix.words.tolist())


def positions(sequences: Iterable[Any], alphabet: str | Alphabet = "dna") -> Features:
    """An indicator for each position and letter: the additive model of a site.

    Parameters
    ----------
    sequences : list, array or series of str or bytes
        Of one length L, with no gap or ambiguous letter.
    alphabet : {"dna", "rna", "protein"} or Alphabet
        The A letters.

    Returns
    -------
    Features
        A row for each sequence, and L·A columns, with positions from 0.

    Examples
    --------
    >>> positions(["AC", "GC"]).names[:5]
    ['0A', '0C', '0G', '0T', '1A']
    """
    alphabet = as_alphabet(alphabet)
    codes = _codes(sequences, alphabet)
    check_term_count(codes.shape[1] * alphabet.size)
    names = [f"{at}{letter}" for at in range(codes.shape[1]) for letter in alphabet.letters]
    return _indicators(codes, alphabet.size, names)


def pairs(
    sequences: Iterable[Any], alphabet: str | Alphabet = "dna", max_distance: int | None = None
) -> Features:
    """An indicator for each pair of positions and pair of letters, named like "0A:3G".

    Parameters
    ----------
    sequences, alphabet
        As for `positions`.
    max_distance : int, optional
        Only positions that are at most so far apart; 1 is neighbours. The default is all.

    Returns
    -------
    Features
        A row for each sequence, and A² columns for each pair of positions.
    """
    alphabet = as_alphabet(alphabet)
    size, letters = alphabet.size, alphabet.letters
    codes = _codes(sequences, alphabet)
    length = codes.shape[1]
    reach = length if max_distance is None else whole_number(max_distance, "max_distance", 1)
    check_term_count(size**2 * sum(length - gap for gap in range(1, min(reach + 1, length))))
    places = [(i, j) for i in range(length) for j in range(i + 1, min(i + reach + 1, length))]
    first, second = np.array(places, np.intp).reshape(-1, 2).T
    names = [f"{i}{a}:{j}{b}" for i, j in places for a in letters for b in letters]
    return _indicators(codes[:, first].astype(np.int32) * size + codes[:, second], size**2, names)


def _listed(sequences: Iterable[Any]) -> list[Any]:
    if isinstance(sequences, Mapping):
        sequences = sequences.values()
    listed = [sequences] if isinstance(sequences, str | bytes) else list(sequences)
    if not listed:
        raise InputError("There are no sequences.")
    if isinstance(listed[0], tuple):  # (name, sequence), as the library returns records
        listed = list(map(itemgetter(-1), listed))
    kinds: list[Any] = list(map(type, listed))
    for missing in {float, type(None)} & set(kinds):
        raise InputError(f"Sequence {kinds.index(missing)} is missing.")
    return listed


def _codes(sequences: Iterable[Any], alphabet: Alphabet) -> NDArray[np.uint8]:
    texts = np.array(_listed(sequences), str)
    return Words(len(texts[0]), alphabet).codes_of(texts)


def _indicators(values: NDArray[Any], choices: int, names: list[str]) -> Features:
    """Each column of `values` becomes `choices` columns, with a 1 in the one that it names."""
    rows, groups = values.shape
    columns = values + choices * np.arange(groups, dtype=np.int32)
    ends = np.arange(rows + 1) * groups
    ones = np.ones(columns.size, np.uint8)
    return Features(sparse_rows(ones, columns.ravel(), ends, (rows, len(names))), names)
