"""How many words each pair of samples shares, from one pass over the words of all.

Equal words are found by hashing, in stretches of keys that fit the cache. A word that s of the N
samples have then adds 1 for each of s²/2 pairs. Among many strains of one species s is near N, so
such a word becomes a column of bits instead, and a pair's count is of the bits in both its rows:

                 words →
    sample 0     1 1 0 1 1 1 ...
    sample 1     1 0 1 1 1 1 ...      N²/2 operations for each 64 words
"""

from libc.stdint cimport int64_t, uint32_t, uint64_t
from libc.string cimport memset

from keys cimport Key
from simd cimport count_bits, leading_zeros

cdef enum:
    IN_CACHE = 1 << 13  # words

cdef struct Pairs:
    Py_ssize_t samples
    int64_t *shared  # [first sample, a later one]
    uint64_t *bits  # [sample, lane of 64 columns]
    Py_ssize_t lanes, columns  # that there is room for; that are in use


cdef void add_columns(Pairs *pairs) noexcept nogil:
    """Add the columns of bits to the counts, and clear them."""
    cdef Py_ssize_t first, second, lane, used = (pairs.columns + 63) // 64, n = pairs.samples
    cdef const uint64_t *ours
    cdef const uint64_t *theirs
    cdef int64_t both
    for first in range(n if used else 0):
        ours = pairs.bits + first * pairs.lanes
        for second in range(first + 1, n):
            theirs = pairs.bits + second * pairs.lanes
            both = 0
            for lane in range(used):
                both += count_bits(ours[lane] & theirs[lane])
            pairs.shared[first * n + second] += both
    memset(pairs.bits, 0, 8 * n * pairs.lanes)
    pairs.columns = 0


cdef inline void add_word(Pairs *pairs, const uint32_t *owners, Py_ssize_t s) noexcept nogil:
    """Count a word that s samples have. `owners` lists them, the last first."""
    cdef Py_ssize_t i, j, n = pairs.samples
    if 64 * (s - 1) * (s - 1) < n * n:  # where the two ways cost about the same
        for i in range(1, s):
            for j in range(i):
                pairs.shared[owners[i] * n + owners[j]] += 1
        return
    for i in range(s):
        pairs.bits[owners[i] * pairs.lanes + (pairs.columns >> 6)] |= 1ULL << (pairs.columns & 63)
    pairs.columns += 1
    if pairs.columns == 64 * pairs.lanes:
        add_columns(pairs)


cdef inline void link_equal_keys(
    const Key *keys, Py_ssize_t n, uint32_t *earlier, uint32_t *slots
) noexcept nogil:
    """Give each key the place of the last equal one before it, counted from 1, or else 0."""
    cdef int shift = leading_zeros(2 * n)  # for more than 2n slots, and at most 4n
    cdef uint64_t slot, last_slot = (~<uint64_t>0) >> shift
    cdef Py_ssize_t i
    memset(slots, 0, 4 * (last_slot + 1))
    for i in range(n):
        slot = (keys[i] * 0x9E3779B97F4A7C15ULL) >> shift
        while slots[slot] and keys[slots[slot] - 1] != keys[i]:
            slot = (slot + 1) & last_slot
        earlier[i] = slots[slot]
        slots[slot] = i + 1


def add_shared_words(
    const Key[::1] keys, int64_t[::1] starts, const int64_t[::1] stops, Key lowest, Key highest,
    int64_t[:, ::1] shared, uint64_t[:, ::1] bits, Key[::1] stretch, uint32_t[::1] scratch,
):
    """Count, for each pair of samples, the keys that both have.

    Parameters
    ----------
    keys : input, (n,)
        The distinct keys of each sample in order, one sample after another. n is from 1 to 2³⁰.
    starts : input and scratch, (N,)
    stops : input, (N,)
        The ends of each sample's keys.
    lowest, highest : int
        The ends of a range that has all the keys, and fewer than 2⁶⁴ in all.
    shared : input and output, (N, N)
        Added to, above the diagonal.
    bits : scratch, (N, lanes)
        Zeros, before and after.
    stretch : scratch, (n,)
    scratch : scratch, (6n + N,)
    """
    cdef Py_ssize_t n = keys.shape[0], samples = starts.shape[0], sample, size, i, at, s
    cdef Pairs pairs = Pairs(samples, &shared[0, 0], &bits[0, 0], bits.shape[1], 0)
    cdef uint32_t *owners = &scratch[0]  # of the word in hand
    cdef uint32_t *owner_of = owners + samples  # each key of the stretch
    cdef uint32_t *earlier = owner_of + n
    cdef uint32_t *slots = earlier + n
    cdef Key last, step = (highest - lowest) // <Key>(1 + n // max(IN_CACHE, 32 * samples))
    with nogil:
        while True:
            last = lowest + min(step, highest - lowest)
            size = 0
            for sample in range(samples):
                at = starts[sample]
                while at < stops[sample] and keys[at] <= last:
                    stretch[size], owner_of[size] = keys[at], sample
                    size, at = size + 1, at + 1
                starts[sample] = at
            if size:
                link_equal_keys(&stretch[0], size, earlier, slots)
            for i in range(size - 1, 0, -1):
                if earlier[i]:  # follow the links, and clear them so that the word counts once
                    s, at = 0, i + 1
                    while at:
                        owners[s] = owner_of[at - 1]
                        s += 1
                        earlier[at - 1], at = 0, earlier[at - 1]
                    add_word(&pairs, owners, s)
            if last == highest:
                break
            lowest = last + 1
        add_columns(&pairs)
