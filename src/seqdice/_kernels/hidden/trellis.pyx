"""The recursions of a hidden Markov model, over one chunk of positions at a time.

One loop serves three arithmetics. SCALED multiplies probabilities and rescales when they get small.
LOGS is slower, but no path underflows. BEST is Viterbi's, with the maximum for the sum. The tables
are logarithms in the last two.

A position's *slot* is its row of `emissions`: 0 for an ambiguous letter, −1 for a record's opening.
"""

from libc.math cimport INFINITY, exp, log, log1p
from libc.stdint cimport int32_t, uint8_t
from libc.string cimport memset

from simd cimport BREAK, leading_in_range, leading_letters


cdef extern from *:  # these loops are too long for a compiler to inline unasked
    """
    #undef CYTHON_INLINE
    #define CYTHON_INLINE inline __attribute__((always_inline))
    """

cdef enum:
    SCALED, LOGS, BEST

cdef enum:
    MOST_STATES = 64


def fill_slots(const uint8_t[::1] codes, Py_ssize_t start, int size, int order, int32_t[::1] slots):
    """The slot of the word that ends at each position: order + 1 letters, or all of its run."""
    cdef Py_ssize_t at, i
    cdef int32_t word = 0, first = 0, words = 1, most = 1
    with nogil:
        for _ in range(order + 1):
            most *= size
        for at in range(max(0, start - order), start + slots.shape[0]):
            if codes[at] >= BREAK:
                word, first, words = 0, 0, 1
            elif words < most:
                word, first, words = word * size + codes[at], first + words, words * size
            elif size == 4:
                word = 4 * word + codes[at] & most - 1
            else:
                word = word * size + codes[at] - codes[at - order - 1] * most
            if (i := at - start) >= 0:
                slots[i] = first + word - (codes[at] == BREAK)


cdef inline double times(double a, double b, int kind) noexcept nogil:
    return a * b if kind == SCALED else a + b


cdef inline double plus(double a, double b, int kind) noexcept nogil:
    if kind == SCALED:
        return a + b
    if kind == BEST or min(a, b) == -INFINITY:
        return max(a, b)
    return max(a, b) + log1p(exp(min(a, b) - max(a, b)))


cdef inline double rescale(double *values, double total, Py_ssize_t n, int kind) noexcept nogil:
    """Divide by `total`, unless that is 0, and return its logarithm."""
    cdef Py_ssize_t i
    for i in range(n):
        if kind == SCALED and total > 0:
            values[i] /= total
        elif kind != SCALED and total > -INFINITY:
            values[i] -= total
    return log(total) if kind == SCALED else total


cdef inline void run_forward(
    const int32_t *slots, Py_ssize_t length, const double *initial, const double *transitions,
    const double *emissions, double *checkpoint, double *alphas, double *sums, Py_ssize_t n,
    int kind,
) noexcept nogil:
    cdef double ahead[MOST_STATES]
    cdef double alpha[MOST_STATES]
    cdef double one = kind == SCALED, total = one
    cdef Py_ssize_t t, i, j
    for i in range(n):
        ahead[i] = checkpoint[i]
    for t in range(length):
        if slots[t] < 0:
            sums[0] += rescale(ahead, total, n, kind)
            sums, total = sums + 1, one
            for i in range(n):
                ahead[i] = initial[i]
            continue
        for i in range(n):
            alpha[i] = times(ahead[i], emissions[slots[t] * n + i], kind)
            total = plus(total, alpha[i], kind) if i else alpha[i]
        if total < (1e-50 if kind == SCALED else -100):
            sums[0] += rescale(alpha, total, n, kind)
            total = one
        for j in range(n):
            alphas[t * n + j], ahead[j] = alpha[j], times(alpha[0], transitions[j], kind)
        for i in range(1, n):
            for j in range(n):
                ahead[j] = plus(ahead[j], times(alpha[i], transitions[i * n + j], kind), kind)
    sums[0] += rescale(ahead, total, n, kind)
    for i in range(n):
        checkpoint[i] = ahead[i]


def forward(
    const int32_t[::1] slots, int kind, const double[::1] initial, const double[:, ::1] transitions,
    const double[:, ::1] emissions, double[::1] checkpoint, double[:, ::1] alphas, double[::1] sums,
):
    """Fill `alphas`, and move `checkpoint`, the states' weights before a letter, past the chunk.

    ln P is added to sums[0] for the record under way, and to the next ones for those that open.
    """
    cdef Py_ssize_t length = slots.shape[0], n = initial.shape[0]
    cdef const int32_t *s = &slots[0]
    cdef const double *first = &initial[0]
    cdef const double *t = &transitions[0, 0]
    cdef const double *e = &emissions[0, 0]
    cdef double *a = &alphas[0, 0]
    with nogil:
        if kind == SCALED and n == 2:  # constants give each case a loop of its own
            run_forward(s, length, first, t, e, &checkpoint[0], a, &sums[0], 2, SCALED)
        elif kind == SCALED and n == 3:
            run_forward(s, length, first, t, e, &checkpoint[0], a, &sums[0], 3, SCALED)
        elif kind == SCALED:
            run_forward(s, length, first, t, e, &checkpoint[0], a, &sums[0], n, SCALED)
        elif kind == BEST and n == 2:
            run_forward(s, length, first, t, e, &checkpoint[0], a, &sums[0], 2, BEST)
        else:
            run_forward(s, length, first, t, e, &checkpoint[0], a, &sums[0], n, kind)


cdef inline void run_backward(
    const int32_t *slots, Py_ssize_t length, const double *transitions, const double *emissions,
    double *checkpoint, double *alphas, double *switches, double *letters, Py_ssize_t n, int kind,
) noexcept nogil:
    cdef double behind[MOST_STATES]
    cdef double beta[MOST_STATES]
    cdef double pairs[MOST_STATES * MOST_STATES]
    cdef double one = kind == SCALED, total = 0, own
    cdef double *alpha
    cdef Py_ssize_t t, i, j
    cdef bint last
    for i in range(n):
        behind[i] = checkpoint[i]
        for j in range(n):
            pairs[i * n + j] = 0
    for t in reversed(range(length)):
        if slots[t] < 0:
            continue
        alpha, last = alphas + t * n, slots[t + 1] < 0
        for i in range(n):
            own = times(transitions[i * n], behind[0], kind)
            for j in range(1, n):
                own = plus(own, times(transitions[i * n + j], behind[j], kind), kind)
            beta[i] = one if last else own
            own = times(alpha[i], beta[i], kind)
            total = plus(total, own, kind) if i else own
        total = 1 / total if kind == SCALED else -total
        for i in range(n):
            own = times(alpha[i], total, kind)
            for j in range(0 if last else n):
                if kind == SCALED:
                    pairs[i * n + j] += own * transitions[i * n + j] * behind[j]
                else:
                    pairs[i * n + j] += exp(own + transitions[i * n + j] + behind[j])
            alpha[i] = own * beta[i] if kind == SCALED else exp(own + beta[i])
            letters[slots[t] * n + i] += alpha[i]
        for i in range(n):
            behind[i] = times(beta[i], emissions[slots[t] * n + i], kind)
            total = plus(total, behind[i], kind) if i else behind[i]
        if total < (1e-50 if kind == SCALED else -100):
            rescale(behind, total, n, kind)
    for i in range(n):
        checkpoint[i] = behind[i]
        for j in range(n):
            switches[i * n + j] += pairs[i * n + j]


def backward(
    const int32_t[::1] slots, int kind, const double[:, ::1] transitions,
    const double[:, ::1] emissions, double[::1] checkpoint, double[:, ::1] alphas,
    double[:, ::1] switches, double[:, ::1] letters,
):
    """Turn `alphas` into the posterior, and add the expected transitions and emissions.

    `slots` goes one position past the chunk. `checkpoint` is moved from there to its first.
    """
    cdef Py_ssize_t length = slots.shape[0] - 1, n = transitions.shape[0]
    cdef const int32_t *s = &slots[0]
    cdef const double *t = &transitions[0, 0]
    cdef const double *e = &emissions[0, 0]
    cdef double *a = &alphas[0, 0]
    cdef double *pairs = &switches[0, 0]
    with nogil:
        if kind == SCALED and n == 2:
            run_backward(s, length, t, e, &checkpoint[0], a, pairs, &letters[0, 0], 2, SCALED)
        elif kind == SCALED and n == 3:
            run_backward(s, length, t, e, &checkpoint[0], a, pairs, &letters[0, 0], 3, SCALED)
        elif kind == SCALED:
            run_backward(s, length, t, e, &checkpoint[0], a, pairs, &letters[0, 0], n, SCALED)
        else:
            run_backward(s, length, t, e, &checkpoint[0], a, pairs, &letters[0, 0], n, LOGS)


def trace_back(
    const int32_t[::1] slots, const double[:, ::1] transitions, const double[:, ::1] alphas,
    uint8_t[::1] path,
):
    """The best path, from BEST's `alphas`. `slots` and `path` go one position past the chunk."""
    cdef Py_ssize_t t, i
    cdef double best, score
    with nogil:
        for t in reversed(range(slots.shape[0] - 1)):
            path[t], best = 0, -INFINITY
            for i in range(0 if slots[t] < 0 else transitions.shape[0]):
                score = alphas[t, i] + (0 if slots[t + 1] < 0 else transitions[i, path[t + 1]])
                if score > best:
                    path[t], best = i, score


def mark_gaps(const uint8_t[::1] codes, Py_ssize_t shortest, uint8_t mark, uint8_t[::1] path):
    """Mark where records open, and the runs of at least `shortest` ambiguous letters."""
    cdef const uint8_t *text = &codes[0]
    cdef Py_ssize_t at = 0, n = codes.shape[0], run
    with nogil:
        while (at := at + leading_letters(text + at, n - at)) < n:
            run = max(1, leading_in_range(text + at, n - at, BREAK + 1, 0xFF))
            if run >= shortest or text[at] == BREAK:
                memset(&path[at], mark, run)
            at += run
