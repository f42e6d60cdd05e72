import numpy as np
from numpy.typing import NDArray

def walk(
    thresholds: NDArray[np.float64], state: NDArray[np.uint64], codes: NDArray[np.uint8]
) -> None: ...
def shuffle_runs(
    codes: NDArray[np.uint8],
    k: int,
    edges: NDArray[np.uint32],
    exits: NDArray[np.uint8],
    state: NDArray[np.uint64],
) -> None: ...
