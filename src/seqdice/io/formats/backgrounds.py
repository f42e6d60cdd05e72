"""The MEME Suite's background files: the frequency of every word of 1, 2, 3, ... letters."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.dtypes import StringDType
from numpy.typing import NDArray

from seqdice._kernels.io.text import frequency_lines
from seqdice.alphabet import Alphabet, named_with
from seqdice.arrays import Floats
from seqdice.errors import InputError
from seqdice.io.streams import FilePath, display_name
from seqdice.io.text import read_text
from seqdice.parallel import slices
from seqdice.words import Words

# A word, a number such as 1, .25 or 2.5E-01, and perhaps a comment.
_LINE = r"[ \t]*+([^\s#]++)[ \t]++((?:0|1|0?\.\d++|\d\.\d*+)(?:E[-+]?\d++)?)[ \t]*+(?:#.*)?$"
_ENTRY = re.compile(f"^{_LINE}", re.MULTILINE | re.ASCII)
_NO_ENTRY = re.compile(f"^(?!{_LINE})[ \t]*+[^#\n].*", re.MULTILINE | re.ASCII)
_BYTES_AFTER_A_WORD = 22


def background_lines(
    counts: Sequence[NDArray[np.uint64]], alphabet: Alphabet, pseudocount: float
) -> Iterator[bytes]:
    """The frequency (n + c/Aᴸ) / (N + c) of every word, from a table of counts for each length L.

    In long double, as in ``fasta-get-markov``, so that ties round the same way.
    """
    letters = alphabet.letters.encode()
    spread = np.longdouble(pseudocount)
    for length, table in enumerate(counts, 1):
        yield f"# order {length - 1}\n".encode()
        total = table.sum() + spread
        for part in slices(len(table), 1 << 16):
            frequencies = (table[part].astype(np.longdouble) + spread / len(table)) / total
            text = np.empty(len(frequencies) * (length + _BYTES_AFTER_A_WORD), np.uint8)
            yield text[: frequency_lines(frequencies, part.start, length, letters, text)].tobytes()


def read_frequencies(path: FilePath) -> tuple[Alphabet, list[Floats]]:
    """A file's alphabet, and for each length from 1, its frequencies in alphabet order."""
    name = display_name(path)
    text = read_text(path).upper()
    if (first := _ENTRY.search(text)) is None:
        raise InputError(f"{name} is neither a saved model nor a MEME background file.")
    if odd := _NO_ENTRY.search(text, first.start()):
        line = text.count("\n", 0, odd.start()) + 1
        raise InputError(
            f"{name}, line {line}: expected a word and its frequency: {odd[0][:40]!r}."
        )
    texts, numbers = np.array(_ENTRY.findall(text), StringDType()).T
    lengths = np.strings.str_len(texts)
    letters = "".join(dict.fromkeys(texts[lengths == 1]))
    try:
        alphabet = named_with(letters) or Alphabet(letters)
        return alphabet, [
            _in_order(Words(k, alphabet), texts[lengths == k], numbers[lengths == k].astype(float))
            for k in range(1, lengths.max() + 1)
        ]
    except InputError as error:
        raise InputError(f"{name}: {error}") from None


def _in_order(words: Words, texts: Any, frequencies: Floats) -> Floats:
    if len(texts) != words.possible or len(np.unique(keys := words.keys_of(texts))) < len(texts):
        raise InputError(
            f"each of the {words.possible:,} words of length {words.k} must appear once; "
            f"there are {len(texts):,}, of which {len(set(texts)):,} differ."
        )
    if not abs(frequencies.sum() - 1) < 0.05:
        raise InputError(f"the words of length {words.k} sum to {frequencies.sum():g}, not 1.")
    return frequencies[np.argsort(keys)]
