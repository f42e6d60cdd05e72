import numpy as np
from numpy.typing import NDArray

def conditional_loss(
    rows: NDArray[np.uint8],
    weights: NDArray[np.float64],
    site: int,
    fields: NDArray[np.float64],
    pairs: NDArray[np.float64],
    pair_with: NDArray[np.int64],
    table: NDArray[np.float64],
    slopes: NDArray[np.float64],
    scores: NDArray[np.float64],
    field_slopes: NDArray[np.float64],
    pair_slopes: NDArray[np.float64],
) -> float: ...
def sum_states(
    left_scores: NDArray[np.float64],
    cross: NDArray[np.float64],
    right_scores: NDArray[np.float64],
    work: NDArray[np.float64],
    log_sums: NDArray[np.float64],
    conditionals: NDArray[np.float64],
    right_sums: NDArray[np.float64],
) -> None: ...
