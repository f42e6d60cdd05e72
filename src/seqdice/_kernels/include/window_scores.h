/* The scores of many windows in a row under one matrix. */
#include "simd.h"

/* Add to each of n sums the scores of its window's letters. `scores` has the shape (width, size).
 * A code that is no letter counts as some letter. */
static inline void add_window_scores(const uint8_t *restrict codes, size_t n,
                                     const float *restrict scores, size_t width, size_t size,
                                     float *restrict sums) {
    size_t at = 0;
#if defined(__AVX2__)
    /* A column of four scores fits each half of a vector, where a code's low bits choose one. */
    for (; size == 4 && at + 16 <= n; at += 16) {
        __m256 low = _mm256_loadu_ps(sums + at), high = _mm256_loadu_ps(sums + at + 8);
        for (size_t j = 0; j < width; j++) {
            __m256 column = _mm256_broadcast_ps((const __m128 *)(scores + 4 * j));
            const uint8_t *some = codes + at + j;
            __m256i first = _mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i *)some));
            __m256i second = _mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i *)(some + 8)));
            low = _mm256_add_ps(low, _mm256_permutevar_ps(column, first));
            high = _mm256_add_ps(high, _mm256_permutevar_ps(column, second));
        }
        _mm256_storeu_ps(sums + at, low);
        _mm256_storeu_ps(sums + at + 8, high);
    }
#endif
    for (size_t j = 0; j < width; j++)
        for (size_t i = at; i < n; i++)
            sums[i] += scores[size * j + (codes[i + j] < size ? codes[i + j] : 0)];
}
