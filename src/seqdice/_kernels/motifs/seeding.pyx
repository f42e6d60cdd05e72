"""Counting words of two halves, which may have a gap between them."""

from libc.stdint cimport int32_t, int64_t


def count_pairs(
    const int32_t[::1] keys, const float[::1] chances, const int64_t[::1] edges,
    Py_ssize_t distance, int32_t[:, ::1] records, float[:, ::1] chance_sums,
    int32_t[:, ::1] last_records,
):
    """Count the records that have each pair of halves. Return how many places have a pair.

    Parameters
    ----------
    keys, chances : input, (n,)
        The half that starts at each place, or −1; and its chance there under the background.
    edges : input, (records + 1,)
        Where each record starts, and the last one ends.
    distance : int
        From the start of the first half to that of the second.
    records, chance_sums : input and output, (halves, halves)
        Added to: 1 and the pair's chance, at its first occurrence in a record.
    last_records : scratch, (halves, halves)
        Zeros.
    """
    cdef Py_ssize_t i, places = 0
    cdef int32_t record, first, second, is_new
    with nogil:
        for record in range(1, edges.shape[0]):
            for i in range(edges[record - 1], edges[record] - distance):
                first, second = keys[i], keys[i + distance]
                if (first | second) >= 0:
                    places += 1
                    is_new = last_records[first, second] != record
                    last_records[first, second] = record
                    records[first, second] += is_new
                    chance_sums[first, second] += is_new * chances[i] * chances[i + distance]
    return places
