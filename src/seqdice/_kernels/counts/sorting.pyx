"""Counting words that are too long for a table: list them, sort them, and collapse the repeats.

A key is split into a *prefix*, key >> shift, and a *suffix*, its low `shift` bits. Keys wait in
memory by prefix, so only their suffixes are stored, in 32 bits where those are enough.
"""

from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t, uintptr_t
from libc.string cimport memcpy, memset

from simd cimport leading_breaks, leading_letters, prefetch

cdef enum:  # in the order of seqdice.words.Strand
    FORWARD, CANONICAL, BOTH

cdef enum:
    DIGIT_BITS = 11  # the most that one pass sorts by
    SHORT = 20  # so few keys are sorted by insertion
    IN_CACHE = 1 << 16  # keys

ctypedef fused suffix:
    uint32_t
    uint64_t


cdef inline uint64_t *list_run(
    const uint8_t *run, Py_ssize_t length, int k, uint64_t size, int strand, uint64_t *out
) noexcept nogil:
    """Write the keys of a run of at least k letters at `out`, and return their end."""
    cdef uint64_t key = 0, other = 0, leading = 1, mask
    cdef Py_ssize_t i
    cdef int top = 2 * k - 2  # the shift of a word's first letter
    if size != 4:
        for i in range(k - 1):
            key = key * size + run[i]
            leading *= size
        for i in range(k - 1, length):
            out[i - k + 1] = key = key * size + run[i]
            key -= run[i - k + 1] * leading
        return out + length - k + 1

    mask = (~<uint64_t>0) >> (62 - top)  # the low 2k bits, even for k = 32
    for i in range(length):
        key = 4 * key + run[i]
        other = (other >> 2) | (<uint64_t>(3 - run[i]) << top)  # the reverse complement
        if i >= k - 1:
            out[0] = min(key & mask, other) if strand == CANONICAL else key & mask
            out += 1
            if strand == BOTH:
                out[0] = other
                out += 1
    return out


cdef Py_ssize_t list_span(
    const uint8_t *codes, Py_ssize_t n, int k, uint64_t size, int strand, uint64_t *keys
) noexcept nogil:
    """Write the keys of every run in n codes, and return how many there are."""
    cdef uint64_t *out = keys
    cdef Py_ssize_t at = 0, length
    while at < n:
        length = leading_letters(codes + at, n - at)
        if length >= k and strand == FORWARD:  # constants, so that each gets its own loop
            out = list_run(codes + at, length, k, size, FORWARD, out)
        elif length >= k and strand == CANONICAL:
            out = list_run(codes + at, length, k, size, CANONICAL, out)
        elif length >= k:
            out = list_run(codes + at, length, k, size, BOTH, out)
        at += length
        at += leading_breaks(codes + at, n - at)
    return out - keys


def list_words(
    const uint8_t[::1] codes, int k, uint64_t size, int strand, uint64_t[::1] keys, int shift,
    int64_t[::1] sizes,
):
    """List the key of every word in a block, and return how many there are.

    Parameters
    ----------
    codes : input, (n,)
        A block, which is not empty.
    k, size : int
        The length of a word and the number of letters, A, with Aᵏ ≤ 2⁶⁴.
    strand : int
        FORWARD, or if A is 4, CANONICAL or BOTH.
    keys : output, (n,) or longer, and twice that for BOTH
        The keys, in the order of the block.
    shift : int
        The bits in a suffix.
    sizes : input and output, (prefixes,)
        The number of keys with each prefix is added to it.
    """
    cdef Py_ssize_t n, i
    with nogil:
        n = list_span(&codes[0], codes.shape[0], k, size, strand, &keys[0])
        for i in range(n):
            sizes[keys[i] >> shift] += 1
    return n


def scatter(const uint64_t[::1] keys, int shift, uintptr_t[::1] cursors, suffix[::1] kind):
    """Store the suffix of each key in the memory of its prefix.

    Parameters
    ----------
    keys : input, (n,)
        The keys, in any order.
    shift : int
        The bits in a suffix.
    cursors : input and output, (prefixes,)
        The address at which each prefix's next suffix goes. The caller owns that memory, and has
        made room for the `sizes` of `list_words`.
    kind : any array of uint32 or uint64
        Never read. Its type is that of a stored suffix.
    """
    cdef Py_ssize_t i
    cdef suffix *place
    with nogil:
        for i in range(keys.shape[0]):
            place = <suffix *>cursors[keys[i] >> shift]
            cursors[keys[i] >> shift] = <uintptr_t>(place + 1)
            place[0] = <suffix>keys[i]


def gather(
    const uintptr_t[:] addresses, const int64_t[:] sizes, uint64_t prefix, uint64_t[::1] keys,
    suffix[::1] kind,
):
    """Collect the keys of one prefix from the stretches of memory that `scatter` filled.

    Parameters
    ----------
    addresses, sizes : input, (stretches,)
        Where each stretch starts, and how many suffixes it has. The caller keeps that memory alive.
    prefix : int
        The prefix, already shifted left into its place in a key.
    keys : output, (Σ sizes,)
        The keys, stretch after stretch.
    kind : any array of uint32 or uint64
        Never read. Its type is that of a stored suffix.
    """
    cdef uint64_t *out = &keys[0]
    cdef const suffix *stored
    cdef Py_ssize_t stretch, i, size
    with nogil:
        for stretch in range(sizes.shape[0]):
            stored, size = <const suffix *>addresses[stretch], sizes[stretch]
            for i in range(size):
                out[i] = prefix | stored[i]
            out += size


cdef inline void insertion_sort(uint64_t *keys, Py_ssize_t n) noexcept nogil:
    """Sort a few keys in place."""
    cdef Py_ssize_t i, j
    cdef uint64_t key
    for i in range(1, n):
        key, j = keys[i], i
        while j and keys[j - 1] > key:
            keys[j] = keys[j - 1]
            j -= 1
        keys[j] = key


cdef void split_and_sort(uint64_t *keys, uint64_t *spare, Py_ssize_t n, int bits) noexcept nogil:
    """Do the job of `radix_sort` by dividing on a few top bits, into buckets that fit the cache."""
    cdef uint32_t ends[1 << DIGIT_BITS]
    cdef int digit = 1, shift
    cdef uint64_t mask, key
    cdef Py_ssize_t i, start = 0
    while digit < min(DIGIT_BITS, bits) and (n >> digit) > IN_CACHE // 8:
        digit += 1
    shift = bits - digit
    mask = (1 << digit) - 1
    memset(ends, 0, sizeof(uint32_t) << digit)
    for i in range(n):
        ends[(keys[i] >> shift) & mask] += 1
    for i in range(1 << digit):  # sizes become starts, which the next loop advances to the ends
        ends[i], start = start, start + ends[i]
    for i in range(n):
        key = keys[i]
        spare[ends[(key >> shift) & mask]] = key
        prefetch(spare + ends[(key >> shift) & mask] + 16)
        ends[(key >> shift) & mask] += 1
    start = 0
    for i in range(1 << digit):
        n = ends[i] - start
        radix_sort(spare + start, keys + start, n, shift)
        memcpy(keys + start, spare + start, 8 * n)
        start += n


cdef void radix_sort(uint64_t *keys, uint64_t *spare, Py_ssize_t n, int bits) noexcept nogil:
    """Sort keys that agree above their low `bits`. `spare` is scratch space for n more.

    Two passes, on the low digit and then the high, order them by enough top bits to leave few ties.
    Each tie is then sorted in turn.

        | the same in all | high digit | low digit | `shift` bits, left to the ties |
    """
    cdef uint32_t low[1 << DIGIT_BITS]
    cdef uint32_t high[1 << DIGIT_BITS]
    cdef int digit = 4, shift
    cdef uint64_t mask, key, differing = 0
    cdef uint32_t low_total = 0, high_total = 0
    cdef Py_ssize_t i, start
    if n <= SHORT:
        insertion_sort(keys, n)
        return
    for i in range(n):
        differing |= keys[i] ^ keys[0]
    while bits and not (differing >> (bits - 1)):  # skip the top bits that all keys agree in
        bits -= 1
    if bits == 0:
        return
    if n > IN_CACHE:
        split_and_sort(keys, spare, n, bits)
        return
    while digit < DIGIT_BITS and (1 << (2 * digit)) < 16 * n:  # two digits leave few ties
        digit += 1
    shift = max(0, bits - 2 * digit)
    mask = (1 << digit) - 1

    memset(low, 0, sizeof(uint32_t) << digit)
    memset(high, 0, sizeof(uint32_t) << digit)
    for i in range(n):
        low[(keys[i] >> shift) & mask] += 1
        high[(keys[i] >> (shift + digit)) & mask] += 1
    for i in range(1 << digit):  # sizes become starts
        low[i], low_total = low_total, low_total + low[i]
        high[i], high_total = high_total, high_total + high[i]
    for i in range(n):
        key = keys[i]
        spare[low[(key >> shift) & mask]] = key
        low[(key >> shift) & mask] += 1
    for i in range(n):
        key = spare[i]
        keys[high[(key >> (shift + digit)) & mask]] = key
        high[(key >> (shift + digit)) & mask] += 1

    i = 1
    while shift and i < n:
        if keys[i] < keys[i - 1]:  # only a tie can be out of order
            start = i - 1
            while start and ((keys[start - 1] ^ keys[i]) >> shift) == 0:
                start -= 1
            while i < n and ((keys[start] ^ keys[i]) >> shift) == 0:
                i += 1
            if i - start <= SHORT:
                insertion_sort(keys + start, i - start)
            else:
                radix_sort(keys + start, spare, i - start, shift)
        i += 1


cdef Py_ssize_t count_in_place(uint64_t *keys, uint64_t *counts, Py_ssize_t n) noexcept nogil:
    """Do the job of `count_repeats` for n keys. The sort uses `counts` as its scratch space."""
    cdef Py_ssize_t i, last = 0
    cdef uint64_t repeats = 0, previous
    cdef bint same
    if n == 0:
        return 0
    radix_sort(keys, counts, n, 64)
    previous = keys[0]
    for i in range(n):  # no branch: a repeat rewrites the last entry, and a new key starts one
        same = keys[i] == previous
        previous = keys[i]
        last += not same
        repeats = repeats * same + 1
        keys[last], counts[last] = previous, repeats
    return last + 1


def count_repeats(uint64_t[::1] keys, uint64_t[::1] counts):
    """Sort keys and count the repeats of each. Return how many are distinct.

    Parameters
    ----------
    keys : input and output, (n,)
        From 1 to 2³² − 1 keys. The distinct ones are left at its start, in order.
    counts : output, (n,) or longer
        The count of each distinct key. The rest of the first n entries is scratch.
    """
    cdef Py_ssize_t distinct
    with nogil:
        distinct = count_in_place(&keys[0], &counts[0], keys.shape[0])
    return distinct


def count_spans(
    const uint8_t[::1] codes, const int64_t[::1] starts, const int64_t[::1] stops, int k,
    uint64_t size, int strand, uint64_t[::1] keys, uint64_t[::1] counts, int64_t[::1] ends,
):
    """Count the words inside each span, as compressed sparse rows.

    Parameters
    ----------
    codes : input, (n,)
        A block, which is not empty.
    starts, stops : input, (spans,)
        The ends of each span in `codes`.
    k, size : int
        The length of a word and the number of letters, A, with Aᵏ ≤ 2⁶⁴.
    strand : int
        FORWARD, or if A is 4, CANONICAL or BOTH.
    keys, counts : output, (room,)
        Each span's distinct keys in order, and their counts; the rest is scratch. The room is more
        than the total length of the spans, or than twice that for BOTH.
    ends : output, (spans + 1,)
        Span r has the entries ends[r] to ends[r + 1] − 1.
    """
    cdef Py_ssize_t row, n, at = 0
    with nogil:
        ends[0] = 0
        for row in range(starts.shape[0]):
            n = stops[row] - starts[row]
            n = list_span(&codes[0] + starts[row], n, k, size, strand, &keys[at])
            at += count_in_place(&keys[at], &counts[at], n)
            ends[row + 1] = at


def merge(
    const uint64_t[::1] first, const uint64_t[::1] first_counts, const uint64_t[::1] second,
    const uint64_t[::1] second_counts, uint64_t[::1] keys, uint64_t[::1] counts,
):
    """Add two lists of counts, each with distinct keys in order. Return the length of the sum.

    Parameters
    ----------
    first, first_counts : input, (m,)
        The keys and counts of one list.
    second, second_counts : input, (n,)
        Those of the other.
    keys, counts : output, (m + n,)
        Those of the sum, at the start.
    """
    cdef Py_ssize_t i = 0, j = 0, n = 0
    cdef uint64_t a, b
    with nogil:
        while i < first.shape[0] and j < second.shape[0]:  # no branch: on a tie, both advance
            a, b = first[i], second[j]
            keys[n] = min(a, b)
            counts[n] = first_counts[i] * (a <= b) + second_counts[j] * (b <= a)
            i, j = i + (a <= b), j + (b <= a)
            n += 1
        for i in range(i, first.shape[0]):
            keys[n], counts[n] = first[i], first_counts[i]
            n += 1
        for j in range(j, second.shape[0]):
            keys[n], counts[n] = second[j], second_counts[j]
            n += 1
    return n


def narrow(
    const uint64_t[::1] keys, const uint64_t[::1] counts, suffix[::1] suffixes, uint8_t[::1] small
):
    """Write a list of counts in narrow types, for storage. Return the total count.

    Parameters
    ----------
    keys, counts : input, (n,)
        The list, which is not empty.
    suffixes : output, (n,)
        Each key, cut to the 32 or 64 bits of this array's type.
    small : output, (n,)
        Each count, capped at 255.
    """
    cdef Py_ssize_t i, n = keys.shape[0]
    cdef uint64_t total = 0
    cdef const uint64_t *wide = &counts[0]
    cdef uint8_t *capped = &small[0]
    with nogil:
        for i in range(n):
            suffixes[i] = <suffix>keys[i]
        for i in range(n):
            total += wide[i]
            capped[i] = min(wide[i], 255)
    return total
