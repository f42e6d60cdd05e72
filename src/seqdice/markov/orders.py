"""The automatic choice of a Markov model's order."""

import math

import numpy as np

from seqdice.counts.kmers import KmerCounts
from seqdice.markov.evidence import CountSpectrum, best_pseudocount
from seqdice.markov.run_ends import absorbing_letters
from seqdice.markov.transitions import Counts, Pseudocount, centred_orders, rows_of, strand_factor
from seqdice.parallel import Workers
from seqdice.table import Table

# With its pseudocount fitted, any order can imitate uniform letters, and then wins or loses by
# chance. So a higher order must win by a Bayes factor of 100.
DECISIVE = math.log(100)

# Copies of a sequence make every order look better than the one below, until the model recites the
# sequence. But they add no new context, so the fraction that occur shows what is covered.
LEAST_COVERAGE = 0.5

# So many contexts earn their keep only where whole stretches recur.
_CONTEXTS_OF_REPEATS = 100_000
_GAIN_OF_REPEATS = 0.005  # as a fraction of the log evidence; one poly-A tail gains less


def compare_orders(
    counts: KmerCounts, pseudocount: Pseudocount, interpolated: bool, workers: Workers
) -> Table:
    """Score each order under a flat prior, on the positions with a full context at the top order.

    The top order is the highest that leaves at least half of the letters. An interpolated model
    also gets `log_gain`: what each covered order gains over the one below, taken as it is.
    """
    size = counts.alphabet.size
    factor = strand_factor(counts.strand)
    letters = counts.shorter(1).total
    top = next(m for m in reversed(range(counts.k)) if 2 * counts.shorter(m + 1).total >= letters)
    top = max(top, _lowest_order(counts))
    tables = [rows_of(counts, top)]  # from the top order down
    for _ in range(top):
        tables.append(tables[-1].reshape(size, -1, size).sum(axis=0))  # forget the oldest letter

    def score(rows: Counts) -> tuple[float, float, float]:
        """The pseudocount, the log evidence and the BIC of one order."""
        spectrum = CountSpectrum(rows)
        alpha = best_pseudocount(spectrum.log_evidence) if pseudocount == "auto" else pseudocount
        return alpha, spectrum.log_evidence(alpha) if alpha else math.nan, spectrum.bic()

    pseudocounts, evidence, bic = np.array(list(workers.map(score, tables)))[::-1].T
    orders = Table(
        order=np.arange(top + 1),
        pseudocount=pseudocounts,
        log_evidence=factor * evidence,
        bic=factor * bic,
        coverage=[_coverage(counts, order) for order in range(top + 1)],
    )
    if not interpolated:
        return orders
    gains = np.full(top + 1, np.nan)
    covered = counts.shorter(highest_covered(orders) + 1)
    for order, fitted in enumerate(centred_orders(covered, pseudocount, workers)):
        evidence_of_order = fitted.counts.log_evidence(fitted.weight, workers)
        gains[order] = factor * (evidence_of_order - fitted.counts.log_likelihood_of_means())
    return Table(**orders.to_dict(), log_gain=gains)


def _coverage(counts: KmerCounts, order: int) -> float:
    """The fraction of the contexts that occur, among those made of letters that do."""
    return counts.shorter(order).distinct / counts.shorter(1).distinct ** order if order else 1.0


def _lowest_order(counts: KmerCounts) -> int:
    """The lowest order that will do. An absorbing letter needs a row, which order 0 lacks."""
    return 1 if absorbing_letters(counts) else 0


def highest_covered(orders: Table) -> int:
    """The highest order at which enough of the contexts occur."""
    return int(np.flatnonzero(orders["coverage"] >= LEAST_COVERAGE).max())


def favoured_order(orders: Table) -> int:
    """The lowest order that no other beats decisively; by BIC where there is no prior."""
    evidence = orders["log_evidence"]
    if np.isnan(evidence).any():
        return int(orders["bic"].argmin())
    return int(np.argmax(evidence >= evidence.max() - DECISIVE))


def choose_order(orders: Table, counts: KmerCounts) -> int:
    """The best of the orders that the counts cover."""
    if "log_gain" in orders.columns:
        best = int(np.flatnonzero(orders["log_gain"] > DECISIVE).max(initial=0))
    else:
        best = favoured_order(orders[: highest_covered(orders) + 1])
    return max(best, _lowest_order(counts))


def is_redundant(orders: Table, size: int) -> bool:
    """Whether much is gained by an order that only repeated stretches can explain."""
    if "coverage" not in orders.columns:  # from an archive of version 1
        return False
    contexts = size ** orders["order"]
    plain = (orders["coverage"] >= LEAST_COVERAGE) & (contexts < _CONTEXTS_OF_REPEATS)
    scores = orders["log_evidence"]
    if np.isnan(scores).any():
        scores = -orders["bic"] / 2
    best_plain = scores[plain].max()
    return bool(scores.max() - best_plain > DECISIVE + _GAIN_OF_REPEATS * abs(best_plain))
