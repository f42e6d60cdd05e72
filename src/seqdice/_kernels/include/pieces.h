/* The recursions of a hidden Markov model, on a piece of sequence in each vector lane.
 *
 * There are n states. With `best` the weights are logarithms and the maximum stands for the sum, as
 * Viterbi's algorithm needs; otherwise they are probabilities. A lane never affects another.
 */
#include <float.h>
#include <math.h>
#ifdef __AVX2__
#include <immintrin.h>
#endif

#include "lanes.h"

#define MOST_STATES 8

typedef int64_t Integers __attribute__((vector_size(8 * LANES)));

/* The pieces that run together, shortest first. A lane runs on past the end of its piece, on
 * whatever slots lie there, and what it then computes is ignored. */
typedef struct {
    ptrdiff_t used;            /* lanes */
    ptrdiff_t lengths[LANES];  /* of the pieces */
    ptrdiff_t stride;          /* between the lanes' rows of slots */
    const int32_t *slots;      /* (LANES, stride) */
    const double *transitions; /* (n, n) */
    const double *emissions;   /* (slots, n) */
    ptrdiff_t rescaling_mask;  /* weights are rescaled at positions that have none of these bits */
} Group;

INLINE Doubles spread(double value) { return value - (Doubles){0}; }

INLINE Doubles larger(Doubles a, Doubles b) {
    for (int lane = 0; lane < LANES; lane++) a[lane] = a[lane] > b[lane] ? a[lane] : b[lane];
    return a;
}

INLINE Doubles times(Doubles a, Doubles b, int best) { return best ? a + b : a * b; }

/* sum + a · b. */
INLINE Doubles add_product(Doubles sum, Doubles a, Doubles b, int best) {
    if (best) return larger(sum, a + b);
#if defined(__AVX512F__)
    return _mm512_fmadd_pd(a, b, sum);
#elif defined(__AVX2__)
    return _mm256_fmadd_pd(a, b, sum);
#else
    return sum + a * b;
#endif
}

/* Weigh each of several rows of n weights by the letters at position t. */
INLINE void emit(const Group *group, ptrdiff_t t, Doubles *weights, int rows, int n, int best) {
    for (int i = 0; i < n; i++) {
        Doubles emission = {0};
        for (int lane = 0; lane < LANES; lane++)
            emission[lane] = group->emissions[(ptrdiff_t)group->slots[lane * group->stride + t] * n + i];
        for (int row = 0; row < rows; row++)
            weights[row * n + i] = times(weights[row * n + i], emission, best);
    }
}

/* Multiply a row of n weights by a matrix. */
INLINE void move(Doubles *weights, const Doubles *matrix, int n, int best) {
    Doubles moved[MOST_STATES];
    for (int j = 0; j < n; j++) {
        moved[j] = times(weights[0], matrix[j], best);
        for (int i = 1; i < n; i++)
            moved[j] = add_product(moved[j], weights[i], matrix[i * n + j], best);
    }
    for (int j = 0; j < n; j++) weights[j] = moved[j];
}

/* Divide the weights by the power of 2 that brings their sum to between 1 and 2, and return its
 * exponent. That rounds nothing, so it does not matter when it is done. Zeros stay zeros. */
INLINE Integers rescale(Doubles *weights, int count) {
    Doubles total = weights[0];
    for (int i = 1; i < count; i++) total += weights[i];
    Integers biased_exponent = (Integers)total >> 52;
    Doubles factor = (Doubles)((2046 - biased_exponent) << 52);
    for (int i = 0; i < count; i++) weights[i] *= factor;
    return biased_exponent - 1023;
}

/* Each piece's transfer matrix, (lane, n, n): the weight of its letters and of ending in the
 * column's state, given the row's state at its first letter. It is to be multiplied by 2 to the
 * power `exponents[lane]`. */
INLINE void transfer_lanes(const Group *group, double *matrices, int64_t *exponents, int n, int best) {
    Doubles transitions[MOST_STATES * MOST_STATES], product[MOST_STATES * MOST_STATES];
    Integers exponent = {0};
    for (int i = 0; i < n * n; i++) {
        int is_diagonal = i % (n + 1) == 0;
        transitions[i] = spread(group->transitions[i]);
        product[i] = spread(best ? (is_diagonal ? 0 : -INFINITY) : is_diagonal);
    }
    emit(group, 0, product, n, n, best);
    for (ptrdiff_t lane = 0, t = 1; lane < group->used; lane++) {
        for (; t < group->lengths[lane]; t++) {
            for (int row = 0; row < n; row++) move(product + row * n, transitions, n, best);
            emit(group, t, product, n, n, best);
            if (!best && !(t & group->rescaling_mask)) exponent += rescale(product, n * n);
        }
        for (int i = 0; i < n * n; i++) {
            Doubles copy = product[i]; /* so that the product itself can stay in registers */
            matrices[lane * n * n + i] = copy[lane];
        }
        exponents[lane] = exponent[lane];
    }
}

/* From the weights of the states before each piece's first letter, (n, LANES), the forward weights
 * at every position, (stride, n, LANES). Each position's are right up to a factor. */
INLINE void forward_lanes(const Group *group, const double *entries, double *alphas, int n, int best) {
    Doubles transitions[MOST_STATES * MOST_STATES], alpha[MOST_STATES];
    for (int i = 0; i < n * n; i++) transitions[i] = spread(group->transitions[i]);
    for (int i = 0; i < n; i++) alpha[i] = ((const Doubles *)entries)[i];
    for (ptrdiff_t t = 0, longest = group->lengths[group->used - 1]; t < longest; t++) {
        emit(group, t, alpha, 1, n, best);
        if (!best && !(t & group->rescaling_mask)) rescale(alpha, n);
        for (int i = 0; i < n; i++) ((Doubles *)alphas)[t * n + i] = alpha[i];
        move(alpha, transitions, n, best);
    }
}

/* Turn the forward weights into posterior probabilities. `exits`, (n, LANES), has the weight of the
 * rest of the record, given the state at a piece's last letter. With `counts_switches`, the
 * expected transitions inside the pieces are added to `switches`, (n, n). */
INLINE void backward_lanes(const Group *group, const double *exits, double *alphas, double *switches,
                           int n, int counts_switches) {
    /* At position t, `beta` has the weight of the letters after it, given the state there, and
     * `behind` the same given the state at t + 1. Both are 0 in a lane whose piece has ended. */
    Doubles beta[MOST_STATES], behind[MOST_STATES];
    Doubles reversed[MOST_STATES * MOST_STATES], pairs[MOST_STATES * MOST_STATES];
    for (int i = 0; i < n; i++) {
        beta[i] = behind[i] = spread(0);
        for (int j = 0; j < n; j++) {
            reversed[j * n + i] = spread(group->transitions[i * n + j]);
            pairs[i * n + j] = spread(0);
        }
    }
    for (ptrdiff_t lane = group->used - 1; lane >= 0; lane--) {
        Doubles only_this = spread(0);
        only_this[lane] = 1;
        for (int i = 0; i < n; i++) beta[i] += only_this * ((const Doubles *)exits)[i];
        ptrdiff_t shorter = lane ? group->lengths[lane - 1] : 0;
        for (ptrdiff_t t = group->lengths[lane] - 1; t >= shorter; t--) {
            Doubles *alpha = (Doubles *)alphas + t * n, total = alpha[0] * beta[0];
            for (int i = 1; i < n; i++) total += alpha[i] * beta[i];
            Doubles normaliser = 1 / larger(total, spread(1024 * DBL_MIN));
            for (int i = 0; i < n; i++) {
                Doubles weight = alpha[i] * normaliser;
                for (int j = 0; counts_switches && j < n; j++)
                    pairs[i * n + j] = add_product(pairs[i * n + j], weight, behind[j], 0);
                alpha[i] = weight * beta[i];
            }
            emit(group, t, beta, 1, n, 0);
            if (!(t & group->rescaling_mask)) rescale(beta, n);
            for (int i = 0; i < n; i++) behind[i] = beta[i];
            move(beta, reversed, n, 0);
        }
    }
    for (int i = 0; counts_switches && i < n * n; i++)
        for (int lane = 0; lane < LANES; lane++) switches[i] += pairs[i][lane] * group->transitions[i];
}

/* Run a statement in which `n` is a constant, so that each number of states has loops of its own. */
#define WITH_CONSTANT(states, statement)                   \
    switch (states) {                                      \
        case 1: { enum { n = 1 }; statement; break; }      \
        case 2: { enum { n = 2 }; statement; break; }      \
        case 3: { enum { n = 3 }; statement; break; }      \
        case 4: { enum { n = 4 }; statement; break; }      \
        case 5: { enum { n = 5 }; statement; break; }      \
        case 6: { enum { n = 6 }; statement; break; }      \
        case 7: { enum { n = 7 }; statement; break; }      \
        default: { enum { n = MOST_STATES }; statement; }  \
    }

/* The three above, for any number of states up to MOST_STATES. */

static void run_transfer(const Group *group, double *matrices, int64_t *exponents, int states, int best) {
    if (best) WITH_CONSTANT(states, transfer_lanes(group, matrices, exponents, n, 1))
    else WITH_CONSTANT(states, transfer_lanes(group, matrices, exponents, n, 0))
}

static void run_forward(const Group *group, const double *entries, double *alphas, int states, int best) {
    if (best) WITH_CONSTANT(states, forward_lanes(group, entries, alphas, n, 1))
    else WITH_CONSTANT(states, forward_lanes(group, entries, alphas, n, 0))
}

static void run_backward(const Group *group, const double *exits, double *alphas, double *switches, int states) {
    if (switches) WITH_CONSTANT(states, backward_lanes(group, exits, alphas, switches, n, 1))
    else WITH_CONSTANT(states, backward_lanes(group, exits, alphas, NULL, n, 0))
}
