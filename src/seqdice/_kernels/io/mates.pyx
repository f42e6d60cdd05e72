"""Whether two reads are a pair, going by their names."""

from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memcmp


cdef inline bint is_digit(uint8_t byte) noexcept nogil:
    return b"0" <= byte <= b"9"


cdef inline bint has_mate_number(const uint8_t *name, Py_ssize_t n) noexcept nogil:
    """Whether it ends in a mate's number: as in read/1, or in the SRA's SRR12.34.1."""
    cdef Py_ssize_t i, dots = 0
    if n < 3 or not b"1" <= name[n - 1] <= b"2":
        return False
    for i in range(n):
        dots += name[i] == b"."
    cdef bint is_from_sra = name[1] == b"R" and name[2] == b"R"
    return name[n - 2] == b"/" or (name[n - 2] == b"." and dots == 2 and is_from_sra)


cdef inline bint are_mates(
    const uint8_t *first, const uint8_t *second, Py_ssize_t n, bint expected
) noexcept nogil:
    """For two names of n bytes."""
    cdef Py_ssize_t at = 0
    cdef uint8_t ours, theirs
    while at < n and first[at] == second[at]:
        at += 1
    if at == n:
        return expected or n > 0
    if not expected:
        return at == n - 1 and has_mate_number(first, n) and has_mate_number(second, n)
    if memcmp(first + at + 1, second + at + 1, n - at - 1):
        return False
    # They differ in one place, as R1 and R2 or F and R do. Other digits are other reads' numbers.
    ours, theirs = first[at], second[at]
    if is_digit(ours) and is_digit(theirs):
        return min(ours, theirs) == ord("1") and max(ours, theirs) <= ord("3")
    return True


def find_mates(
    const uint8_t[::1] first, const int64_t[::1] first_edges, const uint8_t[::1] second,
    const int64_t[::1] second_edges, bint expected, uint8_t[::1] are_pair,
):
    """Compare each name of one list with that in the same place of another.

    Parameters
    ----------
    first, second : input
        Names, each with a newline after it.
    first_edges, second_edges : input, (n + 1,)
        Where each name starts, and the last one's newline ends.
    expected : bool
        Whether they are given as pairs, so that any usual difference will do. Otherwise names
        such as contig_1 and contig_2 are not mates.
    are_pair : output, (n,)
    """
    cdef Py_ssize_t i, size
    with nogil:
        for i in range(are_pair.shape[0]):
            size = first_edges[i + 1] - first_edges[i]
            are_pair[i] = size == second_edges[i + 1] - second_edges[i] and are_mates(
                &first[first_edges[i]], &second[second_edges[i]], size - 1, expected
            )
