"""From a rough motif to a fitted one, by variational EM with zero or one site a record.

A record has a site with the chance γ, at any of its windows alike. With priors on γ, on the columns
and on the width, minus the free energy is a lower bound on the log Bayes factor against the
background alone, whatever the search did to get there. That is the motif's *evidence*.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaln, digamma

from seqdice import _kernels
from seqdice.arrays import Floats
from seqdice.io.sequences.blocks import Offsets
from seqdice.motifs.discovery.columns import ColumnPrior
from seqdice.motifs.discovery.field import Field
from seqdice.motifs.discovery.widths import FLANK, LEAST_NATS, Stretches
from seqdice.numerics.em import Convergence, descend
from seqdice.parallel import Workers

_CANDIDATES = 6  # windows of each record
_SETTLED = 0.5  # nats, in a round
_PLAIN_STEPS = 5
_SMOOTHING = 0.04  # pseudocounts for each site
_FEW_SITES = 100
_LEAST_WEIGHT = 0.01  # of a site whose flanks are counted


class Candidates(NamedTuple):
    """The windows that EM looks at. _kernels/motifs/hidden_sites.pyx explains them."""

    starts: Offsets
    is_minus: NDArray[np.uint8]
    offsets: Floats
    windows: Offsets
    log_ratios: Floats  # these two are filled in by each E step
    posteriors: Floats

    @property
    def best(self) -> Offsets:
        """The rank of each record's likeliest one."""
        return np.asarray(self.log_ratios.argmax(axis=1))


class Rough(NamedTuple):
    """Where EM starts."""

    counts: Floats  # of shape (width, A)
    is_palindrome: bool = False


class Fit(NamedTuple):
    counts: Floats  # expected, of shape (width, A)
    is_palindrome: bool
    probabilities: Floats  # the posterior means
    evidence: float
    candidates: Candidates
    convergence: Convergence

    @property
    def sites(self) -> float:
        return float(self.counts[0].sum())

    @property
    def rough(self) -> Rough:
        return Rough(self.counts, self.is_palindrome)

    @property
    def gains(self) -> Floats:
        """What each record's likelihood gains by its chance of a site: ln(1 + posterior odds)."""
        return -np.log(np.maximum(1 - self.candidates.posteriors.sum(axis=1), 1e-15))


class Refiner:
    def __init__(self, field: Field, widths: range, workers: Workers) -> None:
        self.field = field
        self.prior = ColumnPrior(field.frequencies)
        self.widths = widths
        self._workers = workers

    def refined(self, start: Rough, rounds: int, steps: int) -> Fit:
        """A round lists the candidates anew, takes so many steps of EM, and chooses the width."""
        fit = self.fitted(start._replace(counts=self._widened(start.counts)), steps)
        for _ in range(rounds - 1):
            stretches = self._stretches(fit)
            counts = stretches.best_palindrome() if fit.is_palindrome else stretches.best()
            last, fit = fit, self.fitted(Rough(counts, fit.is_palindrome), steps)
            added = len(fit.counts) - len(last.counts)
            gain = fit.evidence - last.evidence - LEAST_NATS * last.sites * added
            if gain < -_SETTLED and fit.sites < last.sites / 2:  # it has outgrown its records
                return last
            if not added and abs(gain) < _SETTLED:
                break
        return fit

    def with_folded(self, fit: Fit, rounds: int, steps: int) -> list[Fit]:
        """The fit, and a palindrome that is made from it, if that has more evidence.

        A dimer's two halves tell of each other, which few sites cannot do without.
        """
        if self.field.both_strands and not fit.is_palindrome and fit.sites < _FEW_SITES:
            counts = self._stretches(fit).best_palindrome()
            folded = self.fitted(Rough(counts, is_palindrome=True), steps)
            if folded.evidence > fit.evidence:
                return [fit, self.refined(folded.rough, rounds, steps)]
        return [fit]

    def _widened(self, counts: Floats) -> Floats:
        """With columns of background, or without its last ones, until its width is allowed."""
        filler = np.tile(counts[0].sum() * self.field.frequencies, (self.widths.start, 1))
        width = min(max(len(counts), self.widths.start), self.widths[-1])
        return np.vstack([counts, filler])[:width]

    def candidates(self, logs: Floats) -> Candidates:
        field, records = self.field, self.field.records
        scores = np.array([logs, logs[::-1, ::-1]][: 1 + field.both_strands], np.float32)
        shape = len(records), _CANDIDATES
        found = Candidates(
            starts=np.empty(shape, np.int64),
            is_minus=np.zeros(shape, np.uint8),
            offsets=np.zeros(shape),
            windows=np.empty(len(records), np.int64),
            log_ratios=np.empty(shape),
            posteriors=np.empty(shape),
        )
        before = field.surprise_before

        def search(part: slice) -> None:
            _kernels.hidden_sites.list_candidates(
                records.codes,
                records.edges[part.start : part.stop + 1],
                before,
                scores,
                starts=found.starts[part],
                is_minus=found.is_minus[part],
                offsets=found.offsets[part],
                windows=found.windows[part],
            )

        self._workers.run(search, field.parts)
        return found

    def expected(
        self, candidates: Candidates, logs: Floats, log_odds: float
    ) -> tuple[float, Floats]:
        """Σ ln(1 + odds · likelihood ratio) and the expected counts."""

        def expect(part: slice) -> tuple[float, Floats]:
            counts = np.zeros(logs.shape)
            log_total = _kernels.hidden_sites.expect(
                self.field.records.codes,
                candidates.starts[part],
                candidates.is_minus[part],
                candidates.offsets[part],
                logs,
                log_odds,
                candidates.log_ratios[part],
                candidates.posteriors[part],
                counts,
            )
            return log_total, counts

        log_totals, counts = zip(*self._workers.map(expect, self.field.parts), strict=True)
        return float(sum(log_totals)), np.sum(counts, axis=0)

    def fitted(self, rough: Rough, steps: int) -> Fit:
        """At this width. A point of the descent is the counts, which give θ and γ."""
        start, is_palindrome = rough
        candidates = self.candidates(self._smoothed_logs(rough))
        records = int(np.count_nonzero(candidates.windows))
        # A sparse prior shuts out for good a letter that the sites so far happen to lack. So the
        # first steps are those of plain EM with pseudocounts.
        for _ in range(_PLAIN_STEPS):
            sites = min(start[0].sum(), records)
            log_odds = math.log((1 + sites) / (1 + records - sites))
            logs = self._smoothed_logs(Rough(start, is_palindrome))
            _, start = self.expected(candidates, logs, log_odds)

        def step(point: Floats) -> tuple[float, Floats]:
            counts = point.reshape(start.shape)
            columns = self.prior.given(counts, is_palindrome)
            sites = min(counts[0].sum(), records)
            of_gamma = np.array([sites, records - sites])  # under a flat prior
            log_with, log_without = digamma(1 + of_gamma) - digamma(2 + records)
            log_total, following = self.expected(
                candidates, columns.expected_logs, log_with - log_without
            )
            # A posterior given the counts n diverges from its prior by Σ n E ln θ − ln P(n).
            divergence = np.vdot(counts, columns.expected_logs) - columns.log_evidence
            divergence += of_gamma @ [log_with, log_without] - betaln(
                1 + sites, 1 + records - sites
            )
            return float(divergence - log_total - records * log_without), following.ravel()

        point, convergence = descend(step, [start.ravel()], steps)
        energy, following = step(point)  # for the posteriors, which a refused leap has overwritten
        evidence = -energy - math.log(len(self.widths))
        # Half of the prior goes to palindromes. Any other motif is in it twice: on each strand.
        evidence -= math.log(2) * is_palindrome
        counts = following.reshape(start.shape)
        means = self.prior.given(counts, is_palindrome).means
        return Fit(counts, is_palindrome, means, evidence, candidates, convergence)

    def _smoothed_logs(self, rough: Rough) -> Floats:
        counts = rough.counts + rough.is_palindrome * rough.counts[::-1, ::-1]
        counts = counts + (1 + _SMOOTHING * counts[0].sum()) * self.field.frequencies
        return np.log(counts / counts.sum(axis=1, keepdims=True))

    def _stretches(self, fit: Fit) -> Stretches:
        counts, gains = self.with_flanks(fit, FLANK, with_stakes=True)
        return Stretches(counts, gains - LEAST_NATS * fit.sites, self.prior, self.widths)

    def with_flanks(self, fit: Fit, flank: int, with_stakes: bool) -> tuple[Floats, Floats]:
        """The columns in and beside the sites: their counts, and their gains but for the prior."""
        width, size = fit.counts.shape
        # A record's whole weight goes to its best window. Shared between the strands, that of a
        # symmetric core would give symmetric flanks, which EM could never tell apart again.
        weights = fit.candidates.posteriors.sum(axis=1)
        records = np.flatnonzero(weights > _LEAST_WEIGHT)
        sites = records, fit.candidates.best[records]
        weights = weights[records]
        stakes = weights * fit.gains[records] * with_stakes
        counts, gains = np.zeros((width + 2 * flank, size)), np.zeros(width + 2 * flank)
        _kernels.hidden_sites.count_with_flanks(
            self.field.records.codes,
            self.field.surprises,
            fit.candidates.starts[sites],
            fit.candidates.is_minus[sites],
            weights,
            stakes,
            width,
            counts,
            gains,
        )
        return counts, gains
