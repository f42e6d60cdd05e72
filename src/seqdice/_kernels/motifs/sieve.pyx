"""Scanning for motifs: a filter on bytes, then exact sums for the few windows that pass it.

A window's *loss* under a matrix is a sum over its letters, and it is a hit if that is within the
matrix's limit. Up to 64 matrices are tried at once, each in a *lane*. The filter cuts the start of
the window into words of `length` letters, and adds a byte for each word in each lane:

    window    A C G T | T G C A | G G A T | C ...
    adds      sieve[0, ACGT] + sieve[1, TGCA] + sieve[2, GGAT]

A lane whose sum reaches 255 cannot have a hit there.
"""

from libc.stdint cimport int64_t, uint8_t, uint16_t, uint64_t

from simd cimport leading_breaks, leading_letters


cdef extern from "sieve.h" nogil:
    uint64_t passing(
        const uint8_t *sieve, size_t words, size_t rows, const uint16_t *keys, size_t length
    )
    int lowest_bit "__builtin_ctzll"(uint64_t bits)

cdef enum:
    TILE = 2048  # windows whose keys are held at once
    REACH = 128  # more than the letters that a filter looks at


cdef inline void fill_keys(
    const uint8_t *letters, Py_ssize_t known, int length, uint16_t size, uint16_t *keys,
    Py_ssize_t n,
) noexcept nogil:
    """Write the key of the word at each of n places. Codes past the `known` ones count as 0."""
    cdef Py_ssize_t i, place
    for i in range(n):
        keys[i] = 0
    for place in range(length):
        for i in range(n):
            keys[i] *= size
        for i in range(min(n, known - place)):
            keys[i] += letters[i + place]


cdef inline Py_ssize_t next_passing(
    const uint8_t *sieve, size_t words, size_t rows, const uint16_t *keys, size_t length,
    Py_ssize_t at, Py_ssize_t stop,
) noexcept nogil:
    """The first window from `at` on that passes the filter in any lane, or else `stop`."""
    while at < stop and not passing(sieve, words, rows, keys + at, length):
        at += 1
    return at


def find_hits(
    const uint8_t[::1] codes, Py_ssize_t lead, const uint8_t[:, :, ::1] sieve, int length,
    const int64_t[::1] lanes, const int64_t[::1] widths, const double[::1] limits,
    const double[:, :, :, ::1] columns, int64_t[:, ::1] places, double[:, ::1] values,
    Py_ssize_t found,
):
    """Append the hits of up to 64 matrices, in windows of valid letters that end past the lead.

    Parameters
    ----------
    codes : input, (n,)
        A block, which is not empty.
    lead : int
        How many of its codes repeat the block before.
    sieve : input, (words, A to the `length`, 64)
        Each word's loss in each lane, rounded down and scaled so that a hit's add up to less than
        255. Unused lanes hold 255.
    length : int
        The letters in a word. words·length is at most REACH, and a key fits 16 bits.
    lanes : input, (matrices,)
        The number by which to report each lane.
    widths, limits : input, (matrices,)
        Each matrix's number of columns, and the largest loss of its hits.
    columns : input, (matrices, the largest width or more, A, 2)
        The loss and the score of each letter in each column.
    places : output, (room, 2)
        Each hit's start in `codes`, and its entry of `lanes`.
    values : output, (room, 2)
        Each hit's loss and score.
    found : int
        How many rows of `places` and `values` are in use already.

    Returns
    -------
    int
        How many are in use now, or −1 if the hits do not fit.
    """
    cdef uint16_t keys[TILE + REACH]
    cdef const uint8_t *text = &codes[0]
    cdef const uint8_t *table = &sieve[0, 0, 0]
    cdef Py_ssize_t words = sieve.shape[0], rows = sieve.shape[1], n = codes.shape[0]
    cdef Py_ssize_t tile = 0, end = 0, count, i, at, lane, column
    cdef uint64_t candidates
    cdef double loss, score
    with nogil:
        while tile < n and found >= 0:
            if tile == end:  # on to the next run
                tile += leading_breaks(text + tile, n - tile)
                end = tile + leading_letters(text + tile, n - tile)
            count = min(TILE, end - tile)
            fill_keys(
                text + tile, end - tile, length, columns.shape[2], keys, count + words * length
            )
            i = 0
            while found >= 0:
                if rows == 256 and length == 4 and words == 3:  # constants unroll the usual cases
                    i = next_passing(table, 3, 256, keys, 4, i, count)
                elif rows == 256 and length == 4 and words == 4:
                    i = next_passing(table, 4, 256, keys, 4, i, count)
                else:
                    i = next_passing(table, words, rows, keys, length, i, count)
                if i == count:
                    break
                at = tile + i
                candidates = passing(table, words, rows, keys + i, length)
                while candidates and found >= 0:
                    lane = lowest_bit(candidates)
                    candidates &= candidates - 1  # clear that bit
                    if not lead < at + widths[lane] <= end:
                        continue
                    loss = score = 0
                    for column in range(widths[lane]):
                        loss += columns[lane, column, text[at + column], 0]
                        score += columns[lane, column, text[at + column], 1]
                    if loss <= limits[lane] and found == places.shape[0]:
                        found = -1
                    elif loss <= limits[lane]:
                        places[found, 0], places[found, 1] = at, lanes[lane]
                        values[found, 0], values[found, 1] = loss, score
                        found += 1
                i += 1
            tile += count
    return found


def count_windows(const uint8_t[::1] codes, Py_ssize_t lead, int64_t[::1] windows):
    """Count the windows of valid letters that end past the lead, for every width.

    Parameters
    ----------
    codes : input, (n,)
        A block, which is not empty.
    lead : int
        How many of its codes repeat the block before.
    windows : input and output, (the largest width + 1,)
        The windows of w letters are added to windows[w], for w ≥ 1.
    """
    cdef const uint8_t *text = &codes[0]
    cdef Py_ssize_t at = 0, n = codes.shape[0], end, width
    with nogil:
        while at < n:
            end = at + leading_letters(text + at, n - at)
            for width in range(1, min(windows.shape[0], end - at + 1)):
                windows[width] += max(0, end - max(lead, at + width - 1))
            at = end + leading_breaks(text + end, n - end)
