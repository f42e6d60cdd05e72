"""Keys and weights, which keys.h describes, and the strands that a key may be read from."""

from libc.stdint cimport uint8_t, uint64_t

cdef enum:  # in the order of seqdice.words.Strand
    FORWARD, CANONICAL, BOTH


cdef extern from "keys.h" nogil:
    ctypedef uint64_t Key

    enum:
        KEY_BITS
        WEIGHT_BITS
        LARGEST_DIGIT

    uint64_t entry_of(Key key, int shift)
    uint64_t count_of(uint64_t entry)
    uint8_t take_weight(uint64_t *count)
