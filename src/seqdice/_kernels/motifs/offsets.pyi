from seqdice._kernels.buffers import Bytes, Floats, Int64s

def best_products(
    query: Floats,
    columns: Floats,
    starts: Int64s,
    targets: Int64s,
    offsets: Int64s,
    products: Floats,
) -> None: ...
def try_overlaps(
    scores: Bytes,
    chances: Floats,
    starts: Int64s,
    first: int,
    longest: int,
    sums: Floats,
    best_p: Floats,
    best_offsets: Int64s,
) -> None: ...
