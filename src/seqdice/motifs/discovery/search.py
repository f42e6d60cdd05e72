"""The search for one motif: many seeds are tried briefly, and the best few are finished."""

import math
from collections.abc import Iterator
from operator import attrgetter
from typing import NamedTuple

import numpy as np
from scipy.special import log_ndtr, rel_entr

from seqdice.arrays import Floats
from seqdice.motifs.discovery.field import Field
from seqdice.motifs.discovery.refining import Fit, Refiner, Rough
from seqdice.motifs.discovery.seeds import best_seeds
from seqdice.motifs.record_set import LEAST_RECORDS
from seqdice.numerics.em import MAX_ITERATIONS
from seqdice.parallel import Workers

_SEEDING_POSITIONS = 2_000_000
_TRIAL_POSITIONS = 130_000
_POSITIONS_IN_ALL_TRIALS = 1_500_000  # so a small set, whose words tell little, gets more trials
_FEWEST_TRIALS, _MOST_TRIALS = 12, 40
_SEEDS_KEPT = 600
_TRIAL_ROUNDS, _TRIAL_STEPS = 4, 4
FINAL_ROUNDS = 5
_FINALISTS = 2
_CLEAR_LEAD = 1.5  # a trial with so many times the next one's evidence needs no rival
# Under the background a Bayes factor has the mean 1, so it exceeds t with a chance below 1/t. The
# chance is far below that, as rare huge values make the mean. docs/discovery.md has simulations.
_TAIL_FACTOR = 0.01
_RIVALS_AGAINST_A_CONTROL = 10_000  # allowed for, since seeds are chosen for differing from it
_ENOUGH_NATS = 8 * math.log(2)  # as much as four fixed bases tell
_CERTAIN = -20.0  # a log p
_MOST_NATS_OF_A_RECORD = 4.0
_RATES = np.geomspace(1e-7, 10, 200)  # the odds of a site at one window


class Verdict(NamedTuple):
    fit: Fit
    log_p: float  # above 0, it still tells the hopeless apart

    @property
    def rank(self) -> float:
        """Lowest first. It is `log_p`, but with a limit on what one record can add to the evidence.

        Otherwise a few copies of a long repeat would outrank the short site of every record.
        """
        odds = self.fit.gains
        kept = np.minimum(odds, _MOST_NATS_OF_A_RECORD).sum() / max(odds.sum(), 1e-9)
        return max(self.log_p, min(_CERTAIN, -kept * self.fit.evidence))


def log_p_of(fit: Fit) -> float:
    """Against the background."""
    return math.log(_TAIL_FACTOR) - fit.evidence


def best_motif(
    field: Field, control: Field | None, widths: range, rng: np.random.Generator, workers: Workers
) -> Verdict | None:
    """The most significant motif, significant or not; None if there is not even a seed."""
    trials = [
        sorted(verdicts, key=attrgetter("rank"))
        for verdicts in _trials(field, control, widths, rng, workers)
        if verdicts
    ]
    trials.sort(key=lambda verdicts: verdicts[0].rank)
    refiner = Refiner(field, widths, workers)
    finished: list[Verdict] = []
    for verdicts in trials[:_FINALISTS]:
        if finished and trials[0][0].rank < min(_CLEAR_LEAD * verdicts[0].rank, _CERTAIN):
            break
        for trial, _ in verdicts:
            scale = len(field.records) / len(trial.candidates.starts)
            start = Rough(scale * trial.counts, trial.is_palindrome)
            fit = refiner.refined(start, FINAL_ROUNDS, MAX_ITERATIONS)
            fits = refiner.with_folded(fit, FINAL_ROUNDS, MAX_ITERATIONS)
            finished += _verdicts(refiner, fits, control, workers)
    return min(finished, key=attrgetter("rank"), default=None)


def _trials(
    field: Field, control: Field | None, widths: range, rng: np.random.Generator, workers: Workers
) -> Iterator[list[Verdict]]:
    """On a sample of the records. A seed that an earlier trial explains is passed over."""
    seeds = best_seeds(
        field.sampled(_SEEDING_POSITIONS, rng),
        control and control.sampled(_SEEDING_POSITIONS, rng),
        widths[-1],
        workers,
    ).chosen(slice(_SEEDS_KEPT))
    sample = field.sampled(_TRIAL_POSITIONS, rng)
    control = control and control.sampled(_TRIAL_POSITIONS, rng)
    share = len(sample.records) / len(field.records)
    seeds = seeds._replace(records=seeds.records * min(1, share))
    refiner = Refiner(sample, widths, workers)
    count = np.clip(_POSITIONS_IN_ALL_TRIALS // len(sample.surprises), _FEWEST_TRIALS, _MOST_TRIALS)
    for _ in range(count):
        if not len(seeds.scores):
            return
        start = Rough(seeds.start(field.frequencies))
        fit = refiner.refined(start, _TRIAL_ROUNDS, _TRIAL_STEPS)
        fits = refiner.with_folded(fit, _TRIAL_ROUNDS, _TRIAL_STEPS)
        yield _verdicts(refiner, fits, control, workers)
        seeds = seeds.chosen(slice(1, None))
        seeds = seeds.chosen(
            ~seeds.are_like(fit.probabilities, field.frequencies, field.both_strands)
        )


def _is_too_faint(fit: Fit, field: Field) -> bool:
    """Whether it is too vague to pick out a window. It is then a habit of the background."""
    information = rel_entr(fit.probabilities, field.frequencies).sum()
    return bool(information < min(_ENOUGH_NATS, math.log1p(fit.candidates.windows.mean())))


def _verdicts(
    refiner: Refiner, fits: list[Fit], control: Field | None, workers: Workers
) -> list[Verdict]:
    """With a control, a motif must also have a higher rate in the input, by a likelihood ratio."""
    verdicts = []
    for fit in fits:
        if fit.sites < LEAST_RECORDS - 0.5:  # two records that share a stretch are just related
            continue
        if _is_too_faint(fit, refiner.field):
            continue
        log_p = log_p_of(fit)
        if control is not None:
            logs = np.log(fit.probabilities)
            ours = _likelihoods(refiner, logs)
            theirs = _likelihoods(Refiner(control, refiner.widths, workers), logs)
            gain = max(0, ours.max() + theirs.max() - (ours + theirs).max())
            z = math.copysign(math.sqrt(2 * gain), ours.argmax() - theirs.argmax())
            log_p = max(log_p, float(log_ndtr(-z)) + math.log(_RIVALS_AGAINST_A_CONTROL))
        verdicts.append(Verdict(fit, log_p))
    return verdicts


def _likelihoods(refiner: Refiner, logs: Floats) -> Floats:
    """The log likelihood at each of _RATES. A record's odds of a site follow its windows here."""
    candidates = refiner.candidates(logs)
    refiner.expected(candidates, logs, log_odds=0)
    ratios = np.exp(candidates.log_ratios).sum(axis=1) * candidates.windows
    return np.array(
        [(np.log1p(rate * ratios) - np.log1p(rate * candidates.windows)).sum() for rate in _RATES]
    )
