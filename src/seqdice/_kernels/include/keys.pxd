"""Keys and weights, which keys.h describes."""

from libc.stdint cimport uint8_t, uint64_t


cdef extern from "keys.h" nogil:
    ctypedef uint64_t Key

    enum:
        KEY_BITS
        WEIGHT_BITS
        LARGEST_DIGIT

    uint64_t count_of(uint64_t entry)
    uint8_t take_weight(uint64_t *count)
