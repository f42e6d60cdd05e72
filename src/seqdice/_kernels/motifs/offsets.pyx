"""Sliding one motif, the query, along many others, the targets.

The targets' columns lie end to end: target t has those from starts[t] up to starts[t + 1]. At the
*offset* k, the query's column i faces the target's column i + k.
"""

from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memset


cdef inline double product_at(
    const double *query, Py_ssize_t width, const double *target, Py_ssize_t length,
    Py_ssize_t size, Py_ssize_t offset,
) noexcept nogil:
    cdef Py_ssize_t at
    cdef double total = 0
    for at in range(max(0, -offset) * size, min(width, length - offset) * size):
        total += query[at] * target[at + offset * size]
    return total


def best_products(
    const double[:, ::1] query, const double[:, ::1] columns, const int64_t[::1] starts,
    const int64_t[::1] targets, const int64_t[:, ::1] offsets, double[::1] products,
):
    """For some targets, the largest inner product with the query over a range of offsets.

    Parameters
    ----------
    query : input, (width, A)
    columns : input, (all columns, A)
    starts : input, (all targets + 1,)
    targets : input, (n,)
    offsets : input, (n, 2)
        The first and the last to try.
    products : output, (n,)
    """
    cdef Py_ssize_t i, offset, start, length
    cdef double product
    with nogil:
        for i in range(targets.shape[0]):
            start = starts[targets[i]]
            length = starts[targets[i] + 1] - start
            for offset in range(offsets[i, 0], offsets[i, 1] + 1):
                product = product_at(
                    &query[0, 0], query.shape[0], &columns[start, 0], length, query.shape[1], offset
                )
                if offset == offsets[i, 0] or product > products[i]:
                    products[i] = product


def try_overlaps(
    const uint8_t[:, ::1] scores, const double[:, ::1] chances, const int64_t[::1] starts,
    Py_ssize_t first, Py_ssize_t longest, double[:, ::1] sums, double[::1] best_p,
    int64_t[::1] best_offsets,
):
    """Try every offset at which the overlap starts with the query's column `first`.

    An overlap's p is the chance that independent columns have at least its total score.

    Parameters
    ----------
    scores : input, (width, all columns)
        Of each column of the query against each of the targets', below `bins`.
    chances : input, (width, bins)
        The chance of each score, for each column of the query.
    starts : input, (targets + 1,)
    first : int
    longest : int
        The most columns that a target has.
    sums : scratch, (3, width * bins)
    best_p, best_offsets : input and output, (targets,)
        The smallest p so far, and its offset.
    """
    cdef Py_ssize_t width = scores.shape[0], reach = 1
    cdef Py_ssize_t last, overlap, score, top, total, target, length, place, lowest, highest, i
    cdef double chance
    cdef double *before = &sums[0, 0]
    cdef double *mass = &sums[1, 0]  # of each total below `reach`, over the overlap so far
    cdef double *tail = &sums[2, 0]
    with nogil:
        mass[0] = 1
        for last in range(first, min(width, first + longest)):
            before, mass = mass, before
            top = chances.shape[1] - 1
            while chances[last, top] == 0:
                top -= 1
            memset(mass, 0, (reach + top) * sizeof(double))
            for score in range(top + 1):
                chance = chances[last, score]
                for total in range(reach):
                    mass[total + score] += chance * before[total]
            reach += top
            chance = 0
            for total in range(reach - 1, -1, -1):
                chance += mass[total]
                tail[total] = chance

            overlap = last + 1 - first
            for target in range(starts.shape[0] - 1):
                # Where in the target the overlap may start. At each of its ends, one motif ends.
                length = starts[target + 1] - starts[target]
                lowest = 0 if last == width - 1 else max(0, length - overlap)
                highest = length - overlap if first == 0 else min(0, length - overlap)
                for place in range(lowest, highest + 1):
                    total = 0
                    for i in range(overlap):
                        total += scores[first + i, starts[target] + place + i]
                    if tail[total] < best_p[target]:
                        best_p[target] = tail[total]
                        best_offsets[target] = place - first
