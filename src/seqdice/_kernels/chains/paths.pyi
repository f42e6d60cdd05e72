import numpy as np
from numpy.typing import NDArray

_States = NDArray[np.int32]
_Floats = NDArray[np.float64]

def sweep_order(successors: _States, waiting: _States, order: _States) -> int: ...
def follow(
    order: _States, successors: _States, kept: _Floats, lost: _Floats, in_trees: int, mass: _Floats
) -> None: ...
