/* A record's best window under 16 motifs at once, on two strands, with 16 bits for each. */
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* Compilers make slow code of a vector that is wider than the registers. */
#if defined(__AVX2__)
#define SHORTS 16
#else
#define SHORTS 8
#endif
typedef int16_t Shorts __attribute__((vector_size(2 * SHORTS)));

static inline Shorts load_shorts(const int16_t *from) {
    Shorts loaded;
    memcpy(&loaded, from, sizeof loaded);
    return loaded;
}

static inline Shorts either(Shorts mask, Shorts if_set, Shorts if_clear) {
    return (mask & if_set) | (~mask & if_clear);
}

/* Write each motif's least loss over n windows, and the tag of the first window that has it.
 * `table` has the shape (groups, words, 2 strands, 16 motifs). keys[i] is the key of the `length`
 * letters from position i on. Without windows, the loss is INT16_MAX. */
static inline void best_window(const int16_t *table, size_t groups, size_t words, size_t length,
                               const uint16_t *keys, const int32_t *starts, const int16_t *tags,
                               size_t n, int16_t *losses, int16_t *best_tags) {
    for (size_t part = 0; part < 16; part += SHORTS) {
        Shorts zero = {0}, least = zero + INT16_MAX, tag = zero;
        for (size_t i = 0; i < n; i++) {
            const uint16_t *key = keys + starts[i];
            Shorts plus = zero, minus = zero;
            for (size_t group = 0; group < groups; group++) {
                const int16_t *row = table + 32 * (group * words + key[group * length]) + part;
                plus += load_shorts(row);
                minus += load_shorts(row + 16);
            }
            Shorts loss = either(plus < minus, plus, minus), is_better = loss < least;
            least = either(is_better, loss, least);
            tag = either(is_better, zero + tags[i], tag);
        }
        memcpy(losses + part, &least, sizeof least);
        memcpy(best_tags + part, &tag, sizeof tag);
    }
}
