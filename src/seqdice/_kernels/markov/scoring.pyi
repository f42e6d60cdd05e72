import numpy as np
from numpy.typing import NDArray

def score_spans(
    codes: NDArray[np.uint8],
    starts: NDArray[np.int64],
    stops: NDArray[np.int64],
    size: int,
    order: int,
    scores: NDArray[np.float64],
    sums: NDArray[np.float64],
    letters: NDArray[np.float64],
) -> None: ...
