"""Counting long DNA words without storing or sorting each occurrence.

A word's *minimiser* is the one of its m-mers, on either strand, that has the least hash. Words in a
row mostly share theirs, and are kept together as one *super-k-mer* of 16 bytes:

    letters        G A T T A C A G G C T A
    words          G A T T A C A G
                     A T T A C A G G          three words with the minimiser ACAG,
                       T T A C A G G C        so one super-k-mer, GATTACAGGC

The minimiser chooses a *bucket*, in which the super-k-mer waits, and a *bin* within it. Wherever a
word occurs, it goes to the same bin, and a bin is small enough to be counted in the cache.
include/minimisers.h has the layout of a super-k-mer. In an array, each is a row of two numbers.
"""

from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memset

from grouping cimport pool_equal_items, sort_by_digit
from keys cimport BOTH, CANONICAL, KEY_BITS, WEIGHT_BITS, Key, count_of, entry_of, take_weight


cdef extern from "minimisers.h" nogil:
    ctypedef struct SuperKmer:
        Key head
        uint64_t tail

    enum:
        BIN_BITS
        BIN_SHIFT
        MOST_WORDS
        TILE

    int words_in(SuperKmer super_kmer)
    int window_of(int k)
    Py_ssize_t cut_tile(
        const uint8_t *codes, int n, int k, bint either_strand, SuperKmer *out, uint16_t *buckets
    )
    uint64_t reverse_complement(uint64_t bases)
    void expand(SuperKmer super_kmer, int k, bint canonical, Key *keys, uint64_t *counts)

cdef enum:
    BIN_SIZE = 256  # super-k-mers; neighbouring bins are joined up to about so many
    LISTED_AT_ONCE = 1024  # words, which stay in the first cache until they are entries


def most_words(int k):
    """The most words of k letters that a super-k-mer holds."""
    return window_of(k)


def words_in_all(const uint64_t[:, ::1] super_kmers):
    """How many words there are in these super-k-mers (input), whatever their weights."""
    cdef const SuperKmer *members = <const SuperKmer *>&super_kmers[0, 0]
    cdef Py_ssize_t i, words = 0
    with nogil:
        for i in range(super_kmers.shape[0]):
            words += words_in(members[i])
    return words


SPARE_WORDS = MOST_WORDS
"""`count` may write so many words beyond those that there are."""
BITS_BELOW_BIN = BIN_SHIFT
"""In the second number of a super-k-mer."""


def cut(
    const uint8_t[::1] codes, int k, bint either_strand, uint64_t[:, ::1] super_kmers,
    uint16_t[::1] buckets,
):
    """Cut a block into super-k-mers of weight 1, and return how many there are.

    Parameters
    ----------
    codes : input, (n,)
        A block over four letters, which is not empty.
    k : int
        The length of a word, from 1 to 32.
    either_strand : bool
        Whether a super-k-mer may be replaced by its reverse complement.
    super_kmers : output, (n, 2) or longer
    buckets : output, (n,) or longer
        The bucket of each.
    """
    cdef Py_ssize_t words = codes.shape[0] - k + 1, at = 0, found = 0
    cdef SuperKmer *out = <SuperKmer *>&super_kmers[0, 0]
    with nogil:
        while at < words:
            found += cut_tile(
                &codes[at], min(words - at, TILE), k, either_strand, out + found, &buckets[found]
            )
            at += TILE
    return found


cdef Py_ssize_t merge_bin(
    SuperKmer *members, Py_ssize_t n, SuperKmer *out, uint64_t *sums, uint32_t *scratch
) noexcept nogil:
    """Write n super-k-mers at `out`, with equal ones merged, and return how many that leaves."""
    cdef Py_ssize_t i, distinct = 0, written = 0
    cdef uint64_t total
    for i in range(n):
        sums[i] = count_of(members[i].tail)
        members[i].tail = members[i].tail >> WEIGHT_BITS << WEIGHT_BITS
    pool_equal_items(<uint64_t *>members, 2, n, sums, scratch)
    for i in range(n):  # no branch: the next one overwrites one that has handed over its weight
        members[distinct], sums[distinct] = members[i], sums[i]
        distinct += sums[i] != 0
    for i in range(distinct):
        total = sums[i]
        while total:
            out[written].head = members[i].head
            out[written].tail = members[i].tail | take_weight(&total)
            written += 1
    return written


def merge(
    uint64_t[:, ::1] super_kmers, int64_t[::1] edges, int64_t[::1] bin_edges,
    uint64_t[:, ::1] spare, uint64_t[::1] sums, uint32_t[::1] scratch,
):
    """Merge equal super-k-mers, and put each bucket in order of bins. Return how many bins.

    Parameters
    ----------
    super_kmers : input and output, (n, 2)
        Those of some buckets, at least one in all. The merged ones are left at its start.
    edges : input and output, (buckets + 1,)
        Where each bucket starts, and the last one ends.
    bin_edges : output, (n + 1,)
        The same for the bins that are not empty.
    spare : scratch, (n, 2)
    sums : scratch, (n,)
    scratch : scratch, (6n,)
    """
    cdef SuperKmer *members = <SuperKmer *>&super_kmers[0, 0]
    cdef SuperKmer *by_bin = <SuperKmer *>&spare[0, 0]
    cdef uint32_t ends[1 << BIN_BITS]
    cdef Py_ssize_t bucket, number, start, first, size, written = 0, bins = 0
    cdef int digit
    with nogil:
        bin_edges[0] = 0
        for bucket in range(edges.shape[0] - 1):
            first, size = edges[bucket], edges[bucket + 1] - edges[bucket]
            edges[bucket] = written
            digit = 0  # bins that agree in so many low bits are taken as one
            while digit < BIN_BITS and (BIN_SIZE << digit) < size:
                digit += 1
            sort_by_digit(
                <uint64_t *>(members + first), 2, size, BIN_SHIFT, digit, &spare[0, 0], ends,
                out_is_cached=False,
            )
            start = 0
            for number in range(1 << digit):
                size = ends[number] - start
                if size:
                    written += merge_bin(
                        by_bin + start, size, members + written, &sums[0], &scratch[0]
                    )
                    bins += 1
                    bin_edges[bins] = written
                start = ends[number]
        edges[edges.shape[0] - 1] = written
    return bins


cdef inline Py_ssize_t count_bin(
    const SuperKmer *members, Py_ssize_t n, int k, bint canonical, Key *keys, uint64_t *counts,
    uint32_t *scratch,
) noexcept nogil:
    """Write the distinct words of n super-k-mers with their counts, and return how many."""
    cdef Py_ssize_t i, distinct = 0, words = 0
    cdef uint64_t total
    for i in range(n):
        expand(members[i], k, canonical, keys + words, counts + words)
        words += words_in(members[i])
    pool_equal_items(keys, 1, words, counts, scratch)
    for i in range(words):  # no branch, as in `merge_bin`
        total = counts[i]
        keys[distinct], counts[distinct] = keys[i], total
        distinct += total != 0
    return distinct


def count(
    const uint64_t[:, ::1] super_kmers, const int64_t[::1] bin_edges, int k, bint canonical,
    Key[::1] keys, uint64_t[::1] counts, uint32_t[::1] scratch,
):
    """Count the words of each bin, and return how many are distinct in all.

    Parameters
    ----------
    super_kmers : input, (n, 2)
    bin_edges : input, (bins + 1,)
        Where each bin starts, and the last one ends. None is empty.
    k : int
        As for `cut`.
    canonical : bool
        Whether a word counts under the smaller of itself and its reverse complement.
    keys, counts : output, (room,)
        The distinct words, in no order, and their counts; the rest is scratch. The room is
        `most_words` for each super-k-mer in these bins, and SPARE_WORDS.
    scratch : scratch, (6 × room,)
    """
    cdef const SuperKmer *members = <const SuperKmer *>&super_kmers[0, 0]
    cdef Py_ssize_t number, start, distinct = 0
    with nogil:
        for number in range(bin_edges.shape[0] - 1):
            start = bin_edges[number]
            distinct += count_bin(
                members + start, bin_edges[number + 1] - start, k, canonical, &keys[distinct],
                &counts[distinct], &scratch[0],
            )
    return distinct


cdef inline void write_entries(
    const Key *keys, const uint8_t *weights, Py_ssize_t n, int shift, uint64_t *entries,
    uint16_t *prefixes,
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        entries[i], prefixes[i] = entry_of(keys[i], shift) | weights[i], keys[i] >> shift


def list_entries(
    const uint64_t[:, ::1] super_kmers, int k, int strand, int shift, uint64_t[:, ::1] entries,
    uint16_t[::1] prefixes,
):
    """Write an entry for each word, without bringing equal ones together. Return how many.

    Parameters
    ----------
    super_kmers : input, (n, 2)
        At least one. Each gives its own weight to its words.
    k : int
        As for `cut`.
    strand : int
        FORWARD, CANONICAL or BOTH.
    shift, entries, prefixes
        As for `make_entries` in sorting.pyx. The room is `most_words` for each super-k-mer, or
        twice that for BOTH.
    """
    cdef const SuperKmer *member = <const SuperKmer *>&super_kmers[0, 0]
    cdef const SuperKmer *end = member + super_kmers.shape[0]
    cdef Key keys[LISTED_AT_ONCE]
    cdef uint8_t weights[LISTED_AT_ONCE]
    cdef Py_ssize_t i, words, written = 0
    with nogil:
        while member < end:
            words = 0
            while member < end and words + MOST_WORDS <= LISTED_AT_ONCE:
                expand(member[0], k, strand == CANONICAL, keys + words, NULL)
                memset(weights + words, <uint8_t>member.tail, MOST_WORDS)
                words += words_in(member[0])
                member += 1
            write_entries(keys, weights, words, shift, &entries[written, 0], &prefixes[written])
            written += words
            if strand == BOTH:
                for i in range(words):
                    keys[i] = reverse_complement(keys[i]) >> (KEY_BITS - 2 * k)
                write_entries(keys, weights, words, shift, &entries[written, 0], &prefixes[written])
                written += words
    return written
