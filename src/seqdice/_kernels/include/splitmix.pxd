"""SplitMix64 (Steele, Lea and Flood, 2014). The state is one counter, which the caller seeds."""

from libc.stdint cimport uint64_t


cdef inline uint64_t mix(uint64_t x) noexcept nogil:
    """A one-to-one scrambling, in which each bit of x affects every bit of the result."""
    x = (x ^ (x >> 30)) * 0xBF58476D1CE4E5B9ULL
    x = (x ^ (x >> 27)) * 0x94D049BB133111EBULL
    return x ^ (x >> 31)


cdef inline double uniform(uint64_t *state) noexcept nogil:
    """Advance the state, and return a draw from [0, 1): 53 random bits over 2⁵³."""
    state[0] += 0x9E3779B97F4A7C15ULL
    return <long long>(mix(state[0]) >> 11) * (1.0 / 9007199254740992.0)
