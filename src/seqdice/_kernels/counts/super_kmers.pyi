from seqdice._kernels.buffers import Bytes, Int64s, UInt16s, UInt32s, UInt64s

SPARE_WORDS: int
BITS_BELOW_BIN: int

def most_words(k: int) -> int: ...
def words_in_all(super_kmers: UInt64s) -> int: ...
def cut(
    codes: Bytes, k: int, either_strand: bool, super_kmers: UInt64s, buckets: UInt16s
) -> int: ...
def merge(
    super_kmers: UInt64s,
    edges: Int64s,
    bin_edges: Int64s,
    spare: UInt64s,
    sums: UInt64s,
    scratch: UInt32s,
) -> int: ...
def count(
    super_kmers: UInt64s,
    bin_edges: Int64s,
    k: int,
    canonical: bool,
    keys: UInt64s,
    counts: UInt64s,
    scratch: UInt32s,
) -> int: ...
def list_entries(
    super_kmers: UInt64s, k: int, strand: int, shift: int, entries: UInt64s, prefixes: UInt16s
) -> int: ...
