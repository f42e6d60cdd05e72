"""Scanning for motifs: a filter on bytes, then exact sums for the few windows that pass it."""

from libc.stdint cimport int64_t, uint8_t, uint16_t, uint64_t

from simd cimport leading_breaks, leading_letters


cdef extern from "sieve.h" nogil:
    uint64_t passing(
        const uint8_t *sieve, size_t pieces, size_t rows, const uint16_t *words, size_t length
    )
    int lowest_bit "__builtin_ctzll"(uint64_t bits)

cdef enum:
    TILE = 2048
    REACH = 128  # more than the letters that a filter looks at


cdef inline void number_words(
    const uint8_t *letters, Py_ssize_t known, int length, uint16_t size, uint16_t *words,
    Py_ssize_t n,
) noexcept nogil:
    """The word at each of n places. Letters past the `known` ones are taken as the first."""
    cdef Py_ssize_t i, place
    for i in range(n):
        words[i] = 0
    for place in range(length):
        for i in range(n):
            words[i] *= size
        for i in range(min(n, known - place)):
            words[i] += letters[i + place]


cdef inline Py_ssize_t next_passing(
    const uint8_t *sieve, size_t pieces, size_t rows, const uint16_t *words, size_t length,
    Py_ssize_t at, Py_ssize_t stop,
) noexcept nogil:
    while at < stop and not passing(sieve, pieces, rows, words + at, length):
        at += 1
    return at


def find_hits(
    const uint8_t[::1] codes, Py_ssize_t lead, const uint8_t[:, :, ::1] sieve, int length,
    const int64_t[::1] lanes, const int64_t[::1] widths, const double[::1] limits,
    const double[:, :, :, ::1] columns, int64_t[:, ::1] places, double[:, ::1] values,
    Py_ssize_t found,
):
    """Append (start, lane) and (loss, score) for each hit that ends past the lead.

    The middle arguments are a `Bank`. Returns the new number found, or −1 if there is no room.
    """
    cdef uint16_t words[TILE + REACH]
    cdef const uint8_t *text = &codes[0]
    cdef const uint8_t *table = &sieve[0, 0, 0]
    cdef Py_ssize_t pieces = sieve.shape[0], rows = sieve.shape[1], n = codes.shape[0]
    cdef Py_ssize_t tile = 0, end = 0, count, i, at, lane, column
    cdef uint64_t candidates
    cdef double loss, score
    with nogil:
        while tile < n and found >= 0:
            if tile == end:
                tile += leading_breaks(text + tile, n - tile)
                end = tile + leading_letters(text + tile, n - tile)
            count = min(TILE, end - tile)
            number_words(
                text + tile, end - tile, length, columns.shape[2], words, count + pieces * length
            )
            i = 0
            while found >= 0:
                if rows == 256 and length == 4 and pieces == 3:  # constants unroll the usual cases
                    i = next_passing(table, 3, 256, words, 4, i, count)
                elif rows == 256 and length == 4 and pieces == 4:
                    i = next_passing(table, 4, 256, words, 4, i, count)
                else:
                    i = next_passing(table, pieces, rows, words, length, i, count)
                if i == count:
                    break
                at, candidates = tile + i, passing(table, pieces, rows, words + i, length)
                while candidates and found >= 0:
                    lane, candidates = lowest_bit(candidates), candidates & candidates - 1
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
    """Add to windows[w] the windows of w valid letters that end past the lead."""
    cdef const uint8_t *text = &codes[0]
    cdef Py_ssize_t at = 0, n = codes.shape[0], end, width
    with nogil:
        while at < n:
            end = at + leading_letters(text + at, n - at)
            for width in range(1, min(windows.shape[0], end - at + 1)):
                windows[width] += max(0, end - max(lead, at + width - 1))
            at = end + leading_breaks(text + end, n - end)
