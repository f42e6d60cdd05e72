import numpy as np
from numpy.typing import NDArray

def count_lines(
    words: NDArray[np.uint64],
    counts: NDArray[np.uint64],
    k: int,
    letters: bytes,
    out: NDArray[np.uint8],
) -> int: ...
def frequency_lines(
    frequencies: NDArray[np.longdouble], first: int, k: int, letters: bytes, out: NDArray[np.uint8]
) -> int: ...
def spell_words(words: NDArray[np.uint64], letters: bytes, out: NDArray[np.uint8]) -> int: ...
def table_lines(
    kinds: bytes,
    wholes: NDArray[np.int64],
    reals: NDArray[np.float64],
    texts: bytes,
    out: NDArray[np.uint8],
) -> int: ...
def fasta_lines(
    codes: NDArray[np.uint8],
    name_lines: bytes,
    symbols: bytes,
    width: int,
    column: NDArray[np.int64],
    out: NDArray[np.uint8],
) -> int: ...
