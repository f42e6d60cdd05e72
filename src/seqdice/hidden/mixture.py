"""Mixtures of Markov chains: each record comes from one of them."""

from collections.abc import Sequence
from typing import Any, Self, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import entr, logsumexp

from seqdice.alphabet import Alphabet
from seqdice.arrays import Floats
from seqdice.checks import as_probabilities, whole_number
from seqdice.counts.count import refuse_reading_options
from seqdice.counts.matrix import KmerMatrix
from seqdice.counts.matrix_building import kmer_matrix
from seqdice.errors import InputError
from seqdice.hidden.components import (
    EMFit,
    Size,
    as_markov_models,
    best_size,
    fit_from_meta,
    fit_to_meta,
    words_for_order,
)
from seqdice.hidden.m_step import PSEUDOCOUNT, Method, MStep
from seqdice.hidden.mixture_em import MixtureEM
from seqdice.immutable import Immutable
from seqdice.io.archive import Archive, Contents, Saveable, is_archive, load, nested_models
from seqdice.io.sequences.options import Options, lists_options
from seqdice.io.sequences.source import Sequences, Source
from seqdice.markov.model import MarkovModel
from seqdice.markov.sequence_model import SequenceModel
from seqdice.numerics import em
from seqdice.numerics.special import log_sum_and_shares, quiet_log
from seqdice.seeds import Rng, generator
from seqdice.table import Table
from seqdice.words import Strands, Words


class MarkovMixture(Immutable, Saveable):
    """P(record) = Σ weightₖ · Pₖ(record), given the first `order` letters of each run.

    Parameters
    ----------
    components : list of SequenceModel
        The Pₖ, of any orders. They are kept as `MarkovModel`.
    weights : array of shape (components,), optional
        The probability of each. The default is uniform.
    strand : {"both", "forward"}, optional
        With "both", the default for DNA and RNA, ln Pₖ is the mean over the two orientations.

    Attributes
    ----------
    alphabet : Alphabet
        That of the components.
    order : int
        The highest of their orders.
    fitted : EMFit or None
        How `fit` went.

    Examples
    --------
    >>> mixture = MarkovMixture.fit([b"ATTATAAT" * 9, b"GCCGCGGC" * 9, b"TATTAATA" * 9], 2, order=0)
    >>> mixture.labels([b"AATT", b"GGCC"])
    array([0, 1])
    """

    fitted: EMFit | None

    def __init__(
        self,
        components: Sequence[SequenceModel],
        weights: ArrayLike | None = None,
        strand: Strands | None = None,
    ) -> None:
        self.components = as_markov_models(components)
        size = len(self.components)
        given = np.full(size, 1 / size) if weights is None else weights
        self.weights = as_probabilities(given, size, "The weights", labels=()).reshape(size)
        self.alphabet = self.components[0].alphabet
        self.order = max(model.order for model in self.components)
        self.strand = _chosen_strand(strand, self.alphabet)
        self.fitted = None

    @classmethod
    @lists_options
    def word_matrix(
        cls,
        source: Source | KmerMatrix,
        order: int = 3,
        *,
        alphabet: str | Alphabet | None = None,
        strand: Strands | None = None,
        **options: Unpack[Options],
    ) -> KmerMatrix:
        """The counts that every other method starts from. Pass them, to read the input only once.

        Parameters
        ----------
        source : sequences or KmerMatrix
            Any source that `Sequences` takes. A matrix, or its archive, is checked and returned.
        order, alphabet, strand
            As for `fit`.
        skip_masked, threads, max_memory, progress, executor, temp_dir
            As for `Sequences`.

        Returns
        -------
        KmerMatrix
            Of each record's words of order + 1 letters.
        """
        sequences = Sequences(source, alphabet, **options)
        matrix = _given_matrix(sequences)
        if matrix is None:
            strand = _chosen_strand(strand, sequences.alphabet)
            return kmer_matrix(
                sequences, words_for_order(order, sequences.alphabet).k, strand=strand
            )
        refuse_reading_options(sequences, None)
        letters = sequences.known_alphabet or matrix.alphabet
        wanted = words_for_order(order, letters, _chosen_strand(strand or matrix.strand, letters))
        if (matrix.k, matrix.strand) != (wanted.k, wanted.strand) or not letters.reads_like(
            matrix.alphabet
        ):
            shape = f"k = {wanted.k}, {letters}, {wanted.strand}"
            raise InputError(f"This needs a matrix with {shape}; got {matrix}.")
        if not np.array_equal(matrix.columns, np.arange(wanted.possible)):
            raise InputError(f"This needs a column for every word, in order; got {matrix}.")
        return matrix

    @classmethod
    @lists_options
    def fit(
        cls,
        source: Source | KmerMatrix,
        components: Size,
        order: int = 3,
        rng: Rng = 0,
        *,
        method: Method | None = None,
        pseudocount: float = PSEUDOCOUNT,
        starts: int = 10,
        max_components: int = 20,
        max_iterations: int = em.MAX_ITERATIONS,
        alphabet: str | Alphabet | None = None,
        strand: Strands | None = None,
        **options: Unpack[Options],
    ) -> Self:
        """Learn the components from unlabelled records, by EM.

        Parameters
        ----------
        source : sequences or KmerMatrix
            Any source that `Sequences` takes; or its `word_matrix`, which may be saved.
        components : int or "auto"
            How many. "auto" adds components while they raise a lower bound on the evidence.
        order : int
            Of each chain.
        rng : int or numpy.random.Generator, optional
            For the starts. The default is a fixed seed, so that a fit can be repeated.
        method : {"point", "variational"}, optional
            Plain EM, or variational Bayes. The default is "point", and for "auto" the other.
        pseudocount : float
            The prior's count for every face of every die in the model.
        starts : int
            How many starting points compete.
        max_components : int
            The most that "auto" tries.
        max_iterations : int
            Past so many steps, the fit raises `ConvergenceError`.
        alphabet : {"dna", "rna", "protein"} or Alphabet, optional
            The default is that of a given matrix, and otherwise DNA.
        strand : {"both", "forward"}, optional
            The default is that of a given matrix, and otherwise "both" for DNA and RNA.
        skip_masked, threads, max_memory, progress, executor, temp_dir
            As for `Sequences`.

        Returns
        -------
        MarkovMixture
            With the largest weight first.
        """
        is_auto = components == "auto"
        m_step = MStep.checked(method, pseudocount, is_auto)
        least = 1 if is_auto else whole_number(components, "components", 1)
        most = whole_number(max_components, "max_components", 1)
        starts = whole_number(starts, "starts", 1)
        draw = generator(rng)
        sequences = Sequences(source, alphabet, **options)
        matrix = cls.word_matrix(sequences, order, strand=strand)
        letters = sequences.known_alphabet or matrix.alphabet
        counts = _weighted_counts(matrix)
        counts = counts[np.flatnonzero(counts.sum(axis=1))]
        records, words = counts.shape
        if least > records:
            raise InputError(
                f"{sequences.name}: {least} components need as many records, and {records} have a "
                f"valid word of {order + 1} letters. To divide one record, use an HMM "
                "(seqdice segment)."
            )

        def fit_size(size: int) -> tuple[Self, EMFit]:
            cells = words * (2 * starts + 20) + 5 * records  # in the descents and their steps
            sequences.require_memory(8 * size * cells, f"A mixture of {size:,} components")
            learner = MixtureEM(counts, letters.size, size, m_step)
            points = learner.starts(starts if size > 1 else 1, draw)
            point, convergence = em.descend(
                learner.step, points, max_iterations, sequences.progress
            )
            members, dice = learner.split(point)
            ranks = np.argsort(-members, kind="stable")
            models = [MarkovModel(table, letters) for table in m_step.mean(dice[ranks])]
            mixture = cls(
                models, m_step.mean(members[ranks]), _chosen_strand(matrix.strand, letters)
            )
            gain = learner.gain(point) if size > 1 and not is_auto else None
            return mixture, EMFit(m_step.method, convergence, gain=gain)

        mixture: Self
        mixture, fitted = best_size(fit_size, components, min(most, records))
        return em.require_convergence(fitted.convergence, mixture._amend(fitted=fitted))

    def __repr__(self) -> str:
        kind = f"order {self.order}, {self.alphabet}, {self.strand}"
        return f"<MarkovMixture of {len(self.components)}, {kind}>"

    def _matrix(self, source: Source | KmerMatrix, options: Options) -> KmerMatrix:
        return self.word_matrix(
            source, self.order, alphabet=self.alphabet, strand=self.strand, **options
        )

    def _log_joint(self, matrix: KmerMatrix) -> Floats:
        """ln P(record, component), of shape (records, components)."""
        counts = _weighted_counts(matrix)
        # A chain of a lower order repeats its rows, since the oldest letters do not matter to it.
        tables = [np.resize(model.transitions, counts.shape[1]) for model in self.components]
        by_word = np.array(tables).T
        joint = counts @ np.log(np.where(by_word > 0, by_word, 1)) + quiet_log(self.weights)
        if not by_word.all():
            joint[counts @ (by_word == 0).astype(float) > 0] = -np.inf
        return joint

    @lists_options
    def log_likelihood(self, source: Source | KmerMatrix, **options: Unpack[Options]) -> Floats:
        """ln P of each record, summed over the components.

        Parameters
        ----------
        source : sequences or KmerMatrix
            Any source that `Sequences` takes; or its `word_matrix`, which may be saved.
        skip_masked, threads, max_memory, progress, executor, temp_dir
            As for `Sequences`.

        Returns
        -------
        array of shape (records,)
            In nats.
        """
        return logsumexp(self._log_joint(self._matrix(source, options)), axis=1)

    @lists_options
    def posterior(self, source: Source | KmerMatrix, **options: Unpack[Options]) -> Floats:
        """P(component | record). A record with no word keeps the weights.

        Parameters
        ----------
        source : sequences or KmerMatrix
            Any source that `Sequences` takes; or its `word_matrix`, which may be saved.
        skip_masked, threads, max_memory, progress, executor, temp_dir
            As for `Sequences`.

        Returns
        -------
        array of shape (records, components)
        """
        matrix = self._matrix(source, options)
        joint = self._log_joint(matrix)
        if (impossible := joint.max(axis=1) == -np.inf).any():
            name = matrix.names[impossible.argmax()]
            raise InputError(f"Record {name!r} has probability 0 in every component.")
        _, posterior = log_sum_and_shares(joint)
        return posterior

    @lists_options
    def assign(self, source: Source | KmerMatrix, **options: Unpack[Options]) -> Table:
        """Each record's most probable component, with the posterior of all.

        Parameters
        ----------
        source : sequences or KmerMatrix
            Any source that `Sequences` takes; or its `word_matrix`, which may be saved.
        skip_masked, threads, max_memory, progress, executor, temp_dir
            As for `Sequences`.

        Returns
        -------
        Table
            `record`, its number of `words`, `component`, which is −1 if it has none, and `p0`, `p1`
            and so on.
        """
        matrix = self._matrix(source, options)
        posterior = self.posterior(matrix)
        words = matrix.counts.sum(axis=1) // (2 if self.strand == "both" else 1)
        return Table(
            record=np.array(matrix.names, object),
            words=words,
            component=np.where(words > 0, posterior.argmax(axis=1), -1),
            **{f"p{number}": column for number, column in enumerate(posterior.T)},
        )

    @lists_options
    def labels(self, source: Source | KmerMatrix, **options: Unpack[Options]) -> NDArray[np.intp]:
        """Each record's most probable component.

        Parameters
        ----------
        source : sequences or KmerMatrix
            Any source that `Sequences` takes; or its `word_matrix`, which may be saved.
        skip_masked, threads, max_memory, progress, executor, temp_dir
            As for `Sequences`.

        Returns
        -------
        array of int, of shape (records,)
            From 0; or −1 for a record with no word.
        """
        return self.assign(source, **options)["component"]

    @lists_options
    def free_energy(
        self, source: Source | KmerMatrix, q: ArrayLike, **options: Unpack[Options]
    ) -> float:
        """F(q) = −E_q ln P(records, labels) − H(q), which EM lowers.

        It is least where q is the posterior, and is then minus the log-likelihood.

        Parameters
        ----------
        source : sequences or KmerMatrix
            Any source that `Sequences` takes; or its `word_matrix`, which may be saved.
        q : array of shape (records, components)
            A distribution over the labels of each record.
        skip_masked, threads, max_memory, progress, executor, temp_dir
            As for `Sequences`.

        Returns
        -------
        float
            In nats.
        """
        joint = self._log_joint(self._matrix(source, options))
        labels = as_probabilities(q)
        if labels.shape != joint.shape:
            raise InputError(
                f"q needs the shape (records, components), {joint.shape}; got {labels.shape}."
            )
        return -float((labels * np.where(labels > 0, joint, 0) + entr(labels)).sum())

    def _to_archive(self) -> Contents:
        meta, arrays = nested_models(self.components)
        meta |= {"strand": self.strand, "fit": fit_to_meta(self.fitted)}
        return meta, arrays | {"weights": self.weights}

    @classmethod
    def _from_archive(cls, archive: Archive) -> Self:
        meta = archive.meta
        mixture = cls(archive.models(MarkovModel), archive.arrays["weights"], meta["strand"])
        return mixture._amend(fitted=fit_from_meta(meta["fit"]))


def _chosen_strand(strand: Any, alphabet: Alphabet) -> Strands:
    chosen: Any = strand or ("both" if alphabet.has_strands else "forward")
    if Words.checked(1, alphabet, chosen).strand == "canonical":
        raise InputError('Canonical counts cannot give transitions. Use strand "both".')
    return chosen


def _given_matrix(sequences: Sequences) -> KmerMatrix | None:
    """The matrix that a source is, or names the archive of."""
    inputs = sequences.inputs
    if inputs.known and isinstance(inputs.known[0], KmerMatrix) and len(inputs.listed()) == 1:
        return inputs.known[0]
    if inputs.files and is_archive(inputs.files[0]) and len(inputs.listed()) == 1:
        return load(inputs.files[0], KmerMatrix)
    return None


def _weighted_counts(matrix: KmerMatrix) -> Any:
    """Two strands count half each."""
    return matrix.counts * (0.5 if matrix.strand == "both" else 1.0)
