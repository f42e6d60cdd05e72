from seqdice._kernels.buffers import Bytes, Floats, Int64s

def score_spans(
    codes: Bytes,
    starts: Int64s,
    stops: Int64s,
    size: int,
    order: int,
    scores: Floats,
    sums: Floats,
    letters: Floats,
) -> None: ...
