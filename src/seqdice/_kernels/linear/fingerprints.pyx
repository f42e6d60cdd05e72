"""Finding equal rows, by 128-bit fingerprints. Archives store these, so they must never change."""

from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcpy

from splitmix cimport mix


cdef inline void add_entry(uint64_t *halves, uint64_t column, double value) noexcept nogil:
    """Add the hash of one entry to both halves of its row's fingerprint.

    Zeros add nothing, so a sparse row gets the fingerprint of its dense form, and −0 is 0.
    """
    cdef uint64_t bits
    if value:
        memcpy(&bits, &value, 8)
        bits = mix(bits)
        halves[0] += mix(bits + mix(2 * column + 1))
        halves[1] += mix(bits ^ mix(2 * column + 2))


def fingerprint(const double[:, :] rows, uint64_t[:, ::1] prints):
    """Compute the fingerprint of each row of a dense matrix.

    Parameters
    ----------
    rows : input, (n, columns)
        The matrix, with any strides.
    prints : input and output, (n, 2)
        Zeros at the start. It gets the two halves of each row's fingerprint.
    """
    cdef Py_ssize_t row, column
    with nogil:
        for row in range(rows.shape[0]):
            for column in range(rows.shape[1]):
                add_entry(&prints[row, 0], column, rows[row, column])


def fingerprint_sparse(
    const int64_t[::1] ends, const int64_t[::1] columns, const double[::1] values,
    uint64_t[:, ::1] prints,
):
    """Compute the fingerprint of each row of a matrix in compressed sparse rows.

    Parameters
    ----------
    ends : input, (n + 1,)
        Row r has the entries ends[r] to ends[r + 1] − 1.
    columns, values : input, (entries,)
        No column occurs twice in a row.
    prints : input and output, (n, 2)
        Zeros at the start. It gets the two halves of each row's fingerprint.
    """
    cdef Py_ssize_t row, entry
    with nogil:
        for row in range(prints.shape[0]):
            for entry in range(ends[row], ends[row + 1]):
                add_entry(&prints[row, 0], columns[entry], values[entry])


def find_firsts(const uint64_t[:, ::1] prints, int64_t[::1] buckets, int64_t[::1] firsts):
    """For each row, find the first that has the same fingerprint.

    Parameters
    ----------
    prints : input, (n, 2)
        The fingerprints.
    buckets : scratch, (a power of two above n,)
        All −1 at the start. It is a hash table of rows, with linear probing.
    firsts : output, (n,)
        The first such row, which may be the row itself.
    """
    cdef uint64_t mask = buckets.shape[0] - 1, bucket
    cdef Py_ssize_t row, other
    with nogil:
        for row in range(prints.shape[0]):
            bucket = prints[row, 0] & mask
            while True:
                if buckets[bucket] < 0:
                    buckets[bucket] = row
                other = buckets[bucket]
                if prints[other, 0] == prints[row, 0] and prints[other, 1] == prints[row, 1]:
                    break
                bucket = (bucket + 1) & mask  # the next one, wrapping round
            firsts[row] = other
