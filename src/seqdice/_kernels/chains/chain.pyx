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
    """Take one step, in which the context oldest·stem leads to stem·letter.

    Contexts that differ only in `oldest` lie `rows_apart` in `transitions` and `states_apart` in
    `state`.
    """
    cdef Py_ssize_t stem, oldest, letter
    cdef double sums[2 * 95]  # two columns for each letter of the largest alphabet
    cdef const double *row
    cdef const double *mass
    for stem in range(stems):
        for letter in range(2 * size):
            sums[letter] = 0
        for oldest in range(size):
            row = transitions + (oldest * rows_apart + stem) * size
            mass = state + (oldest * states_apart + stem) * 2
            for letter in range(size):
                sums[2 * letter] += mass[0] * row[letter]
                sums[2 * letter + 1] += mass[1] * row[letter]
        for letter in range(2 * size):
            out[2 * stem * size + letter] = sums[letter]


cdef inline void advance_cores(
    const double *transitions, const double *state, double *out, double *scratch, Py_ssize_t size,
    Py_ssize_t contexts, Py_ssize_t heads, Py_ssize_t start, Py_ssize_t count,
) noexcept nogil:
    """Take a step for each letter of the head, for `count` cores from `start` on.

    Each step sums out the head's oldest letter and appends one to the core. With k = 5 and two
    steps:

        h h c c c    in `state`
          h c c c t    in one half of `scratch`; further steps alternate between the halves
            c c c t t    in `out`

    The number of contexts in hand stays heads·count. Successive heads lie `rows` apart in
    `transitions`, and `states` apart in the vector being read.
    """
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
        state = target
        target = scratch + tile if target == scratch else scratch
        rows, start, count = rows * size, start * size, count * size
        states = count


def advance_words(
    const double[:, ::1] transitions, const double[:, ::1] state, double[:, ::1] out,
    Py_ssize_t start, Py_ssize_t stop, int steps, double[:, :, ::1] scratch,
):
    """Take steps of an order-k chain, in which context c and letter a lead to (c·A + a) mod Aᵏ.

    Memory traffic is the limit, so all the steps are taken on as many contexts as fit `scratch`
    before going on to the next ones.

    Parameters
    ----------
    transitions : input, (Aᵏ, A)
        The probability of each letter after each context. A is at most 95.
    state : input, (Aᵏ, 2)
        The mass at each context.
    out : output, (Aᵏ, 2)
        The mass after the steps. It must not overlap `state`.
    start, stop : int
        The rows of `out` to write. Both are multiples of A to the `steps`.
    steps : int
        From 1 to k.
    scratch : scratch, (2, contexts in cache, 2)
        Two short state vectors, of at least A to the `steps` contexts each.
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
    """Take one step of a chain whose matrix is in compressed sparse columns.

    Parameters
    ----------
    ends : input, (states + 1,)
        The edges into state j are ends[j] to ends[j + 1] − 1.
    sources, probabilities : input, (edges,)
        The state that each edge leaves, and the probability that it is taken.
    state : input, (states, 2)
        The mass at each state.
    out : output, (states, 2)
        The mass after the step. It must not overlap `state`.
    start, stop : int
        The rows of `out` to write.
    """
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
    """Return how far the first column moved, and how large the second still is, both in L1.

    Parameters
    ----------
    state, out : input, (states, 2)
        The state vector before a step, and after it.
    """
    cdef double moved = 0, remaining = 0
    cdef Py_ssize_t i
    with nogil:
        for i in range(state.shape[0]):
            moved += fabs(out[i, 0] - state[i, 0])
            remaining += fabs(out[i, 1])
    return moved, remaining
