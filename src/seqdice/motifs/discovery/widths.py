"""Choosing a motif's columns from those in its sites and beside them."""

from typing import NamedTuple

import numpy as np

from seqdice.arrays import Floats
from seqdice.motifs.discovery.columns import ColumnPrior

FLANK = 14  # columns that are looked at on either side, enough to cross a spacer
# For each site, in a column at a motif's end. With many sites, far less would have evidence.
LEAST_NATS = 0.08


class Stretches(NamedTuple):
    """A stretch's evidence is the sum of its columns' `gains` and of what the prior gives them."""

    counts: Floats  # of shape (FLANK + the present width + FLANK, A)
    gains: Floats
    prior: ColumnPrior
    widths: range

    def best(self) -> Floats:
        """The counts of the stretch with the most evidence."""
        by_style = self.gains + self.prior.evidence_by_style(self.counts)
        before = np.pad(by_style.cumsum(axis=1), [(0, 0), (1, 0)])
        return self._best_of((before[:, None, :] - before[:, :, None]).max(axis=0))

    def best_palindrome(self) -> Floats:
        """Those of the one with the most evidence for being its own reverse complement."""
        counts, gains, n = self.counts, self.gains, len(self.counts)
        lefts, rights = np.triu_indices(n)
        is_near = rights - lefts < self.widths[-1]
        lefts, rights = lefts[is_near], rights[is_near]
        has_two = lefts < rights
        tied = counts[lefts] + has_two[:, None] * counts[rights, ::-1]
        of_ends = np.zeros((n, n))
        of_ends[lefts, rights] = gains[lefts] + has_two * gains[rights]
        of_ends[lefts, rights] += self.prior.evidence_by_style(tied)[-1]
        # A stretch is its two end columns and the stretch between them.
        totals = np.zeros((n + 1, n + 1))
        for width in range(1, self.widths.stop):
            starts = np.arange(n + 1 - width)
            lasts = starts + width - 1
            totals[starts, lasts + 1] = of_ends[starts, lasts] + totals[starts + 1, lasts]
        return self._best_of(totals)

    def _best_of(self, totals: Floats) -> Floats:
        """From the evidence of each stretch, at [start, stop]."""
        starts, stops = np.ogrid[: len(totals), : len(totals)]
        is_allowed = (stops - starts >= self.widths.start) & (stops - starts < self.widths.stop)
        # It must overlap the present motif, or the sites that end in between would cost nothing.
        is_allowed &= (starts < len(self.counts) - FLANK) & (stops > FLANK)
        start, stop = divmod(int(np.where(is_allowed, totals, -np.inf).argmax()), len(totals))
        return self.counts[start:stop]
