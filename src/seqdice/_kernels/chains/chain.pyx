"""Steps of a Markov chain, for a range of the states that they lead to.

A state vector has two columns, which step side by side for the price of one pass over the chain.
"""

from libc.math cimport fabs

from simd cimport prefetch
from sparse cimport index

cdef enum:
    EDGES_AHEAD = 64


cdef inline void advance_stems(
    const double *transitions, Py_ssize_t rows_apart, const double *state, Py_ssize_t states_apart,
    double *out, Py_ssize_t size, Py_ssize_t stems,
) noexcept nogil:
    """Context first·stem leads to stem·letter. Those that differ in `first` lie so far apart."""
    cdef Py_ssize_t stem, first, letter
    cdef double sums[2 * 95]
    cdef const double *row
    cdef const double *mass
    for stem in range(stems):
        for letter in range(2 * size):
            sums[letter] = 0
        for first in range(size):
            row = transitions + (first * rows_apart + stem) * size
            mass = state + (first * states_apart + stem) * 2
            for letter in range(size):
                sums[2 * letter] += mass[0] * row[letter]
                sums[2 * letter + 1] += mass[1] * row[letter]
        for letter in range(2 * size):
            out[2 * stem * size + letter] = sums[letter]


cdef inline void advance_cores(
    const double *transitions, const double *state, double *out, double *scratch, Py_ssize_t size,
    Py_ssize_t contexts, Py_ssize_t heads, Py_ssize_t start, Py_ssize_t count,
) noexcept nogil:
    """Context head·core leads to core·tail, with a step for each letter of the head."""
    cdef Py_ssize_t rows = contexts // heads, states = rows, tile = 2 * heads * count, head
    cdef double *target = scratch
    state += 2 * start
    while heads > 1:
        heads //= size
        if heads == 1:
            target = out + 2 * start * size
        for head in range(heads):
            advance_stems(
                transitions + (head * rows + start) * size, heads * rows, state + 2 * head * states,
                heads * states, target + 2 * head * count * size, size, count,
            )
        state, target = target, scratch + tile if target == scratch else scratch
        rows, start, count = rows * size, start * size, count * size
        states = count


def advance_words(
    const double[:, ::1] transitions, const double[:, ::1] state, double[:, ::1] out,
    Py_ssize_t start, Py_ssize_t stop, int steps, double[:, :, ::1] scratch,
):
    """An order-k chain. Context c followed by letter a becomes (c·A + a) mod Aᵏ, and A ≤ 95.

    Memory is the limit, so up to k steps are taken at once on as many contexts as fit `scratch`,
    which is two small state vectors. `start` and `stop` are multiples of A to the `steps`.
    """
    cdef Py_ssize_t contexts = transitions.shape[0], size = transitions.shape[1], heads = 1, count
    cdef const double *table = &transitions[0, 0]
    cdef double *spare = &scratch[0, 0, 0]
    with nogil:
        for _ in range(steps):
            heads *= size
        start, stop = start // heads, stop // heads
        while start < stop:
            count = min(stop - start, scratch.shape[1] // heads)
            if size == 4:  # a constant lets the compiler unroll and vectorise
                advance_cores(
                    table, &state[0, 0], &out[0, 0], spare, 4, contexts, heads, start, count
                )
            else:
                advance_cores(
                    table, &state[0, 0], &out[0, 0], spare, size, contexts, heads, start, count
                )
            start += count


def advance_sparse(
    const index[::1] ends, const index[::1] sources, const double[::1] probabilities,
    const double[:, ::1] state, double[:, ::1] out, Py_ssize_t start, Py_ssize_t stop,
):
    """A chain in compressed sparse columns."""
    cdef const double *pairs = &state[0, 0]
    cdef Py_ssize_t target, edge, last_edge = sources.shape[0] - 1
    cdef double first, second
    with nogil:
        for target in range(start, stop):
            first = second = 0
            for edge in range(ends[target], ends[target + 1]):
                prefetch(pairs + 2 * <Py_ssize_t>sources[min(edge + EDGES_AHEAD, last_edge)])
                first += pairs[2 * <Py_ssize_t>sources[edge]] * probabilities[edge]
                second += pairs[2 * <Py_ssize_t>sources[edge] + 1] * probabilities[edge]
            out[target, 0], out[target, 1] = first, second


def progress(const double[:, ::1] state, const double[:, ::1] out):
    """How far the first column moved, and how large the second still is, both in L1."""
    cdef double step = 0, size = 0
    cdef Py_ssize_t i
    with nogil:
        for i in range(state.shape[0]):
            step += fabs(out[i, 0] - state[i, 0])
            size += fabs(out[i, 1])
    return step, size
