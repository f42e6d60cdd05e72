from typing import Any

import numpy as np
from numpy.typing import NDArray

def period(
    ends: NDArray[Any],
    targets: NDArray[Any],
    root: int,
    depths: NDArray[np.int64],
    queue: NDArray[Any],
) -> int: ...
def search(
    ends: NDArray[Any],
    targets: NDArray[Any],
    root: int,
    seen: NDArray[np.uint8],
    queue: NDArray[Any],
) -> int: ...
