from seqdice._kernels.buffers import Floats, Indices

def advance_words(
    transitions: Floats,
    state: Floats,
    out: Floats,
    start: int,
    stop: int,
    steps: int,
    scratch: Floats,
) -> None: ...
def advance_sparse(
    ends: Indices,
    sources: Indices,
    probabilities: Floats,
    state: Floats,
    out: Floats,
    start: int,
    stop: int,
) -> None: ...
def progress(state: Floats, out: Floats) -> tuple[float, float]: ...
