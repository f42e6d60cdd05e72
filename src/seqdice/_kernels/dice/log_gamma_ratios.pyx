"""Logarithms of rising factorials, x⁽ⁿ⁾ = Γ(x + n) / Γ(x), which make up every Dirichlet evidence.

The difference of two log-gammas would lose its digits at large x. This form does not.
"""

from libc.math cimport log, log1p
from libc.stdint cimport uint64_t


cdef inline double stirling_error(double x) noexcept nogil:
    """ln Γ(x) − (x − ½) ln x + x − ½ ln 2π, to 2e-16 from x = 16."""
    cdef double r = 1 / x, s = r * r
    return r * (1 / 12.0 - s * (1 / 360.0 - s * (1 / 1260.0 - s * (1 / 1680.0 - s / 1188.0))))


cdef inline double rising(double x, double n) noexcept nogil:
    """ln x⁽ⁿ⁾: a plain product for a small whole n, and otherwise a difference of Stirling's
    series.
    """
    cdef double factors = 1
    if n <= 12 and n == <int>n and x < 1e25:  # so the product cannot overflow
        for _ in range(<int>n):
            factors *= x
            x += 1
        return log(factors)
    while x < 16:  # x⁽ⁿ⁾ = (x + 1)⁽ⁿ⁾ · x / (x + n), until Stirling's series holds
        factors *= x / (x + n)
        x += 1
    return (
        (x - 0.5) * log1p(n / x) + n * (log(x + n) - 1)
        + (stirling_error(x + n) - stirling_error(x)) + (log(factors) if factors != 1 else 0)
    )


def log_rising(const double[:] x, const double[:] n, double[::1] out):
    """Compute ln x⁽ⁿ⁾ for each pair of numbers.

    Parameters
    ----------
    x, n : input, (values,)
        With x > 0 and n ≥ 0, which need not be whole.
    out : output, (values,)
        The logarithms.
    """
    cdef Py_ssize_t i
    with nogil:
        for i in range(out.shape[0]):
            out[i] = rising(x[i], n[i])


def centred_evidence(
    const uint64_t[:, ::1] counts, const double[::1] strengths, double scale,
    const double[:, ::1] means,
):
    """Return the total log evidence of rows of counts, each under its own Dirichlet prior.

    A row with the counts n and the prior α adds Σ ln αᵢ⁽ⁿⁱ⁾ − ln (Σα)⁽ᴺ⁾, where N = Σn.

    Parameters
    ----------
    counts : input, (rows, faces)
        How often each face came up.
    strengths : input, (rows,)
        Each row's Σα, before `scale`.
    scale : float
        A factor common to all the strengths.
    means : input, (rows, faces)
        Each row's α / Σα, which is positive wherever its count is.
    """
    cdef Py_ssize_t row, face
    cdef double evidence = 0, strength
    cdef uint64_t total
    with nogil:
        for row in range(counts.shape[0]):
            strength = scale * strengths[row]
            total = 0
            for face in range(counts.shape[1]):
                if counts[row, face]:
                    evidence += rising(strength * means[row, face], counts[row, face])
                    total += counts[row, face]
            if total:
                evidence -= rising(strength, total)
    return evidence
