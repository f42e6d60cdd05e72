import numpy as np
from numpy.typing import NDArray

_Floats = NDArray[np.float64]

def moments(
    pieces: _Floats,
    joints: _Floats,
    weights: NDArray[np.float64],
    first: int,
    partners: NDArray[np.uint64] | None,
    means: _Floats,
    variances: _Floats,
) -> None: ...
