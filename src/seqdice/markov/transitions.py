"""Transition probabilities from counts, under a flat prior or one centred on the order below."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from seqdice.arrays import Floats, row_totals
from seqdice.counts.kmers import KmerCounts
from seqdice.markov import run_ends
from seqdice.markov.evidence import CentredCounts, CountSpectrum
from seqdice.parallel import Workers
from seqdice.words import Strand

Counts = NDArray[np.uint64]
Pseudocount = float | Literal["auto"]

# The automatic prior weighs as much as M words. At order 0 that is too little to move the
# composition; above, M is fitted within these bounds.
_WEIGHT_OF_UNIFORM = 0.1
_WEIGHT_BOUNDS = (1.0, 1e13)
_LEAST_FRACTION = 1e-200  # of a context in the prior, so that no product of them underflows to 0


@dataclass(frozen=True)
class MarkovFit:
    """How a Markov model was fitted, and to how much.

    Attributes
    ----------
    strand : "forward" or "both"
        Whether the reverse strand was counted too.
    records, letters, skipped : int
        How much was read, as in `KmerCounts`.
    pseudocount : float
        For each letter of a row; the mean over all words, if the prior is not flat.
    log_evidence, bic : float
        In nats, and halved for both strands. The evidence is NaN without a prior.
    unseen_contexts : int
        How many contexts are never followed by a letter.
    strengths : list of float or None
        For a prior centred on the order below: its mean weight in a row, at each order from 0.
    counted : list of float or None
        Each letter's fraction of the input. None for a model from an archive of version 1.
    absorbing : str
        The letters that only ever ended a run, and so are followed by themselves for ever.
    unfollowed : str
        The other letters that only ever ended a run. Their rows do not come from counts.
    """

    strand: Strand
    records: int
    letters: int
    skipped: int
    pseudocount: float
    log_evidence: float
    bic: float
    unseen_contexts: int
    strengths: list[float] | None
    counted: list[float] | None = None
    absorbing: str = ""
    unfollowed: str = ""


class CentredOrder(NamedTuple):
    """The fit of one order. Its prior is that of `counts`, with a weight of `weight` words."""

    transitions: Floats
    counts: CentredCounts
    weight: float
    stationary: Floats | None


def rows_of(counts: KmerCounts, order: int) -> Counts:
    """How often each context of this order is followed by each letter."""
    return counts.shorter(order + 1).to_numpy().reshape(-1, counts.alphabet.size)


def strand_factor(strand: Strand) -> float:
    """What to multiply a score of the counts by: pooled strands hold every position twice."""
    return 0.5 if strand == "both" else 1.0


def estimate(
    counts: KmerCounts, pseudocount: Pseudocount, interpolated: bool, workers: Workers
) -> tuple[list[Floats], MarkovFit, Floats | None]:
    """The model of order k − 1 for counts of words up to k letters.

    That is the transitions of every order from 0, the report, and the stationary state if it is
    known without solving.
    """
    rows = rows_of(counts, counts.k - 1)
    spectrum = CountSpectrum(rows)
    strengths = stationary = None
    if pseudocount == "auto" or interpolated:
        tables, strengths = [], []
        for fitted in centred_orders(counts, pseudocount, workers):
            tables.append(fitted.transitions)
            strengths.append(fitted.weight / len(fitted.transitions))
        pseudocount = fitted.weight / rows.size
        stationary = fitted.stationary
        log_evidence = fitted.counts.log_evidence(fitted.weight, workers)
    else:
        tables = _flat_orders(counts, pseudocount)
        log_evidence = spectrum.log_evidence(pseudocount) if pseudocount else math.nan

    absorbing = run_ends.absorbing_letters(counts)
    for table in tables[1:]:
        run_ends.make_absorbing(table, absorbing)
    letters = counts.shorter(1).to_numpy()
    unfollowed = np.setdiff1d(np.flatnonzero(run_ends.endings(counts)), absorbing)
    fit = MarkovFit(
        strand=counts.strand,
        records=counts.records,
        letters=counts.letters,
        skipped=counts.skipped,
        pseudocount=pseudocount,
        log_evidence=strand_factor(counts.strand) * log_evidence,
        bic=strand_factor(counts.strand) * spectrum.bic(),
        unseen_contexts=len(rows) - spectrum.rows_seen,
        strengths=strengths,
        counted=(letters / letters.sum()).tolist(),
        absorbing="".join(counts.alphabet.letters[code] for code in absorbing),
        unfollowed="".join(counts.alphabet.letters[code] for code in unfollowed),
    )
    return tables, fit, stationary


def centred_orders(
    counts: KmerCounts, pseudocount: Pseudocount, workers: Workers
) -> Iterator[CentredOrder]:
    """Each order from 0, with the pseudocount M · f(c) · P(a | c less its first letter).

    With a number α as `pseudocount`, all contexts c have the same fraction f(c) of the prior, and
    M is α for each word.

    With "auto", a context's fraction is its probability in the order below, and M maximises the
    evidence. The prior is then that order's own distribution of words, so it enters and leaves each
    context equally. So do the counts, once the ends of their runs are joined. Their sum is
    therefore a stationary flow: its row totals are the stationary state, and it has the
    composition of the input however heavy the prior is.
    """
    size = counts.alphabet.size
    below = np.full((1, size), 1 / size)
    fractions = np.ones(1)
    joined = pseudocount == "auto" and not run_ends.ends_are_real(counts)
    for order in range(counts.k):
        rows = rows_of(counts, order)
        centred = CentredCounts(rows, below, fractions)
        if pseudocount != "auto":
            weight = pseudocount * rows.size
        else:
            weight = centred.best_weight(_WEIGHT_BOUNDS, workers) if order else _WEIGHT_OF_UNIFORM
        words = centred.posterior(weight)
        if joined and order:
            run_ends.join_ends(rows, words)

        totals = row_totals(words)
        if order + 1 < counts.k:  # these words are the next order's contexts
            flow = words.ravel() if pseudocount == "auto" else np.ones(words.size)
            fractions = np.maximum(flow / flow.sum(), _LEAST_FRACTION)
        below = np.divide(words, totals[:, None], out=words)
        stationary = totals / totals.sum() if joined else None
        yield CentredOrder(below, centred, weight, stationary)


def _flat_orders(counts: KmerCounts, pseudocount: float) -> list[Floats]:
    """The transitions (n + α) / (N + Aα) of each order from 0.

    Where that is 0/0, a context takes the row of its suffix in the order below.
    """
    tables: list[Floats] = []
    for order in range(counts.k):
        table = np.add(rows_of(counts, order), pseudocount, dtype=float)
        if len(empty := np.flatnonzero(row_totals(table) == 0)):
            table[empty] = tables[-1][empty % len(tables[-1])]
        table /= row_totals(table)[:, None]
        tables.append(table)
    return tables
