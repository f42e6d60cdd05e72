"""Markov models of sequences."""

import math
from concurrent.futures import Executor
from dataclasses import asdict, replace
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from seqdice.alphabet import Alphabet, as_alphabet
from seqdice.arrays import Floats
from seqdice.chains.power import MAX_ITERATIONS
from seqdice.chains.solution import Method, StationarySolution, check_method
from seqdice.chains.word_chain import residual, solve_words
from seqdice.checks import as_floats, as_probabilities, non_negative, whole_number
from seqdice.counts.kmers import KmerCounts
from seqdice.counts.reuse import counts_from
from seqdice.counts.sorted.storage import Budget
from seqdice.errors import InputError, NotUniqueError
from seqdice.immutable import Immutable
from seqdice.io.archive import Archive, Contents, Saveable, alphabet_meta
from seqdice.io.sequences.by_function import spell
from seqdice.io.sequences.source import Source
from seqdice.io.streams import FilePath
from seqdice.labels import in_order, labels_of, names_of, same_labels
from seqdice.markov.orders import choose_order, compare_orders
from seqdice.markov.sampling import marginal_tables, sampled_blocks
from seqdice.markov.scoring import Scorer
from seqdice.markov.summary import summarise
from seqdice.markov.transitions import MarkovFit, Pseudocount, estimate
from seqdice.parallel import Progress, Workers
from seqdice.seeds import Rng
from seqdice.table import Table
from seqdice.words import Strand, spelled

_CANONICAL = (
    "Canonical counts merge each word with its reverse complement, and cannot give transitions. "
    'Count with strand "forward" or "both".'
)


class MarkovModel(Immutable, Saveable):
    """Each letter depends on the `order` letters before it, its context.

    Use `fit`, or give a table with a row for each context in alphabet order.

    >>> model = MarkovModel([[0.9, 0.1], [0.3, 0.7]], Alphabet("HT"))
    >>> model.order, model.stationary().round(12)
    (1, array([0.75, 0.25]))
    """

    def __init__(self, transitions: ArrayLike, alphabet: str | Alphabet = "dna") -> None:
        alphabet = as_alphabet(alphabet)
        self._set(alphabet, [_checked(transitions, alphabet)])

    def _set(
        self,
        alphabet: Alphabet,
        tables: list[Floats],
        fitted: MarkovFit | None = None,
        orders: Table | None = None,
        stationary: Floats | None = None,
    ) -> Self:
        """`tables` are the transitions of every order from 0, or of the model's own alone.

        `stationary` is for a fit that knows its stationary state in closed form.
        """
        self._alphabet = alphabet
        self._tables = tables
        self._fitted = fitted
        self._orders = orders
        self._from_counts = stationary if self.order else None
        self._stationary = self._from_counts
        return self

    @classmethod
    def fit(
        cls,
        source: Source | KmerCounts,
        order: int | Literal["auto"] = "auto",
        pseudocount: Pseudocount = "auto",
        interpolated: bool = False,
        strand: Strand | None = None,
        *,
        alphabet: str | Alphabet | None = None,
        skip_masked: bool = False,
        threads: int | None = None,
        executor: Executor | None = None,
        temp_dir: FilePath | None = None,
        progress: Progress | None = None,
    ) -> Self:
        """Fit to sequences, in one pass, or to their counts.

        Parameters
        ----------
        source : sequences or KmerCounts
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
        strand : "forward" or "both", optional
        alphabet : str or Alphabet, optional
            These two default to those of given counts, and otherwise to "forward" and "dna".
        skip_masked, threads, executor, temp_dir, progress
            As in `count_kmers`.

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
        if "canonical" in (strand, getattr(source, "strand", None)):
            raise InputError(_CANONICAL)
        reading = skip_masked, threads, progress, executor, Budget.of(None, temp_dir)
        counts = counts_from(source, k, alphabet, strand, *reading, bytes_per_word=40)
        if counts.strand == "canonical":
            raise InputError(_CANONICAL)

        orders = None
        with Workers(threads) as workers:
            if order == "auto":
                orders = compare_orders(counts, pseudocount, interpolated, workers)
                counts = counts.shorter(choose_order(orders, counts) + 1)
            tables, fitted, stationary = estimate(counts, pseudocount, interpolated, workers)
        return cls._of(counts.alphabet, tables, fitted, orders, stationary)

    @classmethod
    def _of(cls, *parts: Any) -> Self:
        return cls.__new__(cls)._set(*parts)

    @property
    def alphabet(self) -> Alphabet:
        return self._alphabet

    @property
    def transitions(self) -> Floats:
        """P(letter | context), of shape (A**order, A)."""
        return self._tables[-1]

    @property
    def order(self) -> int:
        return _order_of(self.transitions)

    @property
    def fitted(self) -> MarkovFit | None:
        """The strand, the amount of data and the scores of the fit, if there was one."""
        return self._fitted

    @property
    def orders(self) -> Table | None:
        """After ``order="auto"``: each order's coverage, and its scores under a flat prior."""
        return self._orders

    @property
    def pseudocount(self) -> float:
        """Per letter; the mean, if the prior is not flat. NaN for a model that was not fitted."""
        return self._fitted.pseudocount if self._fitted else math.nan

    @property
    def log_evidence(self) -> float:
        """ln P(data | order, prior), given the first `order` letters of each unbroken run.

        A prior centred on the order below has seen the same data, so to compare orders use
        `orders`. Halved, and approximate, for both strands. NaN without a prior.
        """
        return self._fitted.log_evidence if self._fitted else math.nan

    def __repr__(self) -> str:
        prior = f", pseudocount {self.pseudocount:.4g}" if self._fitted else ""
        return f"<MarkovModel order {self.order}, {self.alphabet}{prior}>"

    def solve_stationary(
        self,
        method: Method = "auto",
        *,
        max_iterations: int = MAX_ITERATIONS,
        threads: int | None = None,
    ) -> StationarySolution:
        """`stationary`, with the method, iterations, residual and period."""
        check_method(method)
        limit = whole_number(max_iterations, "max_iterations", 1)
        if method == "auto" and (known := self._from_counts) is not None:
            return StationarySolution(known, "counts", 0, residual(self.transitions, known), 1)
        with Workers(threads) as workers:
            solution = solve_words(
                self.transitions, self._start(), self.alphabet, self.order, method, limit, workers
            )
        solution.distribution.flags.writeable = False
        return solution

    def _start(self) -> Floats:
        """Where iteration starts: each context's frequency as the lower orders have counted it."""
        if len(self._tables) <= self.order:
            return np.full(len(self.transitions), 1 / len(self.transitions))
        weights = np.ones(1)
        for table in self._tables[:-1]:
            weights = (weights[:, None] * table).ravel()
        return weights

    def stationary(self, *, threads: int | None = None) -> Floats:
        """The long-run probability of each context, to an L1 error of 1e-11.

        Raises NotUniqueError if there is more than one answer, and ConvergenceError if the chain
        mixes too slowly to be sure of it.
        """
        if self._stationary is None:
            self._stationary = self.solve_stationary(threads=threads).distribution
        return self._stationary

    def composition(self) -> Floats:
        """The long-run probability of each letter."""
        letters: Floats = np.einsum("c,ca->a", self.stationary(), self.transitions)
        return letters

    def entropy_rate_bits(self) -> float:
        """−Σ π(c) P(a | c) log₂ P(a | c): the information in a letter, in the long run."""
        table = self.transitions
        logs = np.log2(table, out=np.zeros_like(table), where=table > 0)
        return abs(float((self.stationary() * np.einsum("ca,ca->c", table, logs)).sum()))

    def _log_table(self, threads: int | None = None) -> Floats:
        """ln P(last letter | the others) in the slot of each word of 1 to order + 1 letters."""
        tables = self._tables
        if len(tables) <= self.order:  # given as one table, whose long run supplies the rest
            try:
                tables = self._marginal_tables(threads)
            except NotUniqueError:
                tables = marginal_tables(self.transitions, np.ones(len(self.transitions)))
        with np.errstate(divide="ignore"):
            return np.log(np.concatenate([[1.0], *(table.ravel() for table in tables)]))

    def _marginal_tables(self, threads: int | None = None) -> list[Floats]:
        return marginal_tables(self.transitions, self.stationary(threads=threads))

    def log_likelihood(
        self,
        source: Source,
        *,
        skip_masked: bool = False,
        threads: int | None = None,
        progress: Progress | None = None,
    ) -> Floats:
        """ln P of each record. Every valid letter is scored, a run's first ones by lower orders.

        >>> MarkovModel([[0.5, 0.25, 0.125, 0.125]]).log_likelihood([b"ACNA", b"T"]) / np.log(2)
        array([-4., -3.])
        """
        scorer = Scorer(self.alphabet, [self.order], [self._log_table(threads)])
        batches = scorer.by_record(source, skip_masked, threads, progress)
        return np.concatenate([batch.sums[:, 1] for batch in batches])

    def sample(self, length: int, rng: Rng = None) -> str:
        """A random sequence that starts from the stationary state.

        >>> len(MarkovModel.fit(b"GATTACA", 2).sample(50, rng=0))
        50
        """
        blocks = sampled_blocks(self._marginal_tables(), length, 1, rng)
        return "".join(spell(block.codes, self.alphabet) for block in blocks)

    def summary(self) -> str:
        """The report that ``seqdice markov`` prints."""
        return summarise(self)

    def _to_archive(self) -> Contents:
        arrays = {f"transitions_{_order_of(table)}": table for table in self._tables}
        if self.orders is not None:
            arrays |= {f"orders_{name}": self.orders[name] for name in self.orders}
        if self._from_counts is not None:
            arrays["stationary"] = self._from_counts
        meta = {"order": self.order, "fit": self._fitted and asdict(self._fitted)}
        return meta | alphabet_meta(self.alphabet), arrays

    @classmethod
    def _from_archive(cls, archive: Archive) -> Self:
        alphabet, arrays, order = (
            archive.alphabet,
            archive.arrays,
            whole_number(archive.meta["order"], "order", 0),
        )
        tables = [
            _checked(arrays[f"transitions_{n}"].reshape(alphabet.size**n, alphabet.size), alphabet)
            for n in range(0 if "transitions_0" in arrays else order, order + 1)
        ]
        fitted = archive.record("fit", MarkovFit)
        if fitted and fitted.strengths is not None:
            fitted = replace(fitted, strengths=list(map(float, fitted.strengths)))
        if fitted and fitted.counted is not None:
            counted = as_probabilities(fitted.counted, alphabet.size).reshape(alphabet.size)
            fitted = replace(fitted, counted=counted.tolist())
        stationary = None
        if "stationary" in arrays:
            stationary = as_probabilities(arrays["stationary"]).reshape(len(tables[-1]))
            if residual(tables[-1], stationary) > 1e-12:
                raise ValueError("its stationary state is not that of its transitions")
        prefix = "orders_"
        columns = {
            key.removeprefix(prefix): arrays[key].astype(int if key == "orders_order" else float)
            for key in arrays
            if key.startswith(prefix)
        }
        if "coverage" in columns and columns["coverage"][0] != 1:
            raise ValueError("its order 0 is not covered")
        return cls._of(alphabet, tables, fitted, Table(**columns) if columns else None, stationary)


def _order_of(transitions: Floats) -> int:
    return round(math.log(*transitions.shape))


def _checked(given: Any, alphabet: Alphabet) -> Floats:
    """A frame's columns are matched to the letters, and its rows to the contexts."""
    size, shape = alphabet.size, as_floats(given, "Transitions").shape
    order = round(math.log(shape[0], size))
    if shape != (size**order, size):
        raise InputError(
            f"Transitions over {alphabet} have shape ({size}**order, {size}); got {shape}."
        )
    contexts = None
    if order and labels_of(given, axis=0):
        contexts = spelled(np.arange(size**order, dtype=np.uint64), order, alphabet).tolist()
    elif order and (letters := names_of(given)) and not same_labels(letters, alphabet.letters):
        raise InputError(
            f"Transitions: the labels of the columns are not {alphabet.letters} in that order, so "
            "the order of the rows is in doubt. Label the rows with their contexts."
        )

    def row_name(row: int) -> str:
        names = labels_of(given, axis=0)
        return f"Row {row} (context {names[row] if names else alphabet.word(row, order)!r})"

    table = as_probabilities(
        given, size, "Transitions", labels=alphabet.letters, decimals=False, row_name=row_name
    )
    return in_order(table, given, contexts, "Transitions", axis=0) if contexts else table
