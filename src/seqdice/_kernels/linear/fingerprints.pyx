"""Finding equal rows, by 128-bit fingerprints. Archives store these, so they must never change."""

from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcpy

from splitmix cimport mix


cdef inline void add_entry(uint64_t *key, uint64_t column, double value) noexcept nogil:
    """Zeros add nothing, so a sparse row gets the fingerprint of its dense form, and −0 is 0."""
    cdef uint64_t bits
    if value:
        memcpy(&bits, &value, 8)
        bits = mix(bits)
        key[0] += mix(bits + mix(2 * column + 1))
        key[1] += mix(bits ^ mix(2 * column + 2))


def fingerprint(const double[:, :] rows, uint64_t[:, ::1] keys):
    """`keys` starts as zeros."""
    cdef Py_ssize_t row, column
    with nogil:
        for row in range(rows.shape[0]):
            for column in range(rows.shape[1]):
                add_entry(&keys[row, 0], column, rows[row, column])


def fingerprint_sparse(
    const int64_t[::1] ends, const int64_t[::1] columns, const double[::1] values,
    uint64_t[:, ::1] keys,
):
    cdef Py_ssize_t row, entry
    with nogil:
        for row in range(keys.shape[0]):
            for entry in range(ends[row], ends[row + 1]):
                add_entry(&keys[row, 0], columns[entry], values[entry])


def find_firsts(const uint64_t[:, ::1] keys, int64_t[::1] slots, int64_t[::1] firsts):
    """The first row that has each row's key. `slots` is all −1, a power of two above len(keys)."""
    cdef uint64_t mask = slots.shape[0] - 1, slot
    cdef Py_ssize_t row, other
    with nogil:
        for row in range(keys.shape[0]):
            slot = keys[row, 0] & mask
            while True:
                if slots[slot] < 0:
                    slots[slot] = row
                other = slots[slot]
                if keys[other, 0] == keys[row, 0] and keys[other, 1] == keys[row, 1]:
                    break
                slot = slot + 1 & mask
            firsts[row] = other
