"""Following each state's likeliest step, all the way, in one sweep.

Each state has one successor, so the paths form trees that drain into cycles. A state passes the
fraction `kept` of its mass to its successor, and the fraction `lost` = 1 − `kept` leaves the path.
Both are given, because the smaller cannot be had from the larger by subtraction.
"""

from libc.stdint cimport int32_t

from simd cimport prefetch

cdef enum:
    STATES_AHEAD = 32


def sweep_order(const int32_t[::1] successors, int32_t[::1] waiting, int32_t[::1] order):
    """List the states of the trees, each before its successor, and then each cycle in turn.

    Parameters
    ----------
    successors : input, (states,)
        The state that follows each.
    waiting : scratch, (states,)
        Zeros at the start. It counts the steps into each state that are not yet listed.
    order : output, (states,)
        The list.

    Returns
    -------
    int
        How many states the trees have.
    """
    cdef Py_ssize_t states = successors.shape[0], listed = 0, done = 0, state, member
    with nogil:
        for state in range(states):
            waiting[successors[state]] += 1
        for state in range(states):
            if waiting[state] == 0:
                order[listed] = state
                listed += 1
        while done < listed:
            state = successors[order[done]]
            done += 1
            waiting[state] -= 1
            if waiting[state] == 0:
                order[listed] = state
                listed += 1
        for state in range(states):  # whatever still waits is on a cycle
            member = state
            while waiting[member]:
                waiting[member] = 0
                order[listed] = member
                listed += 1
                member = successors[member]
    return done


cdef inline void pass_on(
    double *pairs, Py_ssize_t state, Py_ssize_t successor, double kept,
) noexcept nogil:
    """Add the kept fraction of a state's mass to its successor's, in both columns."""
    pairs[2 * successor] += kept * pairs[2 * state]
    pairs[2 * successor + 1] += kept * pairs[2 * state + 1]


def follow(
    const int32_t[::1] order, const int32_t[::1] successors, const double[::1] kept,
    const double[::1] lost, Py_ssize_t in_trees, double[:, ::1] mass,
):
    """Turn the mass that starts at each state into the mass that visits it before leaving its path.

    Parameters
    ----------
    order : input, (states,)
        From `sweep_order`.
    successors, kept, lost : input, (states,)
        Entry i is for the state order[i]. Every cycle must lose something.
    in_trees : int
        What `sweep_order` returned.
    mass : input and output, (states, 2)
        Two separate columns, by state.
    """
    cdef Py_ssize_t states = order.shape[0], at, first, last
    cdef double *pairs = &mass[0, 0]
    cdef double escape, survival, arriving_0, arriving_1
    with nogil:
        for at in range(in_trees):
            if at + STATES_AHEAD < states:
                prefetch(pairs + 2 * <Py_ssize_t>order[at + STATES_AHEAD])
                prefetch(pairs + 2 * <Py_ssize_t>successors[at + STATES_AHEAD])
            pass_on(pairs, order[at], successors[at], kept[at])

        first = in_trees
        while first < states:
            # One lap gives what arrives at the cycle's first state, and the chance of leaving on
            # a lap. The laps form a geometric series, whose sum is the one divided by the other.
            last = first
            escape, survival = 0, 1
            arriving_0 = arriving_1 = 0
            while True:
                escape += survival * lost[last]
                survival *= kept[last]
                if last > first:
                    arriving_0 = (arriving_0 + mass[order[last], 0]) * kept[last]
                    arriving_1 = (arriving_1 + mass[order[last], 1]) * kept[last]
                if successors[last] == order[first]:
                    break
                last += 1
            mass[order[first], 0] = (mass[order[first], 0] + arriving_0) / escape
            mass[order[first], 1] = (mass[order[first], 1] + arriving_1) / escape
            for at in range(first, last):
                pass_on(pairs, order[at], successors[at], kept[at])
            first = last + 1
