"""Sums of cross-products in double-double. An array's first axis is its high and low parts.

The columns are the constant 1, the inputs, any products of them, and y.
"""

from libc.stdint cimport int32_t, int64_t

from double_double cimport dd, dd_add, dd_multiply, pair


cdef extern from "products.h" nogil:
    void add_products(
        const double *hi, const double *lo, Py_ssize_t rows, Py_ssize_t columns, Py_ssize_t width,
        double *norms, double *sum_hi, double *sum_lo,
    )
    bint shift_rows(double *hi, double *lo, Py_ssize_t rows, Py_ssize_t width, const double *origin)


ctypedef fused index:
    int32_t
    int64_t


cdef inline void copy_inputs(
    const double[:, :] inputs, Py_ssize_t start, Py_ssize_t rows, double *out, Py_ssize_t width
) noexcept nogil:
    """Read in the order of memory."""
    cdef Py_ssize_t row, j, count = inputs.shape[1]
    cdef const double *values
    if count and inputs.strides[1] == sizeof(double):
        for row in range(rows):
            values = &inputs[start + row, 0]
            for j in range(count):
                out[row * width + j] = values[j]
    else:
        for j in range(count):
            for row in range(rows):
                out[row * width + j] = inputs[start + row, j]


def add_rows(
    const double[:, :] inputs, const double[:] y, const double[::1] root_weights,
    const double[::1] origin, const int64_t[:, ::1] factors, double[:, :, ::1] sums,
    double[:, :, ::1] panel, double[::1] norms,
):
    """Add the rows, less `origin`, to the lower triangle of `sums`.

    Each row of `factors` names the two earlier columns whose product is the next. `root_weights`
    may be None. `panel` is zeroed scratch space, and all rows are padded to one multiple of 8.
    """
    cdef Py_ssize_t width = panel.shape[2], first_product = 1 + inputs.shape[1]
    cdef Py_ssize_t last = first_product + factors.shape[0], start = 0, rows, row, j, a, b
    cdef bint weighted = root_weights is not None, plain = not weighted and factors.shape[0] == 0
    cdef bint shifted = not plain, inexact
    cdef double *hi
    cdef double *lo
    cdef dd value
    with nogil:
        for j in range(width):
            shifted |= origin[j] != 0
        while start < y.shape[0]:
            rows = min(panel.shape[1], y.shape[0] - start)
            copy_inputs(inputs, start, rows, &panel[0, 0, 1], width)
            for row in range(rows):
                panel[0, row, 0], panel[0, row, last] = 1, y[start + row]
            hi, lo = &panel[0, 0, 0], &panel[1, 0, 0]
            inexact = shifted and shift_rows(hi, lo, rows, width, &origin[0])
            for row in range(0 if plain else rows):
                hi, lo = &panel[0, row, 0], &panel[1, row, 0]
                for j in range(factors.shape[0]):
                    a, b = factors[j, 0], factors[j, 1]
                    value = dd_multiply(pair(hi[a], lo[a]), pair(hi[b], lo[b]))
                    hi[first_product + j], lo[first_product + j] = value.hi, value.lo
                if weighted:
                    scale(hi, lo, width, root_weights[start + row])
            add_products(
                &panel[0, 0, 0], &panel[1, 0, 0] if inexact or not plain else NULL, rows, last + 1,
                width, &norms[0], &sums[0, 0, 0], &sums[1, 0, 0],
            )
            start += rows


cdef inline void scale(double *hi, double *lo, Py_ssize_t n, double factor) noexcept nogil:
    cdef dd value
    cdef Py_ssize_t j
    for j in range(n):
        value = dd_multiply(pair(hi[j], lo[j]), pair(factor, 0))
        hi[j], lo[j] = value.hi, value.lo


cdef inline void add_product(double *hi, double *lo, dd left, double right) noexcept nogil:
    cdef dd total = dd_add(pair(hi[0], lo[0]), dd_multiply(left, pair(right, 0)))
    hi[0], lo[0] = total.hi, total.lo


def add_sparse_rows(
    const index[::1] ends, const index[::1] columns, const double[::1] values, const double[:] y,
    const double[::1] weights, double[:, :, ::1] sums, const unsigned char[::1] mine,
):
    """Add compressed sparse rows, with sorted columns, to the rows of `sums` marked in `mine`.

    Threads with different marks can share `sums`, and each entry is still added in row order.
    """
    cdef Py_ssize_t last = sums.shape[1] - 1, row, a, b, i
    cdef double *hi
    cdef double *lo
    cdef double value
    cdef dd left
    with nogil:
        for row in range(y.shape[0]):
            for a in range(ends[row] - 1, ends[row + 1] + 1):  # the constant, the entries, then y
                if a < ends[row]:
                    i, value = 0, 1
                elif a < ends[row + 1]:
                    i, value = 1 + columns[a], values[a]
                else:
                    i, value = last, y[row]
                if not mine[i]:
                    continue
                left = dd_multiply(pair(weights[row], 0), pair(value, 0))
                hi, lo = &sums[0, i, 0], &sums[1, i, 0]
                if i:
                    add_product(hi, lo, left, 1)
                for b in range(ends[row], a):
                    add_product(hi + 1 + columns[b], lo + 1 + columns[b], left, values[b])
                add_product(hi + i, lo + i, left, value)
