from seqdice._kernels.buffers import Bytes, Floats, UInt64s

def score_rows(fields: Floats, couplings: Floats, rows: Bytes, scores: Floats) -> None: ...
def anneal(
    fields: Floats,
    couplings: Floats,
    betas: Floats,
    states: Bytes,
    seeds: UInt64s,
    log_weights: Floats,
    local: Floats,
) -> None: ...
