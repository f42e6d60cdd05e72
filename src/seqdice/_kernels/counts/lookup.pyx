"""Looking up many words in a table that is far larger than the cache.

The table is a sorted array of *entries*: a key's low bits, and below them `count_bits` of count.
The key's other bits are its *cell*, key >> shift, which has a few entries:

    starts    | 0 | 2 | 2 | 5 |              where each cell's entries start
    entries   | a   a | c   c   c | spare    cell b is empty

A lookup thus waits for memory twice. Both places are asked for some words ahead, so the waits of
many words overlap.
"""

from libc.stdint cimport int64_t, uint64_t

from keys cimport Key
from simd cimport prefetch

cdef enum:
    AHEAD = 24  # words, for each of the two waits
    HALVINGS = 3  # are made for every word, needed or not, which spares a mispredicted branch


def enter(
    const Key[::1] keys, const uint64_t[::1] counts, int shift, int count_bits,
    uint64_t[::1] entries, int64_t[::1] sizes,
):
    """Write the entries of some words, and count them into their cells.

    Parameters
    ----------
    keys, counts : input, (n,)
        Distinct keys in order, and their counts. One that does not fit is capped.
    shift, count_bits : int
        Each is below 64, and together they are at most 64.
    entries : output, (n,) or longer
    sizes : input and output, (cells,)
        Added to.
    """
    cdef uint64_t cap = (1ULL << count_bits) - 1
    cdef Py_ssize_t i
    with nogil:
        for i in range(keys.shape[0]):
            entries[i] = keys[i] << count_bits | min(counts[i], cap)
            sizes[keys[i] >> shift] += 1


def look_up(
    const Key[::1] keys, int shift, int count_bits, const uint64_t[::1] entries,
    const int64_t[::1] starts, uint64_t[::1] counts,
):
    """Find the count of each key, which is 0 if the table lacks it.

    Parameters
    ----------
    keys : input, (n,)
        In any order; at least one.
    shift, count_bits : int
        As for `enter`.
    entries : input, (words + 1,)
        The last is spare.
    starts : input, (cells + 1,)
    counts : output, (n,)
    """
    cdef const Key *wanted = &keys[0]
    cdef const uint64_t *table = &entries[0]
    cdef const int64_t *cells = &starts[0]
    cdef const int64_t *cell
    cdef const uint64_t *at
    cdef uint64_t *out = &counts[0]
    cdef uint64_t cap = (1ULL << count_bits) - 1, ceiling, size, half, is_found
    cdef Py_ssize_t i, _, n = keys.shape[0]
    with nogil:
        for i in range(n):
            if i + 2 * AHEAD < n:
                prefetch(cells + (wanted[i + 2 * AHEAD] >> shift))
                cell = cells + (wanted[i + AHEAD] >> shift)
                prefetch(table + cell[0])
                prefetch(table + cell[1] - 1)
            cell = cells + (wanted[i] >> shift)
            at, size = table + cell[0], cell[1] - cell[0]
            ceiling = wanted[i] << count_bits | cap  # no entry of this key is above it
            # A binary search. If the key is in the table, it stays among the `size` from `at` on.
            while size > (1 << HALVINGS):
                half = size >> 1
                at, size = at + (half & -<uint64_t>(at[half] <= ceiling)), size - half
            for _ in range(HALVINGS):
                half = size >> 1
                at, size = at + (half & -<uint64_t>(at[half] <= ceiling)), size - half
            is_found = size & ((at[0] | cap) == ceiling)  # `size` is now 1, or 0 for an empty cell
            out[i] = at[0] & cap & -is_found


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
