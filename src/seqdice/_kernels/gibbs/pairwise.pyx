"""The sums that fit a pairwise model: over the rows of an alignment, or over all states.

Scores are −βE. Pair p joins the columns i < j, and pairs[p, a, b] is its score for those letters.
"""

from libc.math cimport log
from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memcpy, memset


cdef extern from "exponential.h" nogil:
    double exp_below_zero(double x)

cdef extern from "lanes.h" nogil:
    void add_rows(
        double *sums, const double *table, const uint8_t *letters, size_t n, size_t size,
        size_t padded,
    )
    void add_to_rows(
        const double *added, double *table, const uint8_t *letters, size_t n, size_t size,
        size_t padded,
    )


cdef inline double normalise(double *scores, Py_ssize_t n, Py_ssize_t padded) noexcept nogil:
    """Replace each score s by exp(s − top), and return top, the largest of the first n.

    The padding up to `padded` is done too, so that the loop is whole vectors; it stays finite.
    """
    cdef double top = scores[0]
    cdef Py_ssize_t i
    for i in range(n):
        top = max(top, scores[i])
    for i in range(padded):
        scores[i] = exp_below_zero(min(scores[i] - top, 0.0))
    return top


cdef inline double regress(
    const uint8_t *rows, const double *weights, Py_ssize_t n, Py_ssize_t length, Py_ssize_t site,
    Py_ssize_t size, Py_ssize_t padded, const double *table, double *slopes, double *scores,
) noexcept nogil:
    """Return the loss of `conditional_loss` for n rows, and add its gradient to `slopes`.

    table[j, b, a] is what letter b in column j adds to the score of letter a at `site`. For
    j = site it is the field, whatever b is. `slopes` has the same layout.

    All n rows go through one tile of columns at a time, whose 2,800 or so entries of a table stay
    in the first cache.
    """
    cdef Py_ssize_t tile_width = 1 + 2800 // (size * padded), row, first, a, tile
    cdef double loss = 0, total, chosen
    cdef double *row_scores
    memset(scores, 0, 8 * n * padded)
    for tile in range((length + tile_width - 1) // tile_width):
        first = tile * tile_width
        for row in range(n):
            add_rows(
                scores + row * padded, table + first * size * padded, rows + row * length + first,
                min(tile_width, length - first), size, padded,
            )
    for row in range(n):
        row_scores = scores + row * padded
        total = 0
        chosen = row_scores[rows[row * length + site]]
        chosen -= normalise(row_scores, size, padded)
        for a in range(size):
            total += row_scores[a]
        loss += weights[row] * (log(total) - chosen)
        # The gradient by a letter's score is w·p, less w for the letter that was seen.
        total = weights[row] / total
        for a in range(padded):
            row_scores[a] *= total
        row_scores[rows[row * length + site]] -= weights[row]
    for tile in range((length + tile_width - 1) // tile_width):
        first = tile * tile_width
        for row in range(n):
            add_to_rows(
                scores + row * padded, slopes + first * size * padded, rows + row * length + first,
                min(tile_width, length - first), size, padded,
            )
    return loss


def conditional_loss(
    const uint8_t[:, ::1] rows, const double[::1] weights, Py_ssize_t site,
    const double[:, ::1] fields, const double[:, :, ::1] pairs, const int64_t[::1] pair_with,
    double[:, :, ::1] table, double[:, :, ::1] slopes, double[:, ::1] scores,
    double[:, ::1] field_slopes, double[:, :, :, ::1] pair_slopes,
):
    """Return Σ −w ln P(the letter at `site` | the rest of its row), and write its gradient.

    Threads with different sites can share the outputs. Below, `padded` is A rounded up to a
    multiple of 8, and is at most 96.

    Parameters
    ----------
    rows : input, (n, length)
        The alignment, as codes below A.
    weights : input, (n,)
        Each row's w.
    site : int
        The column to predict.
    fields : input, (length, A)
        The score of each letter in each column.
    pairs : input, (pairs, A, A)
        The scores of every pair of columns.
    pair_with : input, (length,)
        The pair that joins `site` to each other column.
    table : scratch, (length, A, padded)
        Its padding must be zeros, and is left so.
    slopes : scratch, (length, A, padded)
        The gradient by `table`.
    scores : scratch, (rows at once, padded)
        The scores of the letters at `site`.
    field_slopes : output, (length, A)
        The gradient by `fields`. Only row `site` is written.
    pair_slopes : output, (2, pairs, A, A)
        A pair's gradient is the sum of a term from its first column, in pair_slopes[0], and one
        from its second, in pair_slopes[1]. Only the terms from `site` are written.
    """
    cdef Py_ssize_t n = rows.shape[0], length = rows.shape[1], size = fields.shape[1]
    cdef Py_ssize_t padded = table.shape[2], j, a, b, pair, row = 0, batch
    cdef const uint8_t *codes
    cdef double *given = &table[0, 0, 0]
    cdef double *out = &slopes[0, 0, 0]
    cdef double *work = &scores[0, 0]
    cdef double loss = 0
    with nogil:
        for j in range(length):
            pair = pair_with[j]
            for b in range(size):
                if j > site:
                    for a in range(size):
                        table[j, b, a] = pairs[pair, a, b]
                else:
                    memcpy(
                        &table[j, b, 0], &pairs[pair, b, 0] if j < site else &fields[j, 0], 8 * size
                    )
        memset(out, 0, 8 * length * size * padded)
        while row < n:
            codes = &rows[row, 0]
            batch = min(scores.shape[0], n - row)
            if padded == 8:  # constants keep a row's scores in registers
                loss += regress(
                    codes, &weights[row], batch, length, site, size, 8, given, out, work
                )
            elif padded == 24:
                loss += regress(
                    codes, &weights[row], batch, length, site, size, 24, given, out, work
                )
            else:
                loss += regress(
                    codes, &weights[row], batch, length, site, size, padded, given, out, work
                )
            row += batch
        memset(&field_slopes[site, 0], 0, 8 * size)
        for j in range(length):
            pair = pair_with[j]
            for b in range(size):
                if j < site:
                    memcpy(&pair_slopes[1, pair, b, 0], &slopes[j, b, 0], 8 * size)
                elif j > site:
                    for a in range(size):
                        pair_slopes[0, pair, a, b] = slopes[j, b, a]
                else:
                    for a in range(size):
                        field_slopes[site, a] += slopes[j, b, a]
    return loss


def sum_states(
    const double[::1] left_scores, const double[:, :, ::1] cross, const double[::1] right_scores,
    double[::1] work, double[::1] log_sums, double[:, :, ::1] conditionals, double[::1] right_sums,
):
    """Sum exp(score) over states that are each a left half and a right half.

    The right halves are all the words of `places` letters, by key. The score of a state is
    left_scores[left] + right_scores[right] + Σ cross[left, j, the letter at place j of right].

    Parameters
    ----------
    left_scores : input, (lefts,)
        The score within each of some left halves.
    cross : input, (lefts, places, A)
        The score between a left half and each letter at each place of the right half.
    right_scores : input, (rights,)
        The score within each right half.
    work : scratch, (rights,)
        The scores, and then the weights, of the states that have one left half.
    log_sums : output, (lefts,)
        ln Σ exp(score) over the right halves.
    conditionals : output, (lefts, places, A)
        The distribution of the letter at each place, given the left half.
    right_sums : input and output, (rights,)
        Zeros at the start. It gets Σ exp(score) over these left halves, up to a common factor.
    """
    cdef Py_ssize_t places = cross.shape[1], size = cross.shape[2], states = right_scores.shape[0]
    cdef Py_ssize_t left, j, a, i, n
    cdef double highest = -1e308, top, factor, shrink, total
    cdef double *values = &work[0]
    with nogil:
        for left in range(left_scores.shape[0]):
            values[0] = left_scores[left]
            n = 1
            for j in reversed(range(places)):  # put each letter before the n endings so far
                for a in range(1, size):
                    factor = cross[left, j, a]
                    for i in range(n):
                        values[a * n + i] = values[i] + factor
                factor = cross[left, j, 0]
                for i in range(n):
                    values[i] += factor
                n *= size
            for i in range(states):
                values[i] += right_scores[i]
            top = normalise(values, states, states)

            # `right_sums` is relative to exp(highest), the largest weight so far.
            shrink = exp_below_zero(min(highest - top, 0.0))
            highest = max(highest, top)
            factor = exp_below_zero(top - highest)
            for i in range(states):
                right_sums[i] = right_sums[i] * shrink + values[i] * factor

            for j in range(places):  # sum out the leading place, again and again
                n //= size
                for a in range(size):
                    conditionals[left, j, a] = add_up(values + a * n, n)
                for a in range(1, size):
                    for i in range(n):
                        values[i] += values[a * n + i]
            total = values[0]
            log_sums[left] = top + log(total)
            for j in range(places):
                for a in range(size):
                    conditionals[left, j, a] /= total


cdef inline double add_up(const double *values, Py_ssize_t n) noexcept nogil:
    """The sum of n values, in 16 separate lanes so that it vectorises without being reordered."""
    cdef double lanes[16]
    cdef double total = 0
    cdef Py_ssize_t i, lane
    memset(lanes, 0, sizeof(lanes))
    for i in range(n // 16):
        for lane in range(16):
            lanes[lane] += values[16 * i + lane]
    for i in range(n // 16 * 16, n):
        total += values[i]
    for lane in range(16):
        total += lanes[lane]
    return total
