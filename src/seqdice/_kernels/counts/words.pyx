"""Words as numbers, and tables that hold a count for every word of one length."""

from libc.stdint cimport int64_t, uint8_t, uint64_t

from simd cimport BREAK


def add_prefixes(const uint64_t[::1] longer, uint64_t[::1] shorter):
    """Add the count of each word to the word without its last letter."""
    cdef Py_ssize_t size = longer.shape[0] // shorter.shape[0], word, letter
    cdef uint64_t total
    with nogil:
        for word in range(shorter.shape[0]):
            total = 0
            for letter in range(size):
                total += longer[word * size + letter]
            shorter[word] += total


cdef inline uint64_t reverse_complement(uint64_t word, int k) noexcept nogil:
    cdef uint64_t other = 0
    for _ in range(k):
        other = other << 2 | 3 - (word & 3)
        word >>= 2
    return other


def reverse_complements(const uint64_t[::1] words, int k, uint64_t[::1] out):
    cdef Py_ssize_t i
    with nogil:
        for i in range(words.shape[0]):
            out[i] = reverse_complement(words[i], k)


def pool_strands(uint64_t[::1] counts, int k, bint canonical):
    """Turn forward counts of nucleotide k-mers into canonical or both-strand counts, in place."""
    # A word is head·middle·tail. Holding the middle fixed keeps both partners in a few cache lines.
    cdef int edge = min(2, k // 2), core = k - 2 * edge, top = 2 * (k - edge)
    cdef uint64_t edges = 1 << 2 * edge, middle, mirrored, head, tail, word, other, total
    cdef uint64_t flipped[16]
    with nogil:
        for head in range(edges):
            flipped[head] = reverse_complement(head, edge)
        for middle in range(<uint64_t>1 << 2 * core):
            mirrored = reverse_complement(middle, core)
            if mirrored < middle:
                continue
            for head in range(edges):
                for tail in range(edges):
                    word = head << top | middle << 2 * edge | tail
                    other = flipped[tail] << top | mirrored << 2 * edge | flipped[head]
                    if mirrored == middle and (other < word or other == word and canonical):
                        continue
                    total = counts[word] + counts[other]
                    counts[max(word, other)] = 0 if canonical else total
                    counts[min(word, other)] = total


def frame_words(
    const uint8_t[::1] codes, const int64_t[::1] starts, const int64_t[::1] stops, int k,
    int64_t size, int64_t[::1] sizes, int64_t[::1] words,
):
    """List the valid words at every k-th place of each span, and how many each span has."""
    cdef Py_ssize_t row, at, i, n = 0
    cdef uint64_t word
    cdef uint8_t seen
    with nogil:
        for row in range(starts.shape[0]):
            at, sizes[row] = starts[row], 0
            while at + k <= stops[row]:
                word = seen = 0
                for i in range(at, at + k):
                    word, seen = word * size + codes[i], seen | codes[i]
                words[n] = word
                n, at = n + (seen < BREAK), at + k
                sizes[row] += seen < BREAK


def add_concatenations(const double[::1] heads, const double[::1] tails, double[::1] table):
    """Add heads[u] · tails[v] to the entry of each word uv. Only `table` is written."""
    cdef Py_ssize_t head, tail, width = tails.shape[0]
    cdef double weight
    cdef double *row
    with nogil:
        for head in range(heads.shape[0]):
            weight, row = heads[head], &table[head * width]
            if weight != 0:
                for tail in range(width):
                    row[tail] += weight * tails[tail]
