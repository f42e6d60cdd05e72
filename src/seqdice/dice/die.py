"""The single die: every letter, or every word, is an independent throw."""

import math
from collections.abc import Iterable
from itertools import product
from typing import Any, Self, Unpack, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import entr, rel_entr, xlogy

from seqdice.alphabet import ALPHABET_BY_SIZE, Alphabet
from seqdice.arrays import Floats, frozen
from seqdice.checks import alphabet_for, as_counts, as_probabilities, is_numeric, whole_number
from seqdice.counts.count import given_counts, refuse_reading_options
from seqdice.counts.kmers import KmerCounts
from seqdice.dice.codons import count_in_frame, sums_in_frame
from seqdice.dice.divergence import divergence, log_multinomial
from seqdice.dice.observed import (
    Estimate,
    Observed,
    Prior,
    check_choices,
    fitted,
    fitting_faces,
    observed_arrays,
    read_observed,
)
from seqdice.dice.priors.dirichlet import Dirichlet
from seqdice.dice.priors.mixture import DirichletMixture
from seqdice.errors import InputError
from seqdice.immutable import Immutable
from seqdice.io.archive import Archive, Contents, Saveable, alphabet_meta
from seqdice.io.sequences.generated import Letters, letters_of
from seqdice.io.sequences.options import Options, lists_options
from seqdice.io.sequences.source import Sequences, Source
from seqdice.labels import alphabet_named_by, faces_of, in_order
from seqdice.numerics.special import quiet_log
from seqdice.seeds import Rng, generator
from seqdice.table import Table
from seqdice.words import Words

MOST_FACES = 4**10


class Die(Immutable, Saveable):
    """Independent throws, whose faces are letters or words of k letters. Most come from `fit`.

    Words do not overlap: they are read in frame from the start of each record, like codons.

    Parameters
    ----------
    probabilities : array of shape (faces,)
        In alphabet order, or labelled as a pandas series.
    alphabet : {"dna", "rna", "protein"} or Alphabet, optional
        The default is DNA for 4 letters and protein for 20. Other dice may do without.
    k : int
        The letters of a face.

    Examples
    --------
    >>> Die.fit(b"AACG").probabilities * 8
    array([3., 2., 2., 1.])
    """

    def __init__(
        self, probabilities: ArrayLike, alphabet: str | Alphabet | None = None, k: int = 1
    ) -> None:
        table = as_probabilities(probabilities)
        self.k = whole_number(k, "k", 1)
        if table.ndim > 1:
            raise InputError("A die has one row of probabilities. For several, use sd.Profile.")
        letters = round(len(table) ** (1 / k))
        if letters**k != len(table):
            raise InputError(f"{len(table)} faces cannot be all the words of {k} letters.")
        has_alphabet = alphabet is not None or letters in ALPHABET_BY_SIZE
        alphabet = alphabet or alphabet_named_by(probabilities)
        self.alphabet = alphabet_for(letters, alphabet) if has_alphabet else None
        self._given_labels = faces_of(probabilities)
        self.probabilities = self._ordered(table, probabilities)
        self._observed: Observed | None = None

    @classmethod
    @lists_options
    def fit(
        cls,
        source: Source | KmerCounts | ArrayLike,
        prior: Prior | None = None,
        estimate: Estimate = "mean",
        *,
        k: int | None = None,
        alphabet: str | Alphabet | None = None,
        **options: Unpack[Options],
    ) -> Self:
        """Estimate the probabilities from sequences, or from a count for each face.

        Parameters
        ----------
        source : sequences, counts, or array of shape (faces,)
            Any source that `Sequences` takes; `KmerCounts` or its archives; or numbers.
        prior : Dirichlet, DirichletMixture or EntropicPrior, optional
            The default is flat: a Dirichlet with every α = 1.
        estimate : {"mean", "map", "ml"}
            The posterior's mean or its mode, or the plain frequencies. Under a Dirichlet prior the
            mean is (n + α) / Σ(n + α).
        k : int, optional
            The letters of a face, such as 3 for codons.
        alphabet : {"dna", "rna", "protein"} or Alphabet, optional
            These two default to those of given counts, and otherwise to 1 and DNA.
        skip_masked, threads, max_memory, progress, executor, temp_dir
            As for `Sequences`.

        Returns
        -------
        Die
        """
        check_choices(prior, estimate)
        counts: Any
        if is_numeric(source):
            refuse_reading_options(Sequences([], **options), None)
            counts = source
            alphabet = alphabet or alphabet_named_by(source)
        else:
            counts, alphabet, k = _counted(Sequences(cast(Source, source), alphabet, **options), k)
        k = 1 if k is None else k
        checked = frozen(as_counts(counts))
        faces = checked.shape[-1]
        # A fair die of the same shape works out the faces' labels and their order.
        fair = cls(np.full(checked.shape, 1 / faces), alphabet, k)
        fair._given_labels = faces_of(counts)
        prior = fitting_faces(prior, fair._labels) or Dirichlet(np.ones(faces))
        observed = Observed(fair._ordered(checked, counts), prior)
        die = cls(observed.probabilities(estimate), alphabet, k)
        return die._amend(_observed=observed, _given_labels=fair._given_labels)

    @property
    def _labels(self) -> Iterable[str] | None:
        """What the labels of a pandas object are matched to."""
        if self.alphabet is None:
            return self._given_labels
        return map("".join, product(self.alphabet.letters, repeat=self.k))

    def _ordered(self, array: Floats, given: Any) -> Floats:
        return in_order(array, given, self._labels, "The die's faces")

    def _checked_counts(self, counts: Any) -> Floats:
        return self._ordered(as_counts(counts, len(self.probabilities)), counts)

    @property
    def _words(self) -> Words:
        if self.alphabet is None:
            raise InputError("For sequences, a die needs alphabet=sd.Alphabet(letters).")
        return Words(self.k, self.alphabet)

    @property
    def faces(self) -> NDArray[Any]:
        """The name of each face; or its number, for a die without an alphabet."""
        return (
            self._words.spell()
            if self.alphabet
            else np.arange(len(self.probabilities), dtype=np.uint64)
        )

    @property
    def counts(self) -> Floats:
        """How often each face came up in the data of `fit`."""
        return fitted(self._observed).counts

    @property
    def posterior(self) -> Dirichlet | DirichletMixture:
        """The distribution of the probabilities after `fit`, given its prior and its data."""
        labels = self._labels
        return fitted(self._observed).posterior._amend(_labels=labels and list(labels))

    @property
    def log_evidence(self) -> float:
        """ln P(sequence | prior). NaN if not fitted, or for the entropic prior."""
        return self._observed.log_evidence if self._observed else math.nan

    def __repr__(self) -> str:
        return repr(Table(face=self.faces, probability=self.probabilities))

    def interval(self, level: float = 0.95) -> Floats:
        """The central credible interval of each probability.

        Parameters
        ----------
        level : float
            The posterior probability that it holds, between 0 and 1.

        Returns
        -------
        array of shape (faces, 2)
            The lower and upper ends.
        """
        return fitted(self._observed).posterior.interval(level)

    def log_bayes_factor(self, other: "Die | ArrayLike") -> float:
        """The evidence that two sets of throws came from one die and not two, under this prior.

        Parameters
        ----------
        other : Die, or array of shape (faces,)
            Another fitted die, or counts.

        Returns
        -------
        float
            In nats. Above 0 favours one die.
        """
        prior = fitted(self._observed).conjugate_prior
        theirs = (
            self._alike(other).counts if isinstance(other, Die) else self._checked_counts(other)
        )
        return float(prior.log_bayes_factor(self.counts, theirs))

    def _alike(self, other: "Die") -> "Die":
        """`other`, provided that its faces are these."""
        if self.alphabet and other.alphabet and not self.alphabet.reads_like(other.alphabet):
            raise InputError(f"The alphabets differ: {self.alphabet} and {other.alphabet}.")
        ours, theirs = self._given_labels, other._given_labels
        if self.alphabet is None and ours and theirs and ours != theirs:
            raise InputError(f"The labels of the faces differ: {ours} and {theirs}.")
        return other

    def entropy(self) -> float:
        """The entropy of one throw: −Σ p ln p.

        Returns
        -------
        float
            In nats.
        """
        return float(entr(self.probabilities).sum())

    def entropy_bits(self) -> float:
        """The entropy of one throw: −Σ p log₂ p.

        Returns
        -------
        float
            In bits.
        """
        return self.entropy() / math.log(2)

    def relative_entropy(self, other: "Die | ArrayLike") -> float:
        """The Kullback-Leibler divergence KL(p ‖ q) = Σ p ln(p / q), where p is this die.

        Parameters
        ----------
        other : Die, or array of shape (faces,)
            The probabilities q.

        Returns
        -------
        float
            In nats.
        """
        theirs = self._alike(other).probabilities if isinstance(other, Die) else other
        q = self._ordered(as_probabilities(theirs, len(self.probabilities)), theirs)
        return float(rel_entr(self.probabilities, q).sum())

    def log_multinomial(self, counts: ArrayLike, large_n: bool = False) -> Floats:
        """ln P of these counts, whatever the order of the throws.

        Parameters
        ----------
        counts : array of shape (..., faces)
            How often each face came up, with a sum of N.
        large_n : bool
            Give the leading term for many throws, −N · KL(counts / N ‖ p).

        Returns
        -------
        array of shape (...)
            In nats.
        """
        checked = self._checked_counts(counts)
        if large_n:
            return -divergence(checked, self.probabilities)
        return log_multinomial(checked, self.probabilities)

    @lists_options
    def log_likelihood(
        self, source: Source | KmerCounts | ArrayLike, **options: Unpack[Options]
    ) -> Floats:
        """ln P of throws in their given order: Σ n ln p.

        Parameters
        ----------
        source : sequences, counts, or array of shape (..., faces)
            Any source that `Sequences` takes; `KmerCounts` or its archives; or numbers.
        skip_masked, threads, max_memory, progress, executor, temp_dir
            As for `Sequences`.

        Returns
        -------
        array of shape (records,) or (...)
            In nats.
        """
        if is_numeric(source):
            refuse_reading_options(Sequences([], **options), None)
            return xlogy(self._checked_counts(source), self.probabilities).sum(axis=-1)
        sequences = Sequences(cast(Source, source), self._words.alphabet, **options)
        if (counts := given_counts(sequences)) is not None:
            return self.log_likelihood(_every_count(counts, self.k))
        sums = sums_in_frame(self._words, quiet_log(self.probabilities), sequences)
        return np.concatenate(sequences.kept(sums, "The scores"))

    def transitions_by_order(
        self, stationary: bool = False, *, threads: int | None = None
    ) -> list[Floats]:
        """A die of letters as a chain of order 0, which makes it a `SequenceModel`.

        Parameters
        ----------
        stationary, threads
            They make no difference to a die.

        Returns
        -------
        list of one array of shape (1, faces)
        """
        if self.k > 1:
            raise InputError(f"This needs a Die of letters; this one has words of {self.k}.")
        return [self.probabilities[None]]

    def sample(self, throws: int, rng: Rng = None) -> Letters:
        """A random sequence.

        Parameters
        ----------
        throws : int
            How many faces, each of k letters.
        rng : int or numpy.random.Generator, optional
            A seed, or a generator to draw from.

        Returns
        -------
        Letters
            A `str`, which any function also takes as a source.
        """
        throws = whole_number(throws, "throws", 0)
        words = self._words
        keys = generator(rng).choice(words.possible, throws, p=self.probabilities)
        text = words.spell(keys).astype(f"S{words.k}").tobytes().decode()
        return letters_of(words.alphabet)(text)

    def _to_archive(self) -> Contents:
        meta = {"k": self.k} | (
            alphabet_meta(self.alphabet) if self.alphabet else {"labels": self._given_labels}
        )
        arrays = {"probabilities": self.probabilities} | observed_arrays(self._observed)
        return meta, arrays

    @classmethod
    def _from_archive(cls, archive: Archive) -> Self:
        alphabet = archive.alphabet if "letters" in archive.meta else None
        die = cls(archive.arrays["probabilities"], alphabet, archive.meta["k"])
        die._given_labels = archive.labels(len(die.probabilities))
        die._observed = read_observed(archive, die.probabilities.shape)
        return die


def _counted(sequences: Sequences, k: int | None) -> tuple[Any, Alphabet, int]:
    """The count of each face, with the faces' alphabet and length."""
    if (counts := given_counts(sequences)) is None:
        words = Words.checked(1 if k is None else k, sequences.alphabet, most=MOST_FACES)
        return count_in_frame(words, sequences), words.alphabet, words.k
    return _every_count(counts, k), counts.alphabet, counts.k


def _every_count(counts: KmerCounts, k: int | None) -> Any:
    counts._require_one_input()
    if counts.min_count > 1 or counts.strand == "canonical":
        raise InputError("A die needs every word's count: not canonical, and no min_count.")
    if k not in (None, counts.k):
        raise InputError(f"These are counts of {counts.k} letters, and k is {k}.")
    return counts.to_numpy()
