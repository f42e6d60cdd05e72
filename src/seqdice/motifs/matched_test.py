"""Whether input records have better sites than the controls of their strata.

At a given threshold, let h of a stratum's n records be hits. If input and control are alike, the
record that is the only one of its kind is any of the n, and so a hit with chance h / n. Each
stratum is therefore a trial, whose *success* is a lone input that is a hit, or a lone control that
is not. The p-value is the upper tail of the number of successes.

Thresholds are quantiles of all the records together, so they do not depend on which are input. The
least p-value is multiplied by the number of thresholds (Bonferroni).
"""

import math

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, log_ndtr, logit

from seqdice import _kernels
from seqdice.arrays import Floats
from seqdice.motifs.best_sites import NO_SITE
from seqdice.motifs.strata import Strata

_MOST_THRESHOLDS = 24
_MOST_HITS = 0.7  # of all the records, at the loosest threshold
_LEAST_HITS = 3
# Trials of like chance are given their mean chance. That only widens the tails (Hoeffding, 1956).
_BINS = 8
_LARGEST_TILT = 32.0
_BISECTIONS = 24


def best_thresholds(losses: NDArray[np.int16], strata: Strata) -> tuple[NDArray[np.int16], Floats]:
    """For each row of [motif, record]: the largest loss of a hit, and ln p."""
    motifs, records = losses.shape
    loosest = _MOST_HITS * records
    cuts = min(math.ceil(2 * math.log2(loosest / _LEAST_HITS)) + 1, _MOST_THRESHOLDS)
    ranks = np.geomspace(_LEAST_HITS, loosest, cuts).astype(np.int64) - 1
    ordered = np.sort(losses, axis=1, kind="stable")  # which is a radix sort
    limits = np.minimum(ordered.take(ranks, axis=1), NO_SITE - 1)
    successes = np.zeros((motifs, cuts), np.int64)
    bins = np.zeros((motifs, cuts, _BINS, 2))
    is_input = strata.is_input.view(np.uint8)
    for motif in range(motifs):
        _kernels.best_sites.tally_strata(
            losses[motif], limits[motif], strata.edges, is_input, successes[motif], bins[motif]
        )
    trials = bins[..., 0]
    chances = np.divide(bins[..., 1], trials, out=np.full_like(trials, 0.5), where=trials > 0)
    log_p = log_upper_tail(successes, trials, chances)
    tried = 1 + np.count_nonzero(np.diff(limits), axis=1)
    best_limits = limits[np.arange(motifs), log_p.argmin(axis=1)]
    return best_limits, np.minimum(log_p.min(axis=1) + np.log(tried), 0)


def log_upper_tail(successes: NDArray[np.int64], trials: Floats, chances: Floats) -> Floats:
    """ln P(X ≥ successes), where X is a sum of binomials along the last axis of the other two.

    This is the saddlepoint approximation with a continuity correction. With K the cumulant
    generating function of X, and the tilt t such that K′(t) = x = successes − ½,

        w = √(2 (t x − K(t))),   u = 2 sinh(t / 2) √K″(t),   P = Φ(−w − ln(u / w) / w).

    P is given as 1 where x is below the mean, or hardly above it.
    """
    log_p = np.zeros(successes.shape)
    mean = (trials * chances).sum(axis=-1)
    variance = (trials * chances * (1 - chances)).sum(axis=-1)
    is_high = successes - 0.5 > mean + 0.1 * np.sqrt(variance)
    target = successes[is_high] - 0.5
    trials, chances = trials[is_high], chances[is_high]
    log_odds = logit(chances)
    tilt = np.zeros(len(target))
    for step in _LARGEST_TILT / 2 ** np.arange(1, _BISECTIONS + 1):
        tilted = expit(log_odds + (tilt + step)[:, None])
        tilt += step * ((trials * tilted).sum(axis=1) < target)
    tilted = expit(log_odds + tilt[:, None])
    cumulant = (trials * np.log1p(chances * np.expm1(tilt)[:, None])).sum(axis=1)
    w = np.sqrt(2 * (tilt * target - cumulant))
    u = 2 * np.sinh(tilt / 2) * np.sqrt((trials * tilted * (1 - tilted)).sum(axis=1))
    log_p[is_high] = log_ndtr(-w - np.log(u / w) / w)
    return log_p
