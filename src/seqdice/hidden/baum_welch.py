"""Learning a hidden Markov model without labels: Baum-Welch, from starts that the data suggest."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from seqdice import _kernels
from seqdice.arrays import Floats
from seqdice.hidden.components import Learner
from seqdice.hidden.trellis import Tables, Trellis, slots_of
from seqdice.io.sequences.blocks import BREAK, Block
from seqdice.numerics import em
from seqdice.numerics.kmeans import kmeans
from seqdice.parallel import Workers, slices
from seqdice.words import longest_word

_PIECE = 1 << 15
_SAMPLED_PIECES = 64
_SHORTEST_WINDOW = 100


@dataclass(frozen=True)
class BaumWelch:
    blocks: list[Block]
    size: int
    order: int
    learner: Learner
    workers: Workers

    @property
    def slots(self) -> int:
        return sum(self.size**length for length in range(self.order + 2))

    @cached_property
    def letters(self) -> int:
        return sum(block.seen.letters for block in self.blocks)

    def counts(
        self, states: int, starts: int, max_iterations: int, rng: np.random.Generator
    ) -> tuple[Tables, em.Convergence]:
        """The expected counts at the best fit. On a large input, the starts compete on a sample."""
        sample = self._sample
        longest = np.clip(sample.letters // (4 * states), 1, _PIECE // 2)
        windows = np.geomspace(min(_SHORTEST_WINDOW, longest), longest, starts if states > 1 else 1)
        points = [sample._start(states, round(window), rng) for window in windows]
        point, convergence = em.descend(
            lambda own: sample.step(own, states), points, max_iterations
        )
        if sample is not self:
            start, tried = point * (self.letters / sample.letters), convergence.starts
            point, convergence = em.descend(
                lambda own: self.step(own, states), [start], max_iterations
            )
            convergence = replace(convergence, starts=tried)
        return Tables.from_flat(point, states), convergence

    def gain(self, counts: Tables) -> float:
        """A lower bound on the log evidence of these states, less that of a single state."""
        bounding = replace(self, learner=self.learner.variational)
        one = Tables(np.ones(1), np.ones((1, 1)), counts.emissions.sum(axis=1, keepdims=True))
        return (
            bounding.step(one.flat(), 1)[0] - bounding.step(counts.flat(), len(counts.initial))[0]
        )

    def step(self, point: Floats, states: int) -> tuple[float, Floats]:
        counts = Tables.from_flat(point, states)
        dice = counts.initial, counts.transitions, counts.emissions[1:].T.reshape(-1, self.size)
        (initial, transitions, emissions), costs = zip(
            *map(self.learner.maximised, dice), strict=True
        )
        by_slot = np.vstack([np.zeros(states), emissions.reshape(states, -1).T]).copy("C")
        trellis = Trellis(
            Tables(initial, transitions, by_slot), self.size, self.order, self.workers
        )
        energy, following = sum(costs), np.zeros_like(point)
        for log_likelihood, own in self.workers.map(trellis.expect, self.blocks):
            energy, following = energy - log_likelihood, following + own.flat()
        return energy, following

    @cached_property
    def _sample(self) -> "BaumWelch":
        """Pieces spread evenly over the letters, each as a record."""
        if sum(len(block.codes) for block in self.blocks) <= _SAMPLED_PIECES * _PIECE:
            return self
        pieces = [
            block.codes[part] for block in self.blocks for part in slices(len(block.codes), _PIECE)
        ]
        ends = np.cumsum(list(map(_kernels.decode.count_letters, pieces)))
        chosen = np.unique(ends.searchsorted(np.linspace(1, ends[-1], _SAMPLED_PIECES)))
        opened = [np.insert(pieces[own], 0, BREAK) for own in chosen]
        groups = (np.concatenate(opened[part]) for part in slices(len(opened), 8))
        return replace(
            self, blocks=[Block(own, 0, b"\n" * np.count_nonzero(own == BREAK)) for own in groups]
        )

    @cached_property
    def _words(self) -> tuple[np.ndarray, np.ndarray]:
        """At each valid letter: its slot, and that of a word short enough to cluster by."""
        codes = np.concatenate([block.codes for block in self.blocks])
        orders = self.order, min(self.order, longest_word(self.size, 100) - 1)
        full, short = (slots_of(codes, slice(0, len(codes)), self.size, order) for order in orders)
        return full[full > 0], short[full > 0]

    def _start(self, states: int, window: int, rng: np.random.Generator) -> Floats:
        """Cluster windows by composition, and count as if those were the states.

        A random start has no reason to stay in a state, and EM then never finds the long stretches.
        """
        slots, short = self._words
        owners, kinds = np.arange(len(slots)) // window, int(short.max()) + 1
        table = np.bincount(owners * kinds + short, minlength=(owners[-1] + 1) * kinds).reshape(
            -1, kinds
        )
        lengths = table.sum(axis=1)
        path = kmeans(np.sqrt(table / lengths[:, None]), lengths, states, rng)[owners]
        switches = np.bincount(path[:-1] * states + path[1:], minlength=states**2)
        emissions = np.bincount(slots * states + path, minlength=self.slots * states)
        return np.concatenate([np.ones(states), switches, emissions])
