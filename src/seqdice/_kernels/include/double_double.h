/* Numbers held as an unevaluated sum hi + lo, which gives about 32 digits.
 *
 * Nothing here survives reordering or contraction by the compiler; meson.build forbids both. */
#pragma once
#include <stddef.h>

#if defined(__FAST_MATH__) || defined(__ASSOCIATIVE_MATH__) || __FINITE_MATH_ONLY__
#error "seqdice needs exact floating point. Take -ffast-math, -Ofast and the like out of CFLAGS."
#endif

typedef struct {
    double hi, lo;
} dd;

/* a + b exactly (Knuth's two-sum). */
static inline dd dd_sum(double a, double b) {
    double hi = a + b, b_part = hi - a;
    return (dd){hi, (a - (hi - b_part)) + (b - b_part)};
}

/* The error is about 2^-105 of |a| + |b|. */
static inline dd dd_add(dd a, dd b) {
    dd sum = dd_sum(a.hi, b.hi);
    return dd_sum(sum.hi, sum.lo + (a.lo + b.lo));
}

/* product_error is what rounding took from a·b to give `product`. */
#if defined(__FMA__) || defined(__FP_FAST_FMA) || defined(__aarch64__)
static inline double product_error(double a, double b, double product) {
    return __builtin_fma(a, b, -product);
}
#else
/* Without the instruction, the C library's fma() takes a hundred times as long as Dekker's product,
 * which splits each factor into halves that multiply exactly. */
static inline double upper_half(double x) {
    union { double value; unsigned long long bits; } pun = {x};
    pun.bits &= ~0ULL << 27; /* keep 26 of the 53 significant bits */
    return pun.value;
}

static inline double product_error(double a, double b, double product) {
    double a_up = upper_half(a), a_down = a - a_up, b_up = upper_half(b), b_down = b - b_up;
    return ((a_up * b_up - product) + a_up * b_down + a_down * b_up) + a_down * b_down;
}
#endif

/* a·b, without the negligible product of the low parts. */
static inline dd dd_multiply(dd a, dd b) {
    double hi = a.hi * b.hi;
    double lo = product_error(a.hi, b.hi, hi) + (a.hi * b.lo + a.lo * b.hi);
    double top = hi + lo;
    return (dd){top, lo - (top - hi)};
}

/* a / b, by two steps of long division. */
static inline dd dd_divide(dd a, dd b) {
    double first = a.hi / b.hi;
    dd rest = dd_add(a, dd_multiply(b, (dd){-first, 0}));
    return dd_sum(first, rest.hi / b.hi);
}

/* y += factor · x, for vectors whose high and low parts lie apart. */
static inline void dd_add_multiple(double *restrict y_hi, double *restrict y_lo, dd factor,
                                   const double *x_hi, const double *x_lo, ptrdiff_t n) {
    for (ptrdiff_t i = 0; i < n; i++) {
        dd y = dd_add((dd){y_hi[i], y_lo[i]}, dd_multiply(factor, (dd){x_hi[i], x_lo[i]}));
        y_hi[i] = y.hi;
        y_lo[i] = y.lo;
    }
}
