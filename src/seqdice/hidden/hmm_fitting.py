"""From sequences to the states of a hidden Markov model. `HMM.fit` explains the arguments."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.special import entr

from seqdice.alphabet import DNA
from seqdice.arrays import Floats
from seqdice.checks import whole_number
from seqdice.errors import InputError
from seqdice.hidden.baum_welch import STARTS, BaumWelch
from seqdice.hidden.components import (
    EMFit,
    Size,
    best_size,
    words_for_order,
)
from seqdice.hidden.labelled import Labels, counts_along, divide_the_rest, labelled_paths
from seqdice.hidden.m_step import MStep
from seqdice.hidden.tables import Tables, mirror_slots
from seqdice.hidden.trellis import MOST_STATES
from seqdice.io.sequences.coordinates import with_origins
from seqdice.io.sequences.source import Sequences
from seqdice.markov.model import MarkovModel
from seqdice.notes import note
from seqdice.parallel import Workers
from seqdice.words import KEY, Strands, Words, check_tried_strands

_ORIENTED = 5  # so about 70% of a genome, or less, may lie the same way round
_FIRST_STATES = "the states mostly told the two strands apart"


class States(NamedTuple):
    """What an `HMM` is made of."""

    models: list[MarkovModel]
    transitions: Floats
    initial: Floats


def checked_states(states: object) -> int:
    if (checked := whole_number(states, "states", 1)) > MOST_STATES:
        raise InputError(f"An HMM has at most {MOST_STATES} states; got {checked:,}.")
    return checked


@dataclass(frozen=True)
class Fitting:
    """What the fits with and without labels share."""

    sequences: Sequences
    order: int
    strand: Strands | None  # None is forward, unless that finds only the strands
    max_iterations: int

    def by_em(
        self, states: Size, max_states: int, starts: int, m_step: MStep, rng: np.random.Generator
    ) -> tuple[States, EMFit]:
        most = checked_states(max_states if states == "auto" else states)
        starts = whole_number(starts, "starts", 1)
        name = self.sequences.name
        words = self._checked_words(most, starts)
        with Workers(self.sequences.threads) as workers:
            learner = BaumWelch.of(self.sequences, words, m_step, workers)
            if learner.letters < (least := 1 if states == "auto" else most):
                raise InputError(
                    f"{name}: {learner.letters} valid letters cannot fill {least} states."
                )
            learn = partial(self._learned, states=states, most=most, starts=starts, rng=rng)
            counts, fitted = learn(learner)
            may_pool = (
                self.strand is None and words.alphabet == DNA and _is_supported(counts, fitted)
            )
            if may_pool and _tells_strands_apart(counts, words):
                pooled = learn(replace(learner, mirror=mirror_slots(replace(words, strand="both"))))
                is_sound = _is_supported(*pooled) and pooled[1].convergence.converged
                if is_sound and _all_differ(pooled[0].dice(words.alphabet.size), m_step):
                    counts, fitted = pooled
                    note(
                        f"{name}: {_FIRST_STATES}, so they were fitted again, alike on both "
                        "strands. To keep them, give --strand forward (strand=)."
                    )
                else:
                    note(f"{name}: {_FIRST_STATES}, and as many others were not found.")
        if states not in ("auto", 1) and not _is_supported(counts, fitted):
            note(
                f"{name}: one chain of order {self.order} is better supported than the {states} "
                "states that were found. Fewer states or a lower order may do better."
            )
        return _states_of(counts, m_step, words), fitted

    def _learned(
        self, learner: BaumWelch, states: Size, most: int, starts: int, rng: np.random.Generator
    ) -> tuple[Tables, EMFit]:
        def fit_size(size: int) -> tuple[Tables, EMFit]:
            counts, convergence = learner.counts(
                size, starts, self.max_iterations, rng, self.sequences.progress
            )
            has_gain = size > 1 and states != "auto" and not convergence.gave_up
            gain = learner.gain(counts) if has_gain else None
            return counts, EMFit(learner.m_step.method, convergence, gain=gain)

        return best_size(fit_size, states, min(most, learner.letters))

    def by_labels(
        self,
        known: list[Labels],
        other_states: int,
        refine: bool,
        m_step: MStep,
        rng: np.random.Generator,
    ) -> tuple[States, EMFit | None]:
        if not known:
            raise InputError("labels needs at least one file of regions.")
        others = whole_number(other_states, "other_states", 1)
        words = self._checked_words(checked_states(others + len(known)), STARTS)
        with with_origins(self.sequences) as (sequences, origins):
            sequences = sequences.held()
        fitted = None
        with Workers(sequences.threads) as workers:
            learner = BaumWelch.of(sequences, words, m_step, workers)
            paths = labelled_paths(learner.blocks, origins, known, others, sequences.name)
            if others > 1:
                divide_the_rest(learner, paths, others, self.max_iterations, rng)
            counts = counts_along(learner, paths, known, others)
            if refine:
                counts, ending = learner.refined(counts, self.max_iterations, sequences.progress)
                fitted = EMFit(m_step.method, ending)
        return _states_of(counts, m_step, words, labelled=len(known)), fitted

    def _checked_words(self, states: int, starts: int) -> Words:
        """The words that a fit counts, if there is room for it."""
        check_tried_strands(strand := self.strand or "forward", self.sequences.alphabet)
        words = words_for_order(self.order, self.sequences.alphabet, strand)
        copies = 2 * starts + 30  # of the emissions, in the descents and their steps
        what = f"Fitting {states} states of order {self.order}"
        self.sequences.require_memory(16 * words.possible * states * copies, what)
        return words


def _is_supported(counts: Tables, fitted: EMFit) -> bool:
    """Whether several states do better than one chain."""
    return len(counts.initial) > 1 and not fitted.convergence.gave_up and (fitted.gain or 0) >= 0


def _all_differ(dice: Floats, m_step: MStep) -> bool:
    """Whether the counts of every two states have more evidence apart than pooled."""
    evidence = m_step.log_evidence
    return all(evidence(a) + evidence(b) > evidence(a + b) for a, b in combinations(dice, 2))


def _tells_strands_apart(counts: Tables, words: Words) -> bool:
    """Whether over half of what a word says of its state is lost with the word's orientation.

    Such states follow the direction of replication, or the way round that each contig was written.
    The input as a whole must be alike on both strands, as a genome is. Transcripts are not, and
    their orientation means something.
    """
    by_state = counts.emissions[-words.possible :]
    turned = by_state[words.other_strand(np.arange(words.possible, dtype=KEY))]
    information = _mutual_information(by_state)
    lost = information - _mutual_information(by_state + turned)
    asymmetry = _mutual_information(np.c_[by_state.sum(axis=1), turned.sum(axis=1)])
    return lost > max(information / 2, _ORIENTED * asymmetry)


def _mutual_information(counts: Floats) -> float:
    """Of the row and the column."""
    joint = counts / counts.sum()
    return float(entr(joint.sum(axis=0)).sum() + entr(joint.sum(axis=1)).sum() - entr(joint).sum())


def _states_of(counts: Tables, m_step: MStep, words: Words, labelled: int = 0) -> States:
    """The states are put in order, apart from so many `labelled` ones at the end."""
    alphabet = words.alphabet
    dice = counts.dice(alphabet.size)
    letters = dice[: len(dice) - labelled].sum(axis=1)
    if alphabet.has_strands:
        ranks = np.argsort(m_step.mean(letters)[:, 1:3].sum(axis=1))  # C and G
    else:
        ranks = np.argsort(-letters.sum(axis=1))
    ranks = np.append(ranks, np.arange(len(letters), len(dice)))
    ends_of_orders = np.cumsum([alphabet.size**order for order in range(words.k - 1)], dtype=int)
    models = [
        MarkovModel.from_orders(np.split(rows, ends_of_orders), alphabet)
        for rows in m_step.mean(dice[ranks])
    ]
    transitions = m_step.mean(counts.transitions[np.ix_(ranks, ranks)])
    return States(models, transitions, m_step.mean(counts.initial[ranks]))
