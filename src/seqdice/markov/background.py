"""Background models in the MEME Suite's format."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.dtypes import StringDType

from seqdice._kernels.io.text import frequency_lines
from seqdice.alphabet import Alphabet, named_with
from seqdice.arrays import Floats
from seqdice.counts.kmers import KmerCounts
from seqdice.errors import InputError
from seqdice.io.archive import is_archive, load
from seqdice.io.streams import FilePath, display_name
from seqdice.io.text import read_text
from seqdice.markov.model import MarkovModel
from seqdice.parallel import slices
from seqdice.words import word_indices

_LINE = r"[ \t]*+([^\s#]++)[ \t]++((?:0|1|0?\.\d++|\d\.\d*+)(?:E[-+]?\d++)?)[ \t]*+(?:#.*)?$"
_ENTRY = re.compile(f"^{_LINE}", re.MULTILINE | re.ASCII)
_NO_ENTRY = re.compile(f"^(?!{_LINE})[ \t]*+[^#\n].*", re.MULTILINE | re.ASCII)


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


def read_background(path: FilePath) -> MarkovModel:
    """A MEME background file as a model, with P(a | c) = f(ca) / Σ f(c·) at each order."""
    name, text = display_name(path), read_text(path).upper()
    if (first := _ENTRY.search(text)) is None:
        raise InputError(f"{name} is neither a saved model nor a MEME background file.")
    if odd := _NO_ENTRY.search(text, first.start()):
        line = text.count("\n", 0, odd.start()) + 1
        raise InputError(
            f"{name}, line {line}: expected a word and its frequency: {odd[0][:40]!r}."
        )
    words, numbers = np.array(_ENTRY.findall(text), StringDType()).T
    lengths, frequencies = np.strings.str_len(words), numbers.astype(float)
    letters = "".join(dict.fromkeys(words[lengths == 1]))
    try:
        alphabet = named_with(letters) or Alphabet(letters)
        tables = [
            _conditional(words[lengths == n], frequencies[lengths == n], n, alphabet)
            for n in range(1, lengths.max() + 1)
        ]
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    return MarkovModel._of(alphabet, tables)


def _conditional(words: Any, frequencies: Floats, length: int, alphabet: Alphabet) -> Floats:
    size = alphabet.size**length
    if len(words) != size or len(np.unique(places := word_indices(words, length, alphabet))) < size:
        raise InputError(
            f"each of the {size:,} words of length {length} must appear once; "
            f"there are {len(words):,}, of which {len(set(words)):,} differ."
        )
    if not abs(frequencies.sum() - 1) < 0.05:
        raise InputError(f"the words of length {length} sum to {frequencies.sum():g}, not 1.")
    table = frequencies[np.argsort(places)].reshape(-1, alphabet.size)
    table[table.sum(axis=1) == 0] = 1  # a context that never occurs
    return table / table.sum(axis=1, keepdims=True)


def read_model(path: FilePath) -> MarkovModel:
    """A saved model, or a background file."""
    return load(path, MarkovModel) if is_archive(path) else read_background(path)
