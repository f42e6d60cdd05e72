"""One step of a Markov chain, for a range of the states that it leads to.

A state vector has two columns, which step side by side for the price of one pass over the chain.
"""

from libc.math cimport fabs
from libc.stdint cimport int32_t, int64_t

ctypedef fused index:
    int32_t
    int64_t


cdef inline void advance_stems(
    const double *transitions, const double *state, double *out, Py_ssize_t size,
    Py_ssize_t stems, Py_ssize_t start, Py_ssize_t stop,
) noexcept nogil:
    cdef Py_ssize_t stem, first, letter, context
    cdef double sums[2 * 95]
    cdef const double *row
    for stem in range(start, stop):
        for letter in range(2 * size):
            sums[letter] = 0
        for first in range(size):
            context = first * stems + stem
            row = transitions + context * size
            for letter in range(size):
                sums[2 * letter] += state[2 * context] * row[letter]
                sums[2 * letter + 1] += state[2 * context + 1] * row[letter]
        for letter in range(2 * size):
            out[2 * stem * size + letter] = sums[letter]


def advance_words(
    const double[:, ::1] transitions, const double[:, ::1] state, double[:, ::1] out,
    Py_ssize_t start, Py_ssize_t stop,
):
    """An order-k chain, k ≥ 1. Context c followed by letter a becomes (c·A + a) mod Aᵏ.

    `start` and `stop` are multiples of A, which is at most 95. A stem is k − 1 letters.
    """
    cdef Py_ssize_t size = transitions.shape[1], stems = transitions.shape[0] // size
    start //= size
    stop //= size
    with nogil:
        if size == 4:  # a constant lets the compiler unroll and vectorise
            advance_stems(&transitions[0, 0], &state[0, 0], &out[0, 0], 4, stems, start, stop)
        else:
            advance_stems(&transitions[0, 0], &state[0, 0], &out[0, 0], size, stems, start, stop)


def advance_sparse(
    const index[::1] ends, const index[::1] sources, const double[::1] probabilities,
    const double[:, ::1] state, double[:, ::1] out, Py_ssize_t start, Py_ssize_t stop,
):
    """A chain in compressed sparse columns."""
    cdef const double *pairs = &state[0, 0]
    cdef Py_ssize_t target, edge
    cdef double first, second
    with nogil:
        for target in range(start, stop):
            first = second = 0
            for edge in range(ends[target], ends[target + 1]):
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
