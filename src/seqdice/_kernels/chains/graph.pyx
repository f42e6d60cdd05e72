"""Searches of a chain's graph, given as compressed sparse rows."""

from libc.stdint cimport int64_t, uint8_t

from simd cimport prefetch
from sparse cimport index


def search(
    const index[::1] ends, const index[::1] targets, Py_ssize_t root, uint8_t[::1] seen,
    index[::1] queue,
):
    """Mark what `root` leads to, and return the farthest such state.

    `seen` starts as zeros, and `queue` is as long as `ends`.
    """
    cdef Py_ssize_t states = seen.shape[0], head = 0, tail = 1, edge, target
    queue[0], seen[root] = root, 1
    with nogil:
        while head < tail < states:
            if head + 32 < tail:
                prefetch(&ends[queue[head + 32]])
                prefetch(&targets[0] + ends[queue[head + 16]])
            for edge in range(ends[queue[head]], ends[queue[head] + 1]):
                queue[tail] = target = targets[edge]
                tail += 1 - seen[target]
                seen[target] = 1
            head += 1
    return queue[tail - 1]


def period(
    const index[::1] ends, const index[::1] targets, Py_ssize_t root, int64_t[::1] depths,
    index[::1] queue,
):
    """The period of root's closed class: the gcd of depth(i) + 1 − depth(j) over its edges.

    `depths` starts as all −1. It is complete unless the period is 1, which ends the search early.
    """
    cdef Py_ssize_t head = 0, tail = 1, state, edge, target
    cdef int64_t divisor = 0, slack
    queue[0], depths[root] = root, 0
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
