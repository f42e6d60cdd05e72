"""Which instruction levels this processor can run. The features match meson.build's flags."""

cdef extern from *:
    """
    #if defined(__x86_64__)
    #define HAS __builtin_cpu_supports
    #define HAS_AVX2 (HAS("avx2") && HAS("fma") && HAS("bmi") && HAS("bmi2") && HAS("popcnt"))
    #define HAS_AVX512 (HAS_AVX2 && HAS("avx512f") && HAS("avx512bw") && HAS("avx512dq") && \
                        HAS("avx512vl") && HAS("avx512vbmi") && HAS("avx512vbmi2"))
    #else
    #define HAS_AVX2 0
    #define HAS_AVX512 0
    #endif
    """
    const bint HAS_AVX2, HAS_AVX512


def supported_levels():
    """The names of the instruction levels that this processor can run, slowest first."""
    usable = {"portable": True, "avx2": HAS_AVX2, "avx512": HAS_AVX512}
    return [level for level in usable if usable[level]]
