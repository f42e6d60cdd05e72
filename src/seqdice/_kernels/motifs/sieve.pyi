import numpy as np
from numpy.typing import NDArray

def find_hits(
    codes: NDArray[np.uint8],
    lead: int,
    sieve: NDArray[np.uint8],
    length: int,
    lanes: NDArray[np.int64],
    widths: NDArray[np.int64],
    limits: NDArray[np.float64],
    columns: NDArray[np.float64],
    places: NDArray[np.int64],
    values: NDArray[np.float64],
    found: int,
) -> int: ...
def count_windows(codes: NDArray[np.uint8], lead: int, windows: NDArray[np.int64]) -> None: ...
