"""Transition probabilities from counts, and the choice of order."""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from seqdice.arrays import Floats
from seqdice.counts.kmers import KmerCounts
from seqdice.counts.spelling import Strand
from seqdice.dice.evidence import CentredCounts, CountSpectrum, best_pseudocount, row_totals
from seqdice.machine import require_memory
from seqdice.parallel import Workers
from seqdice.table import Table

Counts = NDArray[np.uint64]
Pseudocount = float | Literal["auto"]

# With its pseudocount fitted, any order can imitate uniform letters, and then wins or loses by
# chance. So a higher order must win by a Bayes factor of 100.
DECISIVE = math.log(100)


@dataclass(frozen=True)
class Fit:
    """How a model was fitted, and to how much."""

    strand: Strand
    records: int
    letters: int
    skipped: int
    pseudocount: float
    log_evidence: float
    bic: float
    unseen_contexts: int
    strengths: list[float] | None  # if interpolated: of the prior at each order


class _Score(NamedTuple):
    pseudocount: float
    log_evidence: float
    bic: float
    log_gain: float  # over the order below taken as it is; NaN unless interpolated


@dataclass(frozen=True)
class Estimator:
    """An interpolated order's prior is centred on the row of its suffix in the order below."""

    pseudocount: Pseudocount
    interpolated: bool
    workers: Workers

    def estimate(self, counts: KmerCounts) -> tuple[list[Floats], Fit]:
        """The transition tables of orders 0 to k − 1."""
        cell_size = 64 if self.interpolated else 32
        require_memory(cell_size * len(counts.to_numpy()), f"A model of order {counts.k - 1}")
        rows = [_rows(counts, order) for order in range(counts.k)]
        strengths = None
        if self.interpolated:
            tables, scores = self._interpolate(rows, counts.strand)
            score, strengths = scores[-1], [counts.alphabet.size * s.pseudocount for s in scores]
        else:
            score, tables = self._score(rows[-1], counts.strand), [_uniform(rows[0])]
            for own in rows:
                tables.append(_transitions(own, score.pseudocount, tables[-1]))
            del tables[0]
        unseen = int(np.count_nonzero(row_totals(rows[-1]) == 0))
        read = counts.strand, counts.records, counts.letters, counts.skipped
        return tables, Fit(*read, *score[:3], unseen, strengths)

    def compare_orders(self, counts: KmerCounts) -> Table:
        """Score each order on the same positions: those with a full context at the top order.

        The top order is the highest that leaves at least half of the letters.
        """
        letters, size = counts.shorter(1).total, counts.alphabet.size
        top = max(m for m in range(counts.k) if 2 * counts.shorter(m + 1).total >= letters)
        rows = [_rows(counts, top)]
        for _ in range(top):
            rows.insert(0, rows[0].reshape(size, -1, size).sum(axis=0))  # forget the oldest letter
        if self.interpolated:
            _, scores = self._interpolate(rows, counts.strand)
        else:
            scores = [self._score(own, counts.strand) for own in rows]
        columns = dict(zip(_Score._fields, zip(*scores, strict=True), strict=True))
        if not self.interpolated:
            del columns["log_gain"]
        return Table(order=np.arange(top + 1), **columns)

    def _interpolate(self, rows: list[Counts], strand: Strand) -> tuple[list[Floats], list[_Score]]:
        """p = (n + s·p of the order below) / (N + s), from the uniform distribution up."""
        tables, scores = [_uniform(rows[0])], []
        for own in rows:
            below, size = tables[-1], own.shape[1]
            scores.append(self._score(own, strand, below))
            table = own.reshape(-1, *below.shape) + size * scores[-1].pseudocount * below
            table = table.reshape(-1, size)
            table /= row_totals(table)[:, None]
            tables.append(table)
        return tables[1:], scores

    def _score(self, rows: Counts, strand: Strand, below: Floats | None = None) -> _Score:
        spectrum = CountSpectrum(rows)
        centred = None if below is None else CentredCounts(rows, below, self.workers)
        log_evidence = (centred or spectrum).log_evidence
        alpha = best_pseudocount(log_evidence) if self.pseudocount == "auto" else self.pseudocount
        evidence = log_evidence(alpha) if alpha else math.nan
        gain = evidence - centred.log_likelihood_of_means() if centred else math.nan
        bic = (rows.size - len(rows)) * math.log(rows.sum()) - 2 * spectrum.max_log_likelihood()
        share = 0.5 if strand == "both" else 1  # pooled counts hold every position twice
        return _Score(alpha, share * evidence, share * bic, share * gain)


def choose_order(orders: Table) -> int:
    """The lowest order that no other beats decisively; by BIC where there is no prior."""
    if "log_gain" in orders.columns:
        # An interpolated prior has seen the data, so its evidence rises with the order regardless.
        return int(np.flatnonzero(orders["log_gain"] > DECISIVE).max(initial=0))
    evidence = orders["log_evidence"]
    if np.isnan(evidence).any():
        return int(orders["bic"].argmin())
    return int(np.argmax(evidence >= evidence.max() - DECISIVE))


def _rows(counts: KmerCounts, order: int) -> Counts:
    """How often each context of this order is followed by each letter."""
    return counts.shorter(order + 1).to_numpy().reshape(-1, counts.alphabet.size)


def _uniform(like: Counts) -> Floats:
    return np.full((1, like.shape[1]), 1 / like.shape[1])


def _transitions(rows: Counts, pseudocount: float, below: Floats) -> Floats:
    """(n + α) / (N + Aα). Where that is 0/0, the row of the context's suffix in the order below."""
    table: Floats = np.add(rows, pseudocount, dtype=float)
    empty = np.flatnonzero(row_totals(table) == 0)
    table[empty] = below[empty % len(below)]
    table /= row_totals(table)[:, None]
    return table
