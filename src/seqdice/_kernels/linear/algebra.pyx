"""Matrix operations in double-double. An array's first axis is its high and low parts."""

from libc.math cimport fabs, sqrt
from libc.stdint cimport int64_t, uint8_t

from double_double cimport dd, dd_add, dd_add_multiple, dd_divide, dd_sum, pair


def add_lower(double[:, :, ::1] total, const double[:, :, ::1] more):
    """Add the lower triangle of one matrix to that of another.

    Parameters
    ----------
    total : input and output, (2, size, size)
        The matrix to add to.
    more : input, (2, size or more, size or more)
        The matrix to add. Any padding is ignored.
    """
    cdef Py_ssize_t i, j
    cdef dd value
    with nogil:
        for i in range(total.shape[1]):
            for j in range(i + 1):
                value = dd_add(
                    pair(total[0, i, j], total[1, i, j]), pair(more[0, i, j], more[1, i, j])
                )
                total[0, i, j], total[1, i, j] = value.hi, value.lo


def add_at(double[:, :, ::1] total, const int64_t[::1] places, const double[:, :, ::1] rows):
    """Add each row to one of another array. Here the last axis is the high and low parts.

    Parameters
    ----------
    total : input and output, (rows of the total, columns, 2)
    places : input, (n,)
        The row of the total for each. They may repeat.
    rows : input, (n, columns, 2)
    """
    cdef Py_ssize_t row, j
    cdef dd *sums
    with nogil:
        for row in range(rows.shape[0]):
            sums = <dd *>&total[places[row], 0, 0]
            for j in range(rows.shape[1]):
                sums[j] = dd_add(sums[j], pair(rows[row, j, 0], rows[row, j, 1]))


def shear(
    double[:, :, ::1] matrix, const int64_t[:, ::1] steps, const double[::1] old,
    const double[::1] new,
):
    """For each step (target, source, v) in turn: row target += (old[v] − new[v]) · row source.

    Parameters
    ----------
    matrix : input and output, (2, rows, columns)
        The matrix whose rows are combined.
    steps : input, (steps, 3)
        The target and the source of a step are different rows.
    old, new : input, (variables,)
        Two origins. Their differences are taken exactly.
    """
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


def remove_means(double[:, :, ::1] matrix, const double[:, :, ::1] by_level):
    """Turn cross-products into those about each level's means: subtract Σ s sᵀ / s₀ over levels.

    Parameters
    ----------
    matrix : input and output, (2, size, size)
        Only its lower triangle changes, from the second row on.
    by_level : input, (2, levels, size)
        The sums s of the columns in each level. The first, its weight, is not 0.
    """
    cdef Py_ssize_t level, i
    cdef dd weight, mean
    with nogil:
        for level in range(by_level.shape[1]):
            weight = pair(by_level[0, level, 0], by_level[1, level, 0])
            for i in range(1, matrix.shape[1]):
                if by_level[0, level, i]:
                    mean = dd_divide(pair(by_level[0, level, i], by_level[1, level, i]), weight)
                    dd_add_multiple(
                        &matrix[0, i, 0], &matrix[1, i, 0], pair(-mean.hi, -mean.lo),
                        &by_level[0, level, 0], &by_level[1, level, 0], i + 1,
                    )


# Square-root-free Cholesky that also inverts its factor, in place. Once row i is finished, its
# diagonal is the squared residual of column i on the kept columns before it, and left of the
# diagonal are minus the coefficients of that regression. Only the upper triangle is read at first.
#
# Row i, once the columns before `last` have been taken out of it:
#
#     0                      last           i                           size
#     | minus coefficients   | not in use   | residual cross-products   |

cdef inline void reduce_row(
    double *hi, double *lo, Py_ssize_t size, Py_ssize_t i, Py_ssize_t first, Py_ssize_t last,
    const uint8_t *kept,
) noexcept nogil:
    """Take the finished columns first to last − 1 out of row i, skipping those not kept."""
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
    """Finish rows first to last − 1 of the factorisation, and find which columns are aliased.

    A column is aliased if its residual is within the noise of the columns that combine to leave it.

    Parameters
    ----------
    matrix : input and output, (2, size, size)
        The cross-products, part way through the factorisation described above.
    first, last : int
        The columns before `first` must have been taken out of these rows.
    noise : input, (size,)
        The norm of the rounding error in each column of the data.
    kept : input and output, (size,)
        Ones before the first call. An aliased column gets 0.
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
    """Take some finished columns out of later rows.

    Parameters
    ----------
    matrix : input and output, (2, size, size)
        As for `finish_rows`. Threads with different rows can share it.
    first, last : int
        As just given to `finish_rows`.
    kept : input, (size,)
        From `finish_rows`.
    start, stop : int
        The rows to reduce, with last ≤ start.
    """
    cdef Py_ssize_t size = matrix.shape[1], i
    with nogil:
        for i in range(start, stop):
            reduce_row(&matrix[0, 0, 0], &matrix[1, 0, 0], size, i, first, last, &kept[0])
