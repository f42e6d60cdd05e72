from seqdice._kernels.buffers import Int64s, UInt32s, UInt64s

def add_shared_words(
    keys: UInt64s,
    starts: Int64s,
    stops: Int64s,
    lowest: int,
    highest: int,
    shared: Int64s,
    bits: UInt64s,
    stretch: UInt64s,
    scratch: UInt32s,
) -> None: ...
