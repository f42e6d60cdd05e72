import numpy as np
from numpy.typing import NDArray

from seqdice._kernels.buffers import Bytes, Floats, Int32s, Int64s

PIECES_AT_ONCE: int

class Pieces:
    def __init__(
        self,
        codes: Bytes,
        starts: Int64s,
        lengths: Int64s,
        size: int,
        order: int,
        transitions: Floats,
        emissions: Floats,
        period: int,
        slots: Int32s,
        alphas: Floats,
    ) -> None: ...
    def transfer(self, best: bool, matrices: Floats, exponents: Int64s) -> None: ...
    def count(self, entries: Floats, exits: Floats, switches: Floats, letters: Floats) -> None: ...
    def write_posteriors(self, entries: Floats, exits: Floats, posteriors: Floats) -> None: ...
    def add_to_windows(
        self,
        entries: Floats,
        exits: Floats,
        first_windows: Int64s,
        starts: Int64s,
        stops: Int64s,
        sums: Floats,
    ) -> None: ...
    def trace(self, ends: Bytes, path: Bytes) -> None: ...

def link(
    matrices: Floats,
    opens: NDArray[np.bool_],
    initial: Floats,
    transitions: Floats,
    best: bool,
    entering: Floats,
    leaving: Floats,
    logs: Floats,
) -> None: ...
def trace_ends(
    matrices: Floats,
    closes: NDArray[np.bool_],
    transitions: Floats,
    entering: Floats,
    leaving: Floats,
    ends: Bytes,
) -> None: ...
def find_blank(codes: Bytes, starts: Int64s, length: int, is_blank: NDArray[np.bool_]) -> None: ...
