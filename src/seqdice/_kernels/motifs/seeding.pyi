from seqdice._kernels.buffers import Int32s, Int64s, Singles

def count_pairs(
    keys: Int32s,
    chances: Singles,
    edges: Int64s,
    distance: int,
    records: Int32s,
    chance_sums: Singles,
    last_records: Int32s,
) -> int: ...
