"""The recursions of a hidden Markov model, over one chunk of positions at a time.

One loop serves three kinds of arithmetic. SCALED multiplies probabilities and rescales when they
get small. LOGS is slower, but no path underflows. BEST is Viterbi's, with the maximum for the sum.
The tables are logarithms in the last two. A model has at most MOST_STATES states.

A position's row of `emissions` is the slot of the word that ends there. An ambiguous letter has
slot 0, that of the empty word, and a record's opening has −1.
"""

from libc.math cimport INFINITY, exp, log, log1p
from libc.stdint cimport int32_t, int64_t, uint8_t

from simd cimport BREAK, leading_in_range, leading_letters
from slots cimport write_slots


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
    """Find the slot of the word that ends at each position: order + 1 letters, or all of its run.

    Parameters
    ----------
    codes : input, (n,)
        A block.
    start : int
        The offset in it of the first position. Letters before that serve as context.
    size, order : int
        The number of letters, A, and the length of a full context. Every slot must fit 31 bits.
    slots : output, (positions,)
        With start + positions ≤ n.
    """
    with nogil:
        write_slots(&codes[0], start, slots.shape[0], size, order, &slots[0])


cdef inline double times(double a, double b, int kind) noexcept nogil:
    """The product of two weights, in this kind of arithmetic."""
    return a * b if kind == SCALED else a + b


cdef inline double plus(double a, double b, int kind) noexcept nogil:
    """The sum of two weights, in this kind of arithmetic."""
    if kind == SCALED:
        return a + b
    if kind == BEST or min(a, b) == -INFINITY:
        return max(a, b)
    return max(a, b) + log1p(exp(min(a, b) - max(a, b)))


cdef inline double rescale(double *values, double total, Py_ssize_t n, int kind) noexcept nogil:
    """Divide n weights by `total`, unless that stands for 0, and return its logarithm."""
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
    """Do the job of `forward` for n states.

    `ahead` has the weight of each state before it emits a letter, and `alpha` after.
    """
    cdef double ahead[MOST_STATES]
    cdef double alpha[MOST_STATES]
    cdef double one = 1 if kind == SCALED else 0, total = one
    cdef Py_ssize_t t, i, j
    for i in range(n):
        ahead[i] = checkpoint[i]
    for t in range(length):
        if slots[t] < 0:  # close the record under way, and open the next
            sums[0] += rescale(ahead, total, n, kind)
            sums += 1
            total = one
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
            alphas[t * n + j] = alpha[j]
            ahead[j] = times(alpha[0], transitions[j], kind)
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
    """Run the forward recursion over a chunk.

    Parameters
    ----------
    slots : input, (positions,)
        From `fill_slots`; at least one.
    kind : int
        SCALED, LOGS or BEST.
    initial : input, (states,)
        The weight of each state at a record's first letter.
    transitions : input, (states, states)
        The weight of going from the row's state to the column's.
    emissions : input, (slots, states)
        The weight of each word's last letter in each state, given the letters before it.
    checkpoint : input and output, (states,)
        The weight of each state before it emits the chunk's first letter. It is moved past the
        chunk.
    alphas : output, (positions, states)
        The forward weights, each row up to a factor. The rows of openings are not written.
    sums : input and output, (1 + openings,) or longer
        ln P is added to sums[0] for the record under way, and to the next entries for those that
        open. With BEST, P is that of the best path.
    """
    cdef Py_ssize_t length = slots.shape[0], n = initial.shape[0]
    cdef const int32_t *rows = &slots[0]
    cdef const double *first = &initial[0]
    cdef const double *moves = &transitions[0, 0]
    cdef const double *emits = &emissions[0, 0]
    cdef double *out = &alphas[0, 0]
    with nogil:
        if kind == SCALED:  # a constant gives this case a loop of its own
            run_forward(rows, length, first, moves, emits, &checkpoint[0], out, &sums[0], n, SCALED)
        else:
            run_forward(rows, length, first, moves, emits, &checkpoint[0], out, &sums[0], n, kind)


cdef inline void run_backward(
    const int32_t *slots, Py_ssize_t length, const double *transitions, const double *emissions,
    double *checkpoint, double *alphas, double *switches, double *letters, Py_ssize_t n, int kind,
) noexcept nogil:
    """Do the job of `backward` for n states.

    `beta` has the weight of the rest of the record after position t, given the state there.
    `behind` has that of the letters from t + 1 on, given the state at t + 1.
    """
    cdef double behind[MOST_STATES]
    cdef double beta[MOST_STATES]
    cdef double pairs[MOST_STATES * MOST_STATES]
    cdef double one = 1 if kind == SCALED else 0, total = 0, onward, joint, weight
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
        alpha = alphas + t * n
        last = slots[t + 1] < 0  # of its record
        for i in range(n):
            onward = times(transitions[i * n], behind[0], kind)
            for j in range(1, n):
                onward = plus(onward, times(transitions[i * n + j], behind[j], kind), kind)
            beta[i] = one if last else onward
            joint = times(alpha[i], beta[i], kind)
            total = plus(total, joint, kind) if i else joint
        total = 1 / total if kind == SCALED else -total  # the factor that normalises position t
        for i in range(n):
            weight = times(alpha[i], total, kind)
            for j in range(0 if last else n):
                if kind == SCALED:
                    pairs[i * n + j] += weight * transitions[i * n + j] * behind[j]
                else:
                    pairs[i * n + j] += exp(weight + transitions[i * n + j] + behind[j])
            alpha[i] = weight * beta[i] if kind == SCALED else exp(weight + beta[i])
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
    """Run the backward recursion over a chunk, to get the posterior and the expected counts.

    The chunks of a block are taken from the last to the first.

    Parameters
    ----------
    slots : input, (positions + 1,)
        With the position after the chunk, or −1 if there is none.
    kind : int
        SCALED or LOGS.
    transitions, emissions : input, (states, states) and (slots, states)
        As for `forward`.
    checkpoint : input and output, (states,)
        The weight of the letters from the position after the chunk on, given the state there; any
        finite numbers if no letter follows. It is moved to the chunk's first position.
    alphas : input and output, (positions, states)
        From `forward`. Each letter's row becomes the posterior probabilities of the states.
    switches : input and output, (states, states)
        The expected number of each transition is added to it.
    letters : input and output, (slots, states)
        The expected number of each emission is added to it.
    """
    cdef Py_ssize_t length = slots.shape[0] - 1, n = transitions.shape[0]
    cdef const int32_t *rows = &slots[0]
    cdef const double *moves = &transitions[0, 0]
    cdef const double *emits = &emissions[0, 0]
    cdef double *out = &alphas[0, 0]
    cdef double *pairs = &switches[0, 0]
    cdef double *seen = &letters[0, 0]
    with nogil:
        if kind == SCALED:
            run_backward(rows, length, moves, emits, &checkpoint[0], out, pairs, seen, n, SCALED)
        else:
            run_backward(rows, length, moves, emits, &checkpoint[0], out, pairs, seen, n, LOGS)


def trace_back(
    const int32_t[::1] slots, const double[:, ::1] transitions, const double[:, ::1] alphas,
    uint8_t[::1] path,
):
    """Trace the best path back through a chunk. Ties go to the lowest state.

    The chunks of a block are taken from the last to the first.

    Parameters
    ----------
    slots : input, (positions + 1,)
        As for `backward`.
    transitions : input, (states, states)
        Log probabilities.
    alphas : input, (positions, states)
        From `forward` with BEST.
    path : input and output, (positions + 1,) or longer
        The state after the chunk is read. The state at each position is written, with 0 at an
        opening.
    """
    cdef Py_ssize_t t, i
    cdef double best, score
    with nogil:
        for t in reversed(range(slots.shape[0] - 1)):
            path[t], best = 0, -INFINITY
            for i in range(0 if slots[t] < 0 else transitions.shape[0]):
                score = alphas[t, i] + (0 if slots[t + 1] < 0 else transitions[i, path[t + 1]])
                if score > best:
                    path[t], best = i, score


def find_gaps(const uint8_t[::1] codes, Py_ssize_t shortest, int64_t[:, ::1] gaps):
    """Find the marks that open records and the long runs of ambiguous letters; return how many.

    Parameters
    ----------
    codes : input, (n,)
        A block, which is not empty.
    shortest : int
        The length of the shortest run that counts.
    gaps : output, (records + n // shortest, 2)
        The start and stop of each.
    """
    cdef const uint8_t *text = &codes[0]
    cdef Py_ssize_t at = 0, n = codes.shape[0], length, found = 0
    with nogil:
        while (at := at + leading_letters(text + at, n - at)) < n:
            length = max(1, leading_in_range(text + at, n - at, BREAK + 1, 0xFF))
            if length >= shortest or text[at] == BREAK:
                gaps[found, 0], gaps[found, 1] = at, at + length
                found += 1
            at += length
    return found
