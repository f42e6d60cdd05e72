"""Words of one length, and their keys."""

from dataclasses import dataclass, replace
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import NDArray

from seqdice._kernels.counts.words import reverse_complements
from seqdice._kernels.io.text import spell_words
from seqdice.alphabet import DNA, Alphabet
from seqdice.checks import whole_number
from seqdice.errors import InputError

KEY = np.uint64
MOST_KEYS = int(np.iinfo(KEY).max) + 1
Keys = NDArray[np.uint64]

Strand = Literal["forward", "canonical", "both"]  # of counts
Strands = Literal["forward", "both"]  # that a model or a motif is tried on

_NOT_A_LETTER = 255


@dataclass(frozen=True)
class Words:
    """The words of k letters, as they are counted on a strand.

    A word's key is its place in alphabet order: its codes, read as a number in base A.

    >>> triplets = Words(3, DNA)
    >>> keys = triplets.keys_of(np.array(["AAC", "GAT"]))
    >>> keys.tolist(), triplets.spell(triplets.other_strand(keys)).tolist()
    ([1, 35], ['GTT', 'ATC'])
    """

    k: int
    alphabet: Alphabet
    strand: Strand = "forward"

    @classmethod
    def checked(
        cls, k: object, alphabet: Alphabet, strand: Any = "forward", most: int = MOST_KEYS
    ) -> "Words":
        """From what a user gave, for a job that can have at most so many possible words."""
        if strand not in get_args(Strand):
            raise InputError(f'strand must be "forward", "canonical" or "both"; got {strand!r}.')
        if strand != "forward" and not alphabet.has_strands:
            raise InputError(f"strand {strand!r} needs DNA or RNA; the alphabet is {alphabet}.")
        k = whole_number(k, "k", 1)
        if k > (longest := longest_word(alphabet.size, most)):
            raise InputError(
                f"Words of {k} letters are too long: with {alphabet.size} letters in the alphabet, "
                f"this takes words of up to {longest}."
            )
        return cls(k, alphabet, strand)

    def __str__(self) -> str:
        return f"k={self.k}, {self.alphabet}, {self.strand}"

    def require_same(self, other: "Words", verb: str) -> None:
        """Refuse to do with two tables what `verb` says, unless both have the same words."""
        for setting in ("k", "alphabet", "strand"):
            if (ours := getattr(self, setting)) != (theirs := getattr(other, setting)):
                raise InputError(
                    f"Cannot {verb} counts that differ in {setting}: {ours}, {theirs}."
                )

    @property
    def are_forward_dna(self) -> bool:
        """Then the same sequence, written in its other orientation, has other words."""
        return self.strand == "forward" and self.alphabet == DNA

    @property
    def possible(self) -> int:
        """Aᵏ, the number of keys."""
        return self.alphabet.size**self.k

    @property
    def strand_number(self) -> int:
        """The strand, as kernels take it."""
        return get_args(Strand).index(self.strand)

    def of_length(self, k: int) -> "Words":
        return replace(self, k=k)

    def all_keys(self) -> Keys:
        return np.arange(self.possible, dtype=KEY)

    def other_strand(self, keys: Keys) -> Keys:
        """The keys of the reverse complements."""
        others = np.empty_like(keys)
        reverse_complements(keys, self.k, others)
        return others

    def counted_under(self, keys: Keys) -> Keys:
        """The keys that hold these words' counts: for canonical words, the smaller of each pair."""
        return np.minimum(keys, self.other_strand(keys)) if self.strand == "canonical" else keys

    def spell(self, keys: Any = None) -> NDArray[np.str_]:
        """The text of these keys, or of all."""
        keys = self.all_keys() if keys is None else np.ascontiguousarray(keys, KEY)
        if self.k == 0:
            return np.full(len(keys), "")
        letters = np.empty((len(keys), self.k), np.uint8)
        spell_words(keys, self.alphabet.letters.encode(), letters)
        return letters.astype(np.uint32).view(f"U{self.k}").ravel()  # NumPy's text is UTF-32

    def codes_of(self, texts: Any) -> NDArray[np.uint8]:
        """A row of k codes for each of an array of str."""
        if (wrong := np.strings.str_len(texts) != self.k).any():
            at = wrong.argmax()
            raise InputError(
                f"{str(texts[at])[:60]!r} (item {at}) is not a word of {self.k} letters."
            )
        characters = (
            texts.astype(f"U{self.k}", order="C").view(np.uint32).reshape(len(texts), self.k)
        )
        # The last entry stands for all that is beyond ASCII.
        table = [self.alphabet.codes.get(chr(point), _NOT_A_LETTER) for point in range(129)]
        codes = np.array(table, np.uint8)[np.minimum(characters, 128)]
        if (codes == _NOT_A_LETTER).any():
            at, place = np.argwhere(codes == _NOT_A_LETTER)[0]
            raise InputError(
                f"{chr(characters[at, place])!r} in {str(texts[at])[:60]!r} (item {at}) is not one "
                f"of the letters {self.alphabet.letters}."
            )
        return codes

    def keys_of(self, texts: Any) -> Keys:
        """The inverse of `spell`."""
        keys = np.zeros(len(texts), KEY)
        for codes in self.codes_of(texts).T:
            keys = keys * KEY(self.alphabet.size) + codes
        return keys


def check_tried_strands(strand: str, alphabet: Alphabet) -> None:
    if strand not in get_args(Strands) or (strand == "both" and not alphabet.has_strands):
        raise InputError(f'strand must be "forward" or, for DNA and RNA, "both"; got {strand!r}.')


def longest_word(size: int, most_words: int) -> int:
    """The largest k for which there are at most so many words over `size` letters."""
    return max(k for k in range(most_words.bit_length()) if size**k <= most_words)
