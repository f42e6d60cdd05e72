from typing import Any

import numpy as np
from numpy.typing import NDArray

def period(
    ends: NDArray[Any], targets: NDArray[Any], depths: NDArray[np.int64], queue: NDArray[Any]
) -> int: ...
