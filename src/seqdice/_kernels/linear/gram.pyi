from typing import Any

import numpy as np
from numpy.typing import NDArray

_Floats = NDArray[np.float64]

def add_rows(
    inputs: _Floats,
    y: _Floats,
    root_weights: _Floats | None,
    origin: _Floats,
    factors: NDArray[np.int64],
    sums: _Floats,
    panel: _Floats,
    norms: _Floats,
) -> None: ...
def add_sparse_rows(
    ends: NDArray[Any],
    columns: NDArray[Any],
    values: _Floats,
    y: _Floats,
    weights: _Floats,
    origin: _Floats,
    factors: NDArray[np.int64],
    filled: NDArray[np.int64],
    is_filled: NDArray[np.uint8],
    sums: _Floats,
    mine: NDArray[np.uint8],
    row: _Floats,
    used: NDArray[np.int64],
) -> None: ...
