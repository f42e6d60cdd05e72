from seqdice._kernels.buffers import Floats, UInt64s

def moments(
    links: Floats,
    joints: Floats,
    weights: Floats,
    first: int,
    partners: UInt64s | None,
    means: Floats,
    variances: Floats,
) -> None: ...
