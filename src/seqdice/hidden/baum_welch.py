"""Learning a hidden Markov model without labels: Baum-Welch, from starts that the data suggest."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Self

import numpy as np

from seqdice.arrays import Floats
from seqdice.dice.evidence import log_evidence
from seqdice.hidden.m_step import PSEUDOCOUNT, MStep
from seqdice.hidden.passes import Passes, Result, for_each_block
from seqdice.hidden.tables import Slots, Tables, mirror_slots, pair_counts, slot_count, slots_of
from seqdice.io.sequences.blocks import BREAK, Block, Codes, count_letters
from seqdice.io.sequences.source import Sequences
from seqdice.numerics import em
from seqdice.numerics.kmeans import kmeans
from seqdice.parallel import Progress, Workers, slices
from seqdice.words import Keys, Words, longest_word

STARTS = 8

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
        counts = Tables.from_flat(point, states)
        return counts.all_alike() if convergence.gave_up else counts, convergence

    def refined(
        self, counts: Tables, max_iterations: int, progress: Progress | None
    ) -> tuple[Tables, em.Convergence]:
        """The expected counts at the end of EM from these."""
        states = len(counts.initial)
        step = partial(self.step, states=states)
        point, convergence = em.descend(step, [counts.flat()], max_iterations, progress)
        return Tables.from_flat(point, states), convergence

    def paths(self, counts: Tables) -> Iterator[Codes]:
        """The most probable path through each block, for the model of these counts."""
        logs, _ = self._maximised(counts)
        return self._map(lambda passes, block: passes.path(block, 1), logs, best=True)

    def _descend(
        self, points: list[Floats], states: int, max_iterations: int, progress: Progress | None
    ) -> tuple[Floats, em.Convergence]:
        step, is_hopeless = partial(self.step, states=states), partial(self._is_hopeless, states)
        return em.descend(step, points, max_iterations, progress, is_hopeless)

    def _is_hopeless(self, states: int, point: Floats, energy: float) -> bool:
        """Whether this free energy is what noise would give, and the letters look like noise too.

        The bar is that of one chain, less a nat for each further parameter of a point fit (Akaike's
        rule; noise gives half a nat). A short input is soon fitted, and is not judged.
        """
        if self.letters < _FEWEST_LETTERS_TO_JUDGE:
            return False
        pooled = Tables.from_flat(point, states).dice(self.size).sum(axis=0)
        logs, cost = self.m_step.maximised(pooled)
        further = (states - 1) * (self.size**self.order * (self.size - 1) + states)
        allowance = further if self.m_step.method == "point" else 0
        bar = cost - float((pooled * logs).sum()) - allowance
        return energy > bar and not self._has_longer_memory

    @cached_property
    def _has_longer_memory(self) -> bool:
        """Whether the evidence is for a chain of the next order, as with codons.

        States that switch quickly could then help, and EM may take long to find them.
        """
        slots = slot_count(self.size, self.order + 1)
        if slots > self.letters:
            return False
        _, point = replace(self, order=self.order + 1, mirror=None).step(np.ones(2 + slots), 1)
        longer = Tables.from_flat(point, 1).dice(self.size)[0, -(self.size ** (self.order + 1)) :]
        shorter = longer.reshape(self.size, -1, self.size).sum(axis=0)  # without the oldest letter
        prior = np.array(PSEUDOCOUNT)
        return bool(log_evidence(prior, longer).sum() > log_evidence(prior, shorter).sum())

    def gain(self, counts: Tables) -> float:
        """A lower bound on the log evidence of these states, less that of a single state."""
        bounding = replace(self, m_step=self.m_step.variational)
        energy, _ = bounding.step(counts.flat(), len(counts.initial))
        return -energy - self.m_step.log_evidence(counts.dice(self.size).sum(axis=0))

    def step(self, point: Floats, states: int) -> tuple[float, Floats]:
        """An M step and an E step: the free energy between them, and the next point."""
        logs, energy = self._maximised(Tables.from_flat(point, states))
        following = np.zeros_like(point)
        for log_likelihood, expected in self._map(lambda passes, block: passes.expect(block), logs):
            energy -= log_likelihood
            following += expected.flat()
        return energy, Tables.from_flat(following, states).on_both_strands(self.mirror).flat()

    def _maximised(self, counts: Tables) -> tuple[Tables, float]:
        """The M step: log probabilities, and their cost in free energy."""
        states = len(counts.initial)
        initial, initial_cost = self.m_step.maximised(counts.initial)
        transitions, transitions_cost = self.m_step.maximised(counts.transitions)
        dice, dice_cost = self.m_step.maximised(counts.dice(self.size).reshape(-1, self.size))
        emissions = np.vstack([np.zeros(states), dice.reshape(states, -1).T]).copy("C")
        logs = Tables(initial, transitions, emissions).on_both_strands(self.mirror)
        return logs, initial_cost + transitions_cost + dice_cost

    def _map(
        self, job: Callable[[Passes, Block], Result], logs: Tables, best: bool = False
    ) -> Iterator[Result]:
        return for_each_block(job, self.blocks, logs, self.size, self.order, self.workers, best)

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
