"""Single states of a Potts model: their scores, −E, and Gibbs sampling.

couplings[i, a, j, b] is symmetric, and 0 where i = j.
"""

from libc.math cimport exp
from libc.stdint cimport uint8_t, uint64_t

from splitmix cimport uniform


cdef inline double score_of(
    const double[:, ::1] fields, const double[:, :, :, ::1] couplings, const uint8_t *state
) noexcept nogil:
    """The sum of a state's fields, and of its couplings over the pairs of places."""
    cdef double total = 0
    cdef Py_ssize_t i, j
    for i in range(fields.shape[0]):
        total += fields[i, state[i]]
        for j in range(i):
            total += couplings[i, state[i], j, state[j]]
    return total


def score_rows(
    const double[:, ::1] fields, const double[:, :, :, ::1] couplings, const uint8_t[:, ::1] rows,
    double[::1] scores,
):
    """Compute the score of each state.

    Parameters
    ----------
    fields : input, (length, A)
        The score of each letter at each place.
    couplings : input, (length, A, length, A)
        The score of each pair of letters at each pair of places.
    rows : input, (n, length)
        The states, as codes below A.
    scores : output, (n,)
        Their scores.
    """
    cdef Py_ssize_t row
    with nogil:
        for row in range(rows.shape[0]):
            scores[row] = score_of(fields, couplings, &rows[row, 0])


def anneal(
    const double[:, ::1] fields, const double[:, :, :, ::1] couplings, const double[::1] betas,
    uint8_t[:, ::1] states, uint64_t[::1] seeds, double[::1] log_weights, double[:, ::1] local,
):
    """Sweep each chain once at each of betas[1:], adding Δβ · score to its log weight (Neal, 2001).

    A sweep draws each place in turn given the others, under p ∝ exp(β · score).

    Parameters
    ----------
    fields : input, (length, A)
        The score of each letter at each place. A is at most 128.
    couplings : input, (length, A, length, A)
        The score of each pair of letters at each pair of places.
    betas : input, (sweeps + 1,)
        The β that the chains are at, and then that of each sweep.
    states : input and output, (chains, length)
        Each chain's state, as codes below A.
    seeds : input and output, (chains,)
        The state of each chain's generator.
    log_weights : input and output, (chains,)
        Each chain's log importance weight.
    local : scratch, (length, A)
        What each letter would score at each place, given the rest of the state.
    """
    cdef Py_ssize_t length = fields.shape[0], size = fields.shape[1], chain, step, i, a, old, new
    cdef double cumulative[128]
    cdef double score, top, total
    cdef double *flat_local = &local[0, 0]
    cdef const double *gained
    cdef const double *lost
    cdef uint64_t seed
    with nogil:
        for chain in range(states.shape[0]):
            local[:] = fields
            for i in range(length):
                gained = &couplings[i, states[chain, i], 0, 0]
                for a in range(length * size):
                    flat_local[a] += gained[a]
            score = score_of(fields, couplings, &states[chain, 0])
            seed = seeds[chain]
            for step in range(1, betas.shape[0]):
                log_weights[chain] += (betas[step] - betas[step - 1]) * score
                for i in range(length):
                    top = betas[step] * local[i, 0]
                    total = 0
                    for a in range(size):
                        top = max(top, betas[step] * local[i, a])
                    for a in range(size):
                        cumulative[a] = total = total + exp(betas[step] * local[i, a] - top)
                    total *= uniform(&seed)
                    old, new = states[chain, i], 0
                    for a in range(size - 1):  # the first letter whose sum exceeds the draw
                        new += cumulative[a] <= total
                    if new != old:
                        states[chain, i] = new
                        score += local[i, new] - local[i, old]
                        gained, lost = &couplings[i, new, 0, 0], &couplings[i, old, 0, 0]
                        for a in range(length * size):
                            flat_local[a] += gained[a] - lost[a]
            seeds[chain] = seed
