"""Comparing every row of an alignment with every other."""

from libc.stdint cimport int64_t, uint8_t


cdef inline uint8_t mismatches(const uint8_t *first, const uint8_t *second) noexcept nogil:
    cdef uint8_t count = 0
    cdef int i
    for i in range(64):
        count += first[i] != second[i]
    return count


def count_neighbours(
    const uint8_t[:, ::1] some, const uint8_t[:, ::1] rows, const int64_t[::1] copies,
    Py_ssize_t allowed, int64_t[::1] neighbours,
):
    """For each of `some`, the copies of the rows that differ from it in at most `allowed` places.

    The width is a multiple of 64.
    """
    cdef Py_ssize_t i, j, at, differing, total
    with nogil:
        for i in range(some.shape[0]):
            total = 0
            for j in range(rows.shape[0]):
                at = differing = 0
                while at < rows.shape[1] and differing <= allowed:
                    differing += mismatches(&some[i, at], &rows[j, at])
                    at += 64
                total += copies[j] * (differing <= allowed)
            neighbours[i] = total
