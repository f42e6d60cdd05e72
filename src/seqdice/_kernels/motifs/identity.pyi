from seqdice._kernels.buffers import Bytes, Int64s

def count_neighbours(
    queries: Bytes, rows: Bytes, copies: Int64s, allowed: int, neighbours: Int64s
) -> None: ...
