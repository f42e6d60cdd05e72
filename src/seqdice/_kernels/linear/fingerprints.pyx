"""Finding equal rows, by 128-bit fingerprints. Archives store these, so they must never change."""

from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.string cimport memcpy

from simd cimport prefetch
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
    prints : input and output, (n, 2) or wider
        Zeros at the start. It gets the two halves of each row's fingerprint.
    """
    cdef Py_ssize_t start, row, column
    with nogil:
        for start in range(0, rows.shape[0], 256):  # so that a column's own hashes are reused
            for column in range(rows.shape[1]):
                for row in range(start, min(start + 256, rows.shape[0])):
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


def pool_groups(
    uint64_t[:, ::1] prints, double[::1] weights, double[::1] anchors, double[::1] offsets,
    int32_t[::1] slots,
):
    """Join the groups that have one fingerprint. Return how many are left, and Σ w (mean − joint)².

    Parameters
    ----------
    prints : input and output, (n, 2) or wider
        Each group's fingerprint, and whatever goes along with it.
    weights, anchors, offsets : input and output, (n,)
        Its mean is anchor + offset, and a joint group keeps the anchor of its first. The groups
        that are left come first in all four arrays, in their order.
    slots : scratch, (a power of two above n,)
        All −1 at the start. It is a hash table of the joint groups, with linear probing.
    """
    cdef uint64_t mask = slots.shape[0] - 1, slot
    cdef Py_ssize_t group, joint, column, count = 0, n = prints.shape[0]
    cdef double gap, share, squares = 0
    with nogil:
        for group in range(n):
            prefetch(&slots[prints[min(group + 8, n - 1), 0] & mask])
            slot = prints[group, 0] & mask
            joint = slots[slot]
            while joint >= 0 and (
                prints[joint, 0] != prints[group, 0] or prints[joint, 1] != prints[group, 1]
            ):
                slot = (slot + 1) & mask  # the next one, wrapping round
                joint = slots[slot]
            if joint < 0:
                slots[slot] = count
                for column in range(prints.shape[1]):
                    prints[count, column] = prints[group, column]
                weights[count] = weights[group]
                anchors[count] = anchors[group]
                offsets[count] = offsets[group]
                count += 1
            else:
                gap = (anchors[group] - anchors[joint]) + (offsets[group] - offsets[joint])
                share = weights[group] / (weights[joint] + weights[group])
                squares += gap * gap * share * weights[joint]
                offsets[joint] += share * gap
                weights[joint] += weights[group]
    return count, squares
