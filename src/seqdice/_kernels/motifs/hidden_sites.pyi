from seqdice._kernels.buffers import Bytes, Floats, Int64s, Singles

def list_candidates(
    codes: Bytes,
    edges: Int64s,
    surprise_before: Floats,
    scores: Singles,
    starts: Int64s,
    is_minus: Bytes,
    offsets: Floats,
    windows: Int64s,
) -> None: ...
def expect(
    codes: Bytes,
    starts: Int64s,
    is_minus: Bytes,
    offsets: Floats,
    logs: Floats,
    log_odds: float,
    log_ratios: Floats,
    posteriors: Floats,
    counts: Floats,
) -> float: ...
def count_with_flanks(
    codes: Bytes,
    surprises: Floats,
    starts: Int64s,
    is_minus: Bytes,
    weights: Floats,
    stakes: Floats,
    width: int,
    counts: Floats,
    gains: Floats,
) -> None: ...
