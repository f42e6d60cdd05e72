"""Markov models of sequences."""

import math
from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any, Literal, Self, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from seqdice.alphabet import Alphabet, as_alphabet
from seqdice.arrays import Floats, frozen, row_totals
from seqdice.chains.power import MAX_ITERATIONS
from seqdice.chains.solution import Method, Settings, StationarySolution
from seqdice.chains.word_chain import as_matrix, residual, solve_words
from seqdice.checks import as_floats, as_probabilities, non_negative, whole_number
from seqdice.counts.count import counts_for_model
from seqdice.counts.kmers import KmerCounts
from seqdice.errors import InputError, NotUniqueError
from seqdice.immutable import Immutable
from seqdice.io.archive import Archive, Contents, Saveable, alphabet_meta
from seqdice.io.sequences.generated import Letters
from seqdice.io.sequences.options import Options, lists_options
from seqdice.io.sequences.source import Sequences, Source
from seqdice.labels import in_order, labels_of, names_of, same_labels
from seqdice.markov.orders import choose_order, compare_orders, is_redundant
from seqdice.markov.sampling import sample_records
from seqdice.markov.scoring import Scorer, window_scores
from seqdice.markov.sequence_model import Chain, checked_tables
from seqdice.markov.summary import summarise
from seqdice.markov.transitions import MarkovFit, Pseudocount, estimate
from seqdice.parallel import Progress, Workers
from seqdice.seeds import Rng
from seqdice.table import Table
from seqdice.words import Strands, Words


class MarkovModel(Immutable, Saveable):
    """Each letter depends on the `order` letters before it, its context. Most come from `fit`.

    Parameters
    ----------
    transitions : array of shape (A**order, A)
        P(letter | context), with a row for each context in alphabet order. A data frame's labels
        are matched to the letters and the contexts.
    alphabet : {"dna", "rna", "protein"} or Alphabet
        The A letters.

    Examples
    --------
    >>> model = MarkovModel([[0.9, 0.1], [0.3, 0.7]], Alphabet("HT"))
    >>> model.order, model.stationary().round(12)
    (1, array([0.75, 0.25]))
    """

    _fitted: MarkovFit | None = None
    _orders: Table | None = None
    _closed_form: Floats | None = None  # the stationary state, if the fit gave it
    _stationary: Floats | None = None  # once it has been asked for

    def __init__(self, transitions: ArrayLike, alphabet: str | Alphabet = "dna") -> None:
        self._alphabet = as_alphabet(alphabet)
        # The transitions of every order from 0, or as here, of the model's own alone.
        self._tables = [_checked(transitions, self._alphabet)]

    @classmethod
    def _of(cls, alphabet: Alphabet, tables: list[Floats], **attributes: Any) -> Self:
        """From tables that are sound already."""
        return cls.__new__(cls)._amend(_alphabet=alphabet, _tables=tables, **attributes)

    @classmethod
    def from_orders(cls, tables: Sequence[ArrayLike], alphabet: str | Alphabet = "dna") -> Self:
        """A model with lower orders of its own, for the first letters of each run.

        Parameters
        ----------
        tables : list of arrays
            P(letter | context) for each order from 0, as `transitions_by_order` gives them.
        alphabet : {"dna", "rna", "protein"} or Alphabet
            The letters.

        Returns
        -------
        MarkovModel
        """
        alphabet = as_alphabet(alphabet)
        return cls._of(alphabet, checked_tables(tables, alphabet))

    @classmethod
    @lists_options
    def fit(
        cls,
        source: Source | KmerCounts,
        order: int | Literal["auto"] = "auto",
        pseudocount: Pseudocount = "auto",
        interpolated: bool = False,
        strand: Strands | None = None,
        *,
        alphabet: str | Alphabet | None = None,
        **options: Unpack[Options],
    ) -> Self:
        """Fit to sequences, in one pass, or to their counts.

        Parameters
        ----------
        source : sequences or counts
            Any source that `Sequences` takes; or a dense `KmerCounts`, or its archives.
        order : int or "auto"
            Letters of context. "auto" is the order of most evidence, up to 10, among those of
            whose contexts at least half occur.
        pseudocount : float or "auto"
            "auto" centres the prior on the order below and fits its weight, so that the chain has
            the composition of the input. A number α gives P(a | c) = (n(ca) + α) / (n(c·) + Aα),
            and 0 is maximum likelihood.
        interpolated : bool
            Go on to the highest order that adds anything to the one below, and centre a numeric
            pseudocount on the order below too.
        strand : {"forward", "both"}, optional
            With "both", each word is pooled with its reverse complement.
        alphabet : {"dna", "rna", "protein"} or Alphabet, optional
            These two default to those of given counts, and otherwise to "forward" and DNA.
        skip_masked, threads, max_memory, progress, executor, temp_dir
            As for `Sequences`.

        Returns
        -------
        MarkovModel

        Examples
        --------
        >>> MarkovModel.fit(b"AACAG", order=1, pseudocount=1).transitions[0] * 7
        array([2., 2., 2., 1.])
        """
        if pseudocount != "auto":
            pseudocount = non_negative(pseudocount, 'A pseudocount other than "auto"')
            if pseudocount > 1e100:
                raise InputError(f"The pseudocount {pseudocount:g} is too large.")
        if interpolated and pseudocount == 0:
            raise InputError("An interpolated model needs a pseudocount above 0.")
        k = None if order == "auto" else whole_number(order, 'An order other than "auto"', 0) + 1
        sequences = Sequences(source, alphabet, **options)
        counts = counts_for_model(sequences, k, strand, bytes_per_word=40)

        orders = None
        with Workers(sequences.threads) as workers:
            if order == "auto":
                orders = compare_orders(counts, pseudocount, interpolated, workers)
                counts = counts.shorter(choose_order(orders, counts) + 1)
            tables, fitted, stationary = estimate(counts, pseudocount, interpolated, workers)
        closed_form = stationary if len(tables) > 1 else None
        return cls._of(
            counts.alphabet, tables, _fitted=fitted, _orders=orders, _closed_form=closed_form
        )

    @property
    def alphabet(self) -> Alphabet:
        """The A letters, in the order of the columns of `transitions`."""
        return self._alphabet

    @property
    def transitions(self) -> Floats:
        """P(letter | context), of shape (A**order, A)."""
        return self._tables[-1]

    @property
    def order(self) -> int:
        """How many letters a context has."""
        return _order_of(self.transitions)

    @property
    def contexts(self) -> NDArray[np.str_]:
        """The context of each row of `transitions`, as text."""
        return Words(self.order, self.alphabet).spell()

    @property
    def fitted(self) -> MarkovFit | None:
        """The strand, the amount of data and the scores of the fit, if there was one."""
        return self._fitted

    @property
    def orders(self) -> Table | None:
        """After ``order="auto"``: each order's coverage, and its scores under a flat prior."""
        return self._orders

    @property
    def redundant(self) -> bool | None:
        """After ``order="auto"``: whether the same stretches occurred many times in the input."""
        return None if self.orders is None else is_redundant(self.orders, self.alphabet.size)

    @property
    def pseudocount(self) -> float:
        """The prior's count for each letter, or its mean; NaN for a model that was not fitted."""
        return self._fitted.pseudocount if self._fitted else math.nan

    @property
    def log_evidence(self) -> float:
        """ln P(data | order, prior), given the first `order` letters of each run.

        A prior centred on the order below has seen the same data, so to compare orders use
        `orders`. Halved, and approximate, for both strands. NaN without a prior.
        """
        return self._fitted.log_evidence if self._fitted else math.nan

    def __repr__(self) -> str:
        prior = f", pseudocount {self.pseudocount:.4g}" if self._fitted else ""
        return f"<MarkovModel order {self.order}, {self.alphabet}{prior}>"

    def transitions_by_order(
        self, stationary: bool = False, *, threads: int | None = None
    ) -> list[Floats]:
        """P(letter | context) for contexts of 0, 1, 2, ... letters, up to `transitions` itself.

        Parameters
        ----------
        stationary : bool
            Take the lower orders from the chain's long run. Otherwise they are the fitted ones, if
            there are any.
        threads
            As for `Sequences`.

        Returns
        -------
        list of arrays
            The one for order m has the shape (A**m, A).
        """
        if self._has_lower_orders and not stationary:
            return list(self._tables)
        try:
            weights = self.stationary(threads=threads)
        except NotUniqueError:
            if stationary:
                raise
            weights = np.ones(len(self.transitions))
        return _marginal_tables(self.transitions, weights)

    @property
    def _has_lower_orders(self) -> bool:
        return len(self._tables) > self.order

    def transition_matrix(self) -> Any:
        """The chain as a square matrix, whose states are the `contexts`.

        Returns
        -------
        scipy.sparse.csr_array of shape (A**order, A**order)
            For `stationary_distributions`, if the model has several long runs.
        """
        return as_matrix(self.transitions)

    def stationary(
        self,
        *,
        threads: int | None = None,
        max_memory: int | None = None,
        progress: Progress | None = None,
    ) -> Floats:
        """The long-run probability of each context, to an L1 error of 1e-11.

        Parameters
        ----------
        threads, max_memory, progress
            As for `Sequences`.

        Returns
        -------
        array of shape (A**order,)

        Raises
        ------
        NotUniqueError
            If there is more than one answer.
        ConvergenceError
            If the chain mixes too slowly to be sure of it.
        """
        if self._stationary is None:
            self._stationary = self._closed_form
        if self._stationary is None:
            solved = self.solve_stationary(
                threads=threads, max_memory=max_memory, progress=progress
            )
            self._stationary = solved.distribution
        return self._stationary

    def solve_stationary(
        self,
        method: Method = "auto",
        *,
        max_iterations: int = MAX_ITERATIONS,
        threads: int | None = None,
        max_memory: int | None = None,
        progress: Progress | None = None,
    ) -> StationarySolution:
        """`stationary`, with the method, iterations, residual and period.

        Parameters
        ----------
        method : {"auto", "gth", "power"}
            Elimination or power iteration. "auto" takes the closed form of a fit that has one.
        max_iterations : int
            Of power iteration.
        threads, max_memory, progress
            As for `Sequences`.

        Returns
        -------
        StationarySolution
            Its `states` are the rows' numbers, which `contexts` spells.
        """
        with Workers(threads) as workers:
            settings = Settings(method, max_iterations, workers, max_memory, progress)
            if method == "auto" and (known := self._closed_form) is not None:
                return StationarySolution(known, "counts", 0, residual(self.transitions, known), 1)
            solution = solve_words(
                self.transitions, self._start(), self.alphabet, self.order, settings
            )
        frozen(solution.distribution)
        return solution

    def _start(self) -> Floats:
        """Where iteration starts: each context's frequency as the lower orders have counted it."""
        if not self._has_lower_orders:
            return np.full(len(self.transitions), 1 / len(self.transitions))
        weights = np.ones(1)
        for table in self._tables[:-1]:
            weights = (weights[:, None] * table).ravel()
        return weights

    def composition(self) -> Floats:
        """The long-run probability of each letter: Σ π(c) P(a | c).

        Returns
        -------
        array of shape (A,)
        """
        return np.einsum("c,ca->a", self.stationary(), self.transitions)

    def entropy_rate_bits(self) -> float:
        """The information in a letter, in the long run: −Σ π(c) P(a | c) log₂ P(a | c).

        Returns
        -------
        float
            In bits a letter, from 0 to log₂ A.
        """
        table = self.transitions
        logs = np.log2(table, out=np.zeros_like(table), where=table > 0)
        return abs(float((self.stationary() * np.einsum("ca,ca->c", table, logs)).sum()))

    @lists_options
    def log_likelihood(self, source: Source, **options: Unpack[Options]) -> Floats:
        """ln P of each record. Every valid letter is scored, a run's first ones by lower orders.

        Parameters
        ----------
        source : sequences
            Any source that `Sequences` takes. The strand is scored as it is written.
        skip_masked, threads, max_memory, progress, executor, temp_dir
            As for `Sequences`.

        Returns
        -------
        array of shape (records,)
            In nats.

        Examples
        --------
        >>> MarkovModel([[0.5, 0.25, 0.125, 0.125]]).log_likelihood([b"ACNA", b"T"]) / np.log(2)
        array([-4., -3.])
        """
        sequences = Sequences(source, self.alphabet, **options)
        scorer = Scorer.of(Chain.of(self, threads=sequences.threads))
        scores = (rows.values[:, 1] for rows in window_scores([scorer], sequences, names=False))
        return np.concatenate(sequences.kept(scores, "The scores"))

    def sample(self, length: int, rng: Rng = None) -> Letters:
        """A random sequence that starts from the stationary state. `sample_records` gives many.

        Parameters
        ----------
        length : int
            In letters.
        rng : int or numpy.random.Generator, optional
            A seed, or a generator to draw from.

        Returns
        -------
        Letters
            A `str`, which any function also takes as a source.

        Examples
        --------
        >>> model = MarkovModel.fit(b"GATTACA", 2)
        >>> model.log_likelihood(model.sample(50, rng=0)).shape
        (1,)
        """
        return next(sample_records(self, length, 1, rng)).sequence

    def summary(self) -> str:
        """The report that ``seqdice markov`` prints.

        Returns
        -------
        str
            The fit, the comparison of orders, the composition, and whatever needs a remark.
        """
        return summarise(self)

    def _to_archive(self) -> Contents:
        arrays = {f"transitions_{_order_of(table)}": table for table in self._tables}
        if self.orders is not None:
            arrays |= {f"orders_{name}": self.orders[name] for name in self.orders}
        if self._closed_form is not None:
            arrays["stationary"] = self._closed_form
        meta = {"order": self.order, "fit": asdict(self._fitted) if self._fitted else None}
        return meta | alphabet_meta(self.alphabet), arrays

    @classmethod
    def _from_archive(cls, archive: Archive) -> Self:
        alphabet, arrays = archive.alphabet, archive.arrays
        order = whole_number(archive.meta["order"], "order", 0)
        tables = [
            _checked(arrays[f"transitions_{m}"].reshape(alphabet.size**m, alphabet.size), alphabet)
            for m in range(0 if "transitions_0" in arrays else order, order + 1)
        ]
        fitted = archive.fields("fit", MarkovFit)
        if fitted and fitted.strengths is not None:
            fitted = replace(fitted, strengths=list(map(float, fitted.strengths)))
        if fitted and fitted.counted is not None:
            counted = as_probabilities(fitted.counted, alphabet.size).reshape(alphabet.size)
            fitted = replace(fitted, counted=counted.tolist())
        closed_form = None
        if order and "stationary" in arrays:
            closed_form = as_probabilities(arrays["stationary"]).reshape(len(tables[-1]))
            if residual(tables[-1], closed_form) > 1e-12:
                raise ValueError("its stationary state is not that of its transitions")
        columns = {
            name.removeprefix("orders_"): arrays[name].astype(
                int if name == "orders_order" else float
            )
            for name in arrays
            if name.startswith("orders_")
        }
        if "coverage" in columns and columns["coverage"][0] != 1:
            raise ValueError("its order 0 is not covered")
        orders = Table(**columns) if columns else None
        if orders and orders["order"].tolist() != list(range(len(orders))):
            raise ValueError("its orders do not count up from 0")
        return cls._of(alphabet, tables, _fitted=fitted, _orders=orders, _closed_form=closed_form)


def _order_of(transitions: Floats) -> int:
    contexts, letters = transitions.shape
    return round(math.log(contexts, letters))


def _marginal_tables(transitions: Floats, weights: Floats) -> list[Floats]:
    """The transitions of each order from 0, when the contexts have these weights."""
    size = transitions.shape[1]
    tables = [transitions]
    while len(weights) > 1:
        joint = weights.reshape(-1, size)  # a shorter context, and its next letter
        weights = row_totals(joint)
        uniform = np.full(joint.shape, 1 / size)
        tables.insert(0, np.divide(joint, weights[:, None], uniform, where=weights[:, None] > 0))
    return tables


def _checked(given: Any, alphabet: Alphabet) -> Floats:
    """A user's transitions. A frame's columns are matched to letters, and its rows to contexts."""
    size = alphabet.size
    shape = as_floats(given, "Transitions").shape
    order = round(math.log(shape[0], size))
    if shape != (size**order, size):
        raise InputError(
            f"Transitions over {alphabet} have shape ({size}**order, {size}); got {shape}."
        )
    row_labels = labels_of(given, axis=0)
    letters = names_of(given)
    if order and not row_labels and letters and not same_labels(letters, alphabet.letters):
        raise InputError(
            f"Transitions: the labels of the columns are not {alphabet.letters} in that order, so "
            "the order of the rows is in doubt. Label the rows with their contexts."
        )

    def row_name(row: int) -> str:
        return (
            f"Row {row} (context {row_labels[row] if row_labels else alphabet.word(row, order)!r})"
        )

    table = as_probabilities(
        given, size, "Transitions", labels=alphabet.letters, decimals=False, row_name=row_name
    )
    if order and row_labels:
        return in_order(
            table, given, Words(order, alphabet).spell().tolist(), "Transitions", axis=0
        )
    return table
