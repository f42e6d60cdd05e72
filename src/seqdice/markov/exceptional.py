"""Words that are more or less frequent than a Markov model of the same sequences expects."""

from typing import Unpack

import numpy as np
from scipy.special import betainc, gammainc, gammaincc

from seqdice._kernels.markov.word_moments import moments
from seqdice.alphabet import Alphabet
from seqdice.arrays import Floats
from seqdice.checks import whole_number
from seqdice.counts.count import counts_for_model
from seqdice.counts.kmers import KmerCounts
from seqdice.errors import InputError
from seqdice.io.sequences.options import Options, lists_options
from seqdice.io.sequences.source import Sequences, Source
from seqdice.numerics.fdr import benjamini_hochberg
from seqdice.parallel import Workers, slices
from seqdice.table import Table
from seqdice.words import KEY, Strands, Words


@lists_options
def exceptional_words(
    source: Source | KmerCounts,
    k: int,
    order: int | None = None,
    *,
    strand: Strands | None = None,
    alphabet: str | Alphabet | None = None,
    **options: Unpack[Options],
) -> Table:
    """Test the count of every word against a Markov model fitted to the same sequences.

    At the default order, with the counts P, S and M of a word's prefix, suffix and middle, its
    count has the mean E = PS / M and the variance E (M − P)(M − S) / M².

    Parameters
    ----------
    source : sequences or counts
        Any source that `Sequences` takes; or a dense `KmerCounts`, or its archives.
    k : int
        The length of a word, 2 or more.
    order : int, optional
        Of the model. The default is the highest that leaves anything to test, k − 2.
    strand : {"forward", "both"}, optional
        With "both", a word is pooled with its reverse complement.
    alphabet : {"dna", "rna", "protein"} or Alphabet, optional
        These two default to those of given counts, and otherwise to "forward" and DNA.
    skip_masked, threads, max_memory, progress, executor, temp_dir
        As for `Sequences`.

    Returns
    -------
    Table
        For every `word`, in alphabet order: `observed`, `expected`, their `ratio`, `z`, a
        two-sided `p`, and Benjamini and Hochberg's `q`. A word whose count the model fixes has a z
        of NaN and a p of 1, and is not counted as a test.

    Examples
    --------
    >>> table = exceptional_words(b"CACA" * 50 + b"GGTT" * 50, 2)
    >>> table[table["word"] == "AC"]["ratio"].round(1)
    array([4.])
    """
    k = whole_number(k, "k", 2)
    order = k - 2 if order is None else whole_number(order, "order", 0)
    if order > k - 2:
        raise InputError(
            f"A model of order {order} fixes the counts of {k}-mers; use {k - 2} or less."
        )
    sequences = Sequences(source, alphabet, **options)
    counts = counts_for_model(sequences, k, strand, bytes_per_word=100 + 5 * k)
    words = Words(k, counts.alphabet, counts.strand)
    observed, total = counts.to_numpy(), counts.total
    size = counts.alphabet.size

    # The model is fitted to the words themselves. Counts of shorter words would also take in the
    # ends of runs, and on short records the two would disagree by more than any signal. So for each
    # place in a word, find the frequencies of the order + 1 letters there, and of their contexts.
    places = np.arange(k - order)
    by_place = [observed.reshape(size**at, size ** (order + 1), -1) for at in places]
    subwords = np.array([table.sum(axis=(0, 2)) for table in by_place]) / total
    contexts = subwords.reshape(len(places), -1, size).sum(axis=2)
    # A run has one word fewer of each greater length, so this fraction has another so far on.
    runs = counts.shorter(k - 1).total - total
    weights = np.maximum(1 - places * runs / total, 0)
    expected, variance, p = np.empty((3, len(observed)))

    def test(part: slice) -> None:
        keys = np.arange(part.start, part.stop, dtype=KEY)
        partners = words.other_strand(keys) if words.strand == "both" else None
        moments(subwords, contexts, weights, part.start, partners, expected[part], variance[part])
        expected[part] *= total
        variance[part] *= total
        unit = np.where(keys == partners, 2, 1)  # a pooled palindrome counts in twos
        p[part] = _two_sided(observed[part] / unit, expected[part] / unit, variance[part] / unit**2)

    with Workers(sequences.threads) as workers:
        workers.run(test, slices(len(observed), 1 << 16))

    tested = variance > 1e-9 * expected  # more than rounding error
    p[~tested] = 1
    q = np.ones(len(p))
    q[tested] = benjamini_hochberg(p[tested], int(tested.sum()))
    with np.errstate(divide="ignore", invalid="ignore"):
        return Table(
            word=words.spell(),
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
    same mean, and of one with the same variance shifted to that mean. Below, x is the count, m its
    mean and v its variance.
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
