"""Hidden Markov models whose states are Markov chains."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from itertools import chain
from typing import Any, Self, TypeVar, Unpack

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import entr

from seqdice.alphabet import Alphabet
from seqdice.arrays import Floats
from seqdice.checks import as_probabilities, finite, whole_number
from seqdice.errors import InputError
from seqdice.hidden.baum_welch import STARTS
from seqdice.hidden.components import (
    EMFit,
    Size,
    as_markov_models,
    fit_from_meta,
    fit_to_meta,
)
from seqdice.hidden.hmm_fitting import Fitting, States, checked_states
from seqdice.hidden.labelled import Labels
from seqdice.hidden.m_step import PSEUDOCOUNT, Method, MStep
from seqdice.hidden.passes import Passes, for_each_block
from seqdice.hidden.segments import best_segments, mean_posteriors
from seqdice.hidden.tables import Slots, Tables, slots_of
from seqdice.immutable import Immutable
from seqdice.io.archive import Archive, Contents, Saveable, nested_models
from seqdice.io.sequences.blocks import Block
from seqdice.io.sequences.coordinates import with_origins
from seqdice.io.sequences.options import LocalOptions, LocalPlacedOptions, lists_options
from seqdice.io.sequences.source import Sequences, Source
from seqdice.io.streams import FilePath
from seqdice.labels import by_state
from seqdice.markov.model import MarkovModel
from seqdice.markov.sequence_model import Chain, SequenceModel
from seqdice.numerics import em
from seqdice.numerics.special import quiet_log
from seqdice.parallel import Workers
from seqdice.seeds import Rng, generator
from seqdice.table import Table
from seqdice.words import Strands

Result = TypeVar("Result")

_MIN_GAP = 100
_MEAN_LENGTH = 10_000


class HMM(Immutable, Saveable):
    """At each position, a hidden state chooses which of several models gives the next letter.

    An ambiguous letter is a step that carries no evidence.

    Parameters
    ----------
    models : list of SequenceModel
        One for each state, up to 64, of any orders. They are kept as `MarkovModel`.
    transitions : array of shape (states, states), optional
        P(next state | state), with a row for each state.
    initial : array of shape (states,), optional
        P(state) at a record's first position. The default is uniform.
    mean_length : float, optional
        In place of `transitions`: how many positions a state lasts on average, by default 10,000.

    Attributes
    ----------
    alphabet : Alphabet
        That of the models.
    order : int
        The highest of their orders.
    fitted : EMFit or None
        How `fit` went.

    Examples
    --------
    >>> poor, rich = MarkovModel([[0.4, 0.1, 0.1, 0.4]]), MarkovModel([[0.1, 0.4, 0.4, 0.1]])
    >>> HMM([poor, rich], mean_length=10).segment({"x": "ATTATAGCCGCGGC"})
    record  start  stop  state
    x           0     6      0
    x           6    14      1
    """

    fitted: EMFit | None

    def __init__(
        self,
        models: Sequence[SequenceModel],
        transitions: ArrayLike | None = None,
        initial: ArrayLike | None = None,
        *,
        mean_length: float | None = None,
    ) -> None:
        self.models = as_markov_models(models)
        self.alphabet = self.models[0].alphabet
        self.order = max(model.order for model in self.models)
        self.fitted = None
        states = checked_states(len(self.models))
        if transitions is None:
            transitions = _even_switching(
                states, _MEAN_LENGTH if mean_length is None else mean_length
            )
        elif mean_length is not None:
            raise InputError("Give transitions or mean_length, not both.")
        square = as_probabilities(transitions, states, "Transitions")
        if square.shape != (states, states):
            raise InputError(f"For {states} states, transitions are {states} rows.")
        square, names = by_state(square, transitions, "Transitions")
        if names and all(map(str.isdecimal, names)):  # the models' own numbers, in some order
            in_order = np.argsort(list(map(int, names)))
            square = square[np.ix_(in_order, in_order)]
            names = None
        self.transitions = square
        given = np.full(states, 1 / states) if initial is None else initial
        self.initial = as_probabilities(
            given, states, "The initial probabilities", labels=names or ()
        )
        if self.initial.ndim > 1:
            raise InputError("The initial probabilities are one row.")

    @classmethod
    @lists_options
    def fit(
        cls,
        source: Source,
        states: Size = 2,
        order: int = 0,
        rng: Rng = 0,
        *,
        strand: Strands | None = None,
        method: Method | None = None,
        pseudocount: float = PSEUDOCOUNT,
        starts: int = STARTS,
        max_states: int = 8,
        max_iterations: int = em.MAX_ITERATIONS,
        alphabet: str | Alphabet | None = None,
        **options: Unpack[LocalOptions],
    ) -> Self:
        """Learn the states from unlabelled sequences, by EM (Baum-Welch).

        Parameters
        ----------
        source : sequences
            Any source that `Sequences` takes. It is held in memory, at a byte a position.
        states : int or "auto"
            How many. "auto" adds states while they raise a lower bound on the evidence.
        order : int
            Of each state's chain.
        rng : int or numpy.random.Generator, optional
            For the starts. The default is a fixed seed, so that a fit can be repeated.
        strand : {"forward", "both"}, optional
            With "both", a state is the same on either strand, so it cannot stand for the direction
            of replication or of a contig. The default is "forward"; but if the states of DNA then
            mostly tell the strands apart, they are fitted again with "both", with a note.
        method : {"point", "variational"}, optional
            Plain EM, or variational Bayes. The default is "point", and for "auto" the other.
        pseudocount : float
            The prior's count for every face of every die in the model.
        starts : int
            How many starting points compete.
        max_states : int
            The most that "auto" tries.
        max_iterations : int
            Past so many steps, the fit raises `ConvergenceError`.
        alphabet : {"dna", "rna", "protein"} or Alphabet, optional
            The default is DNA.
        skip_masked, threads, max_memory, progress
            As for `Sequences`.

        Returns
        -------
        HMM
            Its states are numbered by rising GC content, or for other alphabets by falling use.
        """
        fitting = Fitting(Sequences(source, alphabet, **options), order, strand, max_iterations)
        m_step = MStep.checked(method, pseudocount, chooses_size=states == "auto")
        return cls._of(*fitting.by_em(states, max_states, starts, m_step, generator(rng)))

    @classmethod
    @lists_options
    def from_labels(
        cls,
        source: Source,
        labels: FilePath | Sequence[FilePath],
        order: int = 0,
        *,
        feature: str | None = None,
        other_states: int = 1,
        refine: bool = False,
        strand: Strands = "forward",
        pseudocount: float = PSEUDOCOUNT,
        max_iterations: int = em.MAX_ITERATIONS,
        rng: Rng = 0,
        alphabet: str | Alphabet | None = None,
        **options: Unpack[LocalPlacedOptions],
    ) -> Self:
        """Learn the states from regions in which they are known, by counting.

        Parameters
        ----------
        source : sequences
            Any source that `Sequences` takes. It is held in memory, at a byte a position.
        labels : str or Path, or a list of them
            A file of regions for each known state, as for `regions`. Names and strands are ignored,
            and where files overlap the later one holds.
        order : int
            Of each state's chain.
        feature : str, optional
            The type of feature to take from those files, such as "CDS".
        other_states : int
            How many states share what is not labelled. Several are told apart as by `fit`.
        refine : bool
            Go on from there by EM, which no longer looks at the labels.
        strand : {"forward", "both"}
            With "both", a state is the same on either strand.
        pseudocount, max_iterations, rng, alphabet
            As for `fit`.
        skip_masked, threads, max_memory, progress, genome_coordinates
            As for `Sequences`.

        Returns
        -------
        HMM
            The other states come first, and then one for each file.
        """
        files: Any = labels if isinstance(labels, list | tuple) else [labels]
        known = [Labels(path, feature) for path in files]
        fitting = Fitting(Sequences(source, alphabet, **options), order, strand, max_iterations)
        m_step = MStep.checked("point", pseudocount, chooses_size=False)
        return cls._of(*fitting.by_labels(known, other_states, refine, m_step, generator(rng)))

    @classmethod
    def _of(cls, states: States, fitted: EMFit | None) -> Self:
        model = cls(states.models, states.transitions, states.initial)._amend(fitted=fitted)
        return model if fitted is None else em.require_convergence(fitted.convergence, model)

    def __repr__(self) -> str:
        return f"<HMM of {len(self.models)} states, order {self.order}, {self.alphabet}>"

    @cached_property
    def _logs(self) -> Tables:
        def log_table(model: MarkovModel) -> Floats:
            """Up to the highest order of all, where a longer context changes nothing."""
            tables = Chain.of(model).tables
            while len(tables) <= self.order:
                tables.append(np.tile(tables[-1], (self.alphabet.size, 1)))
            return Chain(self.alphabet, tables).log_table()

        emissions = np.column_stack(list(map(log_table, self.models)))
        return Tables(quiet_log(self.initial), quiet_log(self.transitions), emissions)

    def _map(
        self, job: Callable[[Passes, Block], Result], sequences: Sequences, best: bool = False
    ) -> Iterator[Result]:
        """The result of `job` for each block of whole records."""
        with Workers(sequences.threads) as workers:
            blocks, size = sequences.whole_records(workers), self.alphabet.size
            yield from for_each_block(job, blocks, self._logs, size, self.order, workers, best)

    def _intervals(
        self, job: Callable[[Passes, Block], Table], source: Sequences, best: bool = False
    ) -> Iterator[Table]:
        """`_map` for rows with places, which lose the `number` of their record in its block."""

        def with_count(passes: Passes, block: Block) -> tuple[Table, int]:
            return job(passes, block), block.records

        earlier = 0
        with with_origins(source) as (sequences, origins):
            for table, records in self._map(with_count, sequences, best):
                columns = table.to_dict()
                numbers = earlier + columns.pop("number")
                rows = Table(**columns)
                yield rows if origins is None else origins.moved(numbers, rows)
                earlier += records

    @lists_options
    def log_likelihood(self, source: Source, **options: Unpack[LocalOptions]) -> Floats:
        """ln P of each record, summed over all paths: the forward algorithm.

        Parameters
        ----------
        source : sequences
            Any source that `Sequences` takes.
        skip_masked, threads, max_memory, progress
            As for `Sequences`.

        Returns
        -------
        array of shape (records,)
            In nats.
        """
        sequences = Sequences(source, self.alphabet, **options)
        sums = self._map(lambda passes, block: passes.log_likelihoods(block), sequences)
        return np.concatenate(sequences.kept(sums, "The scores"))

    @lists_options
    def segment(
        self, source: Source, min_gap: int = _MIN_GAP, **options: Unpack[LocalPlacedOptions]
    ) -> Table:
        """The most probable path of states (Viterbi's), as intervals.

        Parameters
        ----------
        source : sequences
            Any source that `Sequences` takes.
        min_gap : int
            Leave out the stretches of at least so many ambiguous letters.
        skip_masked, threads, max_memory, progress, genome_coordinates
            As for `Sequences`.

        Returns
        -------
        Table
            `record`, `start` and `stop`, from 0 and half open, and `state`.
        """
        sequences = Sequences(source, self.alphabet, **options)
        job = partial(best_segments, min_gap=whole_number(min_gap, "min_gap", 1))
        return Table.joined(
            sequences.kept(self._intervals(job, sequences, best=True), "The segments")
        )

    @lists_options
    def track(
        self,
        source: Source,
        window: int = 100,
        min_gap: int = _MIN_GAP,
        **options: Unpack[LocalPlacedOptions],
    ) -> Table:
        """The mean posterior of each state, in consecutive windows.

        Parameters
        ----------
        source : sequences
            Any source that `Sequences` takes.
        window : int
            In positions. One at a gap or at a record's end may be shorter.
        min_gap : int
            Leave out the stretches of at least so many ambiguous letters.
        skip_masked, threads, max_memory, progress, genome_coordinates
            As for `Sequences`.

        Returns
        -------
        Table
            `record`, `start` and `stop`, and `p0`, `p1` and so on for the states.
        """
        sequences = Sequences(source, self.alphabet, **options)
        job = partial(
            mean_posteriors,
            states=len(self.models),
            window=whole_number(window, "window", 1),
            min_gap=whole_number(min_gap, "min_gap", 1),
            max_memory=sequences.max_memory,
        )
        return Table.joined(sequences.kept(self._intervals(job, sequences), "The track"))

    @lists_options
    def posterior(self, source: Source, **options: Unpack[LocalOptions]) -> list[Floats]:
        """P(state | record) at every position. For a genome, `track` takes far less memory.

        Parameters
        ----------
        source : sequences
            Any source that `Sequences` takes.
        skip_masked, threads, max_memory, progress
            As for `Sequences`.

        Returns
        -------
        list of arrays of shape (length, states)
            One for each record.
        """
        sequences = Sequences(source, self.alphabet, **options)
        sizes = []  # of the blocks so far; threads may append to a list

        def of_block(passes: Passes, block: Block) -> list[Floats]:
            sizes.append(len(block.codes))
            what = f"The posterior of {sum(sizes):,} positions"
            sequences.require_memory(8 * sum(sizes) * len(self.models), what)
            return _by_record(passes.posterior(block), block)

        return list(chain.from_iterable(self._map(of_block, sequences)))

    @lists_options
    def free_energy(
        self, source: Source, q: "HMM | Sequence[ArrayLike]", **options: Unpack[LocalOptions]
    ) -> float:
        """F(q) = −E_q ln P(records, paths) − H(q), which EM lowers.

        It is least where q is this model's posterior, and is then minus the log-likelihood.

        Parameters
        ----------
        source : sequences
            Any source that `Sequences` takes.
        q : HMM, or list of arrays of shape (length, states)
            A distribution over the paths: the posterior of another HMM of this shape; or, with
            independent positions, the probabilities of the states in each record.
        skip_masked, threads, max_memory, progress
            As for `Sequences`.

        Returns
        -------
        float
            In nats.
        """
        sequences = Sequences(source, self.alphabet, **options)
        if not isinstance(q, HMM):
            return self._mean_field_energy(sequences, q)
        is_alike = q._logs.emissions.shape == self._logs.emissions.shape
        if not (is_alike and q.alphabet.reads_like(self.alphabet)):
            raise InputError(f"q must have the states, order and alphabet of {self}; got {q}.")
        by_block = q._map(lambda passes, block: passes.expect(block), sequences)
        # As q is a posterior, −H(q) = E ln P_q(records, paths) − ln P_q(records).
        log_likelihoods, counts = zip(*by_block, strict=True)
        expected = np.sum([tables.flat() for tables in counts], axis=0)
        return _weighted(q._logs, expected) - _weighted(self._logs, expected) - sum(log_likelihoods)

    def _mean_field_energy(self, sequences: Sequences, q: Sequence[ArrayLike]) -> float:
        def slots_by_record(_: Passes, block: Block) -> list[Slots]:
            whole = slice(0, len(block.codes))
            return _by_record(
                slots_of(block.codes, whole, self.alphabet.size, self.order)[:-1], block
            )

        records = list(chain.from_iterable(self._map(slots_by_record, sequences)))
        if list(map(np.shape, q)) != [(len(slots), len(self.models)) for slots in records]:
            raise InputError("q needs an array of shape (length, states) for each record.")
        energy = 0.0
        for slots, given in zip(records, q, strict=True):
            if len(slots):
                states = as_probabilities(given)
                emitted = np.zeros_like(self._logs.emissions)
                np.add.at(emitted, slots, states)
                expected = Tables(states[0], states[:-1].T @ states[1:], emitted)
                energy -= _weighted(self._logs, expected.flat()) + float(entr(states).sum())
        return energy

    def _to_archive(self) -> Contents:
        meta, arrays = nested_models(self.models)
        arrays |= {"transitions": self.transitions, "initial": self.initial}
        return meta | {"fit": fit_to_meta(self.fitted)}, arrays

    @classmethod
    def _from_archive(cls, archive: Archive) -> Self:
        arrays = archive.arrays
        model = cls(archive.models(MarkovModel), arrays["transitions"], arrays["initial"])
        return model._amend(fitted=fit_from_meta(archive.meta["fit"]))


def _even_switching(states: int, mean_length: float) -> Floats:
    """Transitions that leave each state once in `mean_length` steps, for any other alike."""
    if finite(mean_length, "mean_length") < 1:
        raise InputError(f"mean_length must be 1 or more; got {mean_length:g}.")
    leaving = (1 - np.eye(states)) / (mean_length * max(1, states - 1))
    return leaving + np.diag(1 - leaving.sum(axis=1))


def _by_record(rows: Any, block: Block) -> list[Any]:
    """Split an array with a row for each code, leaving out the marks that open the records."""
    return [with_mark[1:] for with_mark in np.split(rows, block.record_starts[1:])]


def _weighted(logs: Tables, expected: Floats) -> float:
    """Σ count · ln p, where what never happens may be impossible."""
    used = expected > 0
    return float((expected[used] * logs.flat()[used]).sum())
