"""Going through two sorted lists of counts together."""

from libc.stdint cimport uint64_t


def merge(
    const uint64_t[::1] first, const uint64_t[::1] first_counts, const uint64_t[::1] second,
    const uint64_t[::1] second_counts, uint64_t[::1] keys, uint64_t[::1] counts,
):
    """Add two lists of counts, each with distinct keys in order. Return the length of the sum.

    Parameters
    ----------
    first, first_counts : input, (m,)
        The keys and counts of one list.
    second, second_counts : input, (n,)
        Those of the other.
    keys, counts : output, (m + n,)
        Those of the sum, at the start.
    """
    cdef Py_ssize_t i = 0, j = 0, n = 0
    cdef uint64_t a, b
    with nogil:
        while i < first.shape[0] and j < second.shape[0]:  # no branch: on a tie, both advance
            a, b = first[i], second[j]
            keys[n] = min(a, b)
            counts[n] = first_counts[i] * (a <= b) + second_counts[j] * (b <= a)
            i, j = i + (a <= b), j + (b <= a)
            n += 1
        for i in range(i, first.shape[0]):
            keys[n], counts[n] = first[i], first_counts[i]
            n += 1
        for j in range(j, second.shape[0]):
            keys[n], counts[n] = second[j], second_counts[j]
            n += 1
    return n
