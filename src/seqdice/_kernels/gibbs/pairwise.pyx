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
        double *own, const double *table, const uint8_t *letters, size_t n, size_t size,
        size_t padded,
    )
    void add_to_rows(
        const double *own, double *table, const uint8_t *letters, size_t n, size_t size,
        size_t padded,
    )


cdef inline double normalise(double *scores, Py_ssize_t n, Py_ssize_t padded) noexcept nogil:
    """Replace scores by their exponentials less the largest's, and return that largest."""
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
    """One column given the others. Table row (j, b) scores its letters; row (site, b) its field.

    All n rows go through a few columns at a time, whose part of a table stays in the first cache.
    """
    cdef Py_ssize_t tile = 1 + 2800 // (size * padded), row, first, a, part
    cdef double loss = 0, total, chosen
    cdef double *own
    memset(scores, 0, 8 * n * padded)
    for part in range((length + tile - 1) // tile):
        first = part * tile
        for row in range(n):
            add_rows(
                scores + row * padded, table + first * size * padded, rows + row * length + first,
                min(tile, length - first), size, padded,
            )
    for row in range(n):
        own, total = scores + row * padded, 0
        chosen = own[rows[row * length + site]]
        chosen -= normalise(own, size, padded)
        for a in range(size):
            total += own[a]
        loss += weights[row] * (log(total) - chosen)
        total = weights[row] / total
        for a in range(padded):
            own[a] *= total
        own[rows[row * length + site]] -= weights[row]
    for part in range((length + tile - 1) // tile):
        first = part * tile
        for row in range(n):
            add_to_rows(
                scores + row * padded, slopes + first * size * padded, rows + row * length + first,
                min(tile, length - first), size, padded,
            )
    return loss


def conditional_loss(
    const uint8_t[:, ::1] rows, const double[::1] weights, Py_ssize_t site,
    const double[:, ::1] fields, const double[:, :, ::1] pairs, const int64_t[::1] pair_with,
    double[:, :, ::1] table, double[:, :, ::1] slopes, double[:, ::1] scores,
    double[:, ::1] field_slopes, double[:, :, :, ::1] pair_slopes,
):
    """Σ −w ln P(the letter at `site` | the rest), and its gradient.

    `table` and `slopes`, by column and letter, and `scores`, for some rows, are scratch space with
    a last axis of the letters rounded up to 8. A pair's gradient has a term from each of its two
    columns: pair_slopes[0] and [1].
    """
    cdef Py_ssize_t n = rows.shape[0], length = rows.shape[1], size = fields.shape[1]
    cdef Py_ssize_t padded = table.shape[2], j, a, b, p, row = 0, some
    cdef const uint8_t *text
    cdef double *given = &table[0, 0, 0]
    cdef double *out = &slopes[0, 0, 0]
    cdef double *work = &scores[0, 0]
    cdef double loss = 0
    with nogil:
        for j in range(length):
            p = pair_with[j]
            for b in range(size):
                if j > site:
                    for a in range(size):
                        table[j, b, a] = pairs[p, a, b]
                else:
                    memcpy(
                        &table[j, b, 0], &pairs[p, b, 0] if j < site else &fields[j, 0], 8 * size
                    )
        memset(out, 0, 8 * length * size * padded)
        while row < n:
            text, some = &rows[row, 0], min(scores.shape[0], n - row)
            if padded == 8:  # constants keep a row's scores in registers
                loss += regress(text, &weights[row], some, length, site, size, 8, given, out, work)
            elif padded == 24:
                loss += regress(text, &weights[row], some, length, site, size, 24, given, out, work)
            else:
                loss += regress(
                    text, &weights[row], some, length, site, size, padded, given, out, work
                )
            row += some
        memset(&field_slopes[site, 0], 0, 8 * size)
        for j in range(length):
            p = pair_with[j]
            for b in range(size):
                if j < site:
                    memcpy(&pair_slopes[1, p, b, 0], &slopes[j, b, 0], 8 * size)
                elif j > site:
                    for a in range(size):
                        pair_slopes[0, p, a, b] = slopes[j, b, a]
                else:
                    for a in range(size):
                        field_slopes[site, a] += slopes[j, b, a]
    return loss


def sum_states(
    const double[::1] left_scores, const double[:, :, ::1] cross, const double[::1] right_scores,
    double[::1] work, double[::1] log_sums, double[:, :, ::1] conditionals, double[::1] right_sums,
):
    """Sum over all states, each a left half and a right half.

    cross[left, j, a] is what letter a at place j of the right half adds. For each left half, give
    ln Σ exp(score) and the distribution of each such place. `right_sums` gets each right half's
    weight, up to a common factor.
    """
    cdef Py_ssize_t places = cross.shape[1], size = cross.shape[2], states = right_scores.shape[0]
    cdef Py_ssize_t left, j, a, i, n
    cdef double highest = -1e308, top, factor, shrink, total
    cdef double *w = &work[0]
    with nogil:
        for left in range(left_scores.shape[0]):
            w[0], n = left_scores[left], 1
            for j in reversed(range(places)):
                for a in range(1, size):
                    factor = cross[left, j, a]
                    for i in range(n):
                        w[a * n + i] = w[i] + factor
                factor = cross[left, j, 0]
                for i in range(n):
                    w[i] += factor
                n *= size
            for i in range(states):
                w[i] += right_scores[i]
            top = normalise(w, states, states)

            shrink, highest = exp_below_zero(min(highest - top, 0.0)), max(highest, top)
            factor = exp_below_zero(top - highest)
            for i in range(states):
                right_sums[i] = right_sums[i] * shrink + w[i] * factor

            for j in range(places):  # sum out the leading place, again and again
                n //= size
                for a in range(size):
                    conditionals[left, j, a] = add_up(w + a * n, n)
                for a in range(1, size):
                    for i in range(n):
                        w[i] += w[a * n + i]
            total = w[0]
            log_sums[left] = top + log(total)
            for j in range(places):
                for a in range(size):
                    conditionals[left, j, a] /= total


cdef inline double add_up(const double *values, Py_ssize_t n) noexcept nogil:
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
