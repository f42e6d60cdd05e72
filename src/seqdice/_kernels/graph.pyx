"""Searches of a chain's graph, given as compressed sparse rows."""

from libc.stdint cimport int32_t, int64_t

ctypedef fused index:
    int32_t
    int64_t


def period(const index[::1] ends, const index[::1] targets, int64_t[::1] depths, index[::1] queue):
    """The period of an irreducible chain: the gcd of depth(i) + 1 − depth(j) over its edges.

    `depths` starts as all −1. It is complete unless the period is 1, which ends the search early.
    """
    cdef Py_ssize_t head = 0, tail = 1, state, edge, target
    cdef int64_t divisor = 0, slack
    queue[0] = depths[0] = 0
    with nogil:
        while head < tail and divisor != 1:
            state = queue[head]
            head += 1
            for edge in range(ends[state], ends[state + 1]):
                target = targets[edge]
                if depths[target] < 0:
                    depths[target] = depths[state] + 1
                    queue[tail] = target
                    tail += 1
                slack = depths[state] + 1 - depths[target]
                while slack:
                    divisor, slack = slack, divisor % slack
    return divisor
