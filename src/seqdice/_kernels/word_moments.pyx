"""The mean and variance of a word's count under a Markov model fitted to the same sequence.

With u the word's pieces of m + 1 letters, v the m letters where two of them meet, and f their
frequencies, the word has probability μ = ∏ f(u) / ∏ f(v). Per position, the counts of two words,
each less its estimate, have the covariance (Schbath, Prum and de Turckheim, 1995)

    [w = w'] μ + Σ μ(w overlapping w' by more than m letters, either way round)
        + μ μ' (Σ [v = v'] / f(v) − Σ [u = u'] / f(u))

The last line is what fitting the model takes away.
"""

from libc.stdint cimport uint64_t

cdef struct Word:
    uint64_t index
    uint64_t pieces[32]
    uint64_t joints[32]  # the first m letters of each piece
    double tails[32]  # ∏ f(u) / f(v) from each piece on


cdef inline double take_apart(
    Word *word, uint64_t index, int count, uint64_t size, const double[::1] pieces,
    const double[::1] joints,
) noexcept nogil:
    """Returns μ."""
    cdef double product = 1
    cdef int i
    word.index = index
    for i in range(count - 1, -1, -1):
        word.pieces[i] = index % pieces.shape[0]
        word.joints[i] = word.pieces[i] // size
        if pieces[word.pieces[i]] == 0:
            return 0
        product *= pieces[word.pieces[i]] / joints[word.joints[i]]
        word.tails[i] = product
        index //= size
    return product * joints[word.joints[0]]


cdef inline double overlaps(const Word *first, const Word *second, int count) noexcept nogil:
    """The chance that `second` starts inside `first` and shares a whole piece with it."""
    cdef double total = 0
    cdef int shift, i
    for shift in range(1, count):
        for i in range(count - shift):
            if first.pieces[shift + i] != second.pieces[i]:
                break
        else:
            total += second.tails[count - shift]
    return total


cdef inline double covariance(
    const Word *a, const Word *b, double mean, int count, const double[::1] pieces,
    const double[::1] joints,
) noexcept nogil:
    """Of two words that have the same mean."""
    cdef double fitted = 0
    cdef int i, j
    for i in range(count):
        for j in range(count):
            if a.pieces[i] == b.pieces[j]:
                fitted -= 1 / pieces[a.pieces[i]]
            if i and j and a.joints[i] == b.joints[j]:
                fitted += 1 / joints[a.joints[i]]
    return mean * (
        (a.index == b.index) + overlaps(a, b, count) + overlaps(b, a, count) + mean * fitted
    )


def moments(
    const double[::1] pieces, const double[::1] joints, int count, uint64_t first,
    const uint64_t[::1] partners, double[::1] means, double[::1] variances,
):
    """Per position, for the words from `first` on, each of which has `count` pieces.

    `partners` are their reverse complements if the strands are pooled, and otherwise None.
    """
    cdef uint64_t size = pieces.shape[0] // joints.shape[0]
    cdef Word word, partner
    cdef Py_ssize_t i
    cdef bint pooled = partners is not None
    with nogil:
        for i in range(means.shape[0]):
            means[i], variances[i] = take_apart(&word, first + i, count, size, pieces, joints), 0
            if means[i]:
                variances[i] = covariance(&word, &word, means[i], count, pieces, joints)
            if means[i] and pooled:
                take_apart(&partner, partners[i], count, size, pieces, joints)
                variances[i] += covariance(&word, &partner, means[i], count, pieces, joints)
