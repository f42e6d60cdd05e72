"""Going through two sorted lists of counts together.

A list has distinct keys in order, and a count above 0 for each. The loops have no branch that
depends on the keys: a word that one list lacks gets the count 0 there, and on a tie both advance.
"""

from libc.stdint cimport int64_t, uint64_t

from keys cimport Key

cdef enum:  # in the order of seqdice.counts.sorted.merging.Rule
    SUM, INTERSECTION, UNION, DIFFERENCE, WITHIN, WITHOUT


cdef inline uint64_t only_if(bint condition, uint64_t count) noexcept nogil:
    return count & -<uint64_t>condition


cdef inline uint64_t by_rule(int rule, uint64_t a, uint64_t b) noexcept nogil:
    """The count of a word that has the counts a and b."""
    if rule == SUM:
        return a + b
    if rule == INTERSECTION:
        return min(a, b)
    if rule == UNION:
        return max(a, b)
    if rule == DIFFERENCE:
        return a - min(a, b)
    return only_if((b != 0) == (rule == WITHIN), a)


def merge(
    const Key[::1] first, const uint64_t[::1] first_counts, const Key[::1] second,
    const uint64_t[::1] second_counts, int rule, Key[::1] keys, uint64_t[::1] counts,
):
    """Make one list of two, without the words whose count comes to 0. Return its length.

    Parameters
    ----------
    first, first_counts : input, (m,)
        The keys and counts of one list.
    second, second_counts : input, (n,)
        Those of the other.
    rule : int
        How a word's two counts become one.
    keys, counts : output, (m + n,)
        Those of the result, at the start.
    """
    cdef Py_ssize_t i = 0, j = 0, n = 0
    cdef Key a, b
    cdef uint64_t count
    with nogil:
        while i < first.shape[0] and j < second.shape[0]:
            a, b = first[i], second[j]
            count = by_rule(
                rule, only_if(a <= b, first_counts[i]), only_if(b <= a, second_counts[j])
            )
            keys[n], counts[n] = min(a, b), count
            n += count != 0  # or else the next word overwrites this one
            i, j = i + (a <= b), j + (b <= a)
        for i in range(i, first.shape[0]):
            keys[n], counts[n] = first[i], by_rule(rule, first_counts[i], 0)
            n += counts[n] != 0
        for j in range(j, second.shape[0]):
            keys[n], counts[n] = second[j], by_rule(rule, 0, second_counts[j])
            n += counts[n] != 0
    return n


def tally_pairs(
    const Key[::1] first, const uint64_t[::1] first_counts, const Key[::1] second,
    const uint64_t[::1] second_counts, int64_t[:, ::1] words,
):
    """Count the words of two lists by the pair of counts that they have.

    Parameters
    ----------
    first, first_counts, second, second_counts : input
        As for `merge`.
    words : input and output, (rows, columns)
        Added to, at [count in the first, count in the second]. The last row and the last column
        take all higher counts too.
    """
    cdef Py_ssize_t i = 0, j = 0
    cdef uint64_t last_row = words.shape[0] - 1, last_column = words.shape[1] - 1, row, column
    cdef Key a, b
    with nogil:
        while i < first.shape[0] and j < second.shape[0]:
            a, b = first[i], second[j]
            row = only_if(a <= b, min(first_counts[i], last_row))
            column = only_if(b <= a, min(second_counts[j], last_column))
            words[row, column] += 1
            i, j = i + (a <= b), j + (b <= a)
        for i in range(i, first.shape[0]):
            words[min(first_counts[i], last_row), 0] += 1
        for j in range(j, second.shape[0]):
            words[0, min(second_counts[j], last_column)] += 1
