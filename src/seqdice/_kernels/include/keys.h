/* The width of a word's key, and the one-byte weights that waiting words carry. */
#pragma once
#include <stdint.h>

typedef uint64_t Key; /* seqdice.words.KEY is the same type */
enum { KEY_BITS = 8 * sizeof(Key) };

/* A weight is one digit of a count in base 32: its place in the top three bits, and the digit in
 * the low five. So a count below 32 is its own weight, and a larger one is spread over a few
 * entries, whose weights are added up again later. A sum never has more digits than its terms have
 * together, so entries can be merged in place. */
enum { WEIGHT_BITS = 8, DIGIT = 5, LARGEST_DIGIT = 31, LAST_PLACE = 7 };

/* The entry of a word whose suffix has `shift` bits, with its low byte still to get a weight. */
static inline uint64_t entry_of(Key key, int shift) {
    return (key & (((Key)1 << shift) - 1)) << WEIGHT_BITS;
}

/* What the weight in the low byte of an entry stands for. */
static inline uint64_t count_of(uint64_t entry) {
    return (entry & LARGEST_DIGIT) << (DIGIT * ((entry >> DIGIT) & LAST_PLACE));
}

/* Take the largest weight that it holds out of a count that is not 0. */
static inline uint8_t take_weight(uint64_t *count) {
    int place = 0;
    while ((*count >> (DIGIT * place)) > LARGEST_DIGIT && place < LAST_PLACE) place++;
    uint64_t digit = *count >> (DIGIT * place);
    uint8_t weight = (place << DIGIT) | (digit < LARGEST_DIGIT ? digit : LARGEST_DIGIT);
    *count -= count_of(weight);
    return weight;
}
