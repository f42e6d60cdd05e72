from seqdice._kernels.buffers import Bytes, Floats, Int32s, Int64s

def fill_slots(codes: Bytes, start: int, size: int, order: int, slots: Int32s) -> None: ...
def forward(
    slots: Int32s,
    kind: int,
    initial: Floats,
    transitions: Floats,
    emissions: Floats,
    checkpoint: Floats,
    alphas: Floats,
    sums: Floats,
) -> None: ...
def backward(
    slots: Int32s,
    kind: int,
    transitions: Floats,
    emissions: Floats,
    checkpoint: Floats,
    alphas: Floats,
    switches: Floats,
    letters: Floats,
) -> None: ...
def trace_back(slots: Int32s, transitions: Floats, alphas: Floats, path: Bytes) -> None: ...
def find_gaps(codes: Bytes, shortest: int, gaps: Int64s) -> int: ...
