import numpy as np
from numpy.typing import NDArray

def log_rising(
    x: NDArray[np.float64], n: NDArray[np.float64], out: NDArray[np.float64]
) -> None: ...
def centred_evidence(
    counts: NDArray[np.uint64],
    strengths: NDArray[np.float64],
    scale: float,
    means: NDArray[np.float64],
) -> float: ...
