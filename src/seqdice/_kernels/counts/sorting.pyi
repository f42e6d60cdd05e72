from seqdice._kernels.buffers import Addresses, Bytes, Int64s, Suffixes, UInt64s

def list_words(
    codes: Bytes, k: int, size: int, strand: int, keys: UInt64s, shift: int, sizes: Int64s
) -> int: ...
def scatter(keys: UInt64s, shift: int, cursors: Addresses, kind: Suffixes) -> None: ...
def gather(
    addresses: Addresses, sizes: Int64s, prefix: int, keys: UInt64s, kind: Suffixes
) -> None: ...
def count_repeats(keys: UInt64s, counts: UInt64s) -> int: ...
def count_spans(
    codes: Bytes,
    starts: Int64s,
    stops: Int64s,
    k: int,
    size: int,
    strand: int,
    keys: UInt64s,
    counts: UInt64s,
    ends: Int64s,
) -> None: ...
def merge(
    first: UInt64s,
    first_counts: UInt64s,
    second: UInt64s,
    second_counts: UInt64s,
    keys: UInt64s,
    counts: UInt64s,
) -> int: ...
def narrow(keys: UInt64s, counts: UInt64s, suffixes: Suffixes, small: Bytes) -> int: ...
