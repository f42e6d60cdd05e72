"""Maximum-entropy models of short sites, in the manner of MaxEntScan (Yeo and Burge, 2004)."""

import math
from collections.abc import Iterable
from typing import Any, Literal, Self

import numpy as np

from seqdice import _kernels
from seqdice.alphabet import Alphabet
from seqdice.arrays import Floats
from seqdice.checks import non_negative
from seqdice.dice.die import Die
from seqdice.errors import InputError
from seqdice.gibbs.enumeration import check_states
from seqdice.gibbs.likelihoods import Pairs, Sample, learn, likelihood
from seqdice.gibbs.potts import Potts
from seqdice.immutable import Immutable
from seqdice.io.archive import Archive, Contents, Saveable
from seqdice.io.sequences.blocks import BREAK, Codes
from seqdice.io.sequences.by_function import describe
from seqdice.io.sequences.source import Source
from seqdice.markov.model import MarkovModel
from seqdice.motifs.alignment import Alignment, Weighting, read_alignment
from seqdice.motifs.profile import Profile
from seqdice.parallel import Workers

Marginals = Literal["positions", "neighbours", "pairs"] | Iterable[tuple[int, int]]

PENALTY = 5.0


class SiteModel(Immutable, Saveable):
    """The distribution of most entropy that has the sites' chosen marginals. `potts` is its energy.

    >>> model = SiteModel.fit([b"AT", b"TA", b"CG", b"GC"] * 100)
    >>> model.score_bits([b"AT", b"AA"]) > 0
    array([ True, False])
    """

    def __init__(self, potts: Potts, *, threads: int | None = None) -> None:
        self.potts, self.alphabet = potts, potts.alphabet
        self.log_partition = potts.log_partition(method="exact", threads=threads).value

    @classmethod
    def fit(
        cls,
        sites: Source | Alignment,
        marginals: Marginals = "pairs",
        penalty: float = PENALTY,
        *,
        alphabet: str | Alphabet = "auto",
        weights: Weighting = "none",
        max_iterations: int = 5000,
        threads: int | None = None,
    ) -> Self:
        """By maximum likelihood with the exact partition function, less `penalty` · Σ couplings².

        Each position's letters are always matched; `marginals` adds pairs of positions, by name
        or as a list. A site with a gap or an ambiguous letter is left out.
        """
        aligned = read_sites(sites, alphabet)
        size, length = aligned.alphabet.size, aligned.matches.shape[1]
        check_states(length, size, "Split the sites, or fit a Potts model by pseudolikelihood.")
        own_weights = aligned.weights(weights, threads=threads)
        whole = (aligned.matches < size).all(axis=1) & (own_weights > 0)
        if not whole.any():
            raise InputError(f"{describe(sites)}: every site has a gap or an ambiguous letter.")
        sample = Sample(aligned.matches[whole], own_weights[whole], size, _pairs(marginals, length))
        with Workers(threads) as workers:
            penalty = non_negative(penalty, "penalty")
            fields, table, fitted = learn(
                likelihood(sample, workers), sample, penalty, 1e-11, max_iterations
            )
        potts = Potts(fields, table.swapaxes(1, 2), aligned.alphabet)
        return cls(potts._amend(fitted=fitted), threads=threads)

    def __len__(self) -> int:
        return len(self.potts)

    def __repr__(self) -> str:
        pairs = np.count_nonzero(self.potts.couplings.any(axis=(2, 3))) // 2
        return f"<SiteModel over {self.alphabet}: {len(self)} positions, {pairs} coupled pairs>"

    def log_likelihood(self, sites: Source | Alignment) -> Floats:
        """ln P of each site; NaN for one with a gap or an ambiguous letter."""
        aligned = read_sites(sites, self.alphabet)
        if (width := aligned.matches.shape[1]) != len(self):
            raise InputError(
                f"{describe(sites)}: the sites have {width} letters, and the model {len(self)}."
            )
        logs = -self.potts.energy(aligned.matches % self.alphabet.size) - self.log_partition
        return np.where((aligned.matches < self.alphabet.size).all(axis=1), logs, np.nan)

    def score_bits(
        self,
        sites: Source | Alignment,
        against: "SiteModel | Profile | MarkovModel | Die | None" = None,
    ) -> Floats:
        """log₂ odds against a model of decoys or a background; by default, against uniform."""
        aligned = read_sites(sites, self.alphabet)
        logs = self.log_likelihood(aligned)
        if against is None:
            return logs / math.log(2) + len(self) * math.log2(self.alphabet.size)
        if isinstance(against, Die) and against.k == 1:
            against = MarkovModel([against.probabilities], against.alphabet or self.alphabet)
        if not isinstance(against, SiteModel | Profile | MarkovModel):
            raise InputError(
                "Score against a SiteModel, a Profile, a MarkovModel or a Die of letters."
            )
        if not against.alphabet.reads_like(self.alphabet):
            raise InputError(
                f"The sites are {self.alphabet}, and the other model is {against.alphabet}."
            )
        if isinstance(against, MarkovModel):
            theirs = _under_chain(against, aligned.matches % self.alphabet.size)
        else:
            theirs = against.log_likelihood(aligned)
        return (logs - theirs) / math.log(2)

    def _to_archive(self) -> Contents:
        return self.potts._to_archive()

    @classmethod
    def _from_archive(cls, archive: Archive) -> Self:
        return cls(Potts._from_archive(archive), threads=1)


def read_sites(source: Source | Alignment, alphabet: str | Alphabet) -> Alignment:
    """Every column counts, unless the file marks some as flanks."""
    aligned = read_alignment(source, alphabet)
    return aligned if aligned.annotated else aligned.by_occupancy(0)


def _under_chain(model: MarkovModel, codes: Codes) -> Floats:
    sums, letters = np.empty((2, len(codes)))
    broken = np.pad(codes, [(0, 0), (1, 0)], constant_values=BREAK)
    starts = np.arange(0, broken.size, broken.shape[1])
    spans = broken.ravel(), starts, starts + broken.shape[1]
    _kernels.scoring.score_spans(
        *spans, model.alphabet.size, model.order, model._log_table(), sums, letters
    )
    return sums


def _pairs(marginals: Any, length: int) -> Pairs:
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
