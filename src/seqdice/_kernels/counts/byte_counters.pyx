"""Dense counting, in one-byte counters so that the table stays in cache.

A run is cut into overlapping *tiles* of `width` letters, `stride` apart, so that one increment
counts `stride` k-mers. What is left from the start of the first tile that does not fit is the
run's *end*. For width 5 and stride 3:

    run      A C G T T G C A G G
    tile    A C G T T
    tile          T T G C A
    end                  C A G G

One table has a counter in the slot of each word of 0 to `width` letters. Tiles are the longest of
those words, and ends the shorter ones. `seqdice.counts.dense` turns these into counts of k-mers.
"""

from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memset

from simd cimport BREAK, leading_breaks, leading_letters, load_big_endian, pack, prefetch, unlikely
from slots cimport slot_of

cdef enum:
    WIDEST_IN_CACHE = 9  # a table of wider tiles is larger than a core's own cache
    PREFETCH_BYTES = 16


cdef inline uint32_t *bump(uint8_t *counters, uint64_t slot, uint32_t *wrapped) noexcept nogil:
    """Count one. If the counter wraps to zero, append its slot at `wrapped`. Return the new end."""
    counters[slot] += 1
    if unlikely(counters[slot] == 0):
        wrapped[0] = slot
        return wrapped + 1
    return wrapped


cdef inline uint32_t *count_packed(
    const uint8_t *packed, Py_ssize_t start, Py_ssize_t tiles, int width, int stride,
    uint8_t *counters, uint32_t *wrapped, bint fetch_ahead,
) noexcept nogil:
    """Count the tiles of a run from letter `start` on, in DNA packed four letters to a byte.

    Four tiles advance by `stride` whole bytes, so one 64-bit load and four fixed shifts serve
    them. At two bits a letter, highest first:

        | start % 4 letters | tile 0 | `shift` bits ...
        | start % 4 + stride letters | tile 1 | `shift` − `step` bits ...
    """
    cdef uint64_t mask = (<uint64_t>1 << (2 * width)) - 1  # the bits of one tile
    cdef uint64_t first_slot = mask // 3, bits  # 1 + 4 + 16 + ..., the slots of shorter words
    cdef int shift = 64 - 2 * (start % 4 + width), step = 2 * stride, i
    cdef const uint8_t *at = packed + start // 4
    while tiles >= 4:
        if fetch_ahead:
            bits = load_big_endian(at + PREFETCH_BYTES)
            for i in range(4):
                prefetch(counters + first_slot + ((bits >> (shift - i * step)) & mask))
        bits = load_big_endian(at)
        for i in range(4):
            wrapped = bump(counters, first_slot + ((bits >> (shift - i * step)) & mask), wrapped)
        at += stride
        tiles -= 4
    bits = load_big_endian(at)
    for i in range(tiles):
        wrapped = bump(counters, first_slot + ((bits >> (shift - i * step)) & mask), wrapped)
    return wrapped


cdef inline uint32_t *count_rolling(
    const uint8_t *run, Py_ssize_t tiles, int width, uint64_t size, uint64_t leading,
    uint8_t *counters, uint32_t *wrapped,
) noexcept nogil:
    """Count tiles in any alphabet, at stride 1. `leading` is a first letter's place value."""
    cdef uint64_t slot = slot_of(run, width - 1, size)
    cdef Py_ssize_t i
    for i in range(tiles):
        slot = slot * size + run[i + width - 1] + 1
        wrapped = bump(counters, slot, wrapped)
        slot -= (run[i] + 1) * leading
    return wrapped


def count_tiles(
    const uint8_t[::1] codes, Py_ssize_t lead, uint64_t size, int width, int stride,
    uint8_t[::1] counters, uint32_t[::1] wrapped, uint8_t[::1] packed,
):
    """Count the tiles and ends of the runs in a block, from the one that reaches past its lead.

    Parameters
    ----------
    codes : input, (n,)
        A block, which is not empty.
    lead : int
        How many of its codes repeat the block before; less than `width`.
    size : int
        The number of letters, A.
    width, stride : int
        The stride is 1 unless A is 4. Then 3·stride + width ≤ 29, so that four tiles fit one load.
    counters : input and output, (slots of words of up to `width` letters,)
        The counts, modulo 256.
    wrapped : output, (n,) or longer
        The slot of each counter that wrapped to zero. Each entry stands for 256.
    packed : scratch, (n / 4 + 32,) or longer
        The codes at two bits each.

    Returns
    -------
    wraps : int
        How many entries of `wrapped` were written.
    repeated : int
        The slot of the first run's letters in the lead. The caller takes one from its count, since
        the block before has counted them.
    """
    cdef const uint8_t *letters = &codes[0]
    cdef uint32_t *out = &wrapped[0]
    cdef Py_ssize_t n = codes.shape[0], at = lead, end, tiles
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
                tiles = <uint32_t>(end - at - width) // <uint32_t>stride + 1
                if size != 4:
                    out = count_rolling(
                        letters + at, tiles, width, size, leading, &counters[0], out
                    )
                elif width <= WIDEST_IN_CACHE:
                    out = count_packed(
                        &packed[0], at, tiles, width, stride, &counters[0], out, False
                    )
                else:
                    out = count_packed(
                        &packed[0], at, tiles, width, stride, &counters[0], out, True
                    )
                at += tiles * stride
            out = bump(&counters[0], slot_of(letters + at, end - at, size), out)
            at = end + leading_breaks(letters + end, n - end)
    return out - &wrapped[0], repeated


def carry(const uint32_t[::1] wrapped, int64_t[::1] totals):
    """Add 256 for each counter that wrapped. It is over too soon to be worth releasing the GIL.

    Parameters
    ----------
    wrapped : input, (wraps,)
        Slots, as `count_tiles` gave them.
    totals : input and output, (slots,)
        The counts beyond those in the counters.
    """
    cdef Py_ssize_t i
    for i in range(wrapped.shape[0]):
        totals[wrapped[i]] += 256


cdef inline uint32_t four_codes(const uint8_t *codes) noexcept nogil:
    """The key of four nucleotides. The product gathers their two bits each in its top byte."""
    cdef uint32_t spread = codes[0] | (codes[1] << 8) | (codes[2] << 16) | (codes[3] << 24)
    return <uint32_t>(spread * 0x40100401U) >> 24


def count_rows(
    const uint8_t[::1] codes, const int64_t[::1] starts, const int64_t[::1] stops, int k,
    uint64_t size, const int64_t[:, ::1] columns, int64_t[::1] scratch, int64_t[:, ::1] rows,
):
    """Count the words inside each span into a row of a dense matrix.

    Parameters
    ----------
    codes : input, (n,)
        A block, which is not empty.
    starts, stops : input, (spans,)
        The ends of each span in `codes`.
    k, size : int
        The length of a word, and the number of letters, A.
    columns : input, (Aᵏ, copies)
        By key, the columns that a word counts in: one, or two when both strands are counted.
    scratch : scratch, (Aᵏ,)
        Zeros at the start, and left so.
    rows : input and output, (spans, columns of the matrix)
        The counts are added to it.
    """
    cdef const uint8_t *text = &codes[0]
    cdef uint64_t words = scratch.shape[0], leading = words // size, key
    cdef Py_ssize_t copies = columns.shape[1], row, at, end, i
    cdef const int64_t *places = &columns[0, 0]
    cdef int64_t *counts = &scratch[0]
    cdef int64_t *out
    with nogil:
        for row in range(starts.shape[0]):
            at = starts[row]
            while at < stops[row]:
                end = at + leading_letters(text + at, stops[row] - at)
                key = 0
                for i in range(at, min(at + k - 1, end)):
                    key = key * size + text[i]
                at += k - 1
                while size == 4 and at + 4 <= end:  # one step of the key serves four letters
                    key = (key << 8) | four_codes(text + at)
                    for i in range(4):
                        counts[(key >> (2 * i)) & (words - 1)] += 1  # k letters, ending i back
                    at += 4
                for i in range(at, end):
                    key = key * size + text[i]
                    if size == 4:
                        counts[key & (words - 1)] += 1
                    else:
                        counts[key] += 1
                        key -= text[i - k + 1] * leading
                at = end + leading_breaks(text + end, stops[row] - end)
            out = &rows[row, 0]
            for i in range(copies):
                for key in range(words):
                    out[places[key * copies + i]] += counts[key]
            memset(counts, 0, 8 * words)
