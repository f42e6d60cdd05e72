"""Looking up many words in a table that is far larger than the cache.

The table is hashed, since real words crowd together in alphabet order. Each prefix has a *region*
of cache lines, and a word's hash chooses one of those. A line has 8 slots, which fill from the
left. If it is full, the word goes to the next, and from the region's last to its first.

    slot    | the key's suffix: `shift` bits | its count, capped: the other bits |      0 if empty

So a lookup mostly waits for memory once. Its line is asked for some words ahead, which lets the
waits of many words overlap.
"""

from libc.stdint cimport int64_t, uint8_t, uint64_t

from keys cimport Key
from simd cimport prefetch, unlikely

cdef enum:
    SLOTS = 8
    AHEAD = 16  # words


cdef inline int64_t home_of(Key key, const int64_t *region) noexcept nogil:
    """The first line to try. `region` has the region's first line and its end."""
    cdef uint64_t hashed = (key ^ key >> 29) * 0x9E3779B97F4A7C15ULL >> 32
    return region[0] + <int64_t>(hashed * <uint64_t>(region[1] - region[0]) >> 32)


cdef inline int64_t line_after(int64_t line, const int64_t *region) noexcept nogil:
    return line + 1 if line + 1 < region[1] else region[0]


cdef inline uint64_t count_in(const uint64_t *line, uint64_t suffix, uint64_t cap) noexcept nogil:
    """With no branch. Less `suffix` + 1, only the word's own slot is below `cap`: others wrap."""
    cdef uint64_t least = cap
    cdef int slot
    for slot in range(SLOTS):
        least = min(least, line[slot] - suffix - 1)
    return (least + 1) & cap


def enter(
    const Key[::1] keys, const uint64_t[::1] counts, int shift, const int64_t[::1] region,
    uint64_t[:, ::1] lines, uint8_t[::1] filled,
):
    """Put some words of one prefix into its region, which must keep a slot empty.

    Parameters
    ----------
    keys, counts : input, (n,)
        Keys that are not in the table yet, and their counts, which are above 0.
    shift : int
        The bits in a suffix, below 64.
    region : input, (2,)
        Its first line and its end, fewer than 2³² apart.
    lines : input and output, (all lines, 8)
        Zeros at first.
    filled : input and output, (lines of the region,)
        How many slots each has in use.
    """
    cdef int count_bits = 64 - max(1, shift)
    cdef uint64_t cap = (1ULL << count_bits) - 1
    cdef int64_t line, first = region[0]
    cdef Py_ssize_t i
    with nogil:
        for i in range(keys.shape[0]):
            line = home_of(keys[i], &region[0])
            while filled[line - first] == SLOTS:
                line = line_after(line, &region[0])
            lines[line, filled[line - first]] = keys[i] << count_bits | min(counts[i], cap)
            filled[line - first] += 1


def look_up(
    const Key[::1] keys, int shift, const int64_t[::1] regions, const uint64_t[:, ::1] lines,
    uint64_t[::1] counts,
):
    """Find the capped count of each key, which is 0 if the table lacks it.

    Parameters
    ----------
    keys : input, (n,)
        In any order; at least one.
    shift, lines
        As for `enter`.
    regions : input, (prefixes + 1,)
        The first line of each, and the end of the last.
    counts : output, (n,)
    """
    cdef const Key *wanted = &keys[0]
    cdef const uint64_t *table = &lines[0, 0]
    cdef const int64_t *edges = &regions[0]
    cdef const uint64_t *coming
    cdef uint64_t *out = &counts[0]  # which has each word's home until it gets the count
    cdef int count_bits = 64 - max(1, shift)
    cdef uint64_t cap = (1ULL << count_bits) - 1, count
    cdef int64_t line
    cdef Py_ssize_t i, n = keys.shape[0]
    with nogil:
        for i in range(n):
            out[i] = home_of(wanted[i], edges + (wanted[i] >> shift))
        for i in range(n):
            if i + 2 * AHEAD < n:
                prefetch(table + SLOTS * out[i + 2 * AHEAD])
                coming = table + SLOTS * out[i + AHEAD]
                prefetch(coming + SLOTS * (coming[SLOTS - 1] != 0))  # the next, if this is full
            line = out[i]
            count = count_in(table + SLOTS * line, wanted[i] << count_bits, cap)
            while unlikely((count == 0) & (table[SLOTS * line + SLOTS - 1] != 0)):
                line = line_after(line, edges + (wanted[i] >> shift))
                count = count_in(table + SLOTS * line, wanted[i] << count_bits, cap)
            out[i] = count


def count_found(const uint64_t[::1] counts, const int64_t[::1] edges, int64_t[::1] found):
    """Count the counts above 0 in each row.

    Parameters
    ----------
    counts : input, (n,)
    edges : input, (rows + 1,)
        Where each row starts, and the last one ends.
    found : output, (rows,)
    """
    cdef Py_ssize_t row, i
    cdef int64_t total
    with nogil:
        for row in range(found.shape[0]):
            total = 0
            for i in range(edges[row], edges[row + 1]):
                total += counts[i] != 0
            found[row] = total
