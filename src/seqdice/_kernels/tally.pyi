import numpy as np
from numpy.typing import NDArray

def count_pieces(
    codes: NDArray[np.uint8],
    lead: int,
    size: int,
    width: int,
    stride: int,
    counters: NDArray[np.uint8],
    wrapped: NDArray[np.uint32],
    packed: NDArray[np.uint8],
) -> tuple[int, int]: ...
