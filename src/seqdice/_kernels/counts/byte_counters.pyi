from seqdice._kernels.buffers import Bytes, Int64s, UInt32s

def count_tiles(
    codes: Bytes,
    lead: int,
    size: int,
    width: int,
    stride: int,
    counters: Bytes,
    wrapped: UInt32s,
    packed: Bytes,
) -> tuple[int, int]: ...
def count_rows(
    codes: Bytes,
    starts: Int64s,
    stops: Int64s,
    k: int,
    size: int,
    columns: Int64s,
    scratch: Int64s,
    rows: Int64s,
) -> None: ...
def carry(wrapped: UInt32s, totals: Int64s) -> None: ...
