"""Transition probabilities from counts, and the choice of order."""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from seqdice.counts.kmers import KmerCounts, Strand
from seqdice.dice.evidence import CountSpectrum, Floats, best_pseudocount, row_totals
from seqdice.machine import require_memory
from seqdice.table import Table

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


class _Score(NamedTuple):
    pseudocount: float
    log_evidence: float
    bic: float


def estimate(counts: KmerCounts, pseudocount: Pseudocount) -> tuple[list[Floats], Fit]:
    """The transition tables of orders 0 to k − 1."""
    require_memory(32 * len(counts.to_numpy()), f"A model of order {counts.k - 1}")
    top = _rows(counts, counts.k - 1)
    score = _score(top, pseudocount, counts.strand)
    tables: list[Floats] = []
    below = np.full((1, counts.alphabet.size), 1 / counts.alphabet.size)
    for order in range(counts.k):
        below = _transitions(_rows(counts, order), score.pseudocount, below)
        tables.append(below)
    unseen = int(np.count_nonzero(row_totals(top) == 0))
    return tables, Fit(
        counts.strand, counts.records, counts.letters, counts.skipped, *score, unseen
    )


def compare_orders(counts: KmerCounts, pseudocount: Pseudocount) -> Table:
    """Score each order on the same positions: those with a full context at the top order.

    The top order is the highest that leaves at least half of the letters.
    """
    letters = counts.shorter(1).total
    top = max(order for order in range(counts.k) if 2 * counts.shorter(order + 1).total >= letters)
    size = counts.alphabet.size
    rows = _rows(counts, top)
    scores = [_score(rows, pseudocount, counts.strand)]
    for _ in range(top):
        rows = rows.reshape(size, -1, size).sum(axis=0)  # forget the oldest letter
        scores.insert(0, _score(rows, pseudocount, counts.strand))
    columns = zip(_Score._fields, zip(*scores, strict=True), strict=True)
    return Table(order=np.arange(top + 1), **dict(columns))


def choose_order(orders: Table) -> int:
    """The lowest order that no other beats decisively; by BIC where there is no prior."""
    evidence = orders["log_evidence"]
    if np.isnan(evidence).any():
        return int(orders["bic"].argmin())
    return int(np.argmax(evidence >= evidence.max() - DECISIVE))


def _rows(counts: KmerCounts, order: int) -> NDArray[np.uint64]:
    """How often each context of this order is followed by each letter."""
    return counts.shorter(order + 1).to_numpy().reshape(-1, counts.alphabet.size)


def _score(rows: NDArray[np.uint64], pseudocount: Pseudocount, strand: Strand) -> _Score:
    spectrum = CountSpectrum(rows)
    if pseudocount == "auto":
        pseudocount = best_pseudocount(spectrum.log_evidence)
    evidence = spectrum.log_evidence(pseudocount) if pseudocount else math.nan
    parameters = rows.size - len(rows)
    bic = parameters * math.log(rows.sum()) - 2 * spectrum.max_log_likelihood()
    share = 0.5 if strand == "both" else 1  # pooled counts hold every position twice
    return _Score(pseudocount, share * evidence, share * bic)


def _transitions(rows: NDArray[np.uint64], pseudocount: float, below: Floats) -> Floats:
    """(n + α) / (N + Aα). Where that is 0/0, the row of the context's suffix in the order below."""
    table: Floats = np.add(rows, pseudocount, dtype=float)
    empty = np.flatnonzero(row_totals(table) == 0)
    table[empty] = below[empty % len(below)]
    table /= row_totals(table)[:, None]
    return table
