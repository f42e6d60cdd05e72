"""Maximum-entropy models of short sites, in the manner of MaxEntScan (Yeo and Burge, 2004)."""

from __future__ import annotations  # so that help() shows the names of aliases

import math
from collections.abc import Iterable
from typing import Any, Literal, Self

import numpy as np

from seqdice.alphabet import Alphabet
from seqdice.arrays import Floats
from seqdice.checks import non_negative
from seqdice.errors import InputError
from seqdice.gibbs.enumeration import check_states
from seqdice.gibbs.likelihoods import Pairs, WeightedRows, learn, likelihood
from seqdice.gibbs.potts import Potts
from seqdice.immutable import Immutable
from seqdice.io.archive import Archive, Contents, Saveable
from seqdice.io.sequences.blocks import BREAK, Codes
from seqdice.io.sequences.source import Source
from seqdice.markov.scoring import Scorer, span_scores
from seqdice.markov.sequence_model import Chain, SequenceModel
from seqdice.motifs.alignment import Alignment, Weighting, read_alignment
from seqdice.motifs.profile import Profile
from seqdice.parallel import Progress, Workers

Constraints = Literal["positions", "neighbours", "pairs"] | Iterable[tuple[int, int]]


class SiteModel(Immutable, Saveable):
    """The distribution of most entropy that has some marginals of a set of sites. See `fit`.

    Parameters
    ----------
    potts : Potts
        Its energy, with at most 4¹² states.
    threads
        As for `Sequences`.

    Attributes
    ----------
    alphabet : Alphabet
        That of `potts`.
    log_partition : float
        ln Z, exactly, so that ln P(site) = −E(site) − ln Z.

    Examples
    --------
    >>> model = SiteModel.fit([b"AT", b"TA", b"CG", b"GC"] * 100)
    >>> model.score_bits([b"AT", b"AA"]) > 0
    array([ True, False])
    """

    def __init__(self, potts: Potts, *, threads: int | None = None) -> None:
        self.potts = potts
        self.alphabet = potts.alphabet
        self.log_partition = potts.log_partition(method="exact", threads=threads).value

    @classmethod
    def fit(
        cls,
        sites: Source | Alignment,
        marginals: Constraints = "pairs",
        penalty: float = 5.0,
        *,
        alphabet: str | Alphabet = "auto",
        weights: Weighting = "none",
        max_iterations: int = 5000,
        threads: int | None = None,
        progress: Progress | None = None,
    ) -> Self:
        """Fit by maximum likelihood, with the exact partition function.

        Parameters
        ----------
        sites : sequences or Alignment
            Of one length, up to 12 for DNA. One with a gap or an ambiguous letter is left out.
        marginals : {"pairs", "neighbours", "positions"} or list of (int, int)
            The pairs of positions, from 0, whose joint frequencies are matched. Those of each
            single position always are.
        penalty : float
            Times the sum of the squared couplings, it is taken off the log-likelihood.
        alphabet : {"auto", "dna", "rna", "protein"} or Alphabet
            "auto" goes by the letters.
        weights : str or array of shape (sites,)
            As for `Alignment.weights`.
        max_iterations : int
            Past so many steps, the fit raises `ConvergenceError`.
        threads, progress
            As for `Sequences`.

        Returns
        -------
        SiteModel
        """
        aligned = read_alignment(sites, alphabet).as_sites()
        size, length = aligned.alphabet.size, len(aligned.columns)
        check_states(length, size, "Split the sites, or fit a Potts model by pseudolikelihood.")
        penalty = non_negative(penalty, "penalty")
        row_weights = aligned.weights(weights, threads=threads)
        whole = (aligned.matches < size).all(axis=1) & (row_weights > 0)
        if not whole.any():
            raise InputError(f"{aligned._origin}: every site has a gap or an ambiguous letter.")
        sample = WeightedRows(
            aligned.matches[whole], row_weights[whole], size, _pairs(marginals, length)
        )
        with Workers(threads) as workers:
            loss = likelihood(sample, workers)
            fields, table, fitted = learn(loss, sample, penalty, 1e-11, max_iterations, progress)
        potts = Potts(fields, table.swapaxes(1, 2), aligned.alphabet)
        return cls(potts._amend(fitted=fitted), threads=threads)

    def __len__(self) -> int:
        return len(self.potts)

    def __repr__(self) -> str:
        pairs = np.count_nonzero(self.potts.couplings.any(axis=(2, 3))) // 2
        return f"<SiteModel over {self.alphabet}: {len(self)} positions, {pairs} coupled pairs>"

    def log_likelihood(self, sites: Source | Alignment) -> Floats:
        """ln P of each site.

        Parameters
        ----------
        sites : sequences or Alignment
            Of the model's length.

        Returns
        -------
        array of shape (sites,)
            In nats; NaN for a site with a gap or an ambiguous letter.
        """
        aligned = read_alignment(sites, self.alphabet).as_sites()
        if (width := len(aligned.columns)) != len(self):
            raise InputError(
                f"{aligned._origin}: the sites have {width} letters, and the model {len(self)}."
            )
        logs = -self.potts.energy(self._as_letters(aligned)) - self.log_partition
        return np.where((aligned.matches < self.alphabet.size).all(axis=1), logs, np.nan)

    def _as_letters(self, aligned: Alignment) -> Codes:
        """With some letter in place of each gap, for a score that is then replaced by NaN."""
        return aligned.matches % self.alphabet.size

    def score_bits(
        self,
        sites: Source | Alignment,
        against: SiteModel | Profile | SequenceModel | None = None,
    ) -> Floats:
        """The log-odds of each site: log₂ P(site | this model) − log₂ P(site | `against`).

        Parameters
        ----------
        sites : sequences or Alignment
            Of the model's length.
        against : SiteModel, Profile or SequenceModel, optional
            A model of decoys, or a background. The default is uniform letters.

        Returns
        -------
        array of shape (sites,)
            In bits; NaN for a site with a gap or an ambiguous letter.
        """
        aligned = read_alignment(sites, self.alphabet).as_sites()
        logs = self.log_likelihood(aligned)
        if against is None:
            return logs / math.log(2) + len(self) * math.log2(self.alphabet.size)
        other = against if isinstance(against, SiteModel | Profile) else Chain.of(against)
        if not other.alphabet.reads_like(self.alphabet):
            raise InputError(
                f"The sites are {self.alphabet}, and the other model is {other.alphabet}."
            )
        if isinstance(other, Chain):
            return (logs - _under_chain(other, self._as_letters(aligned))) / math.log(2)
        return (logs - other.log_likelihood(aligned)) / math.log(2)

    def _to_archive(self) -> Contents:
        return self.potts._to_archive()

    @classmethod
    def _from_archive(cls, archive: Archive) -> Self:
        return cls(Potts._from_archive(archive), threads=1)


def _under_chain(chain: Chain, sites: Codes) -> Floats:
    """ln P of each row, as a record of its own."""
    records = np.pad(sites, [(0, 0), (1, 0)], constant_values=BREAK)
    starts = np.arange(0, records.size, records.shape[1])
    return span_scores([Scorer.of(chain)], records.ravel(), starts, starts + records.shape[1])[:, 1]


def _pairs(marginals: Any, length: int) -> Pairs:
    """The first and second positions of the chosen pairs, in order."""
    first, second = np.triu_indices(length, 1)
    reaches = {"positions": 0, "neighbours": 1, "pairs": length}
    if isinstance(marginals, str) and marginals in reaches:
        kept = second - first <= reaches[marginals]
        return first[kept], second[kept]
    possible = list(zip(first.tolist(), second.tolist(), strict=True))
    listed = marginals if isinstance(marginals, Iterable) else [marginals]
    chosen = {tuple(sorted(pair)) if isinstance(pair, Iterable) else pair for pair in listed}
    if not chosen <= set(possible):
        raise InputError(
            'marginals must be "positions", "neighbours", "pairs", or pairs of different '
            f"positions from 0 to {length - 1}; got {marginals!r}."
        )
    kept = np.array([pair in chosen for pair in possible], bool)
    return first[kept], second[kept]
