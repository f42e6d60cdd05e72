from seqdice._kernels.buffers import Bytes, Int64s, UInt16s, UInt64s

BITS_BELOW_SUFFIX: int

def list_words(
    codes: Bytes,
    starts: Int64s,
    stops: Int64s,
    k: int,
    size: int,
    canonical: bool,
    keys: UInt64s,
    edges: Int64s,
) -> None: ...
def make_entries(
    keys: UInt64s, counts: UInt64s, least: int, shift: int, entries: UInt64s, prefixes: UInt16s
) -> tuple[int, int]: ...
def add_entries(entries: UInt64s, shift: int, prefix: int, least: int, counts: UInt64s) -> int: ...
def merge_entries(entries: UInt64s, edges: Int64s, shift: int, spare: UInt64s) -> None: ...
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
def count_values(values: UInt64s, edges: Int64s, counts: UInt64s) -> None: ...
