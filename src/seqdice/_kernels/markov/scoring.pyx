"""Summing a score over the letters of a sequence, each in the context of those before it."""

from libc.stdint cimport int64_t, uint8_t, uint64_t

from simd cimport BREAK, leading_breaks, leading_letters
from slots cimport slot_of


cdef inline double score_full_contexts(
    const uint8_t *codes, Py_ssize_t start, Py_ssize_t stop, uint64_t size, int order,
    uint64_t contexts, const double *scores,
) noexcept nogil:
    cdef uint64_t level = (contexts * size - 1) // (size - 1), word = 0, mask = 4 * contexts - 1
    cdef double even = 0, odd = 0
    cdef Py_ssize_t i
    scores += level
    for i in range(start - order, start):
        word = word * size + codes[i]
    if size == 4:  # the mask is then off the chain of dependent steps
        for i in range(start, stop - 1, 2):
            word = 4 * word + codes[i]
            even += scores[word & mask]
            word = 4 * word + codes[i + 1]
            odd += scores[word & mask]
        if (stop - start) % 2:
            even += scores[4 * word + codes[stop - 1] & mask]
    else:
        for i in range(start, stop):
            word = word * size + codes[i]
            even += scores[word]
            word -= codes[i - order] * contexts
    return even + odd


def score_spans(
    const uint8_t[::1] codes, const int64_t[::1] starts, const int64_t[::1] stops, uint64_t size,
    int order, const double[::1] scores, double[:] sums, double[:] letters,
):
    """For each span of `codes`, the sum of its letters' scores, and how many letters it has.

    `scores` has a slot for each word of up to order + 1 letters: that of its last letter, given the
    rest. A letter with fewer than `order` before it in its run uses all that there are.
    """
    cdef const uint8_t *text = &codes[0]
    cdef Py_ssize_t row, at, stop, run, end, count
    cdef uint64_t contexts = 1
    cdef double total
    with nogil:
        for _ in range(order):
            contexts *= size
        for row in range(starts.shape[0]):
            at, stop, total, count = starts[row], stops[row], 0, 0
            while at < stop:
                run = at
                while run and at - run < order and text[run - 1] < BREAK:
                    run -= 1
                end = at + leading_letters(text + at, stop - at)
                count += end - at
                while at < end and at - run < order:
                    at += 1
                    total += scores[slot_of(text + run, at - run, size)]
                if at < end:
                    total += score_full_contexts(text, at, end, size, order, contexts, &scores[0])
                at = end + leading_breaks(text + end, stop - end)
            sums[row], letters[row] = total, count
