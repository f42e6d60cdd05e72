"""The loops of grouping.h, which describes each."""

from libc.stdint cimport uint8_t, uint16_t, uint32_t, uint64_t, uintptr_t


cdef extern from "grouping.h" nogil:
    void sort_by_digit(
        const uint64_t *items, int lanes, Py_ssize_t n, int shift, int digit, uint64_t *out,
        uint32_t *ends, bint out_is_cached,
    )
    void store_low_bytes(uint8_t *place, uint64_t value, int width)
    uint64_t *widen(
        const uint8_t *stored, const uint8_t *end, int width, bint above_a_one, uint64_t *out
    )
    void deal(
        const uint64_t *items, int lanes, int dropped, int width, const uint16_t *buckets,
        Py_ssize_t n, uintptr_t *cursors,
    )
    void pool_equal_items(
        const uint64_t *items, int lanes, Py_ssize_t n, uint64_t *counts, uint32_t *scratch
    )
