"""The single die: every letter, or every word, is an independent throw."""

import math
from collections.abc import Iterable
from itertools import product
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import entr, rel_entr, xlogy

from seqdice.alphabet import Alphabet, as_alphabet
from seqdice.arrays import Floats, frozen
from seqdice.checks import alphabet_for, as_counts, as_probabilities, is_numeric, whole_number
from seqdice.counts.kmers import KmerCounts
from seqdice.counts.reuse import check_options
from seqdice.dice.codons import count_frames, frames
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
from seqdice.io.sequences.source import Source
from seqdice.labels import alphabet_named_by, faces_of, in_order
from seqdice.parallel import Progress
from seqdice.seeds import Rng, generator
from seqdice.table import Table
from seqdice.words import check_length, spelled

MOST_FACES = 4**10


class Die(Immutable, Saveable):
    """Probabilities of the letters, or of the words of k letters, in alphabet order.

    Words do not overlap: they are read in frame from the start of each record, like codons.

    >>> Die.fit(b"AACG").probabilities * 8
    array([3., 2., 2., 1.])
    """

    def __init__(
        self, probabilities: ArrayLike, alphabet: str | Alphabet | None = None, k: int = 1
    ) -> None:
        table, self.k = as_probabilities(probabilities), whole_number(k, "k", 1)
        if table.ndim > 1:
            raise InputError("A die has one row of probabilities. For several, use sd.Profile.")
        letters = round(len(table) ** (1 / k))
        if letters**k != len(table):
            raise InputError(f"{len(table)} faces cannot be all the words of {k} letters.")
        unnamed = alphabet is None and letters not in (4, 20)
        self.alphabet = (
            None if unnamed else alphabet_for(letters, alphabet or alphabet_named_by(probabilities))
        )
        self._given_labels = faces_of(probabilities)
        self.probabilities = self._ordered(table, probabilities)
        self._observed: Observed | None = None

    @classmethod
    def fit(
        cls,
        source: Source | KmerCounts | ArrayLike,
        prior: Prior | None = None,
        estimate: Estimate = "mean",
        *,
        k: int | None = None,
        alphabet: str | Alphabet | None = None,
        skip_masked: bool = False,
        threads: int | None = None,
        progress: Progress | None = None,
    ) -> Self:
        """From sequences, or from a count for each face. The default prior is flat.

        `k` and `alphabet` default to those of given `KmerCounts`, and otherwise to 1 and DNA.
        """
        check_choices(prior, estimate)
        given: Any = source
        if isinstance(given, KmerCounts):
            if given.min_count > 1 or given.strand == "canonical":
                raise InputError("A die needs every word's count: not canonical, and no min_count.")
            if k not in (None, given.k):
                raise InputError(f"These are counts of {given.k} letters, and k is {k}.")
            check_options(given.alphabet, alphabet, skip_masked)
            counts, alphabet, k = given.to_numpy(), given.alphabet, given.k
        elif is_numeric(given):
            check_options(None, None, skip_masked)
            counts, alphabet = given, alphabet or alphabet_named_by(given)
        else:
            alphabet = as_alphabet(alphabet or "dna")
            k = check_length(1 if k is None else k, alphabet, MOST_FACES)
            counts = count_frames(given, alphabet, k, skip_masked, threads, progress)
        checked, k = frozen(as_counts(counts)), 1 if k is None else k
        fair = cls(np.full(checked.shape, 1 / checked.shape[-1]), alphabet, k)
        fair._given_labels = faces_of(counts)
        prior = fitting_faces(prior, fair._labels) or Dirichlet(np.ones(checked.shape[-1]))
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

    def _counts(self, counts: Any) -> Floats:
        return self._ordered(as_counts(counts, len(self.probabilities)), counts)

    @property
    def faces(self) -> Any:
        """Their names; or their numbers, for a die without an alphabet."""
        numbers = np.arange(len(self.probabilities), dtype=np.uint64)
        return numbers if self.alphabet is None else spelled(numbers, self.k, self.alphabet)

    @property
    def counts(self) -> Floats:
        return fitted(self._observed).counts

    @property
    def posterior(self) -> Dirichlet | DirichletMixture:
        return fitted(self._observed).posterior

    @property
    def log_evidence(self) -> float:
        """ln P(sequence | prior). NaN if not fitted, or for the entropic prior."""
        return self._observed.log_evidence if self._observed else math.nan

    def __repr__(self) -> str:
        return repr(Table(face=self.faces, probability=self.probabilities))

    def interval(self, level: float = 0.95) -> Floats:
        """The central credible interval of each probability, of shape (faces, 2)."""
        return self.posterior.interval(level)

    def log_bayes_factor(self, other: "Die | ArrayLike") -> float:
        """That both dice's data came from one die, against two; under this one's prior."""
        prior = fitted(self._observed).conjugate_prior
        theirs = self._like(other).counts if isinstance(other, Die) else self._counts(other)
        return float(prior.log_bayes_factor(self.counts, theirs))

    def _like(self, other: "Die") -> "Die":
        if self.alphabet and other.alphabet and not self.alphabet.reads_like(other.alphabet):
            raise InputError(f"The alphabets differ: {self.alphabet} and {other.alphabet}.")
        ours, theirs = self._given_labels, other._given_labels
        if self.alphabet is None and ours and theirs and ours != theirs:
            raise InputError(f"The labels of the faces differ: {ours} and {theirs}.")
        return other

    def entropy(self) -> float:
        """−Σ p ln p, for one throw."""
        return float(entr(self.probabilities).sum())

    def entropy_bits(self) -> float:
        return self.entropy() / math.log(2)

    def relative_entropy(self, other: "Die | ArrayLike") -> float:
        """KL(this ‖ other) = Σ p ln(p / q)."""
        theirs = self._like(other).probabilities if isinstance(other, Die) else other
        q = self._ordered(as_probabilities(theirs, len(self.probabilities)), theirs)
        return float(rel_entr(self.probabilities, q).sum())

    def log_multinomial(self, counts: ArrayLike, large_n: bool = False) -> Floats:
        """ln P(counts) for each row, in any order of throws; `large_n` gives −N · KL(n/N ‖ p)."""
        own = self._counts(counts)
        return (
            -divergence(own, self.probabilities)
            if large_n
            else log_multinomial(own, self.probabilities)
        )

    @property
    def _alphabet(self) -> Alphabet:
        if self.alphabet is None:
            raise InputError("For sequences, a die needs alphabet=sd.Alphabet(letters).")
        return self.alphabet

    def log_likelihood(
        self,
        source: Source | ArrayLike,
        *,
        skip_masked: bool = False,
        threads: int | None = None,
        progress: Progress | None = None,
    ) -> Floats:
        """Σ n ln p, for each record, or for each row of counts."""
        given: Any = source
        if is_numeric(given):
            check_options(None, None, skip_masked)
            return xlogy(self._counts(given), self.probabilities).sum(axis=-1)
        logs, records, sums = xlogy(1, self.probabilities), [], []
        for own, sizes, words in frames(
            given, self._alphabet, self.k, skip_masked, threads, progress
        ):
            records.append(own)
            sums.append(np.bincount(np.repeat(np.arange(len(own)), sizes), logs[words], len(own)))
        return np.bincount(np.concatenate(records), np.concatenate(sums)).astype(float)

    def sample(self, throws: int, rng: Rng = None) -> str:
        faces, size = len(self.probabilities), whole_number(throws, "throws", 0)
        words = generator(rng).choice(faces, size, p=self.probabilities).astype(np.uint64)
        return (
            spelled(words, self.k, self._alphabet).astype(bytes).tobytes()[: size * self.k].decode()
        )

    def _to_archive(self) -> Contents:
        meta = {"k": self.k} | (alphabet_meta(self.alphabet) if self.alphabet else {})
        arrays = {"probabilities": self.probabilities} | observed_arrays(self._observed)
        return meta, arrays

    @classmethod
    def _from_archive(cls, archive: Archive) -> Self:
        alphabet = archive.alphabet if "letters" in archive.meta else None
        die = cls(archive.arrays["probabilities"], alphabet, archive.meta["k"])
        die._observed = read_observed(archive, die.probabilities.shape)
        return die
