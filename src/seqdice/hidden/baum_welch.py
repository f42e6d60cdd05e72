"""Learning a hidden Markov model without labels: Baum-Welch, from starts that the data suggest."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Self

import numpy as np

from seqdice.arrays import Floats
from seqdice.dice.evidence import log_evidence
from seqdice.hidden.m_step import MStep
from seqdice.hidden.passes import for_each_block
from seqdice.hidden.tables import Slots, Tables, mirror_slots, pair_counts, slot_count, slots_of
from seqdice.io.sequences.blocks import BREAK, Block, count_letters
from seqdice.io.sequences.source import Sequences
from seqdice.numerics import em
from seqdice.numerics.kmeans import kmeans
from seqdice.parallel import Progress, Workers, slices
from seqdice.words import Keys, Words, longest_word

_STRETCH = 1 << 15  # codes
_SAMPLED_STRETCHES = 64
_STRETCHES_IN_A_BLOCK = 8
_SHORTEST_WINDOW = 100
_WORDS_TO_GROUP_BY = 100  # at most
_FEWEST_LETTERS_TO_JUDGE = 10_000


@dataclass(frozen=True)
class BaumWelch:
    """EM on blocks of whole records. Its *point* is the expected counts, as flat `Tables`."""

    blocks: list[Block]
    size: int  # of the alphabet
    order: int
    m_step: MStep
    workers: Workers
    mirror: Keys | None = None  # from `mirror_slots`

    @classmethod
    def of(cls, sequences: Sequences, words: Words, m_step: MStep, workers: Workers) -> Self:
        blocks = list(sequences.held().whole_records(workers))
        return cls(blocks, words.alphabet.size, words.k - 1, m_step, workers, mirror_slots(words))

    @cached_property
    def letters(self) -> int:
        return sum(block.seen.letters for block in self.blocks)

    def counts(
        self,
        states: int,
        starts: int,
        max_iterations: int,
        rng: np.random.Generator,
        progress: Progress | None,
    ) -> tuple[Tables, em.Convergence]:
        """The expected counts at the best fit. On a large input, the starts compete on a sample."""
        sample = self._sample
        longest = np.clip(sample.letters // (4 * states), 1, _STRETCH // 2)
        windows = np.geomspace(min(_SHORTEST_WINDOW, longest), longest, starts if states > 1 else 1)
        points = [sample._start(states, round(window), rng) for window in windows]
        point, convergence = sample._descend(points, states, max_iterations, progress)
        if sample is not self:
            start = point * (self.letters / sample.letters)
            point, on_all = self._descend([start], states, max_iterations, progress)
            convergence = replace(on_all, starts=convergence.starts)
        return Tables.from_flat(point, states), convergence

    def found_nothing(self, counts: Tables, convergence: em.Convergence) -> bool:
        """Whether these states are no better than noise would make them."""
        return bool(convergence.trace[-1] > self._goal(counts.flat(), len(counts.initial)))

    def _descend(
        self, points: list[Floats], states: int, max_iterations: int, progress: Progress | None
    ) -> tuple[Floats, em.Convergence]:
        step, goal = partial(self.step, states=states), partial(self._goal, states=states)
        return em.descend(step, points, max_iterations, progress, goal)

    def _goal(self, point: Floats, states: int) -> float:
        """The free energy that so many states must come below, to have found anything.

        It is that of one chain, less a nat for each further parameter of a point fit (Akaike's
        rule; noise gives half a nat). A short input is soon fitted, and is not judged.
        """
        if states == 1 or self.letters < _FEWEST_LETTERS_TO_JUDGE:
            return np.inf
        pooled = Tables.from_flat(point, states).dice(self.size).sum(axis=0)
        logs, cost = self.m_step.maximised(pooled)
        further = (states - 1) * (self.size**self.order * (self.size - 1) + states)
        allowance = further if self.m_step.method == "point" else 0
        return cost - float((pooled * logs).sum()) - allowance

    def gain(self, counts: Tables) -> float:
        """A lower bound on the log evidence of these states, less that of a single state."""
        bounding = replace(self, m_step=self.m_step.variational)
        pooled = counts.dice(self.size).sum(axis=0)
        evidence_of_one = log_evidence(np.array(self.m_step.pseudocount), pooled).sum()
        energy, _ = bounding.step(counts.flat(), len(counts.initial))
        return float(-energy - evidence_of_one)

    def step(self, point: Floats, states: int) -> tuple[float, Floats]:
        """An M step and an E step: the free energy between them, and the next point."""
        counts = Tables.from_flat(point, states)
        initial, initial_cost = self.m_step.maximised(counts.initial)
        transitions, transitions_cost = self.m_step.maximised(counts.transitions)
        dice, dice_cost = self.m_step.maximised(counts.dice(self.size).reshape(-1, self.size))
        emissions = np.vstack([np.zeros(states), dice.reshape(states, -1).T]).copy("C")

        by_block = for_each_block(
            lambda passes, block: passes.expect(block),
            self.blocks,
            Tables(initial, transitions, emissions).on_both_strands(self.mirror),
            self.size,
            self.order,
            self.workers,
        )
        energy = initial_cost + transitions_cost + dice_cost
        following = np.zeros_like(point)
        for log_likelihood, expected in by_block:
            energy -= log_likelihood
            following += expected.flat()
        return energy, Tables.from_flat(following, states).on_both_strands(self.mirror).flat()

    @cached_property
    def _sample(self) -> "BaumWelch":
        """Stretches that are spread evenly over the valid letters, each made a record."""
        if sum(len(block.codes) for block in self.blocks) <= _SAMPLED_STRETCHES * _STRETCH:
            return self
        stretches = [
            block.codes[part]
            for block in self.blocks
            for part in slices(len(block.codes), _STRETCH)
        ]
        letters_so_far = np.cumsum(list(map(count_letters, stretches)))
        targets = np.linspace(1, letters_so_far[-1], _SAMPLED_STRETCHES)
        chosen = np.unique(letters_so_far.searchsorted(targets))
        records = [np.insert(stretches[at], 0, BREAK) for at in chosen]
        blocks = []
        for part in slices(len(records), _STRETCHES_IN_A_BLOCK):
            codes = np.concatenate(records[part])
            blocks.append(Block(codes, 0, b"\n" * np.count_nonzero(codes == BREAK)))
        return replace(self, blocks=blocks)

    @cached_property
    def _slots(self) -> tuple[Slots, Slots]:
        """At each valid letter: its slot, and that of a word short enough to group windows by."""
        codes = np.concatenate([block.codes for block in self.blocks])
        short_order = min(self.order, longest_word(self.size, _WORDS_TO_GROUP_BY) - 1)
        full = slots_of(codes, slice(0, len(codes)), self.size, self.order)
        short = slots_of(codes, slice(0, len(codes)), self.size, short_order)
        return full[full > 0], short[full > 0]

    def _start(self, states: int, window: int, rng: np.random.Generator) -> Floats:
        """Group windows by composition, and count as if the groups were the states.

        A random start has no reason to stay in a state, and EM then never finds the long stretches.
        """
        slots, short = self._slots
        if self.mirror is not None:  # or the windows would be grouped by their strands' skew
            short = np.minimum(short, self.mirror[short].astype(short.dtype))
        window_of_letter = np.arange(len(slots)) // window
        table = pair_counts(window_of_letter, short, window_of_letter[-1] + 1, int(short.max()) + 1)
        lengths = table.sum(axis=1)
        path = kmeans(np.sqrt(table / lengths[:, None]), lengths, states, rng)[window_of_letter]
        all_slots = slot_count(self.size, self.order)
        switches = pair_counts(path[:-1], path[1:], states, states)
        counts = Tables(np.ones(states), switches, pair_counts(slots, path, all_slots, states))
        return counts.on_both_strands(self.mirror).flat()
