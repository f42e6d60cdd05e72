"""The byte loops of simd.h, which describes each, and four of the compiler's own functions."""

from libc.stdint cimport int64_t, uint8_t, uint64_t


cdef extern from "simd.h" nogil:
    enum:
        IGNORED
        LINE_END
        INVALID
        BREAK

    Py_ssize_t translate(const uint8_t *text, Py_ssize_t n, const uint8_t *table, uint8_t *codes)
    Py_ssize_t translate_lines(
        const uint8_t *text, Py_ssize_t n, const uint8_t *table, uint8_t *codes,
        Py_ssize_t *written, int64_t *lines,
    )
    Py_ssize_t leading_in_range(const uint8_t *values, Py_ssize_t n, uint8_t least, uint8_t most)
    Py_ssize_t leading_letters(const uint8_t *codes, Py_ssize_t n)
    Py_ssize_t leading_breaks(const uint8_t *codes, Py_ssize_t n)
    uint64_t load_big_endian(const uint8_t *values)
    void pack(const uint8_t *codes, Py_ssize_t n, uint8_t *packed)
    int leading_zeros "__builtin_clzll"(uint64_t value)  # which is not 0
    int count_bits "__builtin_popcountll"(uint64_t value)
    void prefetch "__builtin_prefetch"(const void *address)
    bint unlikely(bint condition)  # a macro that Cython defines in every module
