"""Comparing every row of an alignment with every other."""

from libc.stdint cimport int64_t, uint8_t


cdef inline uint8_t mismatches(const uint8_t *first, const uint8_t *second) noexcept nogil:
    """The number of differences in 64 bytes, which compilers make a few vector instructions."""
    cdef uint8_t count = 0
    cdef int i
    for i in range(64):
        count += first[i] != second[i]
    return count


def count_neighbours(
    const uint8_t[:, ::1] queries, const uint8_t[:, ::1] rows, const int64_t[::1] copies,
    Py_ssize_t allowed, int64_t[::1] neighbours,
):
    """For each of some rows, count the rows of an alignment that are close to it.

    Parameters
    ----------
    queries : input, (n, width)
        The rows to count for. The width is padded alike in all rows, to a multiple of 64.
    rows : input, (distinct, width)
        The distinct rows of the alignment.
    copies : input, (distinct,)
        How often each occurs.
    allowed : int
        The most places at which a neighbour may differ.
    neighbours : output, (n,)
        The total copies of each query's neighbours, which include a row equal to it.
    """
    cdef Py_ssize_t i, j, at, differing, total
    with nogil:
        for i in range(queries.shape[0]):
            total = 0
            for j in range(rows.shape[0]):
                at = differing = 0
                while at < rows.shape[1] and differing <= allowed:
                    differing += mismatches(&queries[i, at], &rows[j, at])
                    at += 64
                total += copies[j] * (differing <= allowed)
            neighbours[i] = total
