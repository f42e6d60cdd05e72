"""Hidden Markov models whose states are Markov chains."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import entr, xlogy

from seqdice.alphabet import Alphabet, as_alphabet
from seqdice.arrays import Floats
from seqdice.checks import as_probabilities, finite, whole_number
from seqdice.errors import InputError
from seqdice.hidden.baum_welch import BaumWelch
from seqdice.hidden.components import (
    PSEUDOCOUNT,
    EMFit,
    Learner,
    Method,
    Size,
    best_size,
    checked_models,
    word_length,
)
from seqdice.hidden.segments import best_segments, mean_posteriors
from seqdice.hidden.trellis import MOST_STATES, Tables, Trellis, slots_of
from seqdice.immutable import Immutable
from seqdice.io.archive import Archive, Contents, Saveable, nested_models
from seqdice.io.sequences.blocks import Block, Coding
from seqdice.io.sequences.by_function import HeldRecords, located_blocks, whole_records
from seqdice.io.sequences.source import Source
from seqdice.labels import by_state
from seqdice.machine import require_memory
from seqdice.markov.model import MarkovModel
from seqdice.numerics import em
from seqdice.parallel import Progress, Workers
from seqdice.seeds import Rng, generator
from seqdice.table import Table

Result = TypeVar("Result")

MIN_GAP = 100
MEAN_LENGTH = 10_000


class HMM(Immutable, Saveable):
    """At each position a hidden state chooses which of `models` gives the next letter.

    Without `transitions`, a state lasts `mean_length` letters on average, by default 10,000. An
    ambiguous letter is a step that carries no evidence. Methods also take `skip_masked`, `threads`
    and `progress`.

    >>> poor, rich = MarkovModel([[0.4, 0.1, 0.1, 0.4]]), MarkovModel([[0.1, 0.4, 0.4, 0.1]])
    >>> HMM([poor, rich], mean_length=10).segment({"x": "ATTATAGCCGCGGC"})
    record  start  stop  state
    x           0     6      0
    x           6    14      1
    """

    def __init__(
        self,
        models: Sequence[MarkovModel],
        transitions: ArrayLike | None = None,
        initial: ArrayLike | None = None,
        *,
        mean_length: float | None = None,
    ) -> None:
        self.models = checked_models(models)
        states, self.alphabet = _checked_states(len(self.models)), self.models[0].alphabet
        self.order = max(model.order for model in self.models)
        if transitions is None:
            length = finite(MEAN_LENGTH if mean_length is None else mean_length, "mean_length")
            if length < 1:
                raise InputError(f"mean_length must be 1 or more; got {length:g}.")
            leave = (1 - np.eye(states)) / (length * max(1, states - 1))
            transitions = leave + np.diag(1 - leave.sum(axis=1))
        elif mean_length is not None:
            raise InputError("Give transitions or mean_length, not both.")
        square = as_probabilities(transitions, states, "Transitions")
        if square.shape != (states, states):
            raise InputError(f"For {states} states, transitions are {states} rows.")
        square, names = by_state(square, transitions, "Transitions")
        if names and all(map(str.isdecimal, names)):  # the models' own numbers, in some order
            order = np.argsort(list(map(int, names)))
            square, names = square[np.ix_(order, order)], None
        self.transitions = square
        given = np.full(states, 1 / states) if initial is None else initial
        self.initial = as_probabilities(
            given, states, "The initial probabilities", labels=names or ()
        )
        if self.initial.ndim > 1:
            raise InputError("The initial probabilities are one row.")
        self.fitted: EMFit | None = None

    @classmethod
    def fit(
        cls,
        source: Source | HeldRecords,
        states: Size = 2,
        order: int = 0,
        rng: Rng = 0,
        *,
        method: Method | None = None,
        pseudocount: float = PSEUDOCOUNT,
        starts: int = 8,
        max_states: int = 8,
        max_iterations: int = em.MAX_ITERATIONS,
        alphabet: str | Alphabet = "dna",
        skip_masked: bool = False,
        threads: int | None = None,
        progress: Progress | None = None,
    ) -> Self:
        """By EM, holding a byte for each letter. "auto" states are chosen by variational Bayes.

        States are numbered by rising GC content, or for other alphabets by falling use.
        """
        learner, draw, letters = (
            Learner.of(method, pseudocount, states),
            generator(rng),
            as_alphabet(alphabet),
        )
        most, starts = (
            _checked_states(max_states if states == "auto" else states),
            whole_number(starts, "starts", 1),
        )
        words = letters.size ** word_length(order, letters)
        require_memory(
            16 * words * most * (2 * starts + 30), f"Fitting {most} states of order {order}"
        )
        if not isinstance(source, HeldRecords):
            source = HeldRecords.read(source, letters, skip_masked, threads, progress)

        def fit(size: int) -> tuple[Self, EMFit]:
            counts, convergence = training.counts(size, starts, max_iterations, draw)
            gain = training.gain(counts) if size > 1 and states != "auto" else None
            fitted = EMFit(learner.method, convergence, gain=gain)
            return cls._of_counts(counts, learner, letters, order), fitted

        with Workers(threads) as workers:
            training = BaumWelch(source.blocks, letters.size, order, learner, workers)
            if training.letters < (least := 1 if states == "auto" else most):
                raise InputError(
                    f"{source.name}: {training.letters} valid letters cannot fill {least} states."
                )
            model: Self
            model, fitted = best_size(fit, states, min(most, training.letters))
        return fitted.convergence.checked(model._amend(fitted=fitted))

    @classmethod
    def _of_counts(cls, counts: Tables, learner: Learner, alphabet: Alphabet, order: int) -> Self:
        rows = counts.emissions[1:].T.reshape(len(counts.initial), -1, alphabet.size)
        used = rows.sum(axis=1)
        ranks = np.argsort(
            learner.mean(used)[:, 1:3].sum(axis=1) if alphabet.has_strands else -used.sum(axis=1)
        )
        cuts = np.cumsum([alphabet.size**length for length in range(order)], dtype=int)
        models = [
            MarkovModel._of(alphabet, np.split(own, cuts)) for own in learner.mean(rows[ranks])
        ]
        return cls(
            models,
            learner.mean(counts.transitions[np.ix_(ranks, ranks)]),
            learner.mean(counts.initial[ranks]),
        )

    def __repr__(self) -> str:
        return f"<HMM of {len(self.models)} states, order {self.order}, {self.alphabet}>"

    @cached_property
    def _logs(self) -> Tables:
        def padded(model: MarkovModel) -> Floats:
            """A longer context changes nothing."""
            own, lengths = model._log_table(), range(model.order + 2, self.order + 2)
            return np.concatenate(
                [
                    own,
                    *(
                        np.resize(own[-model.transitions.size :], self.alphabet.size**n)
                        for n in lengths
                    ),
                ]
            )

        return Tables(
            xlogy(1, self.initial),
            xlogy(1, self.transitions),
            np.column_stack(list(map(padded, self.models))),
        )

    def _map(
        self,
        job: Callable[[Trellis, Block], Result],
        source: Source | HeldRecords,
        best: bool = False,
        *,
        skip_masked: bool = False,
        threads: int | None = None,
        progress: Progress | None = None,
    ) -> Iterator[Result]:
        with Workers(threads) as workers:
            trellis = Trellis(self._logs, self.alphabet.size, self.order, workers, best)
            coding = Coding(self.alphabet, skip_masked, 0)
            blocks = (
                source.blocks
                if isinstance(source, HeldRecords)
                else whole_records(located_blocks(source, coding, workers, progress))
            )
            yield from workers.map(partial(job, trellis), blocks)

    def log_likelihood(self, source: Source | HeldRecords, **reading: Any) -> Floats:
        """ln P of each record, summed over all paths."""
        return np.concatenate(
            list(self._map(lambda own, block: own.forward(block)[0], source, **reading))
        )

    def segment(
        self, source: Source | HeldRecords, min_gap: int = MIN_GAP, **reading: Any
    ) -> Table:
        """The most probable path as intervals. Runs of `min_gap` ambiguous letters are left out."""
        job = partial(best_segments, min_gap=whole_number(min_gap, "min_gap", 1))
        return Table.joined(self._map(job, source, True, **reading))

    def track(
        self,
        source: Source | HeldRecords,
        window: int = 100,
        min_gap: int = MIN_GAP,
        **reading: Any,
    ) -> Table:
        """The mean posterior of each state in each window, as the columns p0, p1 and so on."""
        window, min_gap = whole_number(window, "window", 1), whole_number(min_gap, "min_gap", 1)
        job = partial(mean_posteriors, states=len(self.models), window=window, min_gap=min_gap)
        return Table.joined(self._map(job, source, **reading))

    def posterior(self, source: Source | HeldRecords, **reading: Any) -> list[Floats]:
        """For each record, P(state | record) at every position, of shape (length, states)."""

        def whole(trellis: Trellis, block: Block) -> list[Floats]:
            shape = len(block.codes), len(self.models)
            require_memory(8 * shape[0] * shape[1], f"The posterior of {shape[0]:,} positions")
            trellis.expect(block, (table := np.empty(shape)).__setitem__)
            return [own[1:] for own in np.split(table, block.record_starts[1:])]

        return [own for records in self._map(whole, source, **reading) for own in records]

    def free_energy(
        self, source: Source | HeldRecords, q: "HMM | Sequence[ArrayLike]", **reading: Any
    ) -> float:
        """−E ln P(records, paths) − H, for a distribution `q` over the paths.

        That is the posterior of another HMM of this shape, or for each record an array like those
        of `posterior`, with independent positions. With q = self it is minus the log-likelihood.
        """
        logs = self._logs.flat()
        if isinstance(q, HMM):
            if q._logs.emissions.shape != self._logs.emissions.shape:
                raise InputError(f"q must have the states, order and alphabet of {self}; got {q}.")
            totals, counts = zip(*q._map(Trellis.expect, source, **reading), strict=True)
            used = (expected := np.sum([own.flat() for own in counts], axis=0)) > 0
            return float((expected[used] * (q._logs.flat()[used] - logs[used])).sum() - sum(totals))

        def record_slots(_: Trellis, block: Block) -> list[Any]:
            slots = slots_of(
                block.codes, slice(0, len(block.codes)), self.alphabet.size, self.order
            )
            return [own[1:] for own in np.split(slots[:-1], block.record_starts[1:])]

        records, energy = (
            [own for some in self._map(record_slots, source, **reading) for own in some],
            0.0,
        )
        if list(map(np.shape, q)) != [(len(slots), len(self.models)) for slots in records]:
            raise InputError("q needs an array of shape (length, states) for each record.")
        for slots, given in zip(records, q, strict=True):
            if len(slots):
                shares, emitted = as_probabilities(given), np.zeros_like(self._logs.emissions)
                np.add.at(emitted, slots, shares)
                used = (
                    expected := Tables(shares[0], shares[:-1].T @ shares[1:], emitted).flat()
                ) > 0
                energy -= float((expected[used] * logs[used]).sum() + entr(shares).sum())
        return energy

    def _to_archive(self) -> Contents:
        meta, arrays = nested_models(self.models)
        meta |= {"fit": self.fitted and self.fitted.to_meta()}
        return (meta, arrays | {"transitions": self.transitions, "initial": self.initial})

    @classmethod
    def _from_archive(cls, archive: Archive) -> Self:
        model = cls(
            archive.models(MarkovModel), archive.arrays["transitions"], archive.arrays["initial"]
        )
        return model._amend(fitted=EMFit.from_meta(archive.meta["fit"]))


def _checked_states(states: object) -> int:
    if (checked := whole_number(states, "states", 1)) > MOST_STATES:
        raise InputError(f"An HMM has at most {MOST_STATES} states; got {checked:,}.")
    return checked
