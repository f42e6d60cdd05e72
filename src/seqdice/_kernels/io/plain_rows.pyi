from seqdice._kernels.buffers import Floats, Int32s, UInt64s

HIGHEST_POWER: int

def split_rows(
    text: memoryview,
    separator: int,
    mark: int,
    number_places: Int32s,
    text_places: Int32s,
    powers: Floats,
    numbers: Floats,
    spans: Int32s,
) -> tuple[bool, bool]: ...
def number_cells(
    text: memoryview, spans: Int32s, slots: Int32s, hashes: UInt64s, numbers: Int32s, firsts: Int32s
) -> int: ...
