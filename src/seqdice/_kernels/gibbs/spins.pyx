"""Single states of a Potts model: their scores, −E, and Gibbs sampling.

couplings[i, a, j, b] is symmetric, and 0 where i = j.
"""

from libc.math cimport exp
from libc.stdint cimport uint8_t, uint64_t

from splitmix cimport uniform


cdef inline double score_of(
    const double[:, ::1] fields, const double[:, :, :, ::1] couplings, const uint8_t *state
) noexcept nogil:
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
    cdef Py_ssize_t row
    with nogil:
        for row in range(rows.shape[0]):
            scores[row] = score_of(fields, couplings, &rows[row, 0])


def anneal(
    const double[:, ::1] fields, const double[:, :, :, ::1] couplings, const double[::1] betas,
    uint8_t[:, ::1] states, uint64_t[::1] seeds, double[::1] log_weights, double[:, ::1] local,
):
    """Sweep each chain once at each of betas[1:], adding Δβ · score to its log weight (Neal, 2001).

    `local` is scratch space, for what each letter would score at each place.
    """
    cdef Py_ssize_t length = fields.shape[0], size = fields.shape[1], chain, step, i, a, old, new
    cdef double odds[128]
    cdef double score, top, total
    cdef double *own = &local[0, 0]
    cdef const double *gained
    cdef const double *lost
    cdef uint64_t seed
    with nogil:
        for chain in range(states.shape[0]):
            local[:] = fields
            for i in range(length):
                gained = &couplings[i, states[chain, i], 0, 0]
                for a in range(length * size):
                    own[a] += gained[a]
            score, seed = score_of(fields, couplings, &states[chain, 0]), seeds[chain]
            for step in range(1, betas.shape[0]):
                log_weights[chain] += (betas[step] - betas[step - 1]) * score
                for i in range(length):
                    top, total = betas[step] * local[i, 0], 0
                    for a in range(size):
                        top = max(top, betas[step] * local[i, a])
                    for a in range(size):
                        odds[a] = total = total + exp(betas[step] * local[i, a] - top)
                    total *= uniform(&seed)
                    old, new = states[chain, i], 0
                    for a in range(size - 1):
                        new += odds[a] <= total
                    if new != old:
                        states[chain, i] = new
                        score += local[i, new] - local[i, old]
                        gained, lost = &couplings[i, new, 0, 0], &couplings[i, old, 0, 0]
                        for a in range(length * size):
                            own[a] += gained[a] - lost[a]
            seeds[chain] = seed
