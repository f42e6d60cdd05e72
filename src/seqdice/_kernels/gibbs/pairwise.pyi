from seqdice._kernels.buffers import Bytes, Floats, Int64s

def conditional_loss(
    rows: Bytes,
    weights: Floats,
    site: int,
    fields: Floats,
    pairs: Floats,
    pair_with: Int64s,
    table: Floats,
    slopes: Floats,
    scores: Floats,
    field_slopes: Floats,
    pair_slopes: Floats,
) -> float: ...
def sum_states(
    left_scores: Floats,
    cross: Floats,
    right_scores: Floats,
    work: Floats,
    log_sums: Floats,
    conditionals: Floats,
    right_sums: Floats,
) -> None: ...
