from seqdice._kernels.buffers import Floats, Int32s

def advance(steps: Floats, transitions: Floats, start: int, stop: int, mass: Floats) -> int: ...
def list_losses(
    losses: Floats,
    transitions: Floats,
    contexts: int,
    limit: float,
    tie: float,
    lost: Floats,
    chances: Floats,
    links: Int32s,
) -> int: ...
