from seqdice._kernels.buffers import UInt64s

def merge(
    first: UInt64s,
    first_counts: UInt64s,
    second: UInt64s,
    second_counts: UInt64s,
    keys: UInt64s,
    counts: UInt64s,
) -> int: ...
