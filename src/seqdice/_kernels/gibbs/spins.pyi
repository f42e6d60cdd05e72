import numpy as np
from numpy.typing import NDArray

def score_rows(
    fields: NDArray[np.float64],
    couplings: NDArray[np.float64],
    rows: NDArray[np.uint8],
    scores: NDArray[np.float64],
) -> None: ...
def anneal(
    fields: NDArray[np.float64],
    couplings: NDArray[np.float64],
    betas: NDArray[np.float64],
    states: NDArray[np.uint8],
    seeds: NDArray[np.uint64],
    log_weights: NDArray[np.float64],
    local: NDArray[np.float64],
) -> None: ...
