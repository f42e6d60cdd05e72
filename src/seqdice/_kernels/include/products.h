/* The cross-products of a short panel of rows, to about 31 digits in four operations each.
 *
 * A sum h starts at an offset larger than anything that it will add, so it never moves by a factor
 * of two and h − s is exact. Then s = fma(x, y, h) rounds, and fma(x, y, h − s) is what it lost. */
#include <stddef.h>

#if defined(__AVX512F__)
#include <immintrin.h>
#define LANES 8
#define FMA _mm512_fmadd_pd
#elif defined(__FMA__)
#include <immintrin.h>
#define LANES 4
#define FMA _mm256_fmadd_pd
#else
#define LANES 2
#if defined(__FP_FAST_FMA) || defined(__aarch64__)
#define FMA(x, y, z) \
    ((lanes){__builtin_fma((x)[0], (y)[0], (z)[0]), __builtin_fma((x)[1], (y)[1], (z)[1])})
#endif
#endif

typedef double lanes __attribute__((vector_size(8 * LANES), aligned(8), may_alias));
#define AT(pointer) (*(lanes *)(pointer))
#define SPREAD(value) ((value) - (lanes){0}) /* the value in every lane */
#define INLINE static inline __attribute__((always_inline))

/* Add x·y to `sum`, and return what the rounding lost. */
#ifdef FMA
INLINE lanes add_product(lanes x, lanes y, lanes *sum) {
    lanes before = *sum;
    *sum = FMA(x, y, before);
    return FMA(x, y, before - *sum);
}
#else
#define FMA(x, y, z) ((x) * (y) + (z)) /* good enough for the low parts */
typedef long long lane_bits __attribute__((vector_size(8 * LANES)));
#define UPPER_HALF(x) ((lanes)((lane_bits)(x) & -(1LL << 27))) /* clears the low 27 bits */

/* By Dekker's product, as in double_double.h. */
INLINE lanes add_product(lanes x, lanes y, lanes *sum) {
    lanes x_up = UPPER_HALF(x), x_down = x - x_up, y_up = UPPER_HALF(y), y_down = y - y_up;
    lanes before = *sum, product = x * y;
    lanes error = ((x_up * y_up - product) + x_up * y_down + x_down * y_up) + x_down * y_down;
    *sum = before + product;
    return (product + (before - *sum)) + error;
}
#endif

/* Add the products of columns i to i + height − 1 with columns j to j + LANES − 1. The panel's high
 * and low parts each have the shape (rows, width), and `lo` is null if it would be all zeros. */
INLINE void add_tile(const double *hi, const double *lo, ptrdiff_t rows, ptrdiff_t width,
                     const double *norms, ptrdiff_t i, ptrdiff_t j, int height, double *sum_hi,
                     double *sum_lo) {
    lanes high[LANES], low[LANES];
    /* By Cauchy-Schwarz, no partial sum exceeds the product of the norms. */
    const lanes offsets = 4 * AT(norms + j);
    for (int t = 0; t < height; t++) {
        high[t] = norms[i + t] * offsets;
        low[t] = (lanes){0};
    }
    for (ptrdiff_t row = 0; row < rows * width; row += width) {
        lanes y = AT(hi + row + j);
        for (int t = 0; t < height; t++) {
            lanes x = SPREAD(hi[row + i + t]), lost = add_product(x, y, &high[t]);
            if (lo) lost = FMA(x, AT(lo + row + j), FMA(SPREAD(lo[row + i + t]), y, lost));
            low[t] += lost;
        }
    }
    /* Take the offsets out again, and add to the sums as dd_add does. */
    for (int t = 0; t < height; t++) {
        ptrdiff_t at = (i + t) * width + j;
        lanes old = AT(sum_hi + at), added = high[t] - norms[i + t] * offsets;
        lanes sum = old + added, part = sum - old;
        lanes rest = ((old - (sum - part)) + (added - part)) + (AT(sum_lo + at) + low[t]);
        lanes top = sum + rest;
        AT(sum_hi + at) = top;
        AT(sum_lo + at) = rest - (top - sum);
    }
}

/* Cover the lower triangle with tiles. Constant heights keep a tile's sums in registers. */
INLINE void add_tiles(const double *hi, const double *lo, ptrdiff_t rows, ptrdiff_t columns,
                      ptrdiff_t width, const double *norms, double *sum_hi, double *sum_lo) {
    for (ptrdiff_t i = 0; i < columns; i += LANES)
        for (ptrdiff_t j = 0; j <= i; j += LANES) {
            if (columns - i > 3 * LANES / 4)
                add_tile(hi, lo, rows, width, norms, i, j, LANES, sum_hi, sum_lo);
            else if (columns - i > LANES / 2)
                add_tile(hi, lo, rows, width, norms, i, j, 3 * LANES / 4, sum_hi, sum_lo);
            else
                add_tile(hi, lo, rows, width, norms, i, j, LANES / 2, sum_hi, sum_lo);
        }
}

/* Add to the lower triangle of a width × width sum. `width` is a multiple of 8, and the panel is
 * zero beyond `columns`. `norms` is scratch space for `width` numbers. */
static inline void add_products(const double *hi, const double *lo, ptrdiff_t rows,
                                ptrdiff_t columns, ptrdiff_t width, double *norms, double *sum_hi,
                                double *sum_lo) {
    for (ptrdiff_t j = 0; j < columns; j += LANES) {
        lanes squares = {0};
        for (ptrdiff_t row = 0; row < rows * width; row += width)
            squares += AT(hi + row + j) * AT(hi + row + j);
        for (int t = 0; t < LANES; t++) norms[j + t] = __builtin_sqrt(squares[t]);
    }
    if (lo)
        add_tiles(hi, lo, rows, columns, width, norms, sum_hi, sum_lo);
    else
        add_tiles(hi, NULL, rows, columns, width, norms, sum_hi, sum_lo);
}

/* Subtract `origin` from each row exactly, by two-sum. Returns whether any low part is needed. */
static inline int shift_rows(double *hi, double *lo, ptrdiff_t rows, ptrdiff_t width,
                             const double *origin) {
    long long inexact __attribute__((vector_size(8 * LANES))) = {0};
    for (ptrdiff_t j = 0; j < width; j += LANES) {
        const lanes shift = -AT(origin + j);
        for (ptrdiff_t at = j; at < rows * width; at += width) {
            lanes value = AT(hi + at), sum = value + shift, part = sum - value;
            lanes rest = (value - (sum - part)) + (shift - part);
            AT(hi + at) = sum;
            AT(lo + at) = rest;
            inexact |= rest != 0;
        }
    }
    int any = 0;
    for (int t = 0; t < LANES; t++) any |= inexact[t] != 0;
    return any;
}
