"""Putting entries into buckets, and taking them out again.

An entry is a row of one or two 64-bit numbers, of which only `width` bytes are stored:

    a super-k-mer                  all 16
    a word                         from 5 to 8: its weight, and then its suffix
    a word that is `unweighted`    from 4 to 7: its suffix alone, since its weight is 1

That takes a little-endian machine, as archives do.
"""

from libc.stdint cimport int64_t, uint8_t, uint16_t, uint64_t, uintptr_t
from libc.string cimport memcpy

from grouping cimport deal, store_low_bytes, widen
from keys cimport WEIGHT_BITS
from simd cimport prefetch

cdef enum:
    STRETCH = 256  # entries that are checked at once, which is vectorised


def are_unweighted(const uint64_t[:, ::1] entries):
    """Whether every one of these words (input, (n, 1)) has the weight 1."""
    cdef const uint64_t *words = &entries[0, 0]
    cdef Py_ssize_t i, start = 0, n = entries.shape[0]
    cdef uint64_t differing = 0
    with nogil:
        while start < n and not <uint8_t>differing:
            for i in range(start, min(start + STRETCH, n)):
                differing |= words[i] ^ 1
            start += STRETCH
    return not <uint8_t>differing


def count_by_bucket(const uint16_t[::1] buckets, int64_t[::1] sizes):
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
    const uint64_t[:, ::1] entries, const uint16_t[::1] buckets, int width, bint unweighted,
    uintptr_t[::1] cursors,
):
    """Store each entry in the memory of its bucket.

    Parameters
    ----------
    entries : input, (n, 1) or (n, 2)
        At least one.
    buckets : input, (n,)
        The bucket of each.
    width : int
        The bytes to store of each.
    unweighted : bool
        Whether those start above its weight.
    cursors : input and output, (all buckets,)
        The address at which each bucket's next entry goes. The caller owns that memory, and has
        made room for the `sizes` of `count_by_bucket`.
    """
    cdef Py_ssize_t n = buckets.shape[0]
    with nogil:
        if width == 16:  # constants, so that each gets its own loop
            deal(&entries[0, 0], 2, 0, 16, &buckets[0], n, &cursors[0])
        elif unweighted:
            deal(&entries[0, 0], 1, WEIGHT_BITS, width, &buckets[0], n, &cursors[0])
        else:
            deal(&entries[0, 0], 1, 0, width, &buckets[0], n, &cursors[0])


def narrow(const uint64_t[:, ::1] entries, int width, bint unweighted, uint8_t[::1] stored):
    """Store entries in the order that they have.

    Parameters
    ----------
    entries, width, unweighted
        As for `scatter`.
    stored : output, (n × width,)
    """
    cdef const uint64_t *words = &entries[0, 0]
    cdef uint8_t *out = &stored[0]
    cdef Py_ssize_t i, n = entries.shape[0]
    with nogil:
        if width % 8 == 0:
            memcpy(out, words, n * width)
        else:
            for i in range(n):
                store_low_bytes(out + width * i, words[i] >> (WEIGHT_BITS * unweighted), width)


def gather(
    const uintptr_t[:, ::1] addresses, const int64_t[::1] widths, int full_width,
    uint64_t[:, ::1] entries,
):
    """Collect the entries of consecutive buckets from the trays that `scatter` filled.

    Parameters
    ----------
    addresses : input, (trays, buckets + 1)
        Where each bucket starts in each tray, and the last one ends. The caller keeps that memory.
    widths : input, (trays,)
    full_width : int
        That of an entry with its weight. Narrower ones are unweighted.
    entries : output, (n, 1) or (n, 2)
        All of them, bucket after bucket. There is at least one.
    """
    cdef uint64_t *out = &entries[0, 0]
    cdef const uint8_t *stored
    cdef Py_ssize_t trays = addresses.shape[0], tray, bucket, size
    with nogil:
        for bucket in range(addresses.shape[1] - 1):
            for tray in range(trays):
                prefetch(<const uint8_t *>addresses[min(tray + 2, trays - 1), bucket])
                stored = <const uint8_t *>addresses[tray, bucket]
                size = addresses[tray, bucket + 1] - addresses[tray, bucket]
                if widths[tray] < full_width:
                    out = widen(stored, stored + size, widths[tray], True, out)
                elif full_width < 8:
                    out = widen(stored, stored + size, full_width, False, out)
                elif size:
                    memcpy(out, stored, size)
                    out += size // 8
