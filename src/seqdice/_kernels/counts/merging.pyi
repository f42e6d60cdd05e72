from seqdice._kernels.buffers import Int64s, UInt64s

def merge(
    first: UInt64s,
    first_counts: UInt64s,
    second: UInt64s,
    second_counts: UInt64s,
    rule: int,
    keys: UInt64s,
    counts: UInt64s,
) -> int: ...
def tally_pairs(
    first: UInt64s, first_counts: UInt64s, second: UInt64s, second_counts: UInt64s, words: Int64s
) -> None: ...
