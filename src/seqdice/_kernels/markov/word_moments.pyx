"""The mean and variance of a word's count under a Markov model fitted to the same words.

A word of k letters is a chain of *pieces* u of m + 1 letters, and two pieces meet in a *joint* v of
m letters. With f their frequencies at their own places in the words of k letters, the word has
probability μ = ∏ f(u) / ∏ f(v). Take the counts of two words, each less its estimate. Where the
second starts d letters after the first, they have the covariance

    μ(the two overlapping so) + μ μ' (Σ [v = v'] / f(v) − Σ [u = u'] / f(u))

with sums over the pieces and joints that then lie on each other. The second term is what fitting
the model takes away. Summed over d, this is the variance of Schbath, Prum and de Turckheim (1995).
Here each d has a weight, the share of words that have another d letters on, so that it holds for
short records too.
"""

from libc.stdint cimport uint64_t

cdef struct Word:
    double mean
    uint64_t pieces[32]
    uint64_t joints[32]  # the first m letters of each piece
    double tails[32]  # ∏ f(u) / f(v) from each piece on


cdef inline void take_apart(
    Word *word, uint64_t index, const double[:, ::1] pieces, const double[:, ::1] joints,
) noexcept nogil:
    cdef uint64_t size = pieces.shape[1] // joints.shape[1]
    cdef double product = 1
    cdef Py_ssize_t i
    word.mean = 0
    for i in range(pieces.shape[0] - 1, -1, -1):
        word.pieces[i] = index % pieces.shape[1]
        word.joints[i] = word.pieces[i] // size
        if pieces[i, word.pieces[i]] == 0:
            return
        product *= pieces[i, word.pieces[i]] / joints[i, word.joints[i]]
        word.tails[i] = product
        index //= size
    word.mean = product * joints[0, word.joints[0]]


cdef inline double shifted_covariance(
    const Word *first, const Word *second, Py_ssize_t shift, const double[:, ::1] pieces,
    const double[:, ::1] joints,
) noexcept nogil:
    """Where `second` starts `shift` letters after `first`."""
    cdef Py_ssize_t shared = pieces.shape[0] - shift, i
    cdef double fitted = 0, rest = second.tails[shared] if shift else 1
    for i in range(shared):
        if first.pieces[shift + i] == second.pieces[i]:
            fitted -= 1 / pieces[i, second.pieces[i]]
        else:
            rest = 0  # they cannot overlap so
        if i and first.joints[shift + i] == second.joints[i]:
            fitted += 1 / joints[i, second.joints[i]]
    return first.mean * (rest + second.mean * fitted)


cdef inline double covariance(
    const Word *a, const Word *b, const double[:, ::1] pieces, const double[:, ::1] joints,
    const double[::1] weights,
) noexcept nogil:
    cdef double total = shifted_covariance(a, b, 0, pieces, joints)
    cdef Py_ssize_t shift
    for shift in range(1, pieces.shape[0] - 1):  # with one piece shared, the two terms cancel
        total += weights[shift] * (
            shifted_covariance(a, b, shift, pieces, joints)
            + shifted_covariance(b, a, shift, pieces, joints)
        )
    return total


def moments(
    const double[:, ::1] pieces, const double[:, ::1] joints, const double[::1] weights,
    uint64_t first, const uint64_t[::1] partners, double[::1] means, double[::1] variances,
):
    """For one word of the input, and for the words numbered from `first` on.

    pieces, joints : input, the frequencies at each place
    weights : input, for each shift
    partners : input, the words' reverse complements if the strands are pooled, and otherwise None
    means, variances : output
    """
    cdef Word word, partner
    cdef Py_ssize_t i
    cdef bint pooled = partners is not None
    with nogil:
        for i in range(means.shape[0]):
            take_apart(&word, first + i, pieces, joints)
            means[i], variances[i] = word.mean, 0
            if word.mean:
                variances[i] = covariance(&word, &word, pieces, joints, weights)
            if word.mean and pooled:
                take_apart(&partner, partners[i], pieces, joints)
                variances[i] += covariance(&word, &partner, pieces, joints, weights)
