/* Byte loops that compilers do not vectorise by themselves.
 *
 * Each has a vector loop for the instruction level being compiled, then a plain one that finishes
 * the job and defines its meaning. None touches memory outside the n bytes that it is given. */
#pragma once
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#if defined(__AVX2__)
#include <immintrin.h>
#define LOAD32(p) _mm256_loadu_si256((const __m256i *)(p))
#define BYTES32 _mm256_set1_epi8
#endif

/* A code table maps each byte to a letter (below IGNORED), a break (BREAK and above), or one of
 * the three stops between. As signed bytes, the stops are the largest values.
 *
 * BREAK itself opens a record, and BREAK + b stands for the ambiguous or masked byte b. */
enum { IGNORED = 0x7D, LINE_END = 0x7E, INVALID = 0x7F, BREAK = 0x80 };

/* Translate text up to the first stop, and return its offset. Codes past it may be overwritten.
 * Bytes outside printable ASCII must be stops. */
static inline size_t translate(const uint8_t *text, size_t n, const uint8_t *table, uint8_t *codes) {
    size_t at = 0;
#if defined(__AVX512VBMI__)
    const __m512i low = _mm512_loadu_si512(table), high = _mm512_loadu_si512(table + 64);
    for (; at + 64 <= n; at += 64) {
        __m512i bytes = _mm512_loadu_si512(text + at);
        /* The permute looks up the low seven bits. A byte with the eighth set is a stop. */
        __m512i out = _mm512_permutex2var_epi8(low, bytes, high);
        _mm512_storeu_si512(codes + at, out);
        uint64_t stops = _mm512_cmpgt_epi8_mask(out, _mm512_set1_epi8(IGNORED - 1)) |
                         _mm512_movepi8_mask(bytes);
        if (stops) return at + _tzcnt_u64(stops);
    }
#elif defined(__AVX2__)
    for (; at + 32 <= n; at += 32) {
        __m256i bytes = LOAD32(text + at), out = _mm256_setzero_si256();
        /* Sixteen entries at a time. The saturating add sets the top bit of a byte that belongs to
         * another row, and the shuffle gives zero for it. */
        for (int row = 0x20; row < 0x80; row += 16) {
            __m256i entries = _mm256_broadcastsi128_si256(_mm_loadu_si128((void *)(table + row)));
            __m256i column = _mm256_adds_epu8(_mm256_xor_si256(bytes, BYTES32(row)), BYTES32(0x70));
            out = _mm256_or_si256(out, _mm256_shuffle_epi8(entries, column));
        }
        _mm256_storeu_si256((__m256i *)(codes + at), out);
        uint32_t stops = _mm256_movemask_epi8(_mm256_or_si256(
            _mm256_cmpgt_epi8(out, BYTES32(IGNORED - 1)), _mm256_cmpgt_epi8(BYTES32(' '), bytes)));
        if (stops) return at + _tzcnt_u32(stops);
    }
#endif
    for (; at < n; at++) {
        uint8_t code = table[text[at]];
        if ((int8_t)code >= IGNORED) break;
        codes[at] = code;
    }
    return at;
}

/* `translate`, passing over newlines. Adds the codes to *written and the newlines to *lines. */
static inline size_t translate_lines(const uint8_t *text, size_t n, const uint8_t *table,
                                     uint8_t *codes, ptrdiff_t *written, int64_t *lines) {
    size_t at = 0, out = 0;
#if defined(__AVX512VBMI2__)
    const __m512i low = _mm512_loadu_si512(table), high = _mm512_loadu_si512(table + 64);
    for (; at + 64 <= n; at += 64) {
        __m512i bytes = _mm512_loadu_si512(text + at);
        __m512i all = _mm512_permutex2var_epi8(low, bytes, high);
        uint64_t kept = _mm512_cmpneq_epi8_mask(bytes, _mm512_set1_epi8('\n'));
        if (_mm512_mask_cmpgt_epi8_mask(kept, all, _mm512_set1_epi8(IGNORED - 1)) |
            _mm512_movepi8_mask(bytes))
            break;
        _mm512_storeu_si512(codes + out, _mm512_maskz_compress_epi8(kept, all));
        out += _mm_popcnt_u64(kept);
    }
#endif
    for (;; at++) {
        size_t taken = translate(text + at, n - at, table, codes + out);
        at += taken;
        out += taken;
        if (at == n || text[at] != '\n') break;
    }
    *written += out;
    *lines += at - out;
    return at;
}

/* The number of leading bytes that lie in [least, most]. */
static inline size_t leading_in_range(const uint8_t *bytes, size_t n, uint8_t least, uint8_t most) {
    size_t at = 0;
#if defined(__AVX2__)
    for (; at + 32 <= n; at += 32) {
        __m256i some = LOAD32(bytes + at);
        __m256i clamped = _mm256_min_epu8(_mm256_max_epu8(some, BYTES32(least)), BYTES32(most));
        uint32_t outside = ~_mm256_movemask_epi8(_mm256_cmpeq_epi8(some, clamped));
        if (outside) return at + _tzcnt_u32(outside);
    }
#else
    for (; at + 16 <= n; at += 16) { /* a byte below `least` wraps round, so one test serves */
        uint8_t outside = 0;
        for (int i = 0; i < 16; i++) outside |= (uint8_t)(bytes[at + i] - least) > most - least;
        if (outside) break;
    }
#endif
    while (at < n && least <= bytes[at] && bytes[at] <= most) at++;
    return at;
}

/* The length of the run of valid letters that starts at `codes`, or of the gap up to the next. */
#define leading_letters(codes, n) leading_in_range(codes, n, 0, BREAK - 1)
#define leading_breaks(codes, n) leading_in_range(codes, n, BREAK, 0xFF)

/* Eight bytes as one number, the first byte highest. */
static inline uint64_t load_big_endian(const uint8_t *bytes) {
    uint64_t value;
    memcpy(&value, bytes, 8);
#if __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
    value = __builtin_bswap64(value);
#endif
    return value;
}

/* Pack the low two bits of each code, four to a byte, the first code highest.
 *
 * The vector loops multiply and add neighbours: 4x + y joins two codes, and 16x + y two pairs. */
static inline void pack(const uint8_t *codes, size_t n, uint8_t *packed) {
    size_t at = 0;
#if defined(__AVX512VBMI__)
    for (; at + 64 <= n; at += 64) {
        __m512i ones = _mm512_and_si512(_mm512_loadu_si512(codes + at), _mm512_set1_epi8(3));
        __m512i twos = _mm512_maddubs_epi16(ones, _mm512_set1_epi16(0x0104));
        __m512i fours = _mm512_madd_epi16(twos, _mm512_set1_epi32(0x00010010));
        _mm_storeu_si128((__m128i *)(packed + at / 4), _mm512_cvtepi32_epi8(fours));
    }
#elif defined(__AVX2__)
    for (; at + 32 <= n; at += 32) {
        __m256i ones = _mm256_and_si256(LOAD32(codes + at), BYTES32(3));
        __m256i twos = _mm256_maddubs_epi16(ones, _mm256_set1_epi16(0x0104));
        __m256i fours = _mm256_madd_epi16(twos, _mm256_set1_epi32(0x00010010));
        __m256i halves = _mm256_shuffle_epi8(fours, _mm256_set1_epi32(0x0C080400));
        _mm_storel_epi64((__m128i *)(packed + at / 4),
                         _mm_unpacklo_epi32(_mm256_castsi256_si128(halves),
                                            _mm256_extracti128_si256(halves, 1)));
    }
#else
    for (; at + 8 <= n; at += 8) {
        /* The product gathers the four codes of each 32-bit half in its top byte. */
        uint64_t fours = (load_big_endian(codes + at) & 0x0303030303030303) * 0x01041040;
        packed[at / 4] = fours >> 56;
        packed[at / 4 + 1] = fours >> 24;
    }
#endif
    for (; at < n; at++) {
        if (at % 4 == 0) packed[at / 4] = 0;
        packed[at / 4] |= (codes[at] & 3) << (6 - 2 * (at % 4));
    }
}
