"""Summing a score over the letters of a sequence, each in the context of those before it."""

from libc.stdint cimport int64_t, uint8_t, uint64_t

from simd cimport BREAK, leading_breaks, leading_letters
from slots cimport slot_of


cdef inline double score_full_contexts(
    const uint8_t *codes, Py_ssize_t start, Py_ssize_t stop, uint64_t size, int order,
    uint64_t contexts, const double *scores,
) noexcept nogil:
    """Sum the scores of codes[start:stop], each of which has `order` valid letters before it."""
    cdef uint64_t first_slot = (contexts * size - 1) // (size - 1)  # of order + 1 letters
    cdef uint64_t key = 0, mask = 4 * contexts - 1  # for A = 4, the bits of order + 1 letters
    cdef double even = 0, odd = 0  # two sums, so that an addition need not wait for the last
    cdef Py_ssize_t i
    scores += first_slot
    for i in range(start - order, start):
        key = key * size + codes[i]
    if size == 4:  # masking only at the lookup keeps it out of the chain of dependent steps
        for i in range(start, stop - 1, 2):
            key = 4 * key + codes[i]
            even += scores[key & mask]
            key = 4 * key + codes[i + 1]
            odd += scores[key & mask]
        if (stop - start) % 2:
            even += scores[(4 * key + codes[stop - 1]) & mask]
    else:
        for i in range(start, stop):
            key = key * size + codes[i]
            even += scores[key]
            key -= codes[i - order] * contexts
    return even + odd


def score_spans(
    const uint8_t[::1] codes, const int64_t[::1] starts, const int64_t[::1] stops, uint64_t size,
    int order, const double[::1] scores, double[:] sums, double[:] letters,
):
    """Sum the scores of the valid letters in each span.

    A letter's context may start before its span. One with fewer than `order` letters before it in
    its run uses all that there are.

    Parameters
    ----------
    codes : input, (n,)
        A block, which is not empty.
    starts, stops : input, (spans,)
        The ends of each span in `codes`.
    size, order : int
        The number of letters, A ≥ 2, and the length of a full context.
    scores : input, (slots of words of up to order + 1 letters,)
        The score of each word's last letter, given the rest.
    sums, letters : output, (spans,)
        Each span's total score, and its number of valid letters.
    """
    cdef const uint8_t *text = &codes[0]
    cdef Py_ssize_t row, at, stop, first, end, count
    cdef uint64_t contexts = 1
    cdef double total
    with nogil:
        for _ in range(order):
            contexts *= size
        for row in range(starts.shape[0]):
            at, stop = starts[row], stops[row]
            total, count = 0, 0
            while at < stop:
                first = at  # back to the start of the run, or as far as a context reaches
                while first and at - first < order and text[first - 1] < BREAK:
                    first -= 1
                end = at + leading_letters(text + at, stop - at)
                count += end - at
                while at < end and at - first < order:
                    at += 1
                    total += scores[slot_of(text + first, at - first, size)]
                if at < end:
                    total += score_full_contexts(text, at, end, size, order, contexts, &scores[0])
                at = end + leading_breaks(text + end, stop - end)
            sums[row], letters[row] = total, count
