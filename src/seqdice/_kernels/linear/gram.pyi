from seqdice._kernels.buffers import Bytes, Floats, Indices, Int64s

def add_rows(
    inputs: Floats,
    y: Floats,
    root_weights: Floats | None,
    origin: Floats,
    factors: Int64s,
    sums: Floats,
    panel: Floats,
    norms: Floats,
) -> None: ...
def add_sparse_rows(
    ends: Indices,
    columns: Indices,
    values: Floats,
    y: Floats,
    weights: Floats,
    origin: Floats,
    factors: Int64s,
    filled: Int64s,
    is_filled: Bytes,
    sums: Floats,
    mine: Bytes,
    row: Floats,
    used: Int64s,
) -> None: ...
def add_by_cell(
    cells: Int64s,
    root_weights: Floats | None,
    values: Floats | None,
    inputs: Floats,
    y: Floats,
    origin: Floats,
    factors: Int64s,
    sums: Floats,
    row: Floats,
) -> None: ...
def add_pairs_by_cell(
    cells: Int64s,
    root_weights: Floats | None,
    first: Floats | None,
    second: Floats | None,
    sums: Floats,
) -> None: ...
