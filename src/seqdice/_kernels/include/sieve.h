/* The integer filter of a motif scan: 64 matrices at once, a byte for each. */
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#if defined(__AVX2__)
#include <immintrin.h>
#endif

/* The 64 bytes for word j of the window. `sieve` has the shape (words, rows, 64). */
#define ROW(j) (sieve + 64 * ((j) * rows + keys[(j) * length]))

/* Add up the rows of a window's words, saturating at 255. Returns a bit for each lane below that.
 * keys[i] is the key of the `length` letters that start i places into the window. */
static inline uint64_t passing(const uint8_t *sieve, size_t words, size_t rows,
                               const uint16_t *keys, size_t length) {
#if defined(__AVX512BW__)
    __m512i sum = _mm512_loadu_si512(ROW(0));
    for (size_t j = 1; j < words; j++) sum = _mm512_adds_epu8(sum, _mm512_loadu_si512(ROW(j)));
    return _mm512_cmpneq_epi8_mask(sum, _mm512_set1_epi8(-1));
#elif defined(__AVX2__)
    __m256i low = _mm256_setzero_si256(), high = low, full = _mm256_set1_epi8(-1);
    for (size_t j = 0; j < words; j++) {
        low = _mm256_adds_epu8(low, _mm256_loadu_si256((const __m256i *)ROW(j)));
        high = _mm256_adds_epu8(high, _mm256_loadu_si256((const __m256i *)ROW(j) + 1));
    }
    return ~(((uint64_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(high, full)) << 32) |
             (uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(low, full)));
#else
    typedef uint8_t Bytes __attribute__((vector_size(16)));
    typedef uint64_t Halves __attribute__((vector_size(16)));
    Bytes sum[4] = {0}, row;
    for (size_t j = 0; j < words; j++) {
        for (int i = 0; i < 4; i++) {
            memcpy(&row, ROW(j) + 16 * i, 16);
            sum[i] += row;
            sum[i] |= (Bytes)(sum[i] < row); /* a byte that wrapped becomes 255 */
        }
    }
    Halves full = (Halves)(sum[0] & sum[1] & sum[2] & sum[3]);
    if (!~(full[0] & full[1])) return 0; /* every byte is 255, as it usually is */
    uint8_t bytes[64];
    uint64_t lanes = 0;
    memcpy(bytes, sum, 64);
    for (int i = 0; i < 64; i++) lanes |= (uint64_t)(bytes[i] != 255) << i;
    return lanes;
#endif
}
