import numpy as np
from numpy.typing import NDArray

def fill_slots(
    codes: NDArray[np.uint8], start: int, size: int, order: int, slots: NDArray[np.int32]
) -> None: ...
def forward(
    slots: NDArray[np.int32],
    kind: int,
    initial: NDArray[np.float64],
    transitions: NDArray[np.float64],
    emissions: NDArray[np.float64],
    checkpoint: NDArray[np.float64],
    alphas: NDArray[np.float64],
    sums: NDArray[np.float64],
) -> None: ...
def backward(
    slots: NDArray[np.int32],
    kind: int,
    transitions: NDArray[np.float64],
    emissions: NDArray[np.float64],
    checkpoint: NDArray[np.float64],
    alphas: NDArray[np.float64],
    switches: NDArray[np.float64],
    letters: NDArray[np.float64],
) -> None: ...
def trace_back(
    slots: NDArray[np.int32],
    transitions: NDArray[np.float64],
    alphas: NDArray[np.float64],
    path: NDArray[np.uint8],
) -> None: ...
def mark_gaps(
    codes: NDArray[np.uint8], shortest: int, mark: int, path: NDArray[np.uint8]
) -> None: ...
