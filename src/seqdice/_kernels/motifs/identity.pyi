import numpy as np
from numpy.typing import NDArray

def count_neighbours(
    some: NDArray[np.uint8],
    rows: NDArray[np.uint8],
    copies: NDArray[np.int64],
    allowed: int,
    neighbours: NDArray[np.int64],
) -> None: ...
