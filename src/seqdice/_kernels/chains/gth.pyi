import numpy as np
from numpy.typing import NDArray

_Floats = NDArray[np.float64]

def remove_states(
    band: _Floats, pitch: int, reach: int, first: int, last: int, leaving: _Floats
) -> bool: ...
def update_rows(
    band: _Floats, pitch: int, reach: int, first: int, last: int, start: int, stop: int
) -> bool: ...
def restore_states(
    band: _Floats,
    pitch: int,
    reach: int,
    leaving: _Floats,
    mantissas: _Floats,
    exponents: NDArray[np.int64],
) -> None: ...
