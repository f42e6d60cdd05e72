"""Matrix operations in double-double. An array's first axis is its high and low parts."""

from libc.math cimport fabs, sqrt
from libc.stdint cimport int64_t, uint8_t

from double_double cimport dd, dd_add, dd_add_multiple, dd_divide, dd_sum, pair


def add_lower(double[:, :, ::1] total, const double[:, :, ::1] more):
    """Add the lower triangle of `more`, which may be padded, to that of `total`."""
    cdef Py_ssize_t i, j
    cdef dd value
    with nogil:
        for i in range(total.shape[1]):
            for j in range(i + 1):
                value = dd_add(
                    pair(total[0, i, j], total[1, i, j]), pair(more[0, i, j], more[1, i, j])
                )
                total[0, i, j], total[1, i, j] = value.hi, value.lo


def shear(
    double[:, :, ::1] matrix, const int64_t[:, ::1] steps, const double[::1] old,
    const double[::1] new,
):
    """For each step (target, source, v) in turn: row target += (old[v] − new[v]) · row source."""
    cdef Py_ssize_t step, target, source
    cdef dd distance
    with nogil:
        for step in range(steps.shape[0]):
            target, source = steps[step, 0], steps[step, 1]
            distance = dd_sum(old[steps[step, 2]], -new[steps[step, 2]])
            if distance.hi:
                dd_add_multiple(
                    &matrix[0, target, 0], &matrix[1, target, 0], distance,
                    &matrix[0, source, 0], &matrix[1, source, 0], matrix.shape[2],
                )


# Square-root-free Cholesky that also inverts its factor, in place. Once row i is finished, its
# diagonal is the squared residual of column i on the kept columns before it, and left of the
# diagonal are minus the coefficients of that regression. Only the upper triangle is read at first.

cdef inline void reduce_row(
    double *hi, double *lo, Py_ssize_t size, Py_ssize_t i, Py_ssize_t first, Py_ssize_t last,
    const uint8_t *kept,
) noexcept nogil:
    cdef Py_ssize_t row = i * size, j, pivot
    cdef dd factor
    for j in range(first, last):
        pivot = j * size
        factor = pair(0, 0)
        if kept[j] and hi[pivot + i]:
            factor = dd_divide(
                pair(-hi[pivot + i], -lo[pivot + i]), pair(hi[pivot + j], lo[pivot + j])
            )
            dd_add_multiple(hi + row, lo + row, factor, hi + pivot, lo + pivot, j)
            dd_add_multiple(
                hi + row + i, lo + row + i, factor, hi + pivot + i, lo + pivot + i, size - i
            )
        hi[row + j], lo[row + j] = factor.hi, factor.lo


def finish_rows(
    double[:, :, ::1] matrix, Py_ssize_t first, Py_ssize_t last, const double[::1] noise,
    uint8_t[::1] kept,
):
    """Finish rows first to last − 1, and unmark in `kept` those that are aliased.

    Such a column's residual is within the `noise` of the columns that combine to leave it.
    """
    cdef Py_ssize_t i, j
    cdef double tolerance
    with nogil:
        for i in range(first, last):
            reduce_row(&matrix[0, 0, 0], &matrix[1, 0, 0], matrix.shape[1], i, first, i, &kept[0])
            tolerance = noise[i]
            for j in range(i):
                tolerance += fabs(matrix[0, i, j]) * noise[j]
            if not sqrt(matrix[0, i, i]) > tolerance:
                kept[i] = False


def reduce_rows(
    double[:, :, ::1] matrix, Py_ssize_t first, Py_ssize_t last, const uint8_t[::1] kept,
    Py_ssize_t start, Py_ssize_t stop,
):
    """Take the finished columns first to last − 1 out of rows start to stop − 1."""
    cdef Py_ssize_t size = matrix.shape[1], i
    with nogil:
        for i in range(start, stop):
            reduce_row(&matrix[0, 0, 0], &matrix[1, 0, 0], size, i, first, last, &kept[0])
