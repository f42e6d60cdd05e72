from typing import Any

import numpy as np
from numpy.typing import NDArray

_Floats = NDArray[np.float64]

def advance_words(
    transitions: _Floats,
    state: _Floats,
    out: _Floats,
    start: int,
    stop: int,
    steps: int,
    scratch: _Floats,
) -> None: ...
def advance_sparse(
    ends: NDArray[Any],
    sources: NDArray[Any],
    probabilities: _Floats,
    state: _Floats,
    out: _Floats,
    start: int,
    stop: int,
) -> None: ...
def progress(state: _Floats, out: _Floats) -> tuple[float, float]: ...
