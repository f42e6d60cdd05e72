"""Many words at once, between their text and their places in alphabet order."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from seqdice._kernels.text import spell_words
from seqdice._kernels.words import reverse_complements
from seqdice.alphabet import Alphabet
from seqdice.errors import InputError

Words = NDArray[np.uint64]


def spelled(words: Words, k: int, alphabet: Alphabet) -> NDArray[np.str_]:
    if k == 0:
        return np.full(len(words), "")
    letters = np.empty((len(words), k), np.uint8)
    spell_words(np.ascontiguousarray(words, np.uint64), alphabet.letters.encode(), letters)
    return letters.astype(np.uint32).view(f"U{k}").ravel()


def word_indices(words: Any, k: int, alphabet: Alphabet) -> Words:
    """The inverse of `spelled`, for an array of str."""
    if (wrong := np.strings.str_len(words) != k).any():
        raise InputError(f"{str(words[wrong.argmax()])!r} is not a word of {k} letters.")
    points = np.ascontiguousarray(words.astype(f"U{k}")).view(np.uint32).reshape(-1, k)
    table = np.array([alphabet.codes.get(chr(point), 255) for point in range(129)], np.uint8)
    codes = table[np.minimum(points, 128)]
    if (codes == 255).any():
        alphabet.index(str(words[(codes == 255).any(axis=1).argmax()]))  # raises, and says why
    indices = np.zeros(len(words), np.uint64)
    for column in codes.T:
        indices = indices * np.uint64(alphabet.size) + column
    return indices


def other_strand(words: Words, k: int) -> Words:
    """The reverse complements of nucleotide words."""
    others = np.empty_like(words)
    reverse_complements(words, k, others)
    return others
