from seqdice._kernels.buffers import Bytes, Int64s

def find_mates(
    first: Bytes,
    first_edges: Int64s,
    second: Bytes,
    second_edges: Int64s,
    expected: bool,
    are_pair: Bytes,
) -> None: ...
