"""Words as numbers, their places in alphabet order: spelling them, and their two strands."""

from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import NDArray

from seqdice._kernels.counts.words import reverse_complements
from seqdice._kernels.io.text import spell_words
from seqdice.alphabet import Alphabet
from seqdice.checks import whole_number
from seqdice.errors import InputError

Words = NDArray[np.uint64]
Strand = Literal["forward", "canonical", "both"]
Strands = Literal["forward", "both"]  # that a model or a motif is tried on


def check_strand(strand: str, alphabet: Alphabet) -> None:
    if strand not in get_args(Strand):
        raise InputError(f'strand must be "forward", "canonical" or "both"; got {strand!r}.')
    if strand != "forward" and not alphabet.has_strands:
        raise InputError(f"strand {strand!r} needs DNA or RNA; the alphabet is {alphabet}.")


def check_tried_strands(strand: str, alphabet: Alphabet) -> None:
    if strand not in get_args(Strands) or (strand == "both" and not alphabet.has_strands):
        raise InputError(f'strand must be "forward" or, for DNA and RNA, "both"; got {strand!r}.')


def longest_word(size: int, most_words: int) -> int:
    """The largest k for which there are at most so many words over `size` letters."""
    return max(k for k in range(most_words.bit_length()) if size**k <= most_words)


def check_length(k: object, alphabet: Alphabet, most_words: int = 2**64) -> int:
    k = whole_number(k, "k", 1)
    if k > (longest := longest_word(alphabet.size, most_words)):
        raise InputError(
            f"Words of {k} letters are too long: with {alphabet.size} letters in the alphabet, "
            f"this takes words of up to {longest}."
        )
    return k


def spelled(words: Words, k: int, alphabet: Alphabet) -> NDArray[np.str_]:
    if k == 0:
        return np.full(len(words), "")
    letters = np.empty((len(words), k), np.uint8)
    spell_words(np.ascontiguousarray(words, np.uint64), alphabet.letters.encode(), letters)
    return letters.astype(np.uint32).view(f"U{k}").ravel()


def letter_codes(words: Any, k: int, alphabet: Alphabet) -> NDArray[np.uint8]:
    """A row of codes for each of an array of str, which must all have k letters."""
    if (wrong := np.strings.str_len(words) != k).any():
        at = wrong.argmax()
        raise InputError(f"{str(words[at])[:60]!r} (item {at}) is not a word of {k} letters.")
    points = (
        np.ascontiguousarray(words.astype(f"U{k}"))
        .view(np.uint32)
        .reshape(len(words), -1 if len(words) else k)
    )
    table = np.array([alphabet.codes.get(chr(point), 255) for point in range(129)], np.uint8)
    codes = table[np.minimum(points, 128)]
    if (codes == 255).any():
        at, place = np.argwhere(codes == 255)[0]
        raise InputError(
            f"{chr(points[at, place])!r} in {str(words[at])[:60]!r} (item {at}) is not one of the "
            f"letters {alphabet.letters}."
        )
    return codes


def word_indices(words: Any, k: int, alphabet: Alphabet) -> Words:
    """The inverse of `spelled`."""
    indices = np.zeros(len(words), np.uint64)
    for column in letter_codes(words, k, alphabet).T:
        indices = indices * np.uint64(alphabet.size) + column
    return indices


def other_strand(words: Words, k: int) -> Words:
    """The reverse complements of nucleotide words."""
    others = np.empty_like(words)
    reverse_complements(words, k, others)
    return others
