/* Batcher's bitonic sort, for a few thousand keys at most.
 *
 * It makes the same comparisons whatever the keys. A radix pass is a little faster on evenly spread
 * keys, but takes twice as long on a genome's, which cluster wherever it has repeats. A network
 * needs the minimum of 64-bit numbers, for which only AVX-512 has an instruction.
 *
 * Keys that rise and then fall are *bitonic*, and so is any rotation of them. Put each key of their
 * first half in order with the one at the same place in the second. Both halves are then bitonic,
 * and the first is wholly below the second, so halving again and again sorts them. Two sorted runs
 * become bitonic when the second is reversed.
 *
 * A *row* is the 8 keys of one vector, and a *block* is 8 rows, which stay in registers. */
#include "grouping.h"

enum { MOST_IN_NETWORK = 1 << 12 };

#if defined(__AVX512F__)
enum { HAS_NETWORK = 1, ROW_KEYS = 8, BLOCK_ROWS = 8, BLOCK_KEYS = ROW_KEYS * BLOCK_ROWS };
typedef __m512i Row;

/* The higher of two keys is a ^ b ^ the lower. On Intel's processors a maximum would wait for the
 * one port that has the minimum and the shuffles too. */
INLINE void order_rows(Row *a, Row *b) {
    enum { XOR_OF_THREE = 0x96 };
    Row lower = _mm512_min_epu64(*a, *b);
    *b = _mm512_ternarylogic_epi64(*a, *b, lower, XOR_OF_THREE);
    *a = lower;
}

/* a₀ a₁ … a₇ and b₀ b₁ … b₇ become a₀ b₀ … a₃ b₃ and a₄ b₄ … a₇ b₇. */
INLINE void zip_rows(Row *a, Row *b) {
    Row first = _mm512_permutex2var_epi64(*a, _mm512_setr_epi64(0, 8, 1, 9, 2, 10, 3, 11), *b);
    *b = _mm512_permutex2var_epi64(*a, _mm512_setr_epi64(4, 12, 5, 13, 6, 14, 7, 15), *b);
    *a = first;
}

INLINE Row reversed(Row row) {
    return _mm512_permutexvar_epi64(_mm512_setr_epi64(7, 6, 5, 4, 3, 2, 1, 0), row);
}

/* These take a block's rows in pairs that are 1, 2 or 4 `apart`. */
INLINE void order_pairs(Row *block, int apart) {
    for (int i = 0; i < BLOCK_ROWS; i++)
        if (i & apart) order_rows(block + i - apart, block + i);
}

INLINE void zip_pairs(Row *block, int apart) {
    for (int i = 0; i < BLOCK_ROWS; i++)
        if (i & apart) zip_rows(block + i - apart, block + i);
}

/* Sort each bitonic run of 2, 4 or 8 `rows`. */
INLINE void sort_bitonic_runs(Row *block, int rows) {
    if (rows > 4) order_pairs(block, 4);
    if (rows > 2) order_pairs(block, 2);
    order_pairs(block, 1);
    /* A zip rotates the four bits of a key's place in two rows. So keys that were 4, 2 and 1 apart
     * in a row come to face each other in turn, and a fourth zip puts them back. */
    zip_pairs(block, 1), order_pairs(block, 1);
    zip_pairs(block, 1), order_pairs(block, 1);
    zip_pairs(block, 1), order_pairs(block, 1);
    zip_pairs(block, 1);
}

/* Merge each two sorted runs of 1, 2 or 4 `rows`. */
INLINE void merge_in_block(Row *block, int rows) {
    Row mirrored[BLOCK_ROWS];
    for (int i = 0; i < BLOCK_ROWS; i++) mirrored[i] = reversed(block[i ^ (rows - 1)]);
    for (int i = 0; i < BLOCK_ROWS; i++) block[i] = i & rows ? mirrored[i] : block[i];
    sort_bitonic_runs(block, 2 * rows);
}

INLINE void sort_block(Row *block) {
    /* These 19 comparisons sort each column, and three zips turn the columns into rows. */
    order_pairs(block, 1), order_pairs(block, 2), order_pairs(block, 4);
    order_rows(block + 2, block + 4), order_rows(block + 3, block + 5);
    order_rows(block + 1, block + 4), order_rows(block + 3, block + 6);
    for (int i = 1; i < 7; i += 2) order_rows(block + i, block + i + 1);
    zip_pairs(block, 4), zip_pairs(block, 2), zip_pairs(block, 1);
    merge_in_block(block, 1), merge_in_block(block, 2), merge_in_block(block, 4);
}

/* Merge each two sorted runs of `run` rows, among `count` rows. Both are multiples of BLOCK_ROWS.
 *
 * The last run may be short. Its missing rows stand for keys above all others, which would never
 * move, since every comparison leaves the higher key in the later row. To keep it so, a second run
 * stays as it is, and each of its keys is put in order with its mirror image in the first. */
INLINE void merge_runs(Row *rows, size_t count, size_t run) {
    size_t end = 0; /* of the last run that has one to merge with */
    for (size_t middle = run; middle < count; middle += 2 * run) {
        end = middle + run < count ? middle + run : count;
        for (size_t i = 0; middle + i < end; i++) {
            Row later = reversed(rows[middle + i]);
            order_rows(rows + middle - 1 - i, &later);
            rows[middle + i] = reversed(later);
        }
    }
    for (size_t apart = run / 2; apart >= BLOCK_ROWS; apart /= 2)
        for (size_t at = apart; at < end; at = (at + BLOCK_ROWS) | apart)
            for (int i = 0; i < BLOCK_ROWS; i++) order_rows(rows + at + i - apart, rows + at + i);
    for (size_t at = 0; at < end; at += BLOCK_ROWS) sort_bitonic_runs(rows + at, BLOCK_ROWS);
}

/* Sort n ≤ MOST_IN_NETWORK keys into `out`, which may be `keys`. It is not inlined, lest a
 * recursive caller have its rows on the stack at every depth. */
static __attribute__((noinline)) void sort_by_network(const uint64_t *keys, size_t n,
                                                      uint64_t *out) {
    Row rows[MOST_IN_NETWORK / ROW_KEYS];
    const Row highest = _mm512_set1_epi64(-1); /* fills the last block */
    size_t count = 0;
    for (size_t at = 0; at < n; at += BLOCK_KEYS, count += BLOCK_ROWS) {
        uint64_t present = n - at < BLOCK_KEYS ? ((uint64_t)1 << (n - at)) - 1 : UINT64_MAX;
        Row block[BLOCK_ROWS];
        for (int i = 0; i < BLOCK_KEYS; i += ROW_KEYS)
            block[i / ROW_KEYS] = _mm512_mask_loadu_epi64(highest, present >> i, keys + at + i);
        sort_block(block);
        for (int i = 0; i < BLOCK_ROWS; i++) rows[count + i] = block[i];
    }
    for (size_t run = BLOCK_ROWS; run < count; run *= 2) merge_runs(rows, count, run);
    memcpy(out, rows, sizeof(*out) * n);
}
#else
enum { HAS_NETWORK = 0 };
#define sort_by_network(keys, n, out) __builtin_unreachable()
#endif
