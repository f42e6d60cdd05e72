"""Compressed sparse rows, as SciPy holds them. Row r has the entries ends[r] to ends[r + 1] − 1."""

from libc.stdint cimport int32_t, int64_t

ctypedef fused index:
    int32_t
    int64_t
