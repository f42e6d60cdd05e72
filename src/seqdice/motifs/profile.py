"""Profiles: one die for each column."""

from __future__ import annotations  # so that help() shows the names of aliases

import math
from typing import Self, get_args

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import rel_entr, xlogy

from seqdice.alphabet import Alphabet
from seqdice.arrays import Floats, frozen
from seqdice.checks import alphabet_for, as_counts, as_probabilities, non_negative, whole_number
from seqdice.dice import observed
from seqdice.dice.observed import Estimate, Prior, fitted
from seqdice.dice.priors.dirichlet import Dirichlet
from seqdice.errors import InputError
from seqdice.immutable import Immutable
from seqdice.io.archive import Archive, Contents, Saveable, alphabet_meta
from seqdice.io.sequences.generated import Letters
from seqdice.io.sequences.source import Source
from seqdice.labels import alphabet_named_by, in_order
from seqdice.motifs.alignment import IDENTITY, Alignment, Weighting, matched, rows_for, spell_rows
from seqdice.numerics.special import quiet_log
from seqdice.seeds import Rng, generator
from seqdice.table import Table
from seqdice.words import Strands

"""The format that each ending of a file's name asks for."""

_LOPSIDED = 0.4  # of the most information that a letter can have; 90% AT has 0.27
_FAINT_BITS = 0.15  # peaks differ by less than this between their middle and their ends


class Profile(Immutable, Saveable):
    """A motif or a family of sequences, as one independent die for each column.

    Parameters
    ----------
    probabilities : array or data frame of shape (columns, letters)
        Each row sums to 1. The letters are in alphabet order, unless a frame labels them.
    name : str
        What motif files and scans call it.
    alphabet : str or Alphabet, optional
        By default that of a frame's labels; or else DNA for 4 letters, and protein for 20.
    alt_name : str
        A second name, such as the factor's beside an accession number.
    sites : float, optional
        How many sequences are behind the probabilities. After `fit` it is their total weight.
    strand : "forward" or "both", optional
        "forward" for a motif that `scan` should look for on one strand only.

    Attributes
    ----------
    columns : array of shape (columns,)
        After `fit`, the profile's columns in the alignment, from 0.
    gap_frequencies : array of shape (columns,)
        After `fit`, the weighted fraction of gaps in each column; otherwise 0.

    Examples
    --------
    >>> Profile.fit([b"TATA", b"TATT", b"TA-A"]).consensus
    'TATA'
    """

    def __init__(
        self,
        probabilities: ArrayLike,
        name: str = "motif",
        alphabet: str | Alphabet | None = None,
        alt_name: str = "",
        sites: float | None = None,
        strand: Strands | None = None,
    ) -> None:
        if strand not in (None, *get_args(Strands)):
            raise InputError(f'strand must be "forward" or "both"; got {strand!r}.')
        self.strand = strand
        self._from_motif_file = False  # and so, unlike a fitted one, with no prior in it
        named = alphabet_named_by(probabilities)
        if not named and alphabet_named_by(getattr(probabilities, "T", None)):
            advice = "Transpose it: a row is a position."
            raise InputError(f"The labels of the rows are letters. {advice}")
        table = as_probabilities(probabilities)
        if table.ndim != 2:
            raise InputError(f"A profile has the shape (columns, letters); got {table.shape}.")
        self.alphabet = alphabet_for(table.shape[1], alphabet or named)
        self.probabilities = in_order(table, probabilities, self.alphabet.letters, "Probabilities")
        self.name, self.alt_name = str(name), str(alt_name)
        self.sites = None if sites is None else non_negative(sites, "sites")
        self.columns = np.arange(len(self))
        self.gap_frequencies = np.zeros(len(self))
        self._width = len(self)  # of the alignment, with its other columns
        self._observed: observed.Observed | None = None

    @classmethod
    def fit(
        cls,
        alignment: Source | Alignment,
        alphabet: str | Alphabet = "auto",
        prior: Prior | None = None,
        *,
        estimate: Estimate | None = None,
        weights: Weighting = "auto",
        identity: float = IDENTITY,
        occupancy: float | None = None,
        name: str = "motif",
        threads: int | None = None,
    ) -> Self:
        """Fit a die to each match column of an alignment, or of sites of one length.

        Parameters
        ----------
        alignment : sequences or Alignment
            Anything that `read_alignment` takes.
        alphabet : str or Alphabet
            "auto" tells DNA, RNA and protein apart by their letters.
        prior : Dirichlet, DirichletMixture or EntropicPrior, optional
            By default the Dirichlet with the most evidence for the columns, with each α between
            0.2 / letters and 100.
        estimate : "mean", "map" or "ml", optional
            The posterior mean, its mode, or the plain frequencies. By default the mean, or "map"
            for the entropic prior.
        weights : "auto", "position", "identity", "none" or array of shape (rows,)
            How much each row counts, as in `Alignment.weights`. "auto" goes from equal weights to
            those by position as more of the rows have gaps.
        identity : float
            For the weights "identity": the fraction of columns in which two rows must agree to
            share their weight.
        occupancy : float, optional
            Take the columns in which at least this fraction of the rows have a letter, and not
            the file's match columns.
        name : str
            The profile's name.
        threads
            As for `Sequences`.

        Returns
        -------
        Profile
        """
        estimate = estimate or observed.default_estimate(prior)
        observed.check_choices(prior, estimate)
        aligned = matched(alignment, alphabet, occupancy)
        row_weights = aligned.weights(weights, identity, threads)
        counts = frozen(aligned.counts(row_weights))
        letters, gaps = counts[:, : aligned.alphabet.size], counts[:, aligned.alphabet.size]
        prior = observed.fitting_faces(prior, aligned.alphabet.letters) or _fitted_prior(letters)
        seen = observed.Observed(letters, prior)
        profile = cls(seen.probabilities(estimate), name, aligned.alphabet, sites=row_weights.sum())
        profile._amend(columns=aligned.columns, _width=aligned.width)
        return profile._amend(gap_frequencies=gaps / row_weights.sum(), _observed=seen)

    def __len__(self) -> int:
        return len(self.probabilities)

    def __repr__(self) -> str:
        consensus = self.consensus if len(self) <= 40 else f"{self.consensus[:37]}..."
        return f"<Profile {self.name!r}, {self.alphabet}, {len(self)} columns: {consensus}>"

    @property
    def consensus(self) -> str:
        """The most probable letter of each column."""
        return spell_rows(self.probabilities.argmax(axis=1)[None], self.alphabet)[0]

    @property
    def counts(self) -> Floats:
        """The weighted counts that `fit` saw, of shape (columns, letters)."""
        return fitted(self._observed).counts

    @property
    def prior(self) -> Prior:
        """The prior that `fit` was given, or chose."""
        return fitted(self._observed).prior

    @property
    def log_evidence(self) -> float:
        """ln P(the columns' letters | prior). NaN if not fitted, or for the entropic prior."""
        return self._observed.log_evidence if self._observed else math.nan

    @property
    def has_signal(self) -> bool:
        """Whether the counts look like a motif, and not like unaligned sequences of one length.

        They do if the letters are far from even, or if some column stands out from the rest and the
        columns together beat one die for all of them by a Bayes factor of 100.
        """
        counts = self.counts
        overall = counts.sum(axis=0) / counts.sum()
        if rel_entr(overall, 1 / len(overall)).sum() > _LOPSIDED * math.log(len(overall)):
            return True
        gain = _fitted_prior(counts).log_evidence(counts).sum() - xlogy(counts, overall).sum()
        strongest = self.information_bits(self.probabilities.mean(axis=0)).max()
        return bool(gain > math.log(100) and strongest > _FAINT_BITS)

    def interval(self, level: float = 0.95) -> Floats:
        """The central credible interval of each probability of a fitted profile.

        Parameters
        ----------
        level : float
            The posterior probability inside each interval, between 0 and 1.

        Returns
        -------
        array of shape (columns, letters, 2)
            The low and the high end.
        """
        return fitted(self._observed).posterior.interval(level)

    def information_bits(self, background: ArrayLike | None = None) -> Floats:
        """Each column's relative entropy to a background q, Σ p log₂(p / q).

        Parameters
        ----------
        background : array of shape (letters,), optional
            The probability of each letter; by default uniform.

        Returns
        -------
        array of shape (columns,)
            In bits.
        """
        size = self.alphabet.size
        given = np.full(size, 1 / size) if background is None else background
        letters = as_probabilities(given, size, "The background", labels=self.alphabet.letters)
        return rel_entr(self.probabilities, letters).sum(axis=1) / math.log(2)

    def log_likelihood(self, rows: Source | Alignment) -> Floats:
        """The log probability of each aligned row. Gaps and ambiguous letters add nothing.

        Parameters
        ----------
        rows : sequences or Alignment
            As wide as the profile, or as its alignment. They are not aligned to it.

        Returns
        -------
        array of shape (rows,)
            In nats.
        """
        codes = rows_for(rows, self.alphabet, self.columns, self._width)
        logs = np.pad(quiet_log(self.probabilities), [(0, 0), (0, 2)])  # 0 for those two codes
        return np.asarray(sum(map(np.take, logs, codes.T)))

    def sample(self, size: int, rng: Rng = None, gaps: bool = False) -> list[Letters]:
        """Draw random sequences from the profile.

        Parameters
        ----------
        size : int
            How many sequences.
        rng : int or numpy.random.Generator, optional
            A seed, or a generator to draw from.
        gaps : bool
            Put ``-`` in each column as often as `gap_frequencies` says.

        Returns
        -------
        list of Letters
        """
        draw = generator(rng)
        size = whole_number(size, "size", 0)
        of_gap = self.gap_frequencies if gaps else np.zeros(len(self))
        states = np.c_[self.probabilities * (1 - of_gap[:, None]), of_gap]
        codes = np.array([draw.choice(len(p), size, p=p) for p in states], np.uint8)
        return spell_rows(codes.T, self.alphabet)

    def table(self) -> Table:
        """The profile as a table, with a row for each of its columns.

        Returns
        -------
        Table
            With column, consensus, gaps (their frequency), bits (the information against a uniform
            background), and each letter's probability under its name.
        """
        letters = dict(zip(self.alphabet.letters, self.probabilities.T, strict=True))
        facts = {"gaps": self.gap_frequencies, "bits": self.information_bits()}
        return Table(column=self.columns, consensus=list(self.consensus), **facts, **letters)

    def _to_archive(self) -> Contents:
        meta = {
            "name": self.name,
            "alt_name": self.alt_name,
            "sites": self.sites,
            "width": self._width,
            "strand": self.strand,
            "from_motif_file": self._from_motif_file,
        }
        arrays = {key: vars(self)[key] for key in ("probabilities", "columns", "gap_frequencies")}
        arrays |= observed.observed_arrays(self._observed)
        return meta | alphabet_meta(self.alphabet), arrays

    @classmethod
    def _from_archive(cls, archive: Archive) -> Self:
        meta, arrays = archive.meta, archive.arrays
        given = {key: meta[key] for key in ("name", "alt_name", "sites")}
        given["strand"] = meta.get("strand")  # older archives have none
        profile = cls(arrays["probabilities"], alphabet=archive.alphabet, **given)
        return profile._amend(
            columns=archive.columns(len(profile)),
            gap_frequencies=as_counts(arrays["gap_frequencies"]).reshape(len(profile)),
            _width=meta["width"],
            _from_motif_file=bool(meta.get("from_motif_file")),
            _observed=observed.read_observed(archive, profile.probabilities.shape),
        )


def _fitted_prior(counts: Floats) -> Dirichlet:
    """The prior of most evidence, bounded so that a few identical rows rule no letter out."""
    from seqdice.dice.priors.max_evidence import CountRows  # SciPy's optimisers load slowly

    return Dirichlet(CountRows(counts).fitted_alpha(bounds=(0.2 / counts.shape[1], 100)))
