"""Arithmetic to about 32 digits. double_double.h describes each function."""

cdef extern from "double_double.h" nogil:
    ctypedef struct dd:
        double hi
        double lo

    dd dd_sum(double a, double b)
    dd dd_add(dd a, dd b)
    dd dd_multiply(dd a, dd b)
    dd dd_divide(dd a, dd b)
    void dd_add_multiple(
        double *y_hi, double *y_lo, dd factor, const double *x_hi, const double *x_lo, Py_ssize_t n
    )


cdef inline dd pair(double hi, double lo) noexcept nogil:
    """The number whose high and low parts these are."""
    cdef dd value
    value.hi, value.lo = hi, lo
    return value
