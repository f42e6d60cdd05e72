/* Short rows of doubles, a multiple of 8 long, in the widest vectors of the instruction level. */
#include <stddef.h>
#include <stdint.h>

#if defined(__AVX512F__)
#define LANES 8
#elif defined(__AVX2__)
#define LANES 4
#else
#define LANES 2
#endif
#define INLINE static inline __attribute__((always_inline))
#define LONGEST_ROW 96

typedef double Doubles __attribute__((vector_size(8 * LANES), aligned(8), may_alias));

/* sums += table[j][letters[j]] for j < n. The table has the shape (n, size, padded), and `padded`
 * is at most LONGEST_ROW. */
INLINE void add_rows(double *sums, const double *table, const uint8_t *letters, size_t n,
                     size_t size, size_t padded) {
    Doubles sum[LONGEST_ROW / LANES];
    for (size_t i = 0; i < padded / LANES; i++) sum[i] = ((Doubles *)sums)[i];
    for (size_t j = 0; j < n; j++, table += size * padded) {
        const Doubles *row = (const Doubles *)(table + letters[j] * padded);
        for (size_t i = 0; i < padded / LANES; i++) sum[i] += row[i];
    }
    for (size_t i = 0; i < padded / LANES; i++) ((Doubles *)sums)[i] = sum[i];
}

/* table[j][letters[j]] += added for j < n, in a table of the same shape. */
INLINE void add_to_rows(const double *added, double *table, const uint8_t *letters, size_t n,
                        size_t size, size_t padded) {
    Doubles held[LONGEST_ROW / LANES];
    for (size_t i = 0; i < padded / LANES; i++) held[i] = ((const Doubles *)added)[i];
    for (size_t j = 0; j < n; j++, table += size * padded) {
        Doubles *row = (Doubles *)(table + letters[j] * padded);
        for (size_t i = 0; i < padded / LANES; i++) row[i] += held[i];
    }
}
