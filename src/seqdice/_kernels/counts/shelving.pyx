"""Putting entries into buckets, and taking them out again.

An entry is a row of one or two 64-bit numbers. Only its first `width` bytes are stored: 16, 8, or 5
for a number below 2⁴⁰. That takes a little-endian machine, as archives do.
"""

from libc.stdint cimport int64_t, uint8_t, uint16_t, uint64_t, uintptr_t
from libc.string cimport memcpy

from grouping cimport deal
from simd cimport prefetch


def tally(const uint16_t[::1] buckets, int64_t[::1] sizes):
    """Count the entries for each bucket.

    Parameters
    ----------
    buckets : input, (n,)
        The bucket of each entry, of which there is at least one.
    sizes : input and output, (all buckets,)
        Added to.
    """
    cdef const uint16_t *numbers = &buckets[0]
    cdef int64_t *totals = &sizes[0]
    cdef Py_ssize_t i, n = buckets.shape[0]
    with nogil:
        for i in range(n):
            totals[numbers[i]] += 1


def scatter(
    const uint64_t[:, ::1] entries, const uint16_t[::1] buckets, int width, uintptr_t[::1] cursors
):
    """Store each entry in the memory of its bucket.

    Parameters
    ----------
    entries : input, (n, 1) or (n, 2)
        At least one.
    buckets : input, (n,)
        The bucket of each.
    width : {5, 8, 16}
    cursors : input and output, (all buckets,)
        The address at which each bucket's next entry goes. The caller owns that memory, and has
        made room for the `sizes` of `tally`.
    """
    cdef Py_ssize_t n = buckets.shape[0]
    with nogil:
        if width == 5:  # constants, so that each gets its own loop
            deal(&entries[0, 0], 5, &buckets[0], n, &cursors[0])
        elif width == 8:
            deal(&entries[0, 0], 8, &buckets[0], n, &cursors[0])
        else:
            deal(&entries[0, 0], 16, &buckets[0], n, &cursors[0])


def gather(const uintptr_t[:, ::1] addresses, int width, uint64_t[:, ::1] entries):
    """Collect the entries of consecutive buckets from the trays that `scatter` filled.

    Parameters
    ----------
    addresses : input, (trays, buckets + 1)
        Where each bucket starts in each tray, and the last one ends. The caller keeps that memory.
    width : {5, 8, 16}
    entries : output, (n, 1) or (n, 2)
        All of them, bucket after bucket. There is at least one.
    """
    cdef uint64_t *out = &entries[0, 0]
    cdef const uint8_t *stored
    cdef Py_ssize_t trays = addresses.shape[0], tray, bucket, size, i
    cdef uint64_t entry = 0
    with nogil:
        for bucket in range(addresses.shape[1] - 1):
            for tray in range(trays):
                prefetch(<const uint8_t *>addresses[min(tray + 2, trays - 1), bucket])
                stored = <const uint8_t *>addresses[tray, bucket]
                size = addresses[tray, bucket + 1] - addresses[tray, bucket]
                if width == 5:
                    for i in range(size // 5):
                        memcpy(&entry, stored + 5 * i, 4)
                        out[i] = <uint64_t>stored[5 * i + 4] << 32 | entry & 0xFFFFFFFFU
                    out += size // 5
                elif size:
                    memcpy(out, stored, size)
                    out += size // 8
