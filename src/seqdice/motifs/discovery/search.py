"""The search for one motif: many seeds are tried briefly, and the best few are finished."""

from collections.abc import Iterator
from operator import attrgetter

import numpy as np

from seqdice.motifs.discovery.field import Field
from seqdice.motifs.discovery.refining import Refiner, Rough
from seqdice.motifs.discovery.seeds import best_seeds
from seqdice.motifs.discovery.verdicts import CERTAIN, Verdict, judged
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
        if finished and trials[0][0].rank < min(_CLEAR_LEAD * verdicts[0].rank, CERTAIN):
            break
        for trial, _ in verdicts:
            scale = len(field.records) / len(trial.candidates.starts)
            start = Rough(scale * trial.counts, trial.is_palindrome)
            fit = refiner.refined(start, FINAL_ROUNDS, MAX_ITERATIONS)
            fits = refiner.with_folded(fit, FINAL_ROUNDS, MAX_ITERATIONS)
            finished += judged(refiner, fits, control, workers)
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
        yield judged(refiner, fits, control, workers)
        seeds = seeds.chosen(slice(1, None))
        seeds = seeds.chosen(
            ~seeds.are_like(fit.probabilities, field.frequencies, field.both_strands)
        )
