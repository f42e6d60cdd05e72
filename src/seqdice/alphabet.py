"""Alphabets, and the numbering of their words."""

from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass
from functools import cached_property

from seqdice.errors import InputError


@dataclass(frozen=True)
class Alphabet:
    """An ordered set of letters. `ambiguous` letters are allowed in input, and break words.

    Words are numbered in alphabet order, as numbers in base `size`.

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
        return len(self.letters)

    @property
    def is_named(self) -> bool:
        """True for DNA, RNA and protein."""
        return self in NAMED.values()

    @property
    def has_strands(self) -> bool:
        """True for DNA and RNA, where the complement of code c is 3 − c."""
        return self in (DNA, RNA)

    def reads_like(self, other: "Alphabet") -> bool:
        """Whether both give the same codes, as DNA and RNA do."""
        return self == other or (self.has_strands and other.has_strands)

    @cached_property
    def codes(self) -> dict[str, int]:
        """The code of each way to write a letter: either case, and U or T in DNA and RNA."""
        own = {letter: code for code, letter in enumerate(self.letters)}
        if self.has_strands:
            own |= {"T": 3, "U": 3}
        return {letter.swapcase(): code for letter, code in own.items()} | own

    def index(self, word: str) -> int:
        """The place of a word among all words of its length."""
        index = 0
        for letter in word:
            if letter not in self.codes:
                raise InputError(
                    f"{letter!r} in {word!r} is not one of the letters {self.letters}."
                )
            index = index * self.size + self.codes[letter]
        return index

    def word(self, index: int, length: int) -> str:
        """The inverse of `index`."""
        places = (self.size**power for power in reversed(range(length)))
        return "".join(self.letters[index // place % self.size] for place in places)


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
    if isinstance(alphabet, Alphabet):
        return alphabet
    if isinstance(alphabet, str) and alphabet.lower() in NAMED:
        return NAMED[alphabet.lower()]
    raise InputError(
        f'Unknown alphabet {alphabet!r}. Use "dna", "rna", "protein" or sd.Alphabet(letters).'
    )
