from seqdice._kernels.buffers import Bytes, Floats, Int16s, Int32s, Int64s, UInt16s

def find_best(
    codes: Bytes,
    edges: Int64s,
    draws: Floats,
    size: int,
    tables: Int16s,
    length: int,
    width: int,
    keys: UInt16s,
    starts: Int32s,
    tags: Int16s,
    losses: Int16s,
    remoteness: Int16s,
    places: Int32s,
) -> None: ...
def tally_strata(
    losses: Int16s, limits: Int16s, edges: Int64s, is_input: Bytes, successes: Int64s, bins: Floats
) -> None: ...
