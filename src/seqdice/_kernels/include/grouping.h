/* Bringing like items together. An item is a row of `lanes` 64-bit numbers, which callers give as
 * a constant, so that each gets its own loops.
 *
 * A load that has sometimes met an earlier store waits until the addresses of all earlier stores are
 * known. If those come from the same load in the turn before, as when a cursor is advanced, the loop
 * runs at a third of its speed. So cursors are advanced BATCH at a time, before any item is stored. */
#pragma once
#include "simd.h"

#define INLINE static inline __attribute__((always_inline))
enum { BATCH = 8 };

/* Replace each of n sizes by the sum of those before it. */
INLINE void sizes_to_starts(uint32_t *sizes, size_t n) {
    uint32_t start = 0;
    size_t i = 0;
#if defined(__AVX2__)
    __m256i before = _mm256_setzero_si256();
    for (; i + 8 <= n; i += 8) {
        /* Running sums within each half, and then the lower half's total onto the upper. */
        __m256i some = LOAD32(sizes + i), sums = _mm256_add_epi32(some, _mm256_slli_si256(some, 4));
        sums = _mm256_add_epi32(sums, _mm256_slli_si256(sums, 8));
        __m256i halves = _mm256_shuffle_epi32(sums, 0xFF);
        sums = _mm256_add_epi32(sums, _mm256_permute2x128_si256(halves, halves, 0x08));
        __m256i starts = _mm256_add_epi32(before, _mm256_sub_epi32(sums, some));
        _mm256_storeu_si256((__m256i *)(sizes + i), starts);
        before = _mm256_add_epi32(before, _mm256_permutevar8x32_epi32(sums, _mm256_set1_epi32(7)));
    }
    start = _mm256_cvtsi256_si32(before);
#endif
    for (; i < n; i++) {
        uint32_t size = sizes[i];
        sizes[i] = start;
        start += size;
    }
}

/* Copy n items in order of `digit` bits of their last lane, above `shift`. `ends` gets where the
 * items with each value of those bits end. Unless `out_is_cached`, its lines are fetched ahead. */
INLINE void sort_by_digit(const uint64_t *restrict items, int lanes, size_t n, int shift, int digit,
                          uint64_t *restrict out, uint32_t *restrict ends, int out_is_cached) {
    const uint64_t *last = items + lanes - 1, mask = (1 << digit) - 1;
    memset(ends, 0, sizeof(uint32_t) << digit);
#pragma GCC unroll 4
    for (size_t i = 0; i < n; i++) ends[last[lanes * i] >> shift & mask]++;
    sizes_to_starts(ends, mask + 1); /* which are advanced to the ends below */
    size_t i = 0;
    for (; i + BATCH <= n; i += BATCH) {
        uint64_t *places[BATCH];
        for (int j = 0; j < BATCH; j++)
            places[j] = out + (size_t)lanes * ends[last[lanes * (i + j)] >> shift & mask]++;
        for (int j = 0; j < BATCH; j++) {
            memcpy(places[j], items + lanes * (i + j), 8 * lanes);
            if (!out_is_cached) __builtin_prefetch(places[j] + 8, 1);
        }
    }
    for (; i < n; i++) {
        size_t place = ends[last[lanes * i] >> shift & mask]++;
        memcpy(out + lanes * place, items + lanes * i, 8 * lanes);
    }
}

/* The low `width` bytes of a number, from 4 to 8, are moved as two halves that may overlap. */
INLINE void store_low_bytes(uint8_t *place, uint64_t value, int width) {
    uint32_t low = value, high = value >> (8 * (width - 4));
    memcpy(place, &low, 4);
    memcpy(place + width - 4, &high, 4);
}

INLINE uint64_t load_low_bytes(const uint8_t *place, int width) {
    uint32_t low, high;
    memcpy(&low, place, 4);
    memcpy(&high, place + width - 4, 4);
    return ((uint64_t)high << (8 * (width - 4))) | low;
}

/* Load all the numbers of `width` bytes, 4 to 7, from `stored` to `end`, and return the end of what
 * was written at `out`. With `above_a_one`, each moves up a byte, and its lowest becomes 1. */
INLINE uint64_t *widen(const uint8_t *stored, const uint8_t *end, int width, int above_a_one,
                       uint64_t *out) {
    enum { AHEAD = 1024 }; /* bytes that are fetched before they are needed */
#if defined(__AVX2__)
    /* Each half of a vector gets two numbers. A byte of `first` says which stored byte goes to that
     * place in the first of them; where its top bit is set, the shuffle gives zero. */
    const uint64_t each_byte = 0x0101010101010101;
    uint64_t first = 0x0706050403020100 | (0x80 * each_byte) << (8 * width);
    if (above_a_one) first = first << 8 | 0x80;
    uint64_t second = first + width * each_byte;
    __m256i sources = _mm256_setr_epi64x(first, second, first, second);
    for (; end - stored >= 2 * width + 16; stored += 4 * width, out += 4) {
        __builtin_prefetch(stored + AHEAD);
        __m256i bytes = _mm256_castsi128_si256(_mm_loadu_si128((void *)stored));
        bytes = _mm256_inserti128_si256(bytes, _mm_loadu_si128((void *)(stored + 2 * width)), 1);
        __m256i numbers = _mm256_shuffle_epi8(bytes, sources);
        numbers = _mm256_or_si256(numbers, _mm256_set1_epi64x(above_a_one));
        _mm256_storeu_si256((__m256i *)out, numbers);
    }
#endif
    for (; stored < end; stored += width) {
        __builtin_prefetch(stored + AHEAD);
        *out++ = load_low_bytes(stored, width) << (8 * above_a_one) | above_a_one;
    }
    return out;
}

/* Store all of an item of several lanes, or else `width` bytes above its `dropped` lowest bits. */
INLINE void store_item(uint8_t *place, const uint64_t *item, int lanes, int dropped, int width) {
    if (lanes > 1)
        memcpy(place, item, width);
    else
        store_low_bytes(place, *item >> dropped, width);
}

/* Store each of n items at the cursor of its bucket, and advance that. */
INLINE void deal(const uint64_t *restrict items, int lanes, int dropped, int width,
                 const uint16_t *restrict buckets, size_t n, uintptr_t *restrict cursors) {
    size_t i = 0;
    for (; i + BATCH <= n; i += BATCH) {
        uint8_t *places[BATCH];
        for (int j = 0; j < BATCH; j++)
            places[j] = (uint8_t *)(cursors[buckets[i + j]] += width) - width;
        for (int j = 0; j < BATCH; j++) {
            store_item(places[j], items + lanes * (i + j), lanes, dropped, width);
            __builtin_prefetch(places[j] + 64, 1);
        }
    }
    for (; i < n; i++) {
        uint8_t *place = (uint8_t *)(cursors[buckets[i]] += width) - width;
        store_item(place, items + lanes * i, lanes, dropped, width);
    }
}

/* Σ (half of a lane) × (an odd factor of its own), whose top bits are a good hash. */
INLINE uint32_t hash_of(const uint64_t *item, int lanes, uint32_t factor) {
    uint32_t sum = 0;
    for (int lane = 0; lane < lanes; lane++) {
        sum += (uint32_t)item[lane] * (factor *= 0x2C9277B5);
        sum += (uint32_t)(item[lane] >> 32) * (factor *= 0x2C9277B5);
    }
    return sum;
}

/* Move the counts of equal items onto one of them, and leave 0 with the others. `scratch` has room
 * for 6n numbers.
 *
 * Each item writes its place into the slot of its hash, and the last to do so wins the slot. A loser
 * that equals the winner hands over its count. The few that do not try again with another hash.
 * Unlike probing, this has no branch to mispredict, and the slots need no clearing. */
INLINE void pool_equal_items(const uint64_t *restrict items, int lanes, size_t n,
                             uint64_t *restrict counts, uint32_t *restrict scratch) {
    uint32_t *restrict slots = scratch, *restrict losers = scratch + n;
    uint32_t *restrict winners = scratch + 2 * n;
    int shift = __builtin_clz(2 * n); /* for more than 2n slots, and at most 4n */
    uint32_t factor = 0x9E3779B1;
    size_t left = 0;
    for (size_t i = 0; i < n; i++) slots[i] = hash_of(items + lanes * i, lanes, factor) >> shift;
#pragma GCC unroll 4
    for (size_t i = 0; i < n; i++) winners[slots[i]] = i;
#pragma GCC unroll 4
    for (size_t i = 0; i < n; i++) {
        losers[left] = i;
        left += winners[slots[i]] != i;
    }
    while (left) {
        size_t unsettled = 0;
        for (size_t at = 0; at < left; at++) {
            size_t i = losers[at], winner = winners[slots[i]];
            uint64_t differing = 0;
            for (int lane = 0; lane < lanes; lane++)
                differing |= items[lanes * i + lane] ^ items[lanes * winner + lane];
            uint64_t handed = counts[i] & -(uint64_t)!differing; /* to itself, if it has now won */
            counts[i] -= handed;
            counts[winner] += handed;
            losers[unsettled] = i;
            unsettled += differing != 0;
        }
        left = unsettled;
        factor = factor * factor + 2; /* still odd */
        for (size_t at = 0; at < left; at++) {
            size_t i = losers[at];
            winners[slots[i] = hash_of(items + lanes * i, lanes, factor) >> shift] = i;
        }
    }
}
