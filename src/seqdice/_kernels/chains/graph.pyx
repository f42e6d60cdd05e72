"""Breadth-first searches of a chain's graph, given as compressed sparse rows."""

from libc.stdint cimport int64_t, uint8_t

from simd cimport prefetch
from sparse cimport index


def search(
    const index[::1] ends, const index[::1] targets, Py_ssize_t root, uint8_t[::1] seen,
    index[::1] queue,
):
    """Mark the states that `root` leads to, and return one of the farthest.

    Parameters
    ----------
    ends : input, (states + 1,)
        The edges out of state i are ends[i] to ends[i + 1] − 1.
    targets : input, (edges,)
        The state that each edge leads to.
    root : int
        The state to start from.
    seen : input and output, (states,)
        Zeros at the start. It gets 1 for `root` and each state that is reached.
    queue : scratch, (states + 1,)
        The states in the order of discovery.
    """
    cdef Py_ssize_t states = seen.shape[0], head = 0, tail = 1, edge, target
    queue[0], seen[root] = root, 1
    with nogil:
        while head < tail < states:
            if head + 32 < tail:
                prefetch(&ends[queue[head + 32]])
                prefetch(&targets[0] + ends[queue[head + 16]])
            for edge in range(ends[queue[head]], ends[queue[head] + 1]):
                # No branch: every target is written, but only a new one moves the tail past it.
                queue[tail] = target = targets[edge]
                tail += 1 - seen[target]
                seen[target] = 1
            head += 1
    return queue[tail - 1]


def period(
    const index[::1] ends, const index[::1] targets, Py_ssize_t root, int64_t[::1] depths,
    index[::1] queue,
):
    """Return the period of a closed class: the gcd of depth(i) + 1 − depth(j) over its edges i → j.

    Parameters
    ----------
    ends : input, (states + 1,)
        The edges out of state i are ends[i] to ends[i + 1] − 1.
    targets : input, (edges,)
        The state that each edge leads to.
    root : int
        Any state of the class.
    depths : input and output, (states,)
        All −1 at the start. It gets the distance from `root` of each state of the class, but is
        incomplete if the period is 1, which ends the search early.
    queue : scratch, (states,) or longer
        The states in the order of discovery.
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
                while slack:  # Euclid's algorithm
                    divisor, slack = slack, divisor % slack
    return divisor
