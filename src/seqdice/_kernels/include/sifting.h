/* Putting nearly sorted keys in order, with no branch.
 *
 * Each four neighbours are sorted, then each four that straddle those, and then the first again:
 *
 *     keys      0 1 2 3 4 5 6 7 8 9 ...
 *     first     `-----' `-----' `---
 *     second        `-----' `-----'
 *     third     `-----' `-----' `---
 *
 * Where keys are out of order only within stretches of five or fewer, that sorts them. Longer
 * stretches are left nearer to their order.
 * Key i is held in row i % 4, so that neighbours are in different rows and the loops vectorise. */
#include "grouping.h"

enum {
    MOST_SIFTED = 1 << 12,
    SIFTED_LANES = 4,   /* columns are taken in multiples of this, which fills an AVX2 vector */
    SIFTED_PADDING = 8, /* columns after the whole ones: enough for that, and one to straddle */
};

/* Vectors compare signed numbers. With its top bit flipped, a key keeps its place among those. */
static inline int64_t as_signed(uint64_t key) { return key ^ ((uint64_t)1 << 63); }
static inline uint64_t as_unsigned(int64_t key) { return key ^ ((uint64_t)1 << 63); }

static inline void put_in_order(int64_t *a, int64_t *b) {
    int64_t lower = *a < *b ? *a : *b, higher = *a < *b ? *b : *a;
    *a = lower;
    *b = higher;
}

/* Sort each of n columns of four rows. Unless `from_scratch`, a ≤ b and c ≤ d already. */
static inline void sort_columns(int64_t *restrict row_a, int64_t *restrict row_b,
                                int64_t *restrict row_c, int64_t *restrict row_d, size_t n,
                                int from_scratch) {
    for (size_t i = 0; i < n; i++) {
        int64_t a = row_a[i], b = row_b[i], c = row_c[i], d = row_d[i];
        if (from_scratch) {
            put_in_order(&a, &b);
            put_in_order(&c, &d);
        }
        put_in_order(&a, &c);
        put_in_order(&b, &d);
        put_in_order(&b, &c);
        row_a[i] = a, row_b[i] = b, row_c[i] = c, row_d[i] = d;
    }
}

/* Copy n ≤ MOST_SIFTED keys, in better order. */
static inline void sift(const uint64_t *keys, uint64_t *out, size_t n) {
    _Alignas(64) int64_t rows[4][MOST_SIFTED / 4 + SIFTED_PADDING];
    size_t whole = n / 4; /* columns; the next has the remaining keys */
    size_t columns = (whole / SIFTED_LANES + 1) * SIFTED_LANES;
    for (size_t i = 0; i < whole; i++)
        for (int row = 0; row < 4; row++) rows[row][i] = as_signed(keys[4 * i + row]);
    for (int row = 0; row < 4; row++)
        for (int i = 0; i < SIFTED_PADDING; i++) rows[row][whole + i] = INT64_MAX;
    for (size_t i = 4 * whole; i < n; i++) rows[i % 4][whole] = as_signed(keys[i]);

    sort_columns(rows[0], rows[1], rows[2], rows[3], columns, 1);
    sort_columns(rows[2], rows[3], rows[0] + 1, rows[1] + 1, columns, 0);
    sort_columns(rows[0], rows[1], rows[2], rows[3], columns, 0);

    for (size_t i = 0; i < whole; i++)
        for (int row = 0; row < 4; row++) out[4 * i + row] = as_unsigned(rows[row][i]);
    for (size_t i = 4 * whole; i < n; i++) out[i] = as_unsigned(rows[i % 4][whole]);
}

/* `sort_by_digit` and then `sift`, for n ≤ MOST_SIFTED keys. `out` may be `keys`.
 *
 * Between the two they are on the stack, which stays in the cache from call to call. It is not
 * inlined, lest a recursive caller have that room on its stack at every depth. */
static __attribute__((noinline)) void nearly_sort(const uint64_t *keys, size_t n, int shift,
                                                  int digit, uint64_t *out, uint32_t *ends) {
    _Alignas(64) uint64_t by_digit[MOST_SIFTED];
    sort_by_digit(keys, 1, n, shift, digit, by_digit, ends, 1);
    sift(by_digit, out, n);
}
