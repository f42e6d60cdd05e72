"""Grassmann-Taksar-Heyman elimination of a band matrix. Entry (i, j) is at i·pitch + j.

States are removed from the last to the first. Removing k sends every transition into it on to where
k goes next. The chance of leaving k is summed, never taken as 1 − P[k, k], so nothing is subtracted
and small probabilities keep their digits. The diagonal is never read.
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
    cdef double *into = band + row * pitch
    cdef double *onward
    cdef double share
    cdef Py_ssize_t k, j
    for k in range(min(last - 1, row + reach), first - 1, -1):
        share, onward = into[k], band + k * pitch
        if share:
            for j in range(max(0, k - reach), k):
                into[j] += share * onward[j]


def remove_states(
    double[::1] band, Py_ssize_t pitch, Py_ssize_t reach, Py_ssize_t first, Py_ssize_t last,
    double[::1] leaving,
):
    """Finish the rows of states first to last − 1. Returns whether anything underflowed."""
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
    """Apply the removal of those states to rows start to stop − 1, with the same return value."""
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
    """Balance each state's flow: π[k]·leaving[k] = Σ π[i]·P[i, k] over i < k, from π[0] = 1.

    π is mantissas·2^exponents, since a valley between two peaks may be deeper than a double goes.
    """
    cdef Py_ssize_t k, i
    cdef int64_t scale, size
    cdef int power
    cdef double flow, term
    mantissas[0], exponents[0] = 1, 0
    with nogil:
        for k in range(1, leaving.shape[0]):
            flow, scale = 0, -(<int64_t>1 << 60)
            for i in range(max(0, k - reach), k):
                term = mantissas[i] * frexp(band[i * pitch + k], &power)
                size = exponents[i] + power
                if term and size > scale:
                    flow, scale = ldexp(flow, max(scale - size, -2000)) + term, size
                elif term:
                    flow += ldexp(term, max(size - scale, -2000))
            flow /= frexp(leaving[k], &power)
            scale -= power
            mantissas[k] = frexp(flow, &power)
            exponents[k] = scale + power
