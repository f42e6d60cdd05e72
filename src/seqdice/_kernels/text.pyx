"""Tables of words as lines of text. Each function returns the number of bytes that it wrote."""

from libc.stdint cimport uint8_t, uint32_t, uint64_t
from libc.stdio cimport snprintf


cdef inline uint8_t *spell(
    uint64_t word, int k, const uint8_t *letters, uint32_t size, uint8_t *out
) noexcept nogil:
    cdef int i
    if size == 4:
        for i in range(k):
            out[i] = letters[word >> 2 * (k - 1 - i) & 3]
    else:
        for i in range(k - 1, -1, -1):
            out[i] = letters[word % size]
            word //= size
    return out + k


cdef inline uint8_t *decimal(uint64_t value, uint8_t *out) noexcept nogil:
    cdef int digits = 1, i
    cdef uint64_t rest = value // 10
    while rest:
        digits += 1
        rest //= 10
    for i in range(digits - 1, -1, -1):
        out[i] = c"0" + value % 10
        value //= 10
    return out + digits


def count_lines(
    const uint64_t[::1] counts, uint64_t first, int k, const uint8_t[::1] letters, uint8_t[::1] out
):
    """`word<TAB>count` for the words from `first` on, zeros left out; k + 22 bytes at most each."""
    cdef uint8_t *at = &out[0]
    cdef Py_ssize_t i
    with nogil:
        for i in range(counts.shape[0]):
            if counts[i]:
                at = spell(first + i, k, &letters[0], letters.shape[0], at)
                at[0] = b"\t"
                at = decimal(counts[i], at + 1)
                at[0] = b"\n"
                at += 1
    return at - &out[0]


def frequency_lines(
    const long double[::1] frequencies, uint64_t first, int k, const uint8_t[::1] letters,
    uint8_t[::1] out,
):
    """`word %9.3e` for the words from `first` on; k + 22 bytes at most each."""
    cdef uint8_t *at = &out[0]
    cdef Py_ssize_t i
    with nogil:
        for i in range(frequencies.shape[0]):
            at = spell(first + i, k, &letters[0], letters.shape[0], at)
            at += snprintf(<char *>at, 22, " %9.3Le\n", frequencies[i])
    return at - &out[0]
