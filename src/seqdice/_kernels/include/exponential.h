/* An exponential that compilers can vectorise, which the C library's is not. */
#include <stdint.h>
#include <string.h>

/* eˣ for x ≤ 0, to 1e-15. Below −700 it gives e⁻⁷⁰⁰.
 *
 * With x = twos · ln 2 + r and `twos` whole, it is 2^twos times the Taylor series of eʳ. */
static inline double exp_below_zero(double x) {
    const double rounder = 0x1.8p52; /* adding it leaves the nearest integer in the low bits */
    x = x < -700 ? -700 : x;
    /* The constants are 1 / ln 2, and then ln 2 as a high and a low part. */
    double shifted = x * 1.4426950408889634 + rounder, twos = shifted - rounder;
    double r = x - twos * 6.93147180369123816490e-01 - twos * 1.90821492927058770002e-10;
    double r2 = r * r, r4 = r2 * r2;
    double low = 1 + r + r2 * (1 / 2. + r * (1 / 6.));
    double middle = 1 / 24. + r * (1 / 120.) + r2 * (1 / 720. + r * (1 / 5040.));
    double high = 1 / 40320. + r * (1 / 362880.) +
                  r2 * (1 / 3628800. + r * (1 / 39916800.) + r2 * (1 / 479001600.));
    double series = low + r4 * (middle + r4 * high), power;
    uint64_t bits;
    memcpy(&bits, &shifted, 8);
    bits = (bits + 1023) << 52; /* twos, with its bias, as the exponent field of a double */
    memcpy(&power, &bits, 8);
    return series * power;
}
