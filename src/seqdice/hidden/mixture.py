"""Mixtures of Markov chains: each record comes from one of them."""

from collections.abc import Sequence
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array
from scipy.special import entr, logsumexp, xlogy

from seqdice.alphabet import Alphabet, as_alphabet
from seqdice.arrays import Floats
from seqdice.checks import as_probabilities, whole_number
from seqdice.counts.matrix import KmerMatrix, kmer_matrix
from seqdice.counts.reuse import check_options
from seqdice.errors import InputError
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
from seqdice.immutable import Immutable
from seqdice.io.archive import Archive, Contents, Saveable, nested_models
from seqdice.io.sequences.by_function import describe
from seqdice.io.sequences.source import Source
from seqdice.machine import require_memory
from seqdice.markov.model import MarkovModel
from seqdice.numerics import em
from seqdice.numerics.kmeans import kmeans
from seqdice.parallel import Progress
from seqdice.seeds import Rng, generator
from seqdice.table import Table
from seqdice.words import Strands, check_strand, longest_word


class MarkovMixture(Immutable, Saveable):
    """P(record) = Σ weightₖ · Pₖ(record), given the first `order` letters of each unbroken run.

    With both strands, the default for DNA and RNA, ln Pₖ is the mean over the two orientations.
    Methods take sequences, or their `kmer_matrix` at k = order + 1 and the same strand.

    >>> mixture = MarkovMixture.fit([b"ATTATAAT" * 9, b"GCCGCGGC" * 9, b"TATTAATA" * 9], 2, order=0)
    >>> mixture.labels([b"AATT", b"GGCC"])
    array([0, 1])
    """

    def __init__(
        self,
        components: Sequence[MarkovModel],
        weights: ArrayLike | None = None,
        strand: Strands | None = None,
    ) -> None:
        self.components = checked_models(components)
        size, self.alphabet = len(self.components), self.components[0].alphabet
        given = np.full(size, 1 / size) if weights is None else weights
        self.weights = as_probabilities(given, size, "The weights", labels=()).reshape(size)
        self.order = max(model.order for model in self.components)
        self.strand = _strands(strand, self.alphabet)
        self.fitted: EMFit | None = None

    @classmethod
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
        skip_masked: bool = False,
        threads: int | None = None,
        progress: Progress | None = None,
    ) -> Self:
        """By EM, largest weight first. "auto" components are chosen by variational Bayes."""
        learner, draw = Learner.of(method, pseudocount, components), generator(rng)
        least = 1 if components == "auto" else whole_number(components, "components", 1)
        most, starts = (
            whole_number(max_components, "max_components", 1),
            whole_number(starts, "starts", 1),
        )
        alphabet = as_alphabet(alphabet or getattr(source, "alphabet", "dna"))
        strand = _strands(strand or getattr(source, "strand", None), alphabet)
        counts = _counts(source, order, alphabet, strand, skip_masked, threads, progress)[1]
        counts = counts[np.flatnonzero(counts.sum(axis=1))]
        if least > counts.shape[0]:
            raise InputError(
                f"{describe(source)}: {least} components need as many records, and "
                f"{counts.shape[0]} have a valid word of {order + 1} letters. To divide one "
                "record, use an HMM (seqdice segment)."
            )

        def fit(size: int) -> tuple[Self, EMFit]:
            point, convergence = _descend(
                counts, alphabet, size, learner, starts, max_iterations, draw
            )
            shares, words = point[:size], point[size:].reshape(size, -1, alphabet.size)
            ranks = np.argsort(-shares, kind="stable")
            models = [MarkovModel(table, alphabet) for table in learner.mean(words[ranks])]
            gain = None
            if size > 1 and components != "auto":
                pooled = np.append(shares.sum(), words.sum(axis=0))
                gain = _step(counts, alphabet, 1, learner.variational, pooled)[0]
                gain -= _step(counts, alphabet, size, learner.variational, point)[0]
            mixture = cls(models, learner.mean(shares[ranks]), strand)
            return mixture, EMFit(learner.method, convergence, gain=gain)

        mixture: Self
        mixture, fitted = best_size(fit, components, min(most, counts.shape[0]))
        return fitted.convergence.checked(mixture._amend(fitted=fitted))

    def __repr__(self) -> str:
        kind = f"order {self.order}, {self.alphabet}, {self.strand}"
        return f"<MarkovMixture of {len(self.components)}, {kind}>"

    def _joint(
        self, source: Source | KmerMatrix, **reading: Any
    ) -> tuple[list[str], Floats, Floats]:
        """The records' names and words, and ln P(record, component)."""
        names, counts = _counts(source, self.order, self.alphabet, self.strand, **reading)
        tables = np.array([np.resize(m.transitions, counts.shape[1]) for m in self.components]).T
        joint = counts @ np.log(np.where(tables > 0, tables, 1)) + xlogy(1, self.weights)
        if not tables.all():
            joint[counts @ (tables == 0).astype(float) > 0] = -np.inf
        return names, counts.sum(axis=1), joint

    def log_likelihood(self, source: Source | KmerMatrix, **reading: Any) -> Floats:
        """Of each record. `reading` is `skip_masked`, `threads` and `progress`, here and below."""
        return logsumexp(self._joint(source, **reading)[2], axis=1)

    def assign(self, source: Source | KmerMatrix, **reading: Any) -> Table:
        """Each record's words, its most probable component, and the posterior of each.

        A record with no words has the component −1, and the weights as its posterior.
        """
        names, words, joint = self._joint(source, **reading)
        if (impossible := joint.max(axis=1) == -np.inf).any():
            raise InputError(
                f"Record {names[impossible.argmax()]!r} has probability 0 in every component."
            )
        posterior = em.posterior_of(joint)[1]
        return Table(
            record=np.array(names, object),
            words=words.astype(np.int64),
            component=np.where(words > 0, posterior.argmax(axis=1), -1),
            **{f"p{number}": own for number, own in enumerate(posterior.T)},
        )

    def posterior(self, source: Source | KmerMatrix, **reading: Any) -> Floats:
        """Of shape (records, components)."""
        table = self.assign(source, **reading)
        return np.column_stack([table[name] for name in table.columns[3:]])

    def labels(self, source: Source | KmerMatrix, **reading: Any) -> NDArray[np.intp]:
        return self.assign(source, **reading)["component"]

    def free_energy(self, source: Source | KmerMatrix, q: ArrayLike, **reading: Any) -> float:
        """−E ln P(records, labels) − H for labels drawn from the rows of `q`.

        It is least at the posterior, where it is minus the log-likelihood.
        """
        joint, shares = self._joint(source, **reading)[2], as_probabilities(q)
        if shares.shape != joint.shape:
            raise InputError(
                f"q needs the shape (records, components), {joint.shape}; got {shares.shape}."
            )
        return -float((shares * np.where(shares > 0, joint, 0) + entr(shares)).sum())

    def _to_archive(self) -> Contents:
        meta, arrays = nested_models(self.components)
        meta |= {
            "strand": self.strand,
            "fit": self.fitted and self.fitted.to_meta(),
        }
        return meta, arrays | {"weights": self.weights}

    @classmethod
    def _from_archive(cls, archive: Archive) -> Self:
        mixture = cls(
            archive.models(MarkovModel), archive.arrays["weights"], archive.meta["strand"]
        )
        return mixture._amend(fitted=EMFit.from_meta(archive.meta["fit"]))


def _strands(strand: Any, alphabet: Alphabet) -> Strands:
    chosen: Any = strand or ("both" if alphabet.has_strands else "forward")
    check_strand(chosen, alphabet)
    if chosen == "canonical":
        raise InputError('Canonical counts cannot give transitions. Use strand "both".')
    return chosen


def word_matrix(
    source: Source, order: int, alphabet: Alphabet, strand: Strands | None, **reading: Any
) -> KmerMatrix:
    return kmer_matrix(
        source,
        word_length(order, alphabet),
        alphabet=alphabet,
        strand=_strands(strand, alphabet),
        **reading,
    )


def _counts(
    source: Source | KmerMatrix,
    order: int,
    alphabet: Alphabet,
    strand: Strands,
    skip_masked: bool = False,
    threads: int | None = None,
    progress: Progress | None = None,
) -> tuple[list[str], Any]:
    """Two strands count half each."""
    if isinstance(source, KmerMatrix):
        check_options(source.alphabet, None, skip_masked)
    else:
        source = word_matrix(
            source,
            order,
            alphabet,
            strand,
            skip_masked=skip_masked,
            threads=threads,
            progress=progress,
        )
    if (source.k, source.strand) != (
        word_length(order, alphabet),
        strand,
    ) or not source.alphabet.reads_like(alphabet):
        raise InputError(
            f"This needs a matrix with k = {order + 1}, {alphabet}, {strand}; got {source}."
        )
    return source.names, source.counts * (0.5 if strand == "both" else 1.0)


def _expected(counts: Any, posterior: Floats) -> Floats:
    """A point of EM: the expected records of each component, then the words of each."""
    return np.append(posterior.sum(axis=0), (counts.T @ posterior).T)


def _step(
    counts: Any, alphabet: Alphabet, size: int, learner: Learner, point: Floats
) -> tuple[float, Floats]:
    log_weights, weights_cost = learner.maximised(point[:size])
    logs, cost = learner.maximised(point[size:].reshape(-1, alphabet.size))
    log_likelihoods, posterior = em.posterior_of(counts @ logs.reshape(size, -1).T + log_weights)
    return weights_cost + cost - float(log_likelihoods.sum()), _expected(counts, posterior)


def _descend(
    counts: Any,
    alphabet: Alphabet,
    size: int,
    learner: Learner,
    starts: int,
    max_iterations: int,
    rng: np.random.Generator,
) -> tuple[Floats, em.Convergence]:
    (records, words), letters = counts.shape, alphabet.size
    require_memory(
        8 * size * (words * (2 * starts + 20) + 5 * records), f"A mixture of {size:,} components"
    )

    # Starts cluster the records by their short words, whose frequencies are less noisy.
    short = min(words, letters ** longest_word(letters, 400))
    folded = counts @ csr_array((np.ones(words), np.arange(words) % short, np.arange(words + 1)))
    lengths = counts.sum(axis=1)
    profiles = np.sqrt(csr_array(folded).toarray() / lengths[:, None])
    groups = (kmeans(profiles, lengths, size, rng) for _ in range(starts if size > 1 else 1))
    points = (_expected(counts, np.eye(size)[own]) for own in groups)
    return em.descend(partial(_step, counts, alphabet, size, learner), points, max_iterations)
