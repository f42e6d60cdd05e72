"""A hidden Markov model on pieces of records, several at once in the vector lanes.

hidden/lanes.py has the method, and include/pieces.h the recursions. A function that takes `best`
works with probabilities, or else with logarithms and the maximum for the sum.
"""

from libc.math cimport INFINITY, log
from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.string cimport memset

from simd cimport BREAK, leading_in_range, unlikely
from slots cimport write_slots


cdef extern from "pieces.h" nogil:
    enum:
        LANES
        MOST_STATES

    ctypedef struct Group:
        Py_ssize_t used, stride, rescaling_mask
        Py_ssize_t lengths[LANES]
        const int32_t *slots
        const double *transitions
        const double *emissions

    void run_transfer(const Group *group, double *matrices, int64_t *exponents, int n, bint best)
    void run_forward(const Group *group, const double *entries, double *alphas, int n, bint best)
    void run_backward(
        const Group *group, const double *exits, double *alphas, double *switches, int n
    )

PIECES_AT_ONCE = LANES


cdef class Pieces:
    """Some pieces of a block, a model, and one thread's working space.

    Parameters
    ----------
    codes : input, (n,)
        The block.
    starts, lengths : input, (pieces,)
        Shortest first. None is empty or holds a record's opening.
    size, order : int
        As for `trellis.fill_slots`.
    transitions, emissions : input, (states, states) and (slots, states)
        As for `trellis.forward`, with up to MOST_STATES states.
    period : int
        A power of 2: so many steps cannot make a weight underflow.
    slots : scratch, (PIECES_AT_ONCE, longest piece or more)
        It must start with valid slots, such as zeros.
    alphas : scratch, (longest piece or more, states, PIECES_AT_ONCE)
    """

    cdef const uint8_t[::1] codes
    cdef const int64_t[::1] starts, lengths
    cdef const double[:, ::1] transitions, emissions
    cdef int32_t[:, ::1] slots
    cdef double[:, :, ::1] alphas
    cdef int size, order, states
    cdef Py_ssize_t groups
    cdef Group group

    def __init__(
        self, codes, starts, lengths, int size, int order, transitions, emissions, int period,
        slots, alphas,
    ):
        self.codes, self.starts, self.lengths = codes, starts, lengths
        self.size, self.order, self.states = size, order, len(transitions)
        self.transitions, self.emissions = transitions, emissions
        self.slots, self.alphas = slots, alphas
        self.groups = (len(starts) + LANES - 1) // LANES
        self.group.slots, self.group.stride = &self.slots[0, 0], self.slots.shape[1]
        self.group.transitions = &self.transitions[0, 0]
        self.group.emissions = &self.emissions[0, 0]
        self.group.rescaling_mask = period - 1

    cdef Py_ssize_t take(self, Py_ssize_t number) noexcept nogil:
        """Put that group of pieces in the lanes, and return the first of them."""
        cdef Py_ssize_t lane, first = number * LANES
        self.group.used = min(<Py_ssize_t>LANES, self.starts.shape[0] - first)
        for lane in range(self.group.used):
            self.group.lengths[lane] = self.lengths[first + lane]
            write_slots(
                &self.codes[0], self.starts[first + lane], self.lengths[first + lane], self.size,
                self.order, &self.slots[lane, 0],
            )
        return first

    cdef Py_ssize_t smooth(
        self, Py_ssize_t number, const double[:, ::1] entries, const double[:, ::1] exits,
        double *switches,
    ) noexcept nogil:
        """`take` a group and leave its posteriors in `alphas`. `switches` may be NULL."""
        cdef double before[MOST_STATES * LANES]
        cdef double after[MOST_STATES * LANES]
        cdef double *alphas = &self.alphas[0, 0, 0]
        cdef Py_ssize_t first = self.take(number), lane, i
        for i in range(self.states):
            for lane in range(LANES):
                before[i * LANES + lane] = entries[first + lane, i] if lane < self.group.used else 0
                after[i * LANES + lane] = exits[first + lane, i] if lane < self.group.used else 0
        run_forward(&self.group, before, alphas, self.states, False)
        run_backward(&self.group, after, alphas, switches, self.states)
        return first

    def transfer(self, bint best, double[:, :, ::1] matrices, int64_t[::1] exponents):
        """Find each piece's transfer matrix.

        Parameters
        ----------
        best : bool
        matrices : output, (pieces, states, states)
            The weight of the piece's letters and of ending in the column's state, given the row's
            state at its first letter.
        exponents : output, (pieces,)
            Each matrix is to be multiplied by 2 to this power.
        """
        cdef Py_ssize_t number, at
        with nogil:
            for number in range(self.groups):
                at = self.take(number)
                run_transfer(&self.group, &matrices[at, 0, 0], &exponents[at], self.states, best)

    def count(
        self, const double[:, ::1] entries, const double[:, ::1] exits, double[:, ::1] switches,
        double[:, ::1] letters,
    ):
        """Add up the expected counts inside the pieces.

        Parameters
        ----------
        entries : input, (pieces, states)
            The weight of the record before the piece and of each state at its first letter.
        exits : input, (pieces, states)
            The weight of the record after the piece, given the state at its last letter.
        switches, letters : input and output, (states, states) and (slots, states)
            Of each transition, and of each emission.
        """
        cdef Py_ssize_t number, lane, t, i, n = self.states
        cdef const double *posteriors = &self.alphas[0, 0, 0]
        cdef const int32_t *slots
        cdef double *row
        with nogil:
            for number in range(self.groups):
                self.smooth(number, entries, exits, &switches[0, 0])
                for lane in range(self.group.used):
                    slots = &self.slots[lane, 0]
                    for t in range(self.group.lengths[lane]):
                        row = &letters[slots[t], 0]
                        for i in range(min(n, MOST_STATES)):  # a bound lets it be unrolled
                            row[i] += posteriors[(t * n + i) * LANES + lane]

    def write_posteriors(
        self, const double[:, ::1] entries, const double[:, ::1] exits, double[:, ::1] posteriors
    ):
        """Write the probabilities of the states at each of the pieces' positions.

        Parameters
        ----------
        entries, exits
            As for `count`.
        posteriors : output, (n, states)
            A row for each of the block's codes.
        """
        cdef Py_ssize_t number, first, lane, t, i
        with nogil:
            for number in range(self.groups):
                first = self.smooth(number, entries, exits, NULL)
                for lane in range(self.group.used):
                    for t in range(self.group.lengths[lane]):
                        for i in range(self.states):
                            posteriors[self.starts[first + lane] + t, i] = self.alphas[t, i, lane]

    def add_to_windows(
        self, const double[:, ::1] entries, const double[:, ::1] exits,
        const int64_t[::1] first_windows, const int64_t[::1] starts, const int64_t[::1] stops,
        double[:, ::1] sums,
    ):
        """Add the probabilities of the states at each position to those of its window, if any.

        Parameters
        ----------
        entries, exits
            As for `count`.
        first_windows : input, (pieces,)
            The first window that stops after the piece's start.
        starts, stops : input, (windows,)
            Their offsets in the block. They are in order, and do not overlap.
        sums : input and output, (windows, states)
        """
        cdef Py_ssize_t number, first, lane, window, start, stop, low, high, i
        with nogil:
            for number in range(self.groups):
                first = self.smooth(number, entries, exits, NULL)
                for lane in range(self.group.used):
                    start, window = self.starts[first + lane], first_windows[first + lane]
                    stop = start + self.group.lengths[lane]
                    while window < starts.shape[0] and starts[window] < stop:
                        low, high = max(starts[window], start), min(stops[window], stop)
                        for i in range(self.states):
                            sums[window, i] += strided_sum(
                                &self.alphas[low - start, i, lane], high - low, self.states * LANES
                            )
                        window += 1

    def trace(self, const uint8_t[:, ::1] ends, uint8_t[::1] path):
        """Write the best path through each piece. The model's tables must be logarithms.

        Parameters
        ----------
        ends : input, (pieces, 2)
            The states at its first and last letters.
        path : output, (n,)
            A state for each of the block's codes.
        """
        cdef double entries[MOST_STATES * LANES]
        cdef double *alphas = &self.alphas[0, 0, 0]
        cdef const double *transitions = self.group.transitions
        cdef Py_ssize_t number, first, lane, t, i, state, n = self.states
        cdef uint8_t *states
        with nogil:
            for number in range(self.groups):
                first = self.take(number)
                memset(entries, 0, sizeof(entries))
                for lane in range(self.group.used):
                    for i in range(n):
                        entries[i * LANES + lane] = 0 if i == ends[first + lane, 0] else -INFINITY
                run_forward(&self.group, entries, alphas, n, True)
                for lane in range(self.group.used):
                    states, state = &path[self.starts[first + lane]], ends[first + lane, 1]
                    for t in reversed(range(1, self.group.lengths[lane])):
                        states[t] = state
                        state = best_before(
                            alphas + (t - 1) * n * LANES + lane, LANES, transitions, state, n
                        )
                    states[0] = state


cdef inline double strided_sum(
    const double *values, Py_ssize_t count, Py_ssize_t stride
) noexcept nogil:
    """In four parts, so that no addition waits for the one before."""
    cdef double a = 0, b = 0, c = 0, d = 0
    while count >= 4:
        a, b = a + values[0], b + values[stride]
        c, d = c + values[2 * stride], d + values[3 * stride]
        values += 4 * stride
        count -= 4
    while count:
        count -= 1
        a += values[count * stride]
    return (a + b) + (c + d)


cdef inline Py_ssize_t best_before(
    const double *scores, Py_ssize_t stride, const double *steps, Py_ssize_t state, Py_ssize_t n
) noexcept nogil:
    """The i with the greatest scores[i · stride] + steps[i, state]. A tie keeps the state."""
    cdef double score, top = scores[state * stride] + steps[state * n + state]
    cdef Py_ssize_t i, chosen = state
    for i in range(n):
        if unlikely(scores[i * stride] + steps[i * n + state] > top):
            break
    else:  # a branch of its own, so that the processor can run ahead on the guess that it stays
        return state
    for i in range(n):
        if (score := scores[i * stride] + steps[i * n + state]) > top:
            chosen, top = i, score
    return chosen


cdef inline void multiply(
    const double *weights, const double[:, :] matrix, bint best, double *product
) noexcept nogil:
    """A row of weights times a matrix."""
    cdef Py_ssize_t i, j
    for j in range(matrix.shape[1]):
        product[j] = -INFINITY if best else 0
        for i in range(matrix.shape[0]):
            if best:
                product[j] = max(product[j], weights[i] + matrix[i, j])
            else:
                product[j] += weights[i] * matrix[i, j]


def link(
    const double[:, :, :] matrices, const uint8_t[:] opens, const double[::1] initial,
    const double[:, :] transitions, bint best, double[:, ::1] entering, double[:, ::1] leaving,
    double[::1] logs,
):
    """Run the forward recursion with a whole piece for each step.

    Parameters
    ----------
    matrices : input, (pieces, states, states)
        From `Pieces.transfer`, in the order of the records.
    opens : input, (pieces,)
        1 for the first piece of a record.
    initial, transitions : input, (states,) and (states, states)
    best : bool
    entering, leaving : output, (pieces, states)
        The weight of each state before it emits the piece's first letter, and after its last.
    logs : output, (pieces,)
        The logarithm of the factor that was taken out of `leaving`.
    """
    cdef Py_ssize_t piece, i, n = initial.shape[0]
    cdef double top
    with nogil:
        for piece in range(matrices.shape[0]):
            if opens[piece]:
                for i in range(n):
                    entering[piece, i] = initial[i]
            else:
                multiply(&leaving[piece - 1, 0], transitions, best, &entering[piece, 0])
            multiply(&entering[piece, 0], matrices[piece], best, &leaving[piece, 0])
            top = -INFINITY
            for i in range(n):
                top = max(top, leaving[piece, i])
            logs[piece] = top if best else log(top)
            for i in range(n if logs[piece] > -INFINITY else 0):
                leaving[piece, i] = leaving[piece, i] - top if best else leaving[piece, i] / top


def trace_ends(
    const double[:, :, ::1] matrices, const uint8_t[::1] closes, const double[:, ::1] transitions,
    const double[:, ::1] entering, const double[:, ::1] leaving, uint8_t[:, ::1] ends,
):
    """Trace the best path back with a whole piece for each step.

    Parameters
    ----------
    matrices, transitions, entering, leaving : input
        As for `link` with `best`.
    closes : input, (pieces,)
        1 for the last piece of a record.
    ends : output, (pieces, 2)
        The states at each piece's first and last letters.
    """
    cdef Py_ssize_t piece, i, state = 0, n = transitions.shape[0]
    with nogil:
        for piece in reversed(range(matrices.shape[0])):
            if closes[piece]:
                state = 0
                for i in range(n):
                    state = i if leaving[piece, i] > leaving[piece, state] else state
            else:
                state = best_before(&leaving[piece, 0], 1, &transitions[0, 0], state, n)
            ends[piece, 1] = state
            state = best_before(&entering[piece, 0], 1, &matrices[piece, 0, 0], state, n)
            ends[piece, 0] = state


def find_blank(
    const uint8_t[::1] codes, const int64_t[::1] starts, Py_ssize_t length, uint8_t[::1] is_blank
):
    """Mark the starts from which `length` ambiguous letters follow.

    Parameters
    ----------
    codes : input, (n,)
    starts : input, (pieces,)
    length : int
    is_blank : output, (pieces,)
    """
    cdef Py_ssize_t piece, room
    with nogil:
        for piece in range(starts.shape[0]):
            room = min(length, codes.shape[0] - starts[piece])
            is_blank[piece] = length == leading_in_range(
                &codes[starts[piece]], room, BREAK + 1, 0xFF
            )
