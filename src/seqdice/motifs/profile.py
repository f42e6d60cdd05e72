"""Profiles: one die for each column."""

import math
from collections.abc import Iterable
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import rel_entr, xlogy

from seqdice.alphabet import Alphabet
from seqdice.arrays import Floats, frozen
from seqdice.checks import (
    alphabet_for,
    as_counts,
    as_floats,
    as_probabilities,
    non_negative,
    whole_number,
)
from seqdice.dice.observed import (
    Estimate,
    Observed,
    Prior,
    check_choices,
    default_estimate,
    fitted,
    fitting_faces,
    observed_arrays,
    read_observed,
)
from seqdice.dice.priors.dirichlet import Dirichlet
from seqdice.errors import InputError
from seqdice.immutable import Immutable
from seqdice.io.archive import Archive, Contents, Saveable, alphabet_meta, is_archive, load
from seqdice.io.formats.motifs import jaspar, meme, read_motif_file
from seqdice.io.formats.motifs.motif import Motif
from seqdice.io.output import content_suffix, write_file
from seqdice.io.sequences.source import Source
from seqdice.io.streams import FilePath
from seqdice.labels import alphabet_named_by
from seqdice.motifs.alignment import Alignment, Weighting, matched, rows_for, spell_rows
from seqdice.seeds import Rng, generator
from seqdice.table import Table

MotifFormat = Literal["meme", "jaspar"]
SUFFIXES: dict[str, MotifFormat] = {".meme": "meme", ".jaspar": "jaspar", ".pfm": "jaspar"}

_LOPSIDED = 0.4  # of the most information that a letter can have; 90% AT has 0.27
_FAINT_BITS = 0.15  # peaks differ by less than this between their middle and their ends


class Profile(Immutable, Saveable):
    """`probabilities` has a row for each column. `sites` is how many sequences are behind them.

    `strand` is "forward" for a motif that `scan` should look for on one strand only.

    After `fit`, `columns` are its columns in the alignment, from 0, and `gap_frequencies` the
    weighted share of gaps in each.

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
        strand: Literal["forward", "both"] | None = None,
    ) -> None:
        if strand not in (None, "forward", "both"):
            raise InputError(f'strand must be "forward" or "both"; got {strand!r}.')
        self.strand = strand
        self._from_motif_file = False  # and so, unlike a fitted one, with no prior in it
        if len(shape := as_floats(probabilities, "Probabilities").shape) != 2:
            raise InputError(f"A profile has the shape (columns, letters); got {shape}.")
        named = alphabet_named_by(probabilities)
        if not named and alphabet_named_by(getattr(probabilities, "T", None)):
            raise InputError(
                "The labels of the rows are letters. Transpose it: a row is a position."
            )
        self.alphabet = alphabet_for(shape[1], alphabet or named)
        self.probabilities = as_probabilities(probabilities, labels=self.alphabet.letters)
        self.name, self.alt_name = str(name), str(alt_name)
        self.sites = None if sites is None else non_negative(sites, "sites")
        self.columns, self.gap_frequencies = np.arange(len(self)), np.zeros(len(self))
        self._width = len(self)
        self._observed: Observed | None = None

    @classmethod
    def fit(
        cls,
        alignment: Source | Alignment,
        alphabet: str | Alphabet = "auto",
        prior: Prior | None = None,
        *,
        estimate: Estimate | None = None,
        weights: Weighting = "auto",
        identity: float = 0.8,
        occupancy: float | None = None,
        name: str = "motif",
        threads: int | None = None,
    ) -> Self:
        """From an alignment, or from sites of one length.

        The default prior is the Dirichlet with the most evidence for the columns, and the default
        estimate is the posterior mean (MAP for the entropic prior). "auto" weights go from equal to
        those by position as more of the rows have gaps.
        `occupancy` overrides the file's match columns.
        """
        estimate = estimate or default_estimate(prior)
        check_choices(prior, estimate)
        aligned = matched(alignment, alphabet, occupancy)
        size, own_weights = aligned.alphabet.size, aligned.weights(weights, identity, threads)
        counts, sites = frozen(aligned.counts(own_weights)), own_weights.sum()
        prior = fitting_faces(prior, aligned.alphabet.letters) or _fitted_prior(counts[:, :size])
        observed = Observed(counts[:, :size], prior)
        profile = cls(observed.probabilities(estimate), name, aligned.alphabet, sites=sites)
        return profile._amend(
            columns=aligned.columns,
            gap_frequencies=counts[:, size] / sites,
            _observed=observed,
            _width=aligned.width,
        )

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
        """Of the letters, weighted."""
        return fitted(self._observed).counts

    @property
    def prior(self) -> Prior:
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
        """The central credible interval of each probability, of shape (columns, A, 2)."""
        return fitted(self._observed).posterior.interval(level)

    def information_bits(self, background: ArrayLike | None = None) -> Floats:
        """Each column's relative entropy to the background's letter frequencies, or to uniform."""
        size = self.alphabet.size
        given = np.full(size, 1 / size) if background is None else background
        letters = as_probabilities(given, size, "The background", labels=self.alphabet.letters)
        return rel_entr(self.probabilities, letters).sum(axis=1) / math.log(2)

    def log_likelihood(self, rows: Source | Alignment) -> Floats:
        """ln P of the letters of each aligned row. Gaps and ambiguous letters add nothing."""
        codes = rows_for(rows, self.alphabet, self.columns, self._width)
        logs = np.pad(xlogy(1, self.probabilities), [(0, 0), (0, 2)])
        return np.asarray(sum(map(np.take, logs, codes.T)))

    def sample(self, size: int, rng: Rng = None, gaps: bool = False) -> list[str]:
        """Random sequences; with `gaps`, these occur at each column's frequency."""
        draw, size = generator(rng), whole_number(size, "size", 0)
        missing = self.gap_frequencies[:, None] * gaps
        states = np.c_[self.probabilities * (1 - missing), missing]
        codes = np.array([draw.choice(len(p), size, p=p) for p in states], np.uint8)
        return spell_rows(codes.T, self.alphabet)

    def table(self) -> Table:
        """A row for each column."""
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
        arrays = {
            name: getattr(self, name) for name in ("probabilities", "columns", "gap_frequencies")
        }
        return (
            meta | alphabet_meta(self.alphabet),
            arrays | observed_arrays(self._observed),
        )

    @classmethod
    def _from_archive(cls, archive: Archive) -> Self:
        meta, arrays = archive.meta, archive.arrays
        profile = cls(
            arrays["probabilities"],
            meta["name"],
            archive.alphabet,
            meta["alt_name"],
            meta["sites"],
            meta.get("strand"),
        )
        return profile._amend(
            columns=archive.columns(len(profile)),
            gap_frequencies=as_counts(arrays["gap_frequencies"]).reshape(len(profile)),
            _width=meta["width"],
            _from_motif_file=bool(meta.get("from_motif_file")),
            _observed=read_observed(archive, profile.probabilities.shape),
        )


def _fitted_prior(counts: Floats) -> Dirichlet:
    """Bounded, or a few identical rows would rule out every other letter."""
    from seqdice.dice.priors.max_evidence import CountRows

    return Dirichlet(CountRows(counts).fitted_alpha(bounds=(0.2 / counts.shape[1], 100)))


def read_motifs(path: FilePath) -> list[Profile]:
    """The profiles in a motif file, with no pseudocounts added; or a saved one.

    The formats are those of MEME, JASPAR, HOMER, TRANSFAC, CIS-BP and HOCOMOCO.
    """
    if is_archive(path):
        return [load(path, Profile)]
    return [Profile(*motif)._amend(_from_motif_file=True) for motif in read_motif_file(path)]


def motif_text(profiles: Iterable[Profile], format: MotifFormat) -> bytes:
    motifs = [
        Motif(p.probabilities, p.name, p.alphabet, p.alt_name, p.sites, p.strand) for p in profiles
    ]
    writers: dict[str, Any] = {"meme": meme.text, "jaspar": jaspar.text}
    if format not in writers or not motifs:
        raise InputError('A motif file needs a profile or more, and the format "meme" or "jaspar".')
    return writers[format](motifs).encode(errors="surrogateescape")


def write_motifs(
    profiles: Profile | Iterable[Profile], path: FilePath, format: MotifFormat | None = None
) -> None:
    """With 15 digits. The format is JASPAR for a name in .jaspar or .pfm, and otherwise MEME."""
    format = format or SUFFIXES.get(content_suffix(path), "meme")
    text = motif_text([profiles] if isinstance(profiles, Profile) else profiles, format)
    write_file([text], path)
