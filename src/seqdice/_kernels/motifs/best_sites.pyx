"""Each record's best site under many motifs, and how many records pass each threshold.

As in sieve.pyx, a window's *loss* is the sum of a table's entries for the words that it is cut
into. Here the entries have 16 bits, and the sum is the result.
"""

from libc.stdint cimport INT16_MAX, int16_t, int32_t, int64_t, uint8_t, uint16_t


cdef extern from "best_sites.h" nogil:
    void best_window(
        const int16_t *table, size_t groups, size_t words, size_t length, const uint16_t *keys,
        const int32_t *starts, const int16_t *tags, size_t n, int16_t *losses, int16_t *best_tags,
    )

cdef enum:
    LANES = 16  # motifs in a bank
    CUTS = 32  # the most thresholds


cdef inline void fill_keys(
    const uint8_t *text, Py_ssize_t n, int length, uint8_t size, uint16_t *keys
) noexcept nogil:
    """Write the key of the word at each position. What is no letter, or past the end, is 0."""
    cdef Py_ssize_t i, place
    for i in range(n):
        keys[i] = 0
    for place in range(length):
        for i in range(n):
            keys[i] *= size
        for i in range(n - place):
            keys[i] += text[i + place] * (text[i + place] < size)


cdef inline Py_ssize_t list_outwards(
    const uint8_t *text, Py_ssize_t n, Py_ssize_t width, uint8_t size, int32_t *runs,
    int32_t *starts,
) noexcept nogil:
    """List the windows of valid letters, from the middle outwards, and count them."""
    cdef Py_ssize_t i, start, count = 0, middle = (n - width) // 2
    cdef int32_t run = 0
    for i in range(n):
        run = run + 1 if text[i] < size else 0
        runs[i] = run
    for i in range(n - width + 1):
        start = middle + (i + 1) // 2 if i & 1 else middle - i // 2
        starts[count] = start
        count += runs[start + width - 1] >= width
    return count


def find_best(
    const uint8_t[::1] codes, const int64_t[::1] edges, const double[:, ::1] draws, int size,
    const int16_t[:, :, :, ::1] tables, int length, Py_ssize_t width, uint16_t[::1] keys,
    int32_t[:, ::1] starts, int16_t[::1] tags, int16_t[:, :] losses, int16_t[:, :] remoteness,
    int32_t[:, :] places,
):
    """Find each record's best window under motifs of one width.

    Parameters
    ----------
    codes, edges : input, (positions,) and (records + 1,)
        Record r has its mark at edges[r], and ends before edges[r + 1].
    draws : input, (records, 2)
        Uniform in [0, 1). The first chooses the window that is tried first, so that ties favour
        no place. The second spreads a window's rank over its share of the range of `remoteness`.
    size : int
        A.
    tables : input, (banks, ⌈width / length⌉, A to the `length`, 32)
        Each word's loss under 16 motifs, and then on their other strands. Sums are below 2¹⁵ − 1.
    length, width : int
        The letters in a word, whose key fits 16 bits, and in a window.
    keys, starts, tags : scratch, (longest,), (2, longest) and (longest,)
        As long as the longest record with its mark.
    losses : output, (16 banks, records)
        The least loss, or 2¹⁵ − 1 if the record has no window.
    remoteness : output, (16 banks, records)
        The share of the record's windows that are nearer its middle, times 2¹⁵ − 1.
    places : output, (16 banks, records)
        Where the window starts in its record. Among over 2¹⁵ windows, it may be one of like rank.
    """
    cdef int16_t least[LANES]
    cdef int16_t best_tags[LANES]
    cdef const uint8_t *text
    cdef Py_ssize_t record, n, count, first, i, rank, bank, lane, motif
    cdef double step
    cdef int coarse  # a window's tag is its turn, less so many low bits
    with nogil:
        for record in range(edges.shape[0] - 1):
            text = &codes[edges[record]] + 1
            n = edges[record + 1] - edges[record] - 1
            fill_keys(text, n, length, size, &keys[0])
            count = list_outwards(text, n, width, size, &starts[0, 0], &starts[1, 0])
            first = <Py_ssize_t>(draws[record, 0] * count)
            step = <double>INT16_MAX / max(count, 1)
            coarse = 0
            while count >> coarse > INT16_MAX:
                coarse += 1
            for i in range(count):
                starts[0, i] = starts[1, first + i if first + i < count else first + i - count]
                tags[i] = i >> coarse
            for bank in range(tables.shape[0]):
                best_window(
                    &tables[bank, 0, 0, 0], tables.shape[1], tables.shape[2], length, &keys[0],
                    &starts[0, 0], &tags[0], count, least, best_tags,
                )
                for lane in range(LANES):
                    motif = LANES * bank + lane
                    i = best_tags[lane] << coarse
                    rank = first + i if first + i < count else first + i - count
                    losses[motif, record] = least[lane]
                    remoteness[motif, record] = <int16_t>((rank + draws[record, 1]) * step)
                    places[motif, record] = starts[0, i]


def tally_strata(
    const int16_t[::1] losses, const int16_t[::1] limits, const int64_t[::1] edges,
    const uint8_t[::1] is_input, int64_t[::1] successes, double[:, :, ::1] bins,
):
    """For one motif, add up the trials that motifs/matched_test.py describes.

    Parameters
    ----------
    losses, is_input : input, (records,)
        Each record's least loss, and whether it is input and not control.
    limits : input, (thresholds,)
        At most 32. A record with no larger a loss is a hit.
    edges : input, (strata + 1,)
        Where each stratum starts, with the record that is the only one of its kind.
    successes : input and output, (thresholds,)
        Of the trials whose outcome is not certain.
    bins : input and output, (thresholds, bins, 2)
        The number of those trials and the sum of their chances, in even bins of chance.
    """
    cdef int32_t hits[CUTS]
    cdef Py_ssize_t cuts = limits.shape[0], stratum, lone, size, record, cut, place
    cdef double share, chance
    with nogil:
        for stratum in range(edges.shape[0] - 1):
            lone = edges[stratum]
            size = edges[stratum + 1] - lone
            share = 1.0 / size
            for cut in range(cuts):
                hits[cut] = 0
            for record in range(lone, lone + size):
                for cut in range(cuts):
                    hits[cut] += losses[record] <= limits[cut]
            for cut in range(cuts):
                if 0 < hits[cut] < size:
                    chance = share * (hits[cut] if is_input[lone] else size - hits[cut])
                    successes[cut] += (losses[lone] <= limits[cut]) == is_input[lone]
                    place = <Py_ssize_t>(chance * bins.shape[1])
                    bins[cut, place, 0] += 1
                    bins[cut, place, 1] += chance
