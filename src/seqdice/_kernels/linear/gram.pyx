"""Sums of cross-products in double-double. An array's first axis is its high and low parts.

The columns are the constant, the inputs, any products of them, and y. Dense rows are padded with
zeros to a `width` that is a multiple of 8.

    0   1          first_product   last        width
    | 1 | inputs   | products      | y | zeros |
"""

from libc.stdint cimport int64_t, uint8_t

from double_double cimport dd, dd_add, dd_multiply, dd_sum, pair
from sparse cimport index


cdef extern from "products.h" nogil:
    void add_products(
        const double *hi, const double *lo, Py_ssize_t rows, Py_ssize_t columns, Py_ssize_t width,
        double *norms, double *sum_hi, double *sum_lo,
    )
    bint shift_rows(double *hi, double *lo, Py_ssize_t rows, Py_ssize_t width, const double *origin)


cdef inline void copy_inputs(
    const double[:, :] inputs, Py_ssize_t start, Py_ssize_t rows, double *out, Py_ssize_t width
) noexcept nogil:
    """Copy a batch of rows to `out`, `width` apart, reading them in the order of memory."""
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
    """Add weighted cross-products of dense rows, less `origin`, to the lower triangle of `sums`.

    Parameters
    ----------
    inputs : input, (n, inputs)
        With any strides.
    y : input, (n,)
        The response.
    root_weights : input, (n,), or None
        The square root of each row's weight.
    origin : input, (width,)
        It is subtracted before products are formed, and is 0 except for the inputs and y.
    factors : input, (products, 2)
        The two earlier columns whose product each is.
    sums : input and output, (2, width, width)
        Some entries above the diagonal change too, and mean nothing.
    panel : scratch, (2, rows at once, width)
        Zeros at the start. It holds one batch of rows.
    norms : scratch, (width,)
        The norms of the panel's columns.
    """
    cdef Py_ssize_t width = panel.shape[2], first_product = 1 + inputs.shape[1]
    cdef Py_ssize_t last = first_product + factors.shape[0], start = 0, rows, row, j, a, b
    cdef bint weighted = root_weights is not None
    cdef bint plain = not weighted and factors.shape[0] == 0  # so only a shift can give low parts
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
    """Multiply n numbers by `factor`, in place."""
    cdef dd value
    cdef Py_ssize_t j
    for j in range(n):
        value = dd_multiply(pair(hi[j], lo[j]), pair(factor, 0))
        hi[j], lo[j] = value.hi, value.lo


def add_sparse_rows(
    const index[::1] ends, const index[::1] columns, const double[::1] values, const double[:] y,
    const double[::1] weights, const double[::1] origin, const int64_t[:, ::1] factors,
    const int64_t[::1] filled, const uint8_t[::1] is_filled, double[:, :, ::1] sums,
    const uint8_t[::1] mine, double[:, ::1] row, int64_t[::1] used,
):
    """Add weighted cross-products of sparse rows, less `origin`, to the lower triangle of `sums`.

    Below, `size` is the number of columns from the constant to y, with no padding.

    Parameters
    ----------
    ends : input, (n + 1,)
        Row r has the entries ends[r] to ends[r + 1] − 1.
    columns, values : input, (entries,)
        Each entry's input, counted from 0, and its value. No input occurs twice in a row.
    y, weights : input, (n,)
        Each row's response and weight.
    origin, factors : input, (size,) and (products, 2)
        As for `add_rows`.
    filled : input, (filled columns,)
        The columns that every row has: the constant, y, the products, their factors and whatever
        has an origin.
    is_filled : input, (size,)
        1 for those columns, and 0 for the rest.
    sums : input and output, (2, size, size)
        Only the rows marked in `mine` change, so threads with different marks can share it.
    mine : input, (size,)
        1 for each row of `sums` to add to.
    row : scratch, (size, 2)
        The current row by column, as high and low parts.
    used : scratch, (size + 1,)
        The columns that it has.
    """
    cdef Py_ssize_t last = sums.shape[1] - 1, first_product = last - factors.shape[0]
    cdef Py_ssize_t r, count, a, b, i, j
    cdef dd *terms = <dd *>&row[0, 0]
    cdef dd weighted, total
    with nogil:
        for r in range(y.shape[0]):
            count = filled.shape[0]
            for a in range(count):
                used[a] = filled[a]
                terms[filled[a]] = pair(-origin[filled[a]], 0)
            for a in range(ends[r], ends[r + 1]):
                i = 1 + columns[a]
                terms[i] = dd_sum(values[a], -origin[i])
                used[count] = i
                count += not is_filled[i]  # no branch: a filled column is listed already
            terms[0], terms[last] = pair(1, 0), dd_sum(y[r], -origin[last])
            for j in range(factors.shape[0]):
                terms[first_product + j] = dd_multiply(terms[factors[j, 0]], terms[factors[j, 1]])

            for a in range(count):
                i = used[a]
                if mine[i]:
                    weighted = dd_multiply(pair(weights[r], 0), terms[i])
                    for b in range(count):
                        j = used[b]
                        if j <= i:
                            total = dd_multiply(weighted, terms[j])
                            total = dd_add(pair(sums[0, i, j], sums[1, i, j]), total)
                            sums[0, i, j], sums[1, i, j] = total.hi, total.lo


cdef inline const double *first_of(const double[::1] numbers) noexcept:
    if numbers is None:
        return NULL
    return &numbers[0]


cdef inline dd less(double value, double origin) noexcept nogil:
    """Exactly. Most origins are 0."""
    return dd_sum(value, -origin) if origin else pair(value, 0)


cdef inline dd weight_of(const double *roots, Py_ssize_t row) noexcept nogil:
    """Exactly the weight that `add_rows` gives a row."""
    return pair(1, 0) if roots == NULL else dd_multiply(pair(roots[row], 0), pair(roots[row], 0))


def add_by_cell(
    const int64_t[::1] cells, const double[::1] root_weights, const double[:] values,
    const double[:, :] inputs, const double[:] y, const double[::1] origin,
    const int64_t[:, ::1] factors, double[:, :, ::1] sums, double[:, ::1] row,
):
    """Add to each row's cell its weighted value times each column, and times itself.

    Parameters
    ----------
    cells : input, (n,)
    root_weights, values : input, (n,), or None for ones
    inputs, y, origin, factors
        As for `add_rows`. There are `size` columns from the constant to y, with no padding.
    sums : input and output, (cells, size + 1, 2)
        The last axis is the high and low parts.
    row : scratch, (size, 2)
    """
    cdef Py_ssize_t r, j, last = row.shape[0] - 1, first_product = 1 + inputs.shape[1]
    cdef bint is_plain = root_weights is None and values is None
    cdef dd *terms = <dd *>&row[0, 0]
    cdef const double *roots = first_of(root_weights)
    cdef dd *totals
    cdef dd value = pair(1, 0), weighted = pair(1, 0)
    with nogil:
        for r in range(y.shape[0]):
            totals = <dd *>&sums[cells[r], 0, 0]
            for j in range(1, first_product):
                terms[j] = less(inputs[r, j - 1], origin[j])
            for j in range(factors.shape[0]):
                terms[first_product + j] = dd_multiply(terms[factors[j, 0]], terms[factors[j, 1]])
            terms[last] = less(y[r], origin[last])
            if is_plain:  # counts are exact
                totals[0].hi += 1
                totals[last + 1].hi += 1
                for j in range(1, last + 1):
                    totals[j] = dd_add(totals[j], terms[j])
                continue
            if values is not None:
                value = pair(values[r], 0)
            weighted = dd_multiply(weight_of(roots, r), value)
            totals[0] = dd_add(totals[0], weighted)
            totals[last + 1] = dd_add(totals[last + 1], dd_multiply(weighted, value))
            for j in range(1, last + 1):
                totals[j] = dd_add(totals[j], dd_multiply(weighted, terms[j]))


def add_pairs_by_cell(
    const int64_t[::1] cells, const double[::1] root_weights, const double[:] first,
    const double[:] second, double[:, :, ::1] sums,
):
    """Add to each row's cell the weighted product of two values.

    Parameters
    ----------
    cells : input, (n,)
    root_weights, first, second : input, (n,), or None for ones
    sums : input and output, (cells, 1, 2)
        The last axis is the high and low parts.
    """
    cdef Py_ssize_t r
    cdef dd *totals = <dd *>&sums[0, 0, 0]
    cdef const double *roots = first_of(root_weights)
    cdef dd product
    cdef bint is_plain = root_weights is None and first is None and second is None
    with nogil:
        for r in range(cells.shape[0]):
            if is_plain:  # counts are exact
                totals[cells[r]].hi += 1
                continue
            product = weight_of(roots, r)
            if first is not None:
                product = dd_multiply(product, pair(first[r], 0))
            if second is not None:
                product = dd_multiply(product, pair(second[r], 0))
            totals[cells[r]] = dd_add(totals[cells[r]], product)
