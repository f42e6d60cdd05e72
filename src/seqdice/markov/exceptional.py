"""Words that are more or less frequent than a Markov model of the same sequences expects."""

import numpy as np
from scipy.special import betainc, gammainc, gammaincc

from seqdice._kernels.markov.word_moments import moments
from seqdice.alphabet import Alphabet
from seqdice.arrays import Floats
from seqdice.checks import whole_number
from seqdice.counts.kmers import KmerCounts
from seqdice.counts.reuse import counts_from
from seqdice.errors import InputError
from seqdice.io.sequences.source import Source
from seqdice.numerics.fdr import benjamini_hochberg
from seqdice.parallel import Progress, Workers, slices
from seqdice.table import Table
from seqdice.words import Strand, other_strand, spelled


def exceptional_words(
    source: Source | KmerCounts,
    k: int,
    order: int | None = None,
    *,
    strand: Strand | None = None,
    alphabet: str | Alphabet | None = None,
    skip_masked: bool = False,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Table:
    """Every word of k letters: observed, expected, ratio, z, two-sided p, and q.

    The null model is the chain of this order, by default k − 2, fitted to the same sequences. A
    word whose count that model fixes has a z of NaN, a p of 1, and is not counted as a test.
    """
    k = whole_number(k, "k", 2)
    order = k - 2 if order is None else whole_number(order, "order", 0)
    if order > k - 2:
        raise InputError(
            f"A model of order {order} fixes the counts of {k}-mers; use {k - 2} or less."
        )
    counts = counts_from(
        source, k, alphabet, strand, skip_masked, threads, progress, bytes_per_word=100 + 5 * k
    )
    if counts.strand == "canonical":
        raise InputError('Words are tested on strand "forward" or "both", not "canonical".')
    observed, total, size = counts.to_numpy(), counts.total, counts.alphabet.size

    # The model is fitted to the words themselves. Counts of shorter words would also take in the
    # ends of runs, and on short records the two would disagree by more than any signal.
    places = range(k - order)
    margins = [
        observed.reshape(size**at, size ** (order + 1), -1).sum(axis=(0, 2)) for at in places
    ]
    pieces = np.array(margins) / total
    joints = pieces.reshape(len(places), -1, size).sum(axis=2)
    # A run has one word fewer of each greater length, so this share has another so many letters on.
    runs = counts.shorter(k - 1).total - total
    weights = np.maximum(1 - np.array(places) * runs / total, 0)
    expected, variance, p = np.empty((3, len(observed)))

    def test(part: slice) -> None:
        words = np.arange(part.start, part.stop, dtype=np.uint64)
        partners = other_strand(words, k) if counts.strand == "both" else None
        moments(pieces, joints, weights, part.start, partners, expected[part], variance[part])
        expected[part] *= total
        variance[part] *= total
        unit = np.where(words == partners, 2, 1)  # a pooled palindrome counts in twos
        p[part] = _two_sided(observed[part] / unit, expected[part] / unit, variance[part] / unit**2)

    with Workers(threads) as workers:
        workers.run(test, slices(len(observed), 1 << 16))

    tested = variance > 1e-9 * expected  # more than rounding error
    p[~tested] = 1
    q = np.ones(len(p))
    q[tested] = benjamini_hochberg(p[tested], int(tested.sum()))
    with np.errstate(divide="ignore", invalid="ignore"):
        return Table(
            word=spelled(np.arange(len(p), dtype=np.uint64), k, counts.alphabet),
            observed=observed.view(np.int64),
            expected=expected,
            ratio=observed / expected,
            z=np.where(tested, (observed - expected) / np.sqrt(variance), np.nan),
            p=p,
            q=q,
        )


def _two_sided(count: Floats, mean: Floats, variance: Floats) -> Floats:
    """Twice the tail of a count with this mean and variance, in forms that hold for rare words.

    A word that comes in clumps has more variance than mean: the negative binomial. Otherwise the
    count is like a sum of coin tosses, whose tails lie within those of a Poisson count with the
    same mean, and of one with the same variance shifted to that mean.
    """
    tail = np.ones(len(count))
    clumped = variance > mean * (1 + 1e-6)
    x, m, v = count[clumped], mean[clumped], variance[clumped]
    shape = m * m / (v - m)
    tail[clumped] = np.where(x > m, betainc(x, shape, (v - m) / v), betainc(shape, x + 1, m / v))

    tight = ~clumped & (variance > 0)
    x, m, v = count[tight], mean[tight], variance[tight]
    poisson = np.where(x > m, gammainc(x, m), gammaincc(x + 1, m))
    tail[tight] = np.minimum(poisson, gammainc(v + np.abs(x - m), v))
    return np.minimum(2 * tail, 1)
