"""Alphabets, and the numbering of their words."""

from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass
from functools import cached_property

from seqdice.errors import InputError


@dataclass(frozen=True)
class Alphabet:
    """An ordered set of letters.

    A letter's code is its place in the alphabet. Words are numbered in alphabet order, as numbers
    in base `size`. Where an alphabet is asked for, "dna", "rna" and "protein" name the usual ones.

    Parameters
    ----------
    letters : str
        Two or more different characters of printable ASCII, other than ">".
    ambiguous : str, optional
        Further letters that are allowed in input but have no code. No word spans one.

    Examples
    --------
    >>> coin = Alphabet("HT")
    >>> coin.index("THT"), coin.word(5, 3)
    (5, 'THT')
    """

    letters: str
    _: KW_ONLY
    ambiguous: str = ""

    def __post_init__(self) -> None:
        if not isinstance(self.letters, str) or len(self.letters) < 2:
            raise InputError(f"An alphabet is a string of 2 or more letters; got {self.letters!r}.")
        symbols = self.letters + self.ambiguous
        for symbol in symbols:
            if not " " <= symbol <= "~" or symbol == ">":
                raise InputError(
                    f"{symbol!r} cannot be a letter: use printable ASCII other than '>'."
                )
            if symbols.count(symbol) > 1:
                raise InputError(f"{symbol!r} appears twice in the alphabet {symbols!r}.")

    def __repr__(self) -> str:
        extra = f", ambiguous={self.ambiguous!r}" if self.ambiguous else ""
        return f"Alphabet({self.letters!r}{extra})"

    def __str__(self) -> str:
        return next((name for name, known in NAMED.items() if known == self), self.letters)

    @property
    def size(self) -> int:
        """The number of letters, without the ambiguous ones."""
        return len(self.letters)

    @property
    def is_named(self) -> bool:
        """Whether this is DNA, RNA or protein."""
        return self in NAMED.values()

    @property
    def has_strands(self) -> bool:
        """Whether this is DNA or RNA, where the complement of code c is 3 − c."""
        return self in (DNA, RNA)

    def reads_like(self, other: "Alphabet") -> bool:
        """Tell whether another alphabet gives the same codes to the same text.

        Parameters
        ----------
        other : Alphabet
            The alphabet to compare with.

        Returns
        -------
        bool
            True if they are equal, or if one is DNA and the other RNA.
        """
        return self == other or (self.has_strands and other.has_strands)

    @cached_property
    def codes(self) -> dict[str, int]:
        """The code of each way to write a letter: either case, and U or T in DNA and RNA."""
        as_written = {letter: code for code, letter in enumerate(self.letters)}
        if self.has_strands:
            as_written |= {"T": 3, "U": 3}
        # Where both "a" and "A" are letters, each keeps its own code.
        return {letter.swapcase(): code for letter, code in as_written.items()} | as_written

    def index(self, word: str) -> int:
        """Find the place of a word among all words of its length.

        Parameters
        ----------
        word : str
            Its letters, written in any way that `codes` has.

        Returns
        -------
        int
            The word's key, from 0 to ``size ** len(word) - 1``.

        Raises
        ------
        InputError
            If a letter is ambiguous or unknown.
        """
        index = 0
        for letter in word:
            if letter not in self.codes:
                where = f"{letter!r} in {word!r}"
                raise InputError(f"{where} is not one of the letters {self.letters}.")
            index = index * self.size + self.codes[letter]
        return index

    def word(self, index: int, length: int) -> str:
        """Spell the word that has a given place, which is the inverse of `index`.

        Parameters
        ----------
        index : int
            The word's key, from 0 to ``size ** length - 1``.
        length : int
            The number of letters.

        Returns
        -------
        str
            The word.
        """
        place_values = (self.size**power for power in reversed(range(length)))
        return "".join(self.letters[index // value % self.size] for value in place_values)


DNA = Alphabet("ACGT", ambiguous="BDHKMNRSVWXY")
RNA = Alphabet("ACGU", ambiguous=DNA.ambiguous)
PROTEIN = Alphabet("ACDEFGHIKLMNPQRSTVWY", ambiguous="BJOUXZ")
NAMED = {"dna": DNA, "rna": RNA, "protein": PROTEIN}
ALPHABET_BY_SIZE = {4: DNA, 20: PROTEIN}  # what so many letters are, where nothing says more


def named_with(letters: Iterable[str]) -> Alphabet | None:
    """The named alphabet that has just these letters, in any order, if there is one."""
    given = sorted(letters)
    return next((known for known in NAMED.values() if given == sorted(known.letters)), None)


def as_alphabet(alphabet: str | Alphabet) -> Alphabet:
    """The alphabet that the `alphabet` option stands for."""
    if isinstance(alphabet, Alphabet):
        return alphabet
    if isinstance(alphabet, str) and alphabet.lower() in NAMED:
        return NAMED[alphabet.lower()]
    raise InputError(
        f'Unknown alphabet {alphabet!r}. Use "dna", "rna", "protein" or sd.Alphabet(letters).'
    )
