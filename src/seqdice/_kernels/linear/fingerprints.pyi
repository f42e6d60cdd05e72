import numpy as np
from numpy.typing import NDArray

_Indices = NDArray[np.int64]
_Keys = NDArray[np.uint64]

def fingerprint(rows: NDArray[np.float64], keys: _Keys) -> None: ...
def fingerprint_sparse(
    ends: _Indices, columns: _Indices, values: NDArray[np.float64], keys: _Keys
) -> None: ...
def find_firsts(keys: _Keys, slots: _Indices, firsts: _Indices) -> None: ...
