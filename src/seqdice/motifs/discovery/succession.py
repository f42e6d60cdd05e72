"""One motif after another, each with its sites masked from the next."""

from collections.abc import Iterator
from itertools import count

import numpy as np

from seqdice.motifs.discovery.field import Chain, Field, fitted_chain
from seqdice.motifs.discovery.refining import Fit, Refiner
from seqdice.motifs.discovery.search import FINAL_ROUNDS, Verdict, best_motif
from seqdice.motifs.record_set import SHORTEST_MOTIF, RecordSet
from seqdice.numerics.em import MAX_ITERATIONS
from seqdice.parallel import Workers

_LEAST_MASKED = 0.1  # the posterior of a site


def motifs_of(
    records: RecordSet,
    control: RecordSet | None,
    both_strands: bool,
    widths: range,
    log_limit: float,
    rng: np.random.Generator,
    workers: Workers,
) -> Iterator[Verdict]:
    """For as long as their log p is within the limit."""
    chain = fitted_chain(control or records, both_strands, workers.threads)
    against = Field.of(control, chain.tables, both_strands, workers) if control else None
    for number in count():
        field = Field.of(records, chain.tables, both_strands, workers)
        verdict = best_motif(field, against, widths, rng, workers)
        is_doubtful = verdict is None or verdict.log_p > log_limit
        if is_doubtful and number == 0 and control is None and len(chain.tables) > 1:
            verdict = _against_a_simpler_chain(field, chain, widths, rng, workers)
        if verdict is None or verdict.log_p > log_limit:
            return
        if control is None:
            verdict = verdict._replace(fit=_refitted(verdict.fit, field, widths, workers))
        yield verdict.fit.convergence.checked(verdict)
        if not _has_room(records := _without_sites(records, verdict.fit)):
            return
        if control is None:
            chain = fitted_chain(records, both_strands, workers.threads)


def _refitted(fit: Fit, field: Field, widths: range, workers: Workers) -> Fit:
    """Against a chain of what lies outside its sites, but with the evidence that it had.

    The first chain has learnt the motif's words, which makes the test cautious and the motif skew.
    """
    if not _has_room(rest := _without_sites(field.records, fit)):
        return fit
    tables = fitted_chain(rest, field.both_strands, workers.threads).tables
    refiner = Refiner(Field.of(field.records, tables, field.both_strands, workers), widths, workers)
    again = refiner.refined(fit.rough, FINAL_ROUNDS, MAX_ITERATIONS)
    return again._replace(evidence=fit.evidence) if again.sites > fit.sites / 2 else fit


def _against_a_simpler_chain(
    field: Field, chain: Chain, widths: range, rng: np.random.Generator, workers: Workers
) -> Verdict | None:
    """A motif that fills much of its records can be learnt whole by a chain of high order.

    A motif over a low order is then the other explanation, and must beat that chain's evidence.
    """
    order = min(1, len(chain.tables) - 2)
    simpler = Field.of(field.records, chain.tables[: order + 1], field.both_strands, workers)
    if (verdict := best_motif(simpler, None, widths, rng, workers)) is None:
        return None
    fit, log_p = verdict
    handicap = float(chain.log_evidence[-1] - chain.log_evidence[order])
    return Verdict(fit._replace(evidence=fit.evidence - handicap), log_p + handicap)


def _without_sites(records: RecordSet, fit: Fit) -> RecordSet:
    is_covered = np.zeros(len(records.codes), bool)
    found = fit.candidates
    # A record's second site has no posterior, but it would come back as the next motif.
    starts = found.starts[(found.posteriors > _LEAST_MASKED) | (found.log_ratios > 0)]
    is_covered[starts[:, None] + np.arange(len(fit.counts))] = True
    return records.masked(is_covered)


def _has_room(records: RecordSet) -> bool:
    """Whether some run of letters is long enough for a chain, and for a motif."""
    breaks = np.flatnonzero(np.append(records.codes >= records.alphabet.size, True))
    return bool(np.diff(breaks).max() > SHORTEST_MOTIF)
