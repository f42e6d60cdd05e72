"""Grassmann-Taksar-Heyman elimination of a band matrix.

States are removed from the last to the first. Removing k sends every transition into it on to where
k goes next. The chance of leaving k is summed, never taken as 1 − P[k, k], so nothing is subtracted
and small probabilities keep their digits. The diagonal is never read.

Entry (i, j) is at band[i·pitch + j], and is zero if |i − j| > reach. With pitch = 2·reach, the rows
of the band lie end to end; a dense matrix has pitch = states. For reach 1:

    offset     0   1  |  2   3   4  |  5   6   7  | ...
    entry ij   00  01 |  10  11  12 |  21  22  23 | ...
"""

from libc.math cimport frexp, ldexp
from libc.stdint cimport int64_t


cdef extern from "<fenv.h>" nogil:
    const int FE_UNDERFLOW
    int feclearexcept(int flags)
    int fetestexcept(int flags)


cdef inline void reroute(
    double *band, Py_ssize_t pitch, Py_ssize_t reach, Py_ssize_t row, Py_ssize_t first,
    Py_ssize_t last,
) noexcept nogil:
    """Send one row's transitions into the states first to last − 1 on to where those go next."""
    cdef double *entries = band + row * pitch
    cdef double *onward
    cdef double chance
    cdef Py_ssize_t k, j
    for k in range(min(last - 1, row + reach), first - 1, -1):
        chance = entries[k]
        onward = band + k * pitch
        if chance:
            for j in range(max(0, k - reach), k):
                entries[j] += chance * onward[j]


def remove_states(
    double[::1] band, Py_ssize_t pitch, Py_ssize_t reach, Py_ssize_t first, Py_ssize_t last,
    double[::1] leaving,
):
    """Remove the states first to last − 1, in their own rows. Return whether anything underflowed.

    Parameters
    ----------
    band : input and output, (states·(pitch + 1),)
        The matrix. Left of its diagonal, each of these rows becomes the distribution of where its
        state goes on leaving.
    pitch, reach : int
        The layout of `band`.
    first, last : int
        The removal of every state from `last` on must have been applied to these rows.
    leaving : output, (states,)
        For each of these states, the chance of going to a lower one.
    """
    cdef Py_ssize_t k, j
    cdef double total
    with nogil:
        feclearexcept(FE_UNDERFLOW)
        for k in range(last - 1, first - 1, -1):
            reroute(&band[0], pitch, reach, k, k + 1, last)
            total = 0
            for j in range(max(0, k - reach), k):
                total += band[k * pitch + j]
            leaving[k] = total
            if total:
                for j in range(max(0, k - reach), k):
                    band[k * pitch + j] /= total
    return fetestexcept(FE_UNDERFLOW) != 0


def update_rows(
    double[::1] band, Py_ssize_t pitch, Py_ssize_t reach, Py_ssize_t first, Py_ssize_t last,
    Py_ssize_t start, Py_ssize_t stop,
):
    """Apply the removal of some states to earlier rows. Return whether anything underflowed.

    Parameters
    ----------
    band : input and output, (states·(pitch + 1),)
        The matrix. Threads with different rows can share it.
    pitch, reach : int
        The layout of `band`.
    first, last : int
        As just given to `remove_states`.
    start, stop : int
        The rows to update, with stop ≤ first.
    """
    cdef Py_ssize_t row
    with nogil:
        feclearexcept(FE_UNDERFLOW)
        for row in range(start, stop):
            reroute(&band[0], pitch, reach, row, first, last)
    return fetestexcept(FE_UNDERFLOW) != 0


def restore_states(
    const double[::1] band, Py_ssize_t pitch, Py_ssize_t reach, const double[::1] leaving,
    double[::1] mantissas, int64_t[::1] exponents,
):
    """Find π by balancing each state's flow: π[k]·leaving[k] = Σ π[i]·P[i, k] over i < k.

    Parameters
    ----------
    band : input, (states·(pitch + 1),)
        The matrix P, after every state has been removed.
    pitch, reach : int
        The layout of `band`.
    leaving : input, (states,)
        From `remove_states`. All but the first must be positive.
    mantissas, exponents : output, (states,)
        π = mantissas·2^exponents, with π[0] = 1. A valley between two peaks may be deeper than a
        double goes.
    """
    cdef Py_ssize_t k, i
    cdef int64_t scale, exponent
    cdef int power
    cdef double flow, term
    mantissas[0], exponents[0] = 1, 0
    with nogil:
        for k in range(1, leaving.shape[0]):
            # The sum is flow·2^scale, where `scale` is the largest exponent among its terms so far.
            flow, scale = 0, -(<int64_t>1 << 60)
            for i in range(max(0, k - reach), k):
                term = mantissas[i] * frexp(band[i * pitch + k], &power)
                exponent = exponents[i] + power
                if term and exponent > scale:
                    flow, scale = ldexp(flow, max(scale - exponent, -2000)) + term, exponent
                elif term:
                    flow += ldexp(term, max(exponent - scale, -2000))
            flow /= frexp(leaving[k], &power)
            scale -= power
            mantissas[k] = frexp(flow, &power)
            exponents[k] = scale + power
