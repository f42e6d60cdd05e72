from seqdice._kernels.buffers import Bytes, Int64s

def copy_stretches(
    codes: Bytes | bytearray,
    starts: Int64s,
    lengths: Int64s,
    places: Int64s,
    out: Bytes,
    is_minus: Bytes | None = None,
    complements: bytes | None = None,
) -> None: ...
