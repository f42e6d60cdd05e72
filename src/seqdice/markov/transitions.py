"""Transition probabilities from counts, under a flat prior or one centred on the order below."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from seqdice.arrays import Floats, row_totals
from seqdice.counts.kmers import KmerCounts
from seqdice.dice.evidence import CentredCounts, CountSpectrum
from seqdice.markov.run_ends import (
    absorbing_letters,
    endings,
    join_ends,
    make_absorbing,
    may_be_histories,
)
from seqdice.parallel import Workers
from seqdice.words import Strand

Counts = NDArray[np.uint64]
Pseudocount = float | Literal["auto"]

# The automatic prior weighs as much as M words. At order 0 that is too little to move the
# composition; above, M is fitted within these bounds.
_WEIGHT_OF_UNIFORM = 0.1
_WEIGHT_BOUNDS = (1.0, 1e13)
_LEAST_SHARE = 1e-200  # of a context in the prior, so that no product of shares underflows to 0


@dataclass(frozen=True)
class MarkovFit:
    """How a model was fitted, and to how much.

    Attributes
    ----------
    strand, records, letters, skipped
        As in the counts.
    pseudocount : float
        For each letter of a row; the mean over all words, if the prior is not flat.
    log_evidence, bic : float
        In nats, and halved for both strands. The evidence is NaN without a prior.
    unseen_contexts : int
        How many contexts are never followed by a letter.
    strengths : list of float or None
        For a prior centred on the order below: its mean weight in a row, at each order from 0.
    counted : list of float or None
        Each letter's share of the input. None for a model from an archive of version 1.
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


class Estimate(NamedTuple):
    """The transitions of every order from 0. `stationary` is None unless known without solving."""

    tables: list[Floats]
    fit: MarkovFit
    stationary: Floats | None


class CentredOrder(NamedTuple):
    """One order, under the prior of `weight` words in all that `counts` describes."""

    transitions: Floats
    counts: CentredCounts
    weight: float
    stationary: Floats | None


def rows_of(counts: KmerCounts, order: int) -> Counts:
    """How often each context of this order is followed by each letter."""
    return counts.shorter(order + 1).to_numpy().reshape(-1, counts.alphabet.size)


def share_of(strand: Strand) -> float:
    """What a score of the counts is worth: pooled strands hold every position twice."""
    return 0.5 if strand == "both" else 1.0


def estimate(
    counts: KmerCounts, pseudocount: Pseudocount, interpolated: bool, workers: Workers
) -> Estimate:
    """The model of order k − 1 for counts of words up to k letters."""
    rows = rows_of(counts, counts.k - 1)
    spectrum, strengths, stationary = CountSpectrum(rows), None, None
    if pseudocount == "auto" or interpolated:
        tables, strengths = [], []
        for fitted in centred_orders(counts, pseudocount, workers):
            tables.append(fitted.transitions)
            strengths.append(fitted.weight / len(fitted.transitions))
        pseudocount, stationary = fitted.weight / rows.size, fitted.stationary
        log_evidence = fitted.counts.log_evidence(fitted.weight, workers)
    else:
        tables = _flat_orders(counts, pseudocount)
        log_evidence = spectrum.log_evidence(pseudocount) if pseudocount else math.nan

    absorbing = absorbing_letters(counts)
    for table in tables[1:]:
        make_absorbing(table, absorbing)
    letters, names = counts.shorter(1).to_numpy(), counts.alphabet.letters
    unfollowed = np.setdiff1d(np.flatnonzero(endings(counts)), absorbing)
    fit = MarkovFit(
        strand=counts.strand,
        records=counts.records,
        letters=counts.letters,
        skipped=counts.skipped,
        pseudocount=pseudocount,
        log_evidence=share_of(counts.strand) * log_evidence,
        bic=share_of(counts.strand) * spectrum.bic(),
        unseen_contexts=len(rows) - spectrum.rows_seen,
        strengths=strengths,
        counted=(letters / letters.sum()).tolist(),
        absorbing="".join(names[letter] for letter in absorbing),
        unfollowed="".join(names[letter] for letter in unfollowed),
    )
    return Estimate(tables, fit, stationary)


def centred_orders(
    counts: KmerCounts, pseudocount: Pseudocount, workers: Workers
) -> Iterator[CentredOrder]:
    """Each order from 0, with the pseudocount M · share(c) · P(a | c less its first letter).

    With a number α as `pseudocount`, all contexts have the same share, and M is α for each word.

    With "auto", a context's share is its probability in the order below, and M maximises the
    evidence. The prior is then that order's own distribution of words, so it enters and leaves each
    context equally. So do the counts, once the ends of their runs are joined. Their sum is
    therefore a stationary flow: its row totals are the stationary state, and it has the
    composition of the input however heavy the prior is.
    """
    size = counts.alphabet.size
    below, shares = np.full((1, size), 1 / size), np.ones(1)
    joined = pseudocount == "auto" and not (may_be_histories(counts) or absorbing_letters(counts))
    for order in range(counts.k):
        rows = rows_of(counts, order)
        centred = CentredCounts(rows, below, shares)
        if pseudocount != "auto":
            weight = pseudocount * rows.size
        else:
            weight = centred.best_weight(_WEIGHT_BOUNDS, workers) if order else _WEIGHT_OF_UNIFORM
        words = centred.posterior(weight)
        if joined and order:
            join_ends(rows, words)

        totals = row_totals(words)
        if order + 1 < counts.k:  # these words are the next order's contexts
            flow = words.ravel() if pseudocount == "auto" else np.ones(words.size)
            shares = np.maximum(flow / flow.sum(), _LEAST_SHARE)
        below = np.divide(words, totals[:, None], out=words)
        stationary = totals / totals.sum() if joined else None
        yield CentredOrder(below, centred, weight, stationary)


def _flat_orders(counts: KmerCounts, pseudocount: float) -> list[Floats]:
    """(n + α) / (N + Aα). Where that is 0/0, the row of the context's suffix in the order below."""
    tables: list[Floats] = []
    for order in range(counts.k):
        table = np.add(rows_of(counts, order), pseudocount, dtype=float)
        if len(empty := np.flatnonzero(row_totals(table) == 0)):
            table[empty] = tables[-1][empty % len(tables[-1])]
        table /= row_totals(table)[:, None]
        tables.append(table)
    return tables
