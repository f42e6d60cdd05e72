from seqdice._kernels.buffers import Floats, Int64s

def remove_states(
    band: Floats, pitch: int, reach: int, first: int, last: int, leaving: Floats
) -> bool: ...
def update_rows(
    band: Floats, pitch: int, reach: int, first: int, last: int, start: int, stop: int
) -> bool: ...
def restore_states(
    band: Floats, pitch: int, reach: int, leaving: Floats, mantissas: Floats, exponents: Int64s
) -> None: ...
