from seqdice._kernels.buffers import Bytes, Floats, Int64s

def tally_cells(
    codes: Bytes, edges: Int64s, rows: Floats, observed: Floats, expected: Floats
) -> None: ...
def surprises(
    codes: Bytes, edges: Int64s, rows: Floats, tilts: Floats, leaks: Floats, out: Floats
) -> None: ...
