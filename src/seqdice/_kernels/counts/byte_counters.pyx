"""Dense counting, in one-byte counters so that the table stays in cache.

An unbroken run of letters is cut into overlapping *pieces* of `width` letters, `stride` apart, and
what is left from the start of the first piece that does not fit is the run's *end*. One table has a
counter for each word of 0 to `width` letters, shortest first: pieces go in the last level and ends
in the others. counts/dense.py turns these into words.
"""

from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memset

from simd cimport BREAK, leading_breaks, leading_letters, load_big_endian, pack, prefetch, unlikely
from slots cimport slot_of

# A table of wider pieces than this is larger than a core's own cache.
cdef enum:
    WIDEST_IN_CACHE = 9
    PREFETCH_BYTES = 16


cdef inline uint32_t *bump(uint8_t *counters, uint64_t slot, uint32_t *wrapped) noexcept nogil:
    """Count one; note the slot if its counter wrapped to zero."""
    counters[slot] += 1
    if unlikely(counters[slot] == 0):
        wrapped[0] = slot
        return wrapped + 1
    return wrapped


cdef inline uint32_t *count_packed(
    const uint8_t *packed, Py_ssize_t start, Py_ssize_t pieces, int width, int stride,
    uint8_t *counters, uint32_t *wrapped, bint fetch_ahead,
) noexcept nogil:
    """Four pieces advance by `stride` whole bytes, so one load and four fixed shifts serve them."""
    cdef uint64_t mask = (<uint64_t>1 << 2 * width) - 1, level = mask // 3, bits
    cdef int shift = 64 - 2 * (start % 4 + width), step = 2 * stride, i
    cdef const uint8_t *at = packed + start // 4
    while pieces >= 4:
        if fetch_ahead:
            bits = load_big_endian(at + PREFETCH_BYTES)
            for i in range(4):
                prefetch(counters + level + (bits >> shift - i * step & mask))
        bits = load_big_endian(at)
        for i in range(4):
            wrapped = bump(counters, level + (bits >> shift - i * step & mask), wrapped)
        at += stride
        pieces -= 4
    bits = load_big_endian(at)
    for i in range(pieces):
        wrapped = bump(counters, level + (bits >> shift - i * step & mask), wrapped)
    return wrapped


cdef inline uint32_t *count_rolling(
    const uint8_t *run, Py_ssize_t pieces, int width, uint64_t size, uint64_t leading,
    uint8_t *counters, uint32_t *wrapped,
) noexcept nogil:
    """Any alphabet, at stride 1. `leading` is the place value of a piece's first letter."""
    cdef uint64_t slot = slot_of(run, width - 1, size)
    cdef Py_ssize_t i
    for i in range(pieces):
        slot = slot * size + run[i + width - 1] + 1
        wrapped = bump(counters, slot, wrapped)
        slot -= (run[i] + 1) * leading
    return wrapped


def count_pieces(
    const uint8_t[::1] codes, Py_ssize_t lead, uint64_t size, int width, int stride,
    uint8_t[::1] counters, uint32_t[::1] wrapped, uint8_t[::1] packed,
):
    """Count the runs in `codes`, from the one that reaches past the first `lead` codes.

    Returns how many slots were put in `wrapped`, each standing for 256, and the slot of that run's
    letters in the lead. The caller takes one from it, since the block before has counted them.

    Needs lead < width, len(wrapped) ≥ len(codes) and len(packed) ≥ len(codes) / 4 + 32. The stride
    is 1 unless size is 4, and then 3·stride + width ≤ 29, so that four pieces fit one load.
    """
    cdef const uint8_t *letters = &codes[0]
    cdef uint32_t *out = &wrapped[0]
    cdef Py_ssize_t n = codes.shape[0], at = lead, end, pieces
    cdef uint64_t repeated, leading = 1
    with nogil:
        for _ in range(width - 1):
            leading *= size
        while at and letters[at - 1] < BREAK:
            at -= 1
        repeated = slot_of(letters + at, lead - at, size)
        if size == 4:
            pack(letters, n, &packed[0])
        while at < n:
            end = at + leading_letters(letters + at, n - at)
            if end - at >= width:
                pieces = <uint32_t>(end - at - width) // <uint32_t>stride + 1
                if size != 4:
                    out = count_rolling(
                        letters + at, pieces, width, size, leading, &counters[0], out
                    )
                elif width <= WIDEST_IN_CACHE:
                    out = count_packed(
                        &packed[0], at, pieces, width, stride, &counters[0], out, False
                    )
                else:
                    out = count_packed(
                        &packed[0], at, pieces, width, stride, &counters[0], out, True
                    )
                at += pieces * stride
            out = bump(&counters[0], slot_of(letters + at, end - at, size), out)
            at = end + leading_breaks(letters + end, n - end)
    return out - &wrapped[0], repeated


cdef inline uint32_t four_codes(const uint8_t *codes) noexcept nogil:
    """Two bits each, the first highest. The product gathers them in its top byte."""
    cdef uint32_t spread = codes[0] | codes[1] << 8 | codes[2] << 16 | codes[3] << 24
    return <uint32_t>(spread * 0x40100401U) >> 24


def count_rows(
    const uint8_t[::1] codes, const int64_t[::1] starts, const int64_t[::1] stops, int k,
    uint64_t size, const int64_t[:, ::1] columns, int64_t[::1] scratch, int64_t[:, ::1] rows,
):
    """Add each word inside each span to its row, in each of the word's `columns`.

    `scratch` has a zero for every word, and is left so.
    """
    cdef const uint8_t *text = &codes[0]
    cdef uint64_t words = scratch.shape[0], leading = words // size, word
    cdef Py_ssize_t copies = columns.shape[1], row, at, end, i
    cdef const int64_t *places = &columns[0, 0]
    cdef int64_t *tally = &scratch[0]
    cdef int64_t *out
    with nogil:
        for row in range(starts.shape[0]):
            at = starts[row]
            while at < stops[row]:
                end, word = at + leading_letters(text + at, stops[row] - at), 0
                for i in range(at, min(at + k - 1, end)):
                    word = word * size + text[i]
                at += k - 1
                while size == 4 and at + 4 <= end:  # one step of the word serves four letters
                    word = word << 8 | four_codes(text + at)
                    for i in range(4):
                        tally[word >> 2 * i & words - 1] += 1
                    at += 4
                for i in range(at, end):
                    word = word * size + text[i]
                    if size == 4:
                        tally[word & words - 1] += 1
                    else:
                        tally[word] += 1
                        word -= text[i - k + 1] * leading
                at = end + leading_breaks(text + end, stops[row] - end)
            out = &rows[row, 0]
            for i in range(copies):
                for word in range(words):
                    out[places[word * copies + i]] += tally[word]
            memset(tally, 0, 8 * words)
