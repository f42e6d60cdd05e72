import numpy as np
from numpy.typing import NDArray

def add_prefixes(longer: NDArray[np.uint64], shorter: NDArray[np.uint64]) -> None: ...
def reverse_complements(words: NDArray[np.uint64], k: int, out: NDArray[np.uint64]) -> None: ...
def pool_strands(counts: NDArray[np.uint64], k: int, canonical: bool) -> None: ...
def frame_words(
    codes: NDArray[np.uint8],
    starts: NDArray[np.int64],
    stops: NDArray[np.int64],
    k: int,
    size: int,
    sizes: NDArray[np.int64],
    words: NDArray[np.int64],
) -> None: ...
def add_concatenations(
    heads: NDArray[np.float64], tails: NDArray[np.float64], table: NDArray[np.float64]
) -> None: ...
