from seqdice._kernels.buffers import Bytes, Floats, Int64s

def find_hits(
    codes: Bytes,
    lead: int,
    sieve: Bytes,
    length: int,
    lanes: Int64s,
    widths: Int64s,
    limits: Floats,
    columns: Floats,
    places: Int64s,
    values: Floats,
    found: int,
) -> int: ...
def count_windows(codes: Bytes, lead: int, windows: Int64s) -> None: ...
