/* From DNA to super-k-mers, and from those to words. counts/super_kmers.pyx has the outline.
 *
 * Where the compiler would not vectorise a loop by itself, a vector version stands beside it. */
#include <stdbool.h>

#include "keys.h"
#include "simd.h"

/* Bases take two bits each, the first highest, and zeros follow the last.
 *
 *     head   | 32 bases |
 *     tail   | 20 more bases | 1 unused bit | bin: 10 | words: 5 | weight: 8 |
 */
typedef struct {
    Key head;
    uint64_t tail;
} SuperKmer;
_Static_assert(KEY_BITS == 64, "a wider key needs a longer tail here, and where it is written");

enum {
    WORDS_BITS = 5,
    BIN_SHIFT = WEIGHT_BITS + WORDS_BITS,
    BIN_BITS = 10,
    BUCKET_BITS = 10,
    LONGEST_MINIMISER = 12,
    MOST_WORDS = 24, /* in a super-k-mer, rounded up to whole vectors */
    TILE = 2048,     /* words that are cut at once, so that their hashes stay in the first cache */
    TILE_ROOM = TILE + KEY_BITS / 2 + 128, /* for their letters, and for loops that run past them */
    WRITTEN_AT_ONCE = 64,                  /* super-k-mers */
};
#define NO_WORD UINT32_MAX /* in place of the minimum of a word that a break is in */

#if defined(__AVX2__)
/* The widest vector, and what its operators lack. BYTES_OF picks bytes of a 64-bit number. */
#if defined(__AVX512F__)
enum { VECTOR_BYTES = 64 };
#define BYTES_OF(number, places) _mm512_shuffle_epi8(_mm512_set1_epi64(number), (__m512i)(places))
#define SMALLER_HASHES(a, b) _mm512_min_epu32((__m512i)(a), (__m512i)(b))
#else
enum { VECTOR_BYTES = 32 };
#define BYTES_OF(number, places) _mm256_shuffle_epi8(_mm256_set1_epi64x(number), (__m256i)(places))
#define SMALLER_HASHES(a, b) _mm256_min_epu32((__m256i)(a), (__m256i)(b))
#endif
enum { KEYS_AT_ONCE = VECTOR_BYTES / sizeof(Key), HASHES_AT_ONCE = VECTOR_BYTES / 4 };
typedef Key Keys __attribute__((vector_size(VECTOR_BYTES), aligned(8), may_alias));
typedef uint32_t Hashes __attribute__((vector_size(VECTOR_BYTES), aligned(4), may_alias));
static const Key LANE_SHIFTS[] = {0, 2, 4, 6, 8, 10, 12, 14};
static const uint32_t LANE_NUMBERS[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
#endif

static inline int words_in(SuperKmer s) { return s.tail >> WEIGHT_BITS & ((1 << WORDS_BITS) - 1); }

/* A shorter minimiser is shared by more words in a row, but leaves fewer and larger bins. */
static inline int minimiser_length(int k) {
    return (k + 1) / 2 < LONGEST_MINIMISER ? (k + 1) / 2 : LONGEST_MINIMISER;
}

/* How many m-mers a word has, and so the most words that can share one. */
static inline int window_of(int k) { return k - minimiser_length(k) + 1; }

static inline uint32_t smaller(uint32_t a, uint32_t b) { return a < b ? a : b; }

static inline uint64_t load_little_endian(const uint8_t *bytes) {
    return __builtin_bswap64(load_big_endian(bytes));
}

/* Each of n bytes with its four bases reversed and complemented. Read as one little-endian number,
 * the `others` are then the reverse complement of all that is `packed`. */
static inline void pack_other_strand(const uint8_t *restrict packed, int n,
                                     uint8_t *restrict others) {
    for (int i = 0; i < n; i++) {
        uint8_t swapped = packed[i] << 4 | packed[i] >> 4;
        others[i] = ~((swapped & 0x33) << 2 | (swapped >> 2 & 0x33));
    }
}

/* A hash of the m-mer at each of n places, or up to 15 more. Two m-mers have the same one only
 * if they are equal or reverse complements. It is even, and so never NO_WORD. */
static inline void hash_m_mers(const uint8_t *restrict packed, const uint8_t *restrict others,
                               int n, int m, uint32_t *restrict hashes) {
    const uint32_t seed = 0x6D2B79F5, multiplier = 2 * 0x4F1BBCDDu; /* the seed: lest poly-A be 0 */
    const uint32_t mask = (1u << 2 * m) - 1;
#if defined(__AVX2__)
    /* Four lanes get the same 16 bases, and shift them by 0 to 3. */
    const Hashes lanes = *(const Hashes *)LANE_NUMBERS, shifts = 2 * (lanes % 4);
    const Hashes first_byte = lanes / 4 * 0x01010101;
    const Hashes big_endian = first_byte + 0x00010203, little_endian = first_byte + 0x03020100;
    for (int at = 0; at < n; at += HASHES_AT_ONCE) {
        Hashes forward = (Hashes)BYTES_OF(load_little_endian(packed + at / 4), big_endian);
        Hashes reverse = (Hashes)BYTES_OF(load_little_endian(others + at / 4), little_endian);
        forward = forward << shifts >> (32 - 2 * m);
        Hashes least = (Hashes)SMALLER_HASHES(forward, reverse >> shifts & mask);
        *(Hashes *)(hashes + at) = (least ^ seed) * multiplier;
    }
#else
    for (int at = 0; at < n; at += 4) {
        uint32_t forward = load_big_endian(packed + at / 4) >> 32;
        uint32_t reverse = load_little_endian(others + at / 4);
        for (int i = 0; i < 4; i++) {
            uint32_t least = smaller(forward << 2 * i >> (32 - 2 * m), reverse >> 2 * i & mask);
            hashes[at + i] = (least ^ seed) * multiplier;
        }
    }
#endif
}

/* Replace each of the first n values by the least of the `window` that start with it. Each pass
 * triples how far a value reaches. */
static inline void take_window_minima(uint32_t *values, int n, int window) {
    for (int reach = 1; reach < window; reach = smaller(3 * reach, window)) {
        const uint32_t *second = values + smaller(reach, window - reach);
        const uint32_t *third = values + smaller(2 * reach, window - reach);
        int needed = n + window - smaller(3 * reach, window);
#pragma GCC ivdep /* a value is read before it is replaced */
        for (int i = 0; i < needed; i++)
            values[i] = smaller(values[i], smaller(second[i], third[i]));
    }
}

/* Set to NO_WORD the minimum of each of n words that has a break in it. */
static inline void mark_broken_words(const uint8_t *codes, int n, int k, uint32_t *minima) {
    int letters = n + k - 1;
    for (int at = leading_letters(codes, letters); at < letters;) {
        int first = at < k ? 0 : at - k + 1;
        at += leading_breaks(codes + at, letters - at);
        for (int i = first; i < at; i++) minima[i] = NO_WORD;
        at += leading_letters(codes + at, letters - at);
    }
}

/* List each place from 1 to n - 1 whose value differs from the one before, and return how many. */
static inline int list_changes(const uint32_t *restrict values, int n, uint16_t *restrict places) {
    int found = 0, at = 1;
#if defined(__AVX512VBMI2__)
    for (; at + 16 <= n; at += 16) {
        __mmask16 changes = _mm512_cmpneq_epi32_mask(_mm512_loadu_si512(values + at),
                                                     _mm512_loadu_si512(values + at - 1));
        __m256i lanes = _mm512_cvtepi32_epi16(_mm512_loadu_si512(LANE_NUMBERS));
        __m256i these = _mm256_add_epi16(lanes, _mm256_set1_epi16(at));
        _mm256_storeu_si256((void *)(places + found), _mm256_maskz_compress_epi16(changes, these));
        found += _mm_popcnt_u32(changes);
    }
#elif defined(__AVX2__)
    for (; at + 64 <= n; at += 64) {
        uint64_t same = 0;
        for (int i = 0; i < 64; i += 8) {
            const uint32_t *some = values + at + i;
            __m256i equal = _mm256_cmpeq_epi32(LOAD32(some), LOAD32(some - 1));
            same |= (uint64_t)_mm256_movemask_ps(_mm256_castsi256_ps(equal)) << i;
        }
        uint64_t changes = ~same;
        uint16_t *out = places + found;
        found += _mm_popcnt_u64(changes);
        do { /* ten at a time, needed or not, which spares most mispredicted branches */
            for (int i = 0; i < 10; i++, changes &= changes - 1) *out++ = at + _tzcnt_u64(changes);
        } while (changes);
    }
#endif
    for (; at < n; at++) {
        places[found] = at;
        found += values[at] != values[at - 1];
    }
    return found;
}

/* Divide n words into the spans that become super-k-mers, and return how many there are. The words
 * of a span share their minimum, have no break, and number at most `window`. */
static inline int list_spans(const uint32_t *restrict minima, int n, unsigned window,
                             uint16_t *restrict starts, uint16_t *restrict stops) {
    uint16_t edges[TILE_ROOM];
    int stretches = 1 + list_changes(minima, n, edges + 1), found = 0;
    edges[0] = 0, edges[stretches] = n;
    for (int i = 0; i < stretches; i++) {
        unsigned start = edges[i], stop = edges[i + 1], are_words = minima[start] != NO_WORD;
        while (__builtin_expect((stop - start) * are_words > window, 0)) { /* a minimiser repeats */
            starts[found] = start;
            stops[found++] = start += window;
        }
        starts[found] = start, stops[found] = stop;
        found += are_words; /* no branch, since reads have many breaks: the next overwrites it */
    }
    return found;
}

/* What is left of 64 bases when the first 0 to 3 are `skipped`. */
static inline SuperKmer without_first(uint64_t skipped, uint64_t head, uint64_t tail) {
    uint64_t bits = 2 * skipped;
    return (SuperKmer){head << bits | tail >> 56 >> (8 - bits), tail << bits};
}

/* Keep so many bases, from 1 to 52, and put zeros after them. */
static inline SuperKmer only_first(uint64_t kept, SuperKmer s) {
    uint64_t bits = 2 * kept, in_head = bits < 64 ? bits : 64, in_tail = bits - in_head;
    return (SuperKmer){s.head >> (64 - in_head) << (64 - in_head),
                       s.tail ^ (s.tail << in_tail >> in_tail)};
}

/* Write the super-k-mers of n ≤ WRITTEN_AT_ONCE spans of words, and the bucket of each.
 *
 * What is loaded from scattered places is collected first, so that the arithmetic vectorises. */
static inline void write_super_kmers(const uint8_t *packed, const uint8_t *others,
                                     const uint32_t *minima, const uint16_t *starts,
                                     const uint16_t *stops, int n, int k, bool either_strand,
                                     SuperKmer *restrict out, uint16_t *restrict buckets) {
    uint64_t heads[WRITTEN_AT_ONCE], tails[WRITTEN_AT_ONCE], spreads[WRITTEN_AT_ONCE];
    uint64_t other_heads[WRITTEN_AT_ONCE], other_tails[WRITTEN_AT_ONCE];
    for (int i = 0; i < n; i++) { /* on each strand, 16 bytes from where the span starts */
        unsigned first = starts[i], last = stops[i] + k - 2;
        heads[i] = load_big_endian(packed + first / 4);
        tails[i] = load_big_endian(packed + first / 4 + 8);
        other_heads[i] = load_little_endian(others + last / 4 - 7);
        other_tails[i] = load_little_endian(others + last / 4 - 15);
        /* Minima are small numbers, so they are hashed once more to be spread evenly. */
        spreads[i] = minima[first] * 0x9E3779B97F4A7C15 >> (64 - BUCKET_BITS - BIN_BITS);
    }
    for (int i = 0; i < n; i++) {
        uint64_t first = starts[i], words = stops[i] - first, last = first + words + k - 2;
        SuperKmer bases = without_first(first % 4, heads[i], tails[i]);
        SuperKmer other = without_first(3 - last % 4, other_heads[i], other_tails[i]);
        /* Take the strand that starts lower, so that both merge. Even `either_strand` is a mask:
         * with a branch on it, this loop is slower at both vector levels. */
        uint64_t takes_other = -(uint64_t)(other.head < bases.head) & -(uint64_t)either_strand;
        bases.head ^= takes_other & (bases.head ^ other.head);
        bases.tail ^= takes_other & (bases.tail ^ other.tail);
        bases = only_first(words + k - 1, bases);
        uint64_t label = (spreads[i] >> BUCKET_BITS) << BIN_SHIFT | words << WEIGHT_BITS | 1;
        out[i].head = bases.head, out[i].tail = bases.tail | label;
        buckets[i] = spreads[i] & ((1 << BUCKET_BITS) - 1);
    }
}

/* Cut the n ≤ TILE words that start at `codes` into super-k-mers, and return how many. */
static inline size_t cut_tile(const uint8_t *codes, int n, int k, bool either_strand,
                              SuperKmer *restrict out, uint16_t *restrict buckets) {
    /* Loads reach 16 bytes past either end of the bases. */
    uint8_t packed[TILE_ROOM / 4] = {0}, room_for_others[16 + TILE_ROOM / 4] = {0};
    uint8_t *others = room_for_others + 16;
    _Alignas(64) uint32_t minima[TILE_ROOM];
    uint16_t starts[TILE_ROOM], stops[TILE_ROOM];
    unsigned window = window_of(k);

    pack(codes, n + k - 1, packed);
    pack_other_strand(packed, (n + k + 2) / 4, others);
    hash_m_mers(packed, others, n + window - 1, minimiser_length(k), minima);
    take_window_minima(minima, n, window);
    mark_broken_words(codes, n, k, minima);
    int spans = list_spans(minima, n, window, starts, stops);
    for (int at = 0; at < spans; at += WRITTEN_AT_ONCE)
        write_super_kmers(packed, others, minima, starts + at, stops + at,
                          smaller(WRITTEN_AT_ONCE, spans - at), k, either_strand, out + at,
                          buckets + at);
    return spans;
}

/* The 32 bases of x in reverse order, each complemented. */
static inline uint64_t reverse_complement(uint64_t x) {
    x = __builtin_bswap64(~x);
    x = (x >> 4 & 0x0F0F0F0F0F0F0F0F) | (x & 0x0F0F0F0F0F0F0F0F) << 4;
    return (x >> 2 & 0x3333333333333333) | (x & 0x3333333333333333) << 2;
}

/* Write the keys of a super-k-mer's words, and their counts unless `counts` is NULL. MOST_WORDS
 * places may be overwritten. */
static inline void expand(SuperKmer s, int k, bool canonical, Key *restrict keys,
                          uint64_t *restrict counts) {
    /* In the reverse complement, word i ends 2i bits above the lowest. */
    Key other_low = reverse_complement(s.head), other_high = reverse_complement(s.tail);
    Key mask = ~(Key)0 >> (KEY_BITS - 2 * k);
#if defined(__AVX2__)
    /* As many as any super-k-mer has, so that the branch is always foreseen. */
    for (int i = 0; i < window_of(k); i += KEYS_AT_ONCE) {
        Keys shift = *(const Keys *)LANE_SHIFTS + 2 * i;
        Keys key = (s.head << shift | s.tail >> 1 >> (63 - shift)) >> (KEY_BITS - 2 * k);
        if (canonical) {
            Keys other = (other_low >> shift | other_high << 1 << (63 - shift)) & mask;
            key ^= (Keys)(other < key) & (key ^ other);
        }
        *(Keys *)(keys + i) = key;
        if (counts) *(Keys *)(counts + i) = (Keys){0} + count_of(s.tail);
    }
#else
    for (int i = 0, shift = 0; i < words_in(s); i++, shift += 2) {
        Key key = (s.head << shift | s.tail >> 1 >> (63 - shift)) >> (KEY_BITS - 2 * k);
        Key other = (other_low >> shift | other_high << 1 << (63 - shift)) & mask;
        keys[i] = canonical && other < key ? other : key;
        if (counts) counts[i] = count_of(s.tail);
    }
#endif
}
