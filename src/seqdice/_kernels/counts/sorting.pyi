from typing import Any

import numpy as np
from numpy.typing import NDArray

_Codes = NDArray[np.uint8]
_Offsets = NDArray[np.int64]
_Words = NDArray[np.uint64]

def list_words(
    codes: _Codes, k: int, size: int, strand: int, words: _Words, shift: int, sizes: _Offsets
) -> int: ...
def scatter(words: _Words, shift: int, cursors: NDArray[np.uintp], kind: NDArray[Any]) -> None: ...
def gather(
    addresses: NDArray[np.uintp], sizes: _Offsets, prefix: int, words: _Words, kind: NDArray[Any]
) -> None: ...
def count_repeats(words: _Words, counts: _Words) -> int: ...
def count_spans(
    codes: _Codes,
    starts: _Offsets,
    stops: _Offsets,
    k: int,
    size: int,
    strand: int,
    words: _Words,
    counts: _Words,
    ends: _Offsets,
) -> None: ...
def merge(
    first: _Words,
    first_counts: _Words,
    second: _Words,
    second_counts: _Words,
    words: _Words,
    counts: _Words,
) -> int: ...
def narrow(words: _Words, counts: _Words, suffixes: NDArray[Any], small: _Codes) -> int: ...
