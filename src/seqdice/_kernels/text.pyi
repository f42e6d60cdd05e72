import numpy as np
from numpy.typing import NDArray

def count_lines(
    counts: NDArray[np.uint64], first: int, k: int, letters: bytes, out: NDArray[np.uint8]
) -> int: ...
def frequency_lines(
    frequencies: NDArray[np.longdouble], first: int, k: int, letters: bytes, out: NDArray[np.uint8]
) -> int: ...
