"""Keys of words, and tables that hold a number for every word of one length."""

from libc.stdint cimport int64_t, uint8_t, uint64_t

from simd cimport BREAK


def add_prefixes(const uint64_t[::1] longer, uint64_t[::1] shorter):
    """Add the count of each word to that of the word without its last letter.

    Parameters
    ----------
    longer : input, (Aᵏ⁺¹,)
        Counts by key.
    shorter : input and output, (Aᵏ,)
        Counts by key.
    """
    cdef Py_ssize_t size = longer.shape[0] // shorter.shape[0], key, letter
    cdef uint64_t total
    with nogil:
        for key in range(shorter.shape[0]):
            total = 0
            for letter in range(size):
                total += longer[key * size + letter]
            shorter[key] += total


cdef inline uint64_t reverse_complement(uint64_t key, int k) noexcept nogil:
    """The key of a nucleotide word on the other strand. The complement of code c is 3 − c."""
    cdef uint64_t other = 0
    for _ in range(k):
        other = (other << 2) | (3 - (key & 3))
        key >>= 2
    return other


def reverse_complements(const uint64_t[::1] keys, int k, uint64_t[::1] out):
    """Find the reverse complement of each nucleotide word.

    Parameters
    ----------
    keys : input, (words,)
        The words.
    k : int
        Their length, at most 32.
    out : output, (words,)
        The keys of their reverse complements.
    """
    cdef Py_ssize_t i
    with nogil:
        for i in range(keys.shape[0]):
            out[i] = reverse_complement(keys[i], k)


def pool_strands(uint64_t[::1] counts, int k, bint canonical):
    """Turn forward counts of nucleotide words into canonical or both-strand counts.

    Parameters
    ----------
    counts : input and output, (4ᵏ,)
        Counts by key.
    k : int
        The length of a word.
    canonical : bool
        If true, the smaller key of a word and its reverse complement gets their total, and the
        larger 0. If false, both get the total, so a palindrome's count doubles.
    """
    # A word is head·middle·tail. Holding the middle fixed keeps both partners in a few cache lines.
    #
    #     key      | head          | middle   | tail          |
    #     other    | flipped[tail] | mirrored | flipped[head] |
    #     letters    edge            core       edge
    cdef int edge = min(2, k // 2), core = k - 2 * edge, top = 2 * (k - edge)
    cdef uint64_t edges = 1 << (2 * edge), middle, mirrored, head, tail, key, other, total
    cdef uint64_t flipped[16]
    with nogil:
        for head in range(edges):
            flipped[head] = reverse_complement(head, edge)
        for middle in range(<uint64_t>1 << (2 * core)):
            mirrored = reverse_complement(middle, core)
            if mirrored < middle:  # these pairs were pooled from the other side
                continue
            for head in range(edges):
                for tail in range(edges):
                    key = (head << top) | (middle << (2 * edge)) | tail
                    other = (flipped[tail] << top) | (mirrored << (2 * edge)) | flipped[head]
                    if mirrored == middle and (other < key or (other == key and canonical)):
                        continue
                    total = counts[key] + counts[other]
                    counts[max(key, other)] = 0 if canonical else total
                    counts[min(key, other)] = total


def frame_words(
    const uint8_t[::1] codes, const int64_t[::1] starts, const int64_t[::1] stops, int k,
    int64_t size, int64_t[::1] sizes, int64_t[::1] keys,
):
    """List the valid words at every k-th place of each span, such as its codons.

    Parameters
    ----------
    codes : input, (n,)
        A block.
    starts, stops : input, (spans,)
        The ends of each span in `codes`.
    k, size : int
        The length of a word, and the number of letters, A.
    sizes : output, (spans,)
        How many valid words each span has.
    keys : output, (room,)
        The words, span after span. It needs room for the invalid words too.
    """
    cdef Py_ssize_t row, at, i, n = 0
    cdef uint64_t key
    cdef uint8_t seen
    with nogil:
        for row in range(starts.shape[0]):
            at = starts[row]
            sizes[row] = 0
            while at + k <= stops[row]:
                key = seen = 0
                for i in range(at, at + k):
                    key = key * size + codes[i]
                    seen |= codes[i]  # any break sets the top bit
                keys[n] = key
                n += seen < BREAK  # no branch: an invalid word is overwritten by the next
                at += k
                sizes[row] += seen < BREAK


def add_concatenations(const double[::1] heads, const double[::1] tails, double[::1] table):
    """Add heads[u]·tails[v] to the entry of each word uv.

    Parameters
    ----------
    heads : input, (Aⁱ,)
        A weight for each word of i letters.
    tails : input, (Aʲ,)
        A weight for each word of j letters.
    table : input and output, (Aⁱ⁺ʲ,)
        Entries by key.
    """
    cdef Py_ssize_t head, tail, width = tails.shape[0]
    cdef double weight
    cdef double *row
    with nogil:
        for head in range(heads.shape[0]):
            weight, row = heads[head], &table[head * width]
            if weight != 0:
                for tail in range(width):
                    row[tail] += weight * tails[tail]


def tally_counts(const uint64_t[::1] counts, int64_t[:, ::1] words):
    """Add each count to a histogram.

    Parameters
    ----------
    counts : input, (n,)
    words : input and output, (bins, 4)
        The sum of a row is how many words have that count; the last row takes all larger ones.
        Words go to the columns in turn, or each increment would wait for the one before.
    """
    cdef uint64_t last = words.shape[0] - 1
    cdef int64_t *cells = &words[0, 0]
    cdef Py_ssize_t i
    with nogil:
        for i in range(counts.shape[0]):
            cells[4 * min(counts[i], last) + (i & 3)] += 1
