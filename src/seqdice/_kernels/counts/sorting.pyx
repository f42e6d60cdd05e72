"""Counting words that are too long for a table: list them, sort them, and collapse the repeats."""

from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t, uintptr_t
from libc.string cimport memcpy, memset

from simd cimport leading_breaks, leading_letters, prefetch

cdef enum:
    FORWARD, CANONICAL, BOTH

cdef enum:
    DIGIT_BITS = 11
    SHORT = 20
    IN_CACHE = 1 << 16  # words

ctypedef fused suffix:
    uint32_t
    uint64_t


cdef inline uint64_t *list_run(
    const uint8_t *run, Py_ssize_t length, int k, uint64_t size, int strand, uint64_t *out
) noexcept nogil:
    cdef uint64_t word = 0, other = 0, leading = 1, mask
    cdef Py_ssize_t i
    cdef int top = 2 * k - 2
    if size != 4:
        for i in range(k - 1):
            word, leading = word * size + run[i], leading * size
        for i in range(k - 1, length):
            out[i - k + 1] = word = word * size + run[i]
            word -= run[i - k + 1] * leading
        return out + length - k + 1

    mask = ~<uint64_t>0 >> 62 - top
    for i in range(length):
        word = 4 * word + run[i]
        other = other >> 2 | <uint64_t>(3 - run[i]) << top
        if i >= k - 1:
            out[0] = min(word & mask, other) if strand == CANONICAL else word & mask
            out += 1
            if strand == BOTH:
                out[0] = other
                out += 1
    return out


cdef Py_ssize_t list_span(
    const uint8_t *codes, Py_ssize_t n, int k, uint64_t size, int strand, uint64_t *words
) noexcept nogil:
    cdef uint64_t *out = words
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
    return out - words


def list_words(
    const uint8_t[::1] codes, int k, uint64_t size, int strand, uint64_t[::1] words, int shift,
    int64_t[::1] sizes,
):
    """Write every word, and count in `sizes` those with each prefix, word >> shift."""
    cdef Py_ssize_t n, i
    with nogil:
        n = list_span(&codes[0], codes.shape[0], k, size, strand, &words[0])
        for i in range(n):
            sizes[words[i] >> shift] += 1
    return n


def scatter(const uint64_t[::1] words, int shift, uintptr_t[::1] cursors, suffix[::1] kind):
    """Store each word at its prefix's cursor, an address. `kind` gives the width to cut it to."""
    cdef Py_ssize_t i
    cdef suffix *place
    with nogil:
        for i in range(words.shape[0]):
            place = <suffix *>cursors[words[i] >> shift]
            cursors[words[i] >> shift] = <uintptr_t>(place + 1)
            place[0] = <suffix>words[i]


def gather(
    const uintptr_t[:] addresses, const int64_t[:] sizes, uint64_t prefix, uint64_t[::1] words,
    suffix[::1] kind,
):
    """The inverse of `scatter` for one prefix, which is given shifted into place."""
    cdef uint64_t *out = &words[0]
    cdef const suffix *stored
    cdef Py_ssize_t piece, i, size
    with nogil:
        for piece in range(sizes.shape[0]):
            stored, size = <const suffix *>addresses[piece], sizes[piece]
            for i in range(size):
                out[i] = prefix | stored[i]
            out += size


cdef inline void insertion_sort(uint64_t *words, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i, j
    cdef uint64_t word
    for i in range(1, n):
        word, j = words[i], i
        while j and words[j - 1] > word:
            words[j] = words[j - 1]
            j -= 1
        words[j] = word


cdef void split_and_sort(uint64_t *words, uint64_t *spare, Py_ssize_t n, int bits) noexcept nogil:
    """Divide by a few top bits, into parts that can be sorted in cache."""
    cdef uint32_t ends[1 << DIGIT_BITS]
    cdef int digit = 1, shift
    cdef uint64_t mask, word
    cdef Py_ssize_t i, start = 0
    while digit < min(DIGIT_BITS, bits) and n >> digit > IN_CACHE // 8:
        digit += 1
    shift, mask = bits - digit, (1 << digit) - 1
    memset(ends, 0, 4 << digit)
    for i in range(n):
        ends[words[i] >> shift & mask] += 1
    for i in range(1 << digit):
        ends[i], start = start, start + ends[i]
    for i in range(n):
        word = words[i]
        spare[ends[word >> shift & mask]] = word
        prefetch(spare + ends[word >> shift & mask] + 16)
        ends[word >> shift & mask] += 1
    start = 0
    for i in range(1 << digit):
        n = ends[i] - start
        radix_sort(spare + start, words + start, n, shift)
        memcpy(words + start, spare + start, 8 * n)
        start += n


cdef void radix_sort(uint64_t *words, uint64_t *spare, Py_ssize_t n, int bits) noexcept nogil:
    """Sort words that agree above their low `bits`.

    Two passes order them by enough top bits to leave few ties, and each tie is sorted in turn.
    """
    cdef uint32_t low[1 << DIGIT_BITS]
    cdef uint32_t high[1 << DIGIT_BITS]
    cdef int digit = 4, shift
    cdef uint64_t mask, word, differing = 0
    cdef uint32_t low_total = 0, high_total = 0
    cdef Py_ssize_t i, start
    if n <= SHORT:
        insertion_sort(words, n)
        return
    for i in range(n):
        differing |= words[i] ^ words[0]
    while bits and not differing >> bits - 1:
        bits -= 1
    if bits == 0:
        return
    if n > IN_CACHE:
        split_and_sort(words, spare, n, bits)
        return
    while digit < DIGIT_BITS and 1 << 2 * digit < 16 * n:
        digit += 1
    shift, mask = max(0, bits - 2 * digit), (1 << digit) - 1

    memset(low, 0, 4 << digit)
    memset(high, 0, 4 << digit)
    for i in range(n):
        low[words[i] >> shift & mask] += 1
        high[words[i] >> shift + digit & mask] += 1
    for i in range(1 << digit):
        low[i], low_total = low_total, low_total + low[i]
        high[i], high_total = high_total, high_total + high[i]
    for i in range(n):
        word = words[i]
        spare[low[word >> shift & mask]] = word
        low[word >> shift & mask] += 1
    for i in range(n):
        word = spare[i]
        words[high[word >> shift + digit & mask]] = word
        high[word >> shift + digit & mask] += 1

    i = 1
    while shift and i < n:
        if words[i] < words[i - 1]:  # only a tie can be out of order
            start = i - 1
            while start and (words[start - 1] ^ words[i]) >> shift == 0:
                start -= 1
            while i < n and (words[start] ^ words[i]) >> shift == 0:
                i += 1
            if i - start <= SHORT:
                insertion_sort(words + start, i - start)
            else:
                radix_sort(words + start, spare, i - start, shift)
        i += 1


cdef Py_ssize_t count_in_place(uint64_t *words, uint64_t *counts, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i, last = 0
    cdef uint64_t run = 0, previous
    cdef bint same
    if n == 0:
        return 0
    radix_sort(words, counts, n, 64)
    previous = words[0]
    for i in range(n):
        same, previous = words[i] == previous, words[i]
        last += not same
        run = run * same + 1
        words[last], counts[last] = previous, run
    return last + 1


def count_repeats(uint64_t[::1] words, uint64_t[::1] counts):
    """Leave the distinct words, sorted, and their counts. Returns how many there are."""
    cdef Py_ssize_t distinct
    with nogil:
        distinct = count_in_place(&words[0], &counts[0], words.shape[0])
    return distinct


def count_spans(
    const uint8_t[::1] codes, const int64_t[::1] starts, const int64_t[::1] stops, int k,
    uint64_t size, int strand, uint64_t[::1] words, uint64_t[::1] counts, int64_t[::1] ends,
):
    """`count_repeats` for the words inside each span, as compressed sparse rows."""
    cdef Py_ssize_t row, n, at = 0
    with nogil:
        ends[0] = 0
        for row in range(starts.shape[0]):
            n = stops[row] - starts[row]
            n = list_span(&codes[0] + starts[row], n, k, size, strand, &words[at])
            at += count_in_place(&words[at], &counts[at], n)
            ends[row + 1] = at


def merge(
    const uint64_t[::1] first, const uint64_t[::1] first_counts, const uint64_t[::1] second,
    const uint64_t[::1] second_counts, uint64_t[::1] words, uint64_t[::1] counts,
):
    """Add two sorted lists of counts. Returns the length of the sum."""
    cdef Py_ssize_t i = 0, j = 0, n = 0
    cdef uint64_t a, b
    with nogil:
        while i < first.shape[0] and j < second.shape[0]:
            a, b = first[i], second[j]
            words[n] = min(a, b)
            counts[n] = first_counts[i] * (a <= b) + second_counts[j] * (b <= a)
            i, j, n = i + (a <= b), j + (b <= a), n + 1
        for i in range(i, first.shape[0]):
            words[n], counts[n], n = first[i], first_counts[i], n + 1
        for j in range(j, second.shape[0]):
            words[n], counts[n], n = second[j], second_counts[j], n + 1
    return n


def narrow(
    const uint64_t[::1] words, const uint64_t[::1] counts, suffix[::1] suffixes, uint8_t[::1] small
):
    """Cut words to `suffix` and cap counts at 255. Returns the total count."""
    cdef Py_ssize_t i, n = words.shape[0]
    cdef uint64_t total = 0
    cdef const uint64_t *wide = &counts[0]
    cdef uint8_t *capped = &small[0]
    with nogil:
        for i in range(n):
            suffixes[i] = <suffix>words[i]
        for i in range(n):
            total += wide[i]
            capped[i] = min(wide[i], 255)
    return total
