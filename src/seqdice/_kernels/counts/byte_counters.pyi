import numpy as np
from numpy.typing import NDArray

def count_pieces(
    codes: NDArray[np.uint8],
    lead: int,
    size: int,
    width: int,
    stride: int,
    counters: NDArray[np.uint8],
    wrapped: NDArray[np.uint32],
    packed: NDArray[np.uint8],
) -> tuple[int, int]: ...
def count_rows(
    codes: NDArray[np.uint8],
    starts: NDArray[np.int64],
    stops: NDArray[np.int64],
    k: int,
    size: int,
    columns: NDArray[np.int64],
    scratch: NDArray[np.int64],
    rows: NDArray[np.int64],
) -> None: ...
