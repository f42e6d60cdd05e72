"""One motif after another, each with its sites masked from the next."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from seqdice.arrays import Floats
from seqdice.motifs.discovery.field import Chain, Field, fitted_chain
from seqdice.motifs.discovery.refining import Fit, Refiner
from seqdice.motifs.discovery.repeats import is_part_of_an_element, is_simple_run
from seqdice.motifs.discovery.search import FINAL_ROUNDS, best_motif
from seqdice.motifs.discovery.verdicts import Verdict, log_p_of
from seqdice.motifs.record_set import SHORTEST_MOTIF, RecordSet
from seqdice.notes import warn
from seqdice.numerics.em import MAX_ITERATIONS, require_convergence
from seqdice.parallel import Workers

_MOST_SET_ASIDE = 12
_ELEMENT_REACH = 300  # positions, the length of an Alu
_LEAST_MASKED = 0.1  # the posterior of a site


class _Chained(NamedTuple):
    field: Field
    chain: Chain  # that it was made with


@dataclass(frozen=True)
class Succession:
    both_strands: bool
    widths: range
    log_limit: float  # of a significant p
    rng: np.random.Generator
    workers: Workers

    def motifs(
        self, records: RecordSet, control: RecordSet | None, set_aside: list[Fit]
    ) -> Iterator[Verdict]:
        """For as long as they are significant. Repeats are masked too, and go to `set_aside`.

        Each set has its own chain. Against the control's, any faint, wide "motif" that mends the
        difference in composition would have evidence.
        """
        of_control = None if control is None else self._with_chain(control)
        is_first = True
        while records.longest_run >= SHORTEST_MOTIF:
            if len(set_aside) == _MOST_SET_ASIDE:
                warn(
                    f"{records.name}: the search stopped after {_MOST_SET_ASIDE} repeats, and may "
                    "have missed motifs. Mask them, and pass --skip-masked."
                )
                return
            ours = self._with_chain(records)
            field = ours.field
            verdict = self._best(field, None if of_control is None else of_control.field)
            if verdict is None and is_first and len(ours.chain.tables) > 1:
                verdict = self._against_a_simpler_chain(ours, of_control)
            if verdict is None:
                return
            fit = verdict.fit
            if is_part_of_an_element(Refiner(field, self.widths, self.workers), fit):
                set_aside.append(fit)
                records = _without_sites(records, fit, _ELEMENT_REACH)
                continue
            if control is None and is_simple_run(fit.probabilities):  # a control can vouch for one
                set_aside.append(fit)
            else:
                fit = self._refitted(fit, field.records)
                is_first = False
                yield require_convergence(fit.convergence, verdict._replace(fit=fit))
            records = _without_sites(records, fit)

    def _with_chain(self, records: RecordSet) -> _Chained:
        chain = fitted_chain(records, self.both_strands, self.workers.threads)
        return _Chained(self._field(records, chain.tables), chain)

    def _field(self, records: RecordSet, tables: list[Floats]) -> Field:
        return Field.of(records, tables, self.both_strands, self.workers)

    def _best(self, field: Field, control: Field | None, handicap: float = 0) -> Verdict | None:
        """If it is significant, with so much taken off its evidence."""
        verdict = best_motif(field, control, self.widths, self.rng, self.workers)
        if verdict is None:
            return None
        fit = verdict.fit._replace(evidence=verdict.fit.evidence - handicap)
        verdict = Verdict(fit, max(verdict.log_p, log_p_of(fit)))
        return verdict if verdict.log_p <= self.log_limit else None

    def _against_a_simpler_chain(self, ours: _Chained, control: _Chained | None) -> Verdict | None:
        """A motif that fills much of its records can be learnt whole by a chain of high order.

        A motif over a low order is then the other explanation, and must beat that chain's evidence.
        """
        order = min(1, len(ours.chain.tables) - 2)

        def simpler(each: _Chained) -> Field:
            return self._field(each.field.records, each.chain.tables[: order + 1])

        handicap = float(ours.chain.log_evidence[-1] - ours.chain.log_evidence[order])
        return self._best(simpler(ours), None if control is None else simpler(control), handicap)

    def _refitted(self, fit: Fit, records: RecordSet) -> Fit:
        """Against a chain of what lies outside its sites.

        The first chain has learnt the motif's words, which skews the motif. The evidence stays that
        of the first fit, since only the first chain is the background that was tested.
        """
        if (rest := _without_sites(records, fit)).longest_run < SHORTEST_MOTIF:
            return fit
        tables = fitted_chain(rest, self.both_strands, self.workers.threads).tables
        refiner = Refiner(self._field(records, tables), self.widths, self.workers)
        again = refiner.refined(fit.rough, FINAL_ROUNDS, MAX_ITERATIONS)
        return again._replace(evidence=fit.evidence) if again.sites > fit.sites / 2 else fit


def _without_sites(records: RecordSet, fit: Fit, reach: int = 0) -> RecordSet:
    """With so many positions on either side, as far as each site's record goes."""
    found = fit.candidates
    # A record's second site has no posterior, but it would come back as the next motif.
    numbers, ranks = np.nonzero((found.posteriors > _LEAST_MASKED) | (found.log_ratios > 0))
    starts = found.starts[numbers, ranks]
    stops = np.minimum(starts + len(fit.counts) + reach, records.edges[numbers + 1])
    starts = np.maximum(starts - reach, records.edges[numbers])
    size = len(records.codes) + 1
    depth = np.cumsum(np.bincount(starts, minlength=size) - np.bincount(stops, minlength=size))
    return records.masked(depth[:-1] > 0)
