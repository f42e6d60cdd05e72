/* The cells of a table in text: where they end, and the nearest double to a decimal.
 *
 * Up to 19 digits make a whole number that a double-double holds exactly. Its product with a power
 * of ten is good to about 100 bits, which settles the rounding unless it is all but a tie. */
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "double_double.h"
#include "simd.h"

enum { MOST_DIGITS = 19, LARGEST_POWER = 280 };
enum { EXACT_DIGITS = 15, EXACT_POWER = 22 }; /* that a double holds exactly */

static inline bool is_digit(uint8_t byte) { return (uint8_t)(byte - '0') < 10; }

#define EACH_BYTE 0x0101010101010101u

/* The first is the lowest, on the little-endian machines that archives need too. */
static inline uint64_t eight_bytes(const uint8_t *at) {
    uint64_t bytes;
    memcpy(&bytes, at, 8);
    return bytes;
}

/* How many of eight bytes come before the first that is not 0. */
static inline int bytes_before(uint64_t marks) { return (marks ? __builtin_ctzll(marks) : 64) / 8; }

/* Append to a number the digits that eight bytes start with, up to `most`. Return how many. */
static inline int append_eight(const uint8_t *at, int most, uint64_t *number) {
    static const uint32_t TENS[] = {1, 10, 100, 1000, 10000, 100000, 1000000, 10000000, 100000000};
    uint64_t bytes = eight_bytes(at) ^ EACH_BYTE * '0';
    int count = bytes_before((bytes | (bytes + EACH_BYTE * 6)) & EACH_BYTE * 0xF0);
    count = count < most ? count : most;
    bytes = bytes << 4 * (8 - count) << 4 * (8 - count);        /* so zeros lead */
    bytes = (bytes * 10 + (bytes >> 8)) & 0x00FF00FF00FF00FF;   /* pairs */
    bytes = (bytes * 100 + (bytes >> 16)) & 0x0000FFFF0000FFFF; /* fours */
    *number = *number * TENS[count] + (uint32_t)(bytes * 10000 + (bytes >> 32));
    return count;
}

/* Append all the digits at `at`, and return their end. The text ends with no digit. There is no
 * branch between 15 and 16 of them, which a column of doubles could never foresee. */
static inline const uint8_t *append_digits(const uint8_t *at, const uint8_t *end,
                                           uint64_t *number) {
    if (end - at >= 24) {
        int first = append_eight(at, 8, number);
        if (first < 8) return at + first;
        int second = append_eight(at + 8, 8, number);
        int room = second & 8; /* none, unless the second eight were all digits */
        at += 8 + second + append_eight(at + 16, room, number);
    }
    for (; is_digit(*at); at++) *number = *number * 10 + (*at - '0');
    return at;
}

/* Goes through the separators, newlines and quotation marks of a text, 64 bytes at a time. So where
 * a cell starts does not wait on the reading of the one before. */
typedef struct {
    const uint8_t *block, *end;
    uint64_t marks; /* a bit for each in the block that is still to come */
    uint8_t separator;
} Marks;

static inline uint64_t marks_in(const uint8_t *block, const uint8_t *end, uint8_t separator) {
    uint64_t marks = 0;
#if defined(__AVX2__)
    if (end - block >= 64) {
        for (int at = 0; at < 64; at += 32) {
            __m256i bytes = LOAD32(block + at);
            __m256i is_mark = _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8(separator)) |
                              _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8('\n')) |
                              _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8('"'));
            marks |= (uint64_t)(uint32_t)_mm256_movemask_epi8(is_mark) << at;
        }
        return marks;
    }
#endif
    for (int at = 0; at < 64 && at < end - block; at++)
        marks |= (uint64_t)(block[at] == separator || block[at] == '\n' || block[at] == '"') << at;
    return marks;
}

static inline Marks marks_of(const uint8_t *text, const uint8_t *end, uint8_t separator) {
    return (Marks){text, end, marks_in(text, end, separator), separator};
}

/* There must be one more, as there is up to the newline with which the text ends. */
static inline const uint8_t *next_mark(Marks *all) {
    while (!all->marks) all->marks = marks_in(all->block += 64, all->end, all->separator);
    const uint8_t *mark = all->block + __builtin_ctzll(all->marks);
    all->marks &= all->marks - 1;
    return mark;
}

/* Read the number at `at`, and return its end; or NULL if there is none that is sure to be right.
 * `powers` points at 10^0 among those from -LARGEST_POWER up. The text ends with a newline. */
static inline const uint8_t *read_decimal(const uint8_t *at, const uint8_t *end, uint8_t mark,
                                          const dd *powers, double *value, bool *has_mark) {
    bool is_negative = *at == '-';
    at += is_negative | (*at == '+');
    const uint8_t *first = at;
    uint64_t number = 0;
    at = append_digits(at, end, &number);
    ptrdiff_t digits = at - first, power = 0;
    if (*at == mark) {
        const uint8_t *fraction = at + 1;
        at = append_digits(fraction, end, &number);
        power = fraction - at;
        digits -= power;
        *has_mark = true;
    }
    if (!digits) return NULL;
    if (digits > MOST_DIGITS) { /* leading zeros do not count */
        for (; *first == '0' || *first == mark; first++) digits -= *first == '0';
        if (digits > MOST_DIGITS) return NULL;
    }
    if ((*at | 0x20) == 'e') {
        bool is_down = *++at == '-';
        at += is_down | (*at == '+');
        if (!is_digit(*at)) return NULL;
        int exponent = 0;
        for (; is_digit(*at) && exponent < 1000; at++) exponent = exponent * 10 + (*at - '0');
        power += is_down ? -exponent : exponent;
    }
    if (power < -LARGEST_POWER || power > LARGEST_POWER) return NULL;

    double sign = 1 - 2 * is_negative;
    if (digits <= EXACT_DIGITS && power <= 0 && power >= -EXACT_POWER) { /* one rounding */
        *value = sign * (power ? (int64_t)number / powers[-power].hi : (int64_t)number);
        return at;
    }
    double high = number, low = (int64_t)(number - (uint64_t)high);
    dd ten = powers[power];
    double product = high * ten.hi;
    double rest = product_error(high, ten.hi, product) + (high * ten.lo + low * ten.hi);
    double nearest = product + rest * (1 + 0x1p-36);
    *value = sign * nearest;
    return nearest == product + rest * (1 - 0x1p-36) ? at : NULL;
}
