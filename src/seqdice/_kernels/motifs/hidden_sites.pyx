"""The E step for a motif that each record has once or not at all.

Nearly all of a record's posterior lies on a few windows. So one pass over all windows lists each
record's best, its *candidates*, and many steps of EM then look at those alone.

A letter's *surprise* is −ln P under the background. Where there is no valid letter it is so far
below 0 that any window there has a sum below NO_WINDOW. A window on the minus strand is read from
its end, with each code c as 3 − c.
"""

from libc.math cimport INFINITY, exp, log
from libc.stdint cimport int64_t, uint8_t


cdef extern from "window_scores.h" nogil:
    void add_window_scores(
        const uint8_t *codes, size_t n, const float *scores, size_t width, size_t size, float *sums
    )

cdef enum:
    TILE = 1024  # windows
    NO_WINDOW = -1
    MOST_CANDIDATES = 32

cdef double NEGLIGIBLE = 1e-9  # a posterior that is not worth counting


cdef inline uint8_t letter_at(
    const uint8_t *window, Py_ssize_t width, bint is_minus, Py_ssize_t column
) noexcept nogil:
    return 3 - window[width - 1 - column] if is_minus else window[column]


def list_candidates(
    const uint8_t[::1] codes, const int64_t[::1] edges, const double[::1] surprise_before,
    const float[:, :, ::1] scores, int64_t[:, ::1] starts, uint8_t[:, ::1] is_minus,
    double[:, ::1] offsets, int64_t[::1] windows,
):
    """List the windows of each record that have the best odds against the background.

    Parameters
    ----------
    codes : input, (n,)
    edges : input, (records + 1,)
        Where each record starts, and the last one ends.
    surprise_before : input, (n + 1,)
        Running sums of the surprises.
    scores : input, (strands, width, A)
        The motif's log probabilities, and perhaps those of its reverse complement.
    starts, is_minus : output, (records, candidates)
        Best first, with a start of −1 where a record has too few. There are at most 32.
    offsets : output, (records, candidates)
        The window's surprise, less the log of its record's windows on all strands.
    windows : output, (records,)
        How many each has, on all strands.
    """
    cdef float background[TILE]
    cdef float best[MOST_CANDIDATES]
    cdef Py_ssize_t strands = scores.shape[0], width = scores.shape[1], last = starts.shape[1] - 1
    cdef Py_ssize_t record = 0, tile = edges[0], size, strand, i, rank, first, stop, valid
    cdef Py_ssize_t end = edges[edges.shape[0] - 1] - width + 1
    cdef const double *before = &surprise_before[0]
    cdef float both[2][TILE]
    with nogil:
        size = 0
        for record in range(edges.shape[0] - 1):
            for rank in range(last + 1):
                best[rank], starts[record, rank] = -INFINITY, -1
            valid = 0
            first, stop = edges[record], edges[record + 1] - width + 1
            while first < stop:
                if first >= tile + size:  # a tile runs on through short records
                    tile, size = first, min(TILE, end - first)
                    for i in range(size):
                        background[i] = before[tile + i + width] - before[tile + i]
                    for strand in range(strands):
                        for i in range(size):
                            both[strand][i] = background[i]
                        add_window_scores(
                            &codes[tile], size, &scores[strand, 0, 0], width, scores.shape[2],
                            both[strand],
                        )
                for i in range(first - tile, min(stop - tile, size)):
                    valid += background[i] > NO_WINDOW
                for strand in range(strands):
                    for i in range(first - tile, min(stop - tile, size)):
                        if both[strand][i] > best[last] and background[i] > NO_WINDOW:
                            rank = last
                            while rank and both[strand][i] > best[rank - 1]:
                                best[rank] = best[rank - 1]
                                starts[record, rank] = starts[record, rank - 1]
                                is_minus[record, rank] = is_minus[record, rank - 1]
                                rank -= 1
                            best[rank] = both[strand][i]
                            starts[record, rank], is_minus[record, rank] = tile + i, strand
                first = tile + size
            windows[record] = strands * valid
            for rank in range(min(last + 1, strands * valid)):
                i = starts[record, rank]
                offsets[record, rank] = before[i + width] - before[i] - log(strands * valid)


def expect(
    const uint8_t[::1] codes, const int64_t[:, ::1] starts, const uint8_t[:, ::1] is_minus,
    const double[:, ::1] offsets, const double[:, ::1] logs, double log_odds,
    double[:, ::1] log_ratios, double[:, ::1] posteriors, double[:, ::1] counts,
):
    """Weigh each record's candidates against each other and against no site at all.

    Parameters
    ----------
    codes, starts, is_minus, offsets : input
        As `list_candidates` left them.
    logs : input, (width, A)
        The motif's log probabilities.
    log_odds : float
        That a record has a site.
    log_ratios : output, (records, candidates)
        Each one's part of the likelihood ratio of its record with a site, to that without.
    posteriors : output, (records, candidates)
    counts : input and output, (width, A)
        The expected letters of the sites are added.

    Returns
    -------
    float
        Σ ln(1 + odds · the record's likelihood ratio with a site).
    """
    cdef Py_ssize_t width = logs.shape[0], record, rank, column
    cdef const uint8_t *window
    cdef double score, total, log_total = 0
    cdef bint minus
    with nogil:
        for record in range(starts.shape[0]):
            total = 1
            for rank in range(starts.shape[1]):
                posteriors[record, rank], log_ratios[record, rank] = 0, -INFINITY
                if starts[record, rank] >= 0:
                    window, minus = &codes[starts[record, rank]], is_minus[record, rank]
                    score = offsets[record, rank]
                    for column in range(width):
                        score += logs[column, letter_at(window, width, minus, column)]
                    log_ratios[record, rank] = score
                    posteriors[record, rank] = exp(log_odds + score)
                    total += posteriors[record, rank]
            log_total += log(total)
            for rank in range(starts.shape[1]):
                score = posteriors[record, rank] = posteriors[record, rank] / total
                if score > NEGLIGIBLE:
                    window, minus = &codes[starts[record, rank]], is_minus[record, rank]
                    for column in range(width):
                        counts[column, letter_at(window, width, minus, column)] += score
    return log_total


def count_with_flanks(
    const uint8_t[::1] codes, const double[::1] surprises, const int64_t[::1] starts,
    const uint8_t[::1] is_minus, const double[::1] weights, const double[::1] stakes,
    Py_ssize_t width, double[:, ::1] counts, double[::1] gains,
):
    """Count the columns of sites, and as many on either side as there is room for.

    Parameters
    ----------
    codes, surprises : input, (n,)
    starts, is_minus, weights : input, (sites,)
    stakes : input, (sites,)
        What is lost with each site, if the motif grows past its record's end.
    width : int
    counts : input and output, (width + 2 · flank, A)
        Added to.
    gains : input and output, (width + 2 · flank,)
        Each letter's weighted surprise is added, and a site's stake is taken off where it ends.
    """
    cdef Py_ssize_t flank = (counts.shape[0] - width) // 2, site, side, step, column, at
    with nogil:
        for site in range(starts.shape[0]):
            for side in range(2):  # from the site's first column rightwards, and then leftwards
                step = -1 if side else 1
                column = flank - side
                while 0 <= column < counts.shape[0]:
                    at = width - 1 - (column - flank) if is_minus[site] else column - flank
                    at += starts[site]
                    if at >= codes.shape[0] or surprises[at] < NO_WINDOW:
                        gains[column] -= stakes[site]
                        break
                    counts[column, 3 - codes[at] if is_minus[site] else codes[at]] += weights[site]
                    gains[column] += weights[site] * surprises[at]
                    column += step
