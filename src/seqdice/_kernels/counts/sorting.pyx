"""Counting words that are too long for a table: list them, sort them, and collapse the repeats.

A key is split into a *prefix*, key >> shift, and a *suffix*, its low `shift` bits. Words wait in
buckets by prefix, so an *entry* holds only a suffix and, in its low byte, a weight: include/keys.h.
"""

from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy, memmove

from grouping cimport sort_by_digit
from keys cimport (
    BOTH, CANONICAL, FORWARD, LARGEST_DIGIT, WEIGHT_BITS, Key, count_of, entry_of, take_weight,
)
from simd cimport leading_breaks, leading_letters, leading_zeros, unlikely


cdef extern from "sifting.h" nogil:
    enum:
        MOST_SIFTED

    void nearly_sort(
        const uint64_t *keys, Py_ssize_t n, int shift, int digit, uint64_t *out, uint32_t *ends
    )

cdef extern from "sorting_network.h" nogil:
    enum:
        HAS_NETWORK
        MOST_IN_NETWORK

    void sort_by_network(const uint64_t *keys, Py_ssize_t n, uint64_t *out)

cdef enum:
    DIGIT_BITS = 12  # the most that one pass sorts by
    PART_TO_SIFT = 1024  # keys, on average, that a pass over many should leave with each digit
    PART_FOR_NETWORK = 256  # fewer, since a network's work on each key grows with their number
    SHORT = 12  # so few keys are sorted by insertion
    STRETCH = 32  # words that are checked at once for the plain case, which is vectorised

BITS_BELOW_SUFFIX = WEIGHT_BITS
"""In an entry."""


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
    const uint8_t[::1] codes, const int64_t[::1] starts, const int64_t[::1] stops, int k,
    uint64_t size, bint canonical, Key[::1] keys, int64_t[::1] edges,
):
    """List the key of every word inside each span, in the order of the block.

    Parameters
    ----------
    codes, starts, stops, k, size
        As for `count_spans`.
    canonical : bool
        Whether to list the smaller of a word and its reverse complement. It needs four letters.
    keys : output, (room,)
        The room is more than the number of words.
    edges : output, (spans + 1,)
        Where each span's keys start, and the last one's end.
    """
    cdef Py_ssize_t row, n
    cdef int strand = CANONICAL if canonical else FORWARD
    with nogil:
        edges[0] = 0
        for row in range(starts.shape[0]):
            n = stops[row] - starts[row]
            n = list_span(&codes[0] + starts[row], n, k, size, strand, &keys[edges[row]])
            edges[row + 1] = edges[row] + n


def make_entries(
    const Key[::1] keys, const uint64_t[::1] counts, uint64_t least, int shift,
    uint64_t[:, ::1] entries, uint16_t[::1] prefixes,
):
    """Write the entries of as many words as there is room for. Return how many words, and entries.

    Parameters
    ----------
    keys, counts : input, (n,)
        Words in any order. No count is 0.
    least : int
        Words with a smaller count get no entry.
    shift : int
        The bits in a suffix.
    entries : output, (room, 1)
    prefixes : output, (room,)
        The prefix of each entry. A large count takes several: see include/keys.h.
    """
    cdef Py_ssize_t taken = 0, written = 0, before, i, n = keys.shape[0], room = prefixes.shape[0]
    cdef const Key *words = &keys[0]
    cdef const uint64_t *totals = &counts[0]
    cdef uint64_t *out = &entries[0, 0]
    cdef uint16_t *out_prefixes = &prefixes[0]
    cdef uint64_t count, entry, all_bits
    with nogil:
        while taken < n:
            if taken + STRETCH <= n and written + STRETCH <= room:
                all_bits = 0
                for i in range(taken, taken + STRETCH):
                    all_bits |= totals[i]
                if all_bits <= LARGEST_DIGIT and least == 1:  # each count is its own weight
                    for i in range(STRETCH):
                        out[written + i] = entry_of(words[taken + i], shift) | totals[taken + i]
                    for i in range(STRETCH):
                        out_prefixes[written + i] = words[taken + i] >> shift
                    taken, written = taken + STRETCH, written + STRETCH
                    continue
            for i in range(taken, min(taken + STRETCH, n)):
                count, entry, before = totals[i], entry_of(words[i], shift), written
                if unlikely(count > LARGEST_DIGIT or written == room):
                    count *= count >= least
                    while count and written < room:
                        out[written] = entry | take_weight(&count)
                        out_prefixes[written] = words[i] >> shift
                        written += 1
                    if count:  # it has no room, so stop before it
                        n, written = i, before
                        break
                else:  # no branch: the next entry overwrites that of a rare word
                    out[written], out_prefixes[written] = entry | count, words[i] >> shift
                    written += count >= least
            taken += STRETCH
    return n, written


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


cdef inline Py_ssize_t next_descent(
    const uint64_t *keys, Py_ssize_t start, Py_ssize_t n
) noexcept nogil:
    """The first place from `start` ≥ 1 on whose key is below the one before it, or else n."""
    cdef Py_ssize_t i
    cdef uint64_t descents
    while start + STRETCH <= n:
        descents = 0
        for i in range(STRETCH):
            descents += keys[start + i] < keys[start + i - 1]
        if descents:
            break
        start += STRETCH
    while start < n and keys[start] >= keys[start - 1]:
        start += 1
    return start


cdef inline int differing_bits(const uint64_t *keys, Py_ssize_t n, int most) noexcept nogil:
    """How many low bits hold all the differences between keys, given that `most` do."""
    cdef uint64_t differing = 0, lower_bits = (<uint64_t>1 << max(0, most - 1)) - 1
    cdef Py_ssize_t i, start = 0
    while start < n and differing <= lower_bits:  # mostly, the first few keys settle it
        for i in range(start, min(start + STRETCH, n)):
            differing |= keys[i] ^ keys[0]
        start += STRETCH
    return 64 - leading_zeros(differing) if differing else 0


cdef void radix_sort(
    uint64_t *keys, uint64_t *spare, uint64_t *out, Py_ssize_t n, int bits
) noexcept nogil:
    """Sort keys that differ only in so many low `bits` into `out`, which is either `keys` or
    `spare`. Both are overwritten.

    One pass orders them by a digit: the top bits in which they differ. If they are many, that
    leaves parts that fit the cache, and each is sorted in turn. If they are few, it leaves about
    one key for each value of the digit, and sifting puts all but the longest ties in order.
    """
    cdef uint32_t ends[1 << DIGIT_BITS]
    cdef int digit = 1, shift, tie
    cdef Py_ssize_t i, start = 0, part = PART_FOR_NETWORK if HAS_NETWORK else PART_TO_SIFT
    cdef Py_ssize_t parts = n if n <= MOST_SIFTED else n // part
    bits = differing_bits(keys, n, bits) if n > SHORT else 0
    if not bits:
        if out != keys:
            memcpy(out, keys, 8 * n)
        insertion_sort(out, n)
        return
    while digit < min(DIGIT_BITS, bits) and (1 << digit) < parts:
        digit += 1
    shift = bits - digit

    if n > MOST_SIFTED:
        sort_by_digit(keys, 1, n, shift, digit, spare, ends, out_is_cached=False)
        for i in range(1 << digit):
            sort_part(spare + start, keys + start, out + start, ends[i] - start, shift)
            start = ends[i]
        return
    nearly_sort(keys, n, shift, digit, out, ends)
    spare = keys if out == spare else spare
    i = next_descent(out, 1, n)
    while i < n:
        tie = (out[i] >> shift) & ((1 << digit) - 1)
        start, i = ends[tie - 1] if tie else 0, ends[tie]
        sort_part(out + start, spare, out + start, i - start, shift)
        i = next_descent(out, i, n)


cdef inline void sort_part(
    uint64_t *keys, uint64_t *spare, uint64_t *out, Py_ssize_t n, int bits
) noexcept nogil:
    """`radix_sort` for keys that have a digit in common.

    Among those, a genome's repeats make clusters, which slow a radix pass down but not a network.
    A whole list that is short, such as one read's, has few clusters, and is sifted faster.
    """
    if HAS_NETWORK and bits and SHORT < n <= MOST_IN_NETWORK:
        sort_by_network(keys, n, out)
    else:
        radix_sort(keys, spare, out, n, bits)


cdef Py_ssize_t count_in_place(uint64_t *keys, uint64_t *counts, Py_ssize_t n) noexcept nogil:
    """Sort n keys, leave the distinct ones at the start with their counts, and return how many."""
    cdef Py_ssize_t i, last = 0
    cdef uint64_t repeats = 0, previous
    cdef bint same
    if n == 0:
        return 0
    radix_sort(keys, counts, keys, n, 64)
    previous = keys[0]
    for i in range(n):  # no branch: a repeat rewrites the last entry, and a new key starts one
        same = keys[i] == previous
        previous = keys[i]
        last += not same
        repeats = repeats * same + 1
        keys[last], counts[last] = previous, repeats
    return last + 1


cdef inline bint has_repeats(const uint64_t *entries) noexcept nogil:
    """Whether any of a stretch of entries is of the same word as the one after it."""
    cdef Py_ssize_t i
    cdef uint64_t repeats = 0
    for i in range(STRETCH):
        repeats += (entries[i] ^ entries[i + 1]) >> WEIGHT_BITS == 0
    return repeats != 0


cdef Py_ssize_t add_in_place(
    uint64_t *entries, uint64_t *counts, Py_ssize_t n, int shift, Key first_key
) noexcept nogil:
    """`count_in_place` for entries, whose weights are added up. Keys start with `first_key`."""
    cdef Py_ssize_t i, start = 0, last = -1
    cdef uint64_t total = 0, previous = ~<uint64_t>0, entry
    cdef bint same
    radix_sort(entries, counts, entries, n, shift + WEIGHT_BITS)
    while start < n:
        same = entries[start] >> WEIGHT_BITS == previous
        if same or start + STRETCH >= n or has_repeats(entries + start):
            for i in range(start, min(start + STRETCH, n)):
                entry = entries[i]
                same = entry >> WEIGHT_BITS == previous
                previous = entry >> WEIGHT_BITS
                last += not same
                total = (total & -<uint64_t>same) + count_of(entry)
                entries[last], counts[last] = first_key | previous, total
        else:  # and since the next entry is of another word, `previous` and `total` can wait
            for i in range(STRETCH):
                counts[last + 1 + i] = count_of(entries[start + i])
            for i in range(STRETCH):
                entries[last + 1 + i] = first_key | entries[start + i] >> WEIGHT_BITS
            last += STRETCH
        start += STRETCH
    return last + 1


def add_entries(uint64_t[::1] entries, int shift, Key prefix, uint64_t least, uint64_t[::1] counts):
    """Turn entries of one prefix into distinct keys in order, and return how many there are.

    Parameters
    ----------
    entries : input and output, (n,)
        From 1 to 2³² − 1 entries. The keys are left at its start.
    shift : int
        The bits in a suffix.
    prefix : int
    least : int
        Words with a smaller count are left out.
    counts : output, (n,) or longer
        The count of each key. The rest of the first n is scratch.
    """
    cdef uint64_t *keys = &entries[0]
    cdef uint64_t *totals = &counts[0]
    cdef Py_ssize_t i, distinct, kept = 0
    with nogil:
        distinct = add_in_place(keys, totals, entries.shape[0], shift, prefix << shift)
        for i in range(distinct if least > 1 else 0):
            keys[kept], totals[kept] = keys[i], totals[i]
            kept += totals[kept] >= least
    return kept if least > 1 else distinct


def merge_entries(uint64_t[::1] entries, int64_t[::1] edges, int shift, uint64_t[:, ::1] spare):
    """Replace the entries of each word by as few as have the same sum.

    Parameters
    ----------
    entries : input and output, (n,)
        Those of some prefixes, from 1 to 2³² − 1 in all. The new ones are left at its start.
    edges : input and output, (prefixes + 1,)
        Where each prefix starts, and the last one ends.
    shift : int
        The bits in a suffix.
    spare : scratch, (2, n) or wider
    """
    cdef uint64_t *suffixes = &spare[0, 0]
    cdef uint64_t *counts = &spare[1, 0]
    cdef Py_ssize_t prefix, size, i, written = 0
    with nogil:
        for prefix in range(edges.shape[0] - 1):
            size = edges[prefix + 1] - edges[prefix]
            memcpy(suffixes, &entries[0] + edges[prefix], 8 * size)
            edges[prefix] = written
            for i in range(add_in_place(suffixes, counts, size, shift, 0)):
                while counts[i]:
                    entries[written] = suffixes[i] << WEIGHT_BITS | take_weight(counts + i)
                    written += 1
        edges[edges.shape[0] - 1] = written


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


def count_values(uint64_t[::1] values, int64_t[::1] edges, uint64_t[::1] counts):
    """Replace each row of values by its distinct ones in order, and count those.

    Parameters
    ----------
    values : input and output, (n,)
        The rows, end to end. The new ones are left at its start.
    edges : input and output, (rows + 1,)
        Where each row starts, and the last one ends.
    counts : output, (n,)
        How often each distinct value occurs in its row; the rest is scratch.
    """
    cdef Py_ssize_t row, start, size, at = 0
    with nogil:
        for row in range(edges.shape[0] - 1):
            start, size = edges[row], edges[row + 1] - edges[row]
            edges[row] = at
            if size:
                memmove(&values[at], &values[start], 8 * size)
                at += count_in_place(&values[at], &counts[at], size)
        edges[edges.shape[0] - 1] = at
