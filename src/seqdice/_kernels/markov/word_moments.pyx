"""The mean and variance of a word's count under a Markov model fitted to the same words.

A word of k letters is a chain of *links* u of m + 1 letters, and two links meet in a *joint* v of
m letters. With f their frequencies at their own places in the words of k letters, the word has
probability μ = ∏ f(u) / ∏ f(v). For k = 5 and m = 2:

    word     A C G T A
    links    A C G,  C G T,  G T A
    joints       C G,    G T

Take the counts of two words, each less its estimate. Where the second starts d letters after the
first, they have the covariance

    μ(the two overlapping so) + μ μ' (Σ [v = v'] / f(v) − Σ [u = u'] / f(u))

with sums over the links and joints that then lie on each other. The second term is what fitting
the model takes away. Summed over d, this is the variance of Schbath, Prum and de Turckheim (1995).
Here each d has a weight, the fraction of words that have another d letters on, so that it holds
for short records too.
"""

from libc.stdint cimport uint64_t

cdef struct Word:
    double mean  # μ
    uint64_t links[32]  # their keys
    uint64_t joints[32]  # the first m letters of each link
    double tails[32]  # ∏ f(u) / f(v) from each link on


cdef inline void take_apart(
    Word *word, uint64_t key, const double[:, ::1] links, const double[:, ::1] joints,
) noexcept nogil:
    """Fill in `word` from its key. If a link never occurs, stop there with a mean of 0."""
    cdef uint64_t size = links.shape[1] // joints.shape[1]
    cdef double product = 1
    cdef Py_ssize_t i
    word.mean = 0
    for i in range(links.shape[0] - 1, -1, -1):
        word.links[i] = key % links.shape[1]
        word.joints[i] = word.links[i] // size
        if links[i, word.links[i]] == 0:
            return
        product *= links[i, word.links[i]] / joints[i, word.joints[i]]
        word.tails[i] = product
        key //= size
    word.mean = product * joints[0, word.joints[0]]


cdef inline double shifted_covariance(
    const Word *first, const Word *second, Py_ssize_t shift, const double[:, ::1] links,
    const double[:, ::1] joints,
) noexcept nogil:
    """The module's formula, where `second` starts `shift` letters after `first`."""
    cdef Py_ssize_t shared = links.shape[0] - shift, i
    cdef double fitted = 0, rest = second.tails[shared] if shift else 1
    for i in range(shared):
        if first.links[shift + i] == second.links[i]:
            fitted -= 1 / links[i, second.links[i]]
        else:
            rest = 0  # they cannot overlap so
        if i and first.joints[shift + i] == second.joints[i]:
            fitted += 1 / joints[i, second.joints[i]]
    return first.mean * (rest + second.mean * fitted)


cdef inline double covariance(
    const Word *a, const Word *b, const double[:, ::1] links, const double[:, ::1] joints,
    const double[::1] weights,
) noexcept nogil:
    """The covariance of two words' counts, per word of the input: a weighted sum over shifts."""
    cdef double total = shifted_covariance(a, b, 0, links, joints)
    cdef Py_ssize_t shift
    for shift in range(1, links.shape[0] - 1):  # with one link shared, the two terms cancel
        total += weights[shift] * (
            shifted_covariance(a, b, shift, links, joints)
            + shifted_covariance(b, a, shift, links, joints)
        )
    return total


def moments(
    const double[:, ::1] links, const double[:, ::1] joints, const double[::1] weights,
    uint64_t first, const uint64_t[::1] partners, double[::1] means, double[::1] variances,
):
    """Compute the mean and variance of the counts of consecutive words, per word of the input.

    Parameters
    ----------
    links : input, (k − m, Aᵐ⁺¹)
        The frequency of each link at each place in a word. There are at most 32 places.
    joints : input, (k − m, Aᵐ)
        The frequency of the first m letters of the link at each place.
    weights : input, (k − m,)
        The weight of each shift d.
    first : int
        The key of the first word.
    partners : input, (n,), or None
        The keys of the words' reverse complements, if the strands are pooled.
    means, variances : output, (n,)
        For the words with the keys first to first + n − 1.
    """
    cdef Word word, partner
    cdef Py_ssize_t i
    cdef bint pooled = partners is not None
    with nogil:
        for i in range(means.shape[0]):
            take_apart(&word, first + i, links, joints)
            means[i], variances[i] = word.mean, 0
            if word.mean:
                variances[i] = covariance(&word, &word, links, joints, weights)
            if word.mean and pooled:
                take_apart(&partner, partners[i], links, joints)
                variances[i] += covariance(&word, &partner, links, joints, weights)
