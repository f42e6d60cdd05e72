"""Aligned sequences as codes, with their match columns."""

from __future__ import annotations  # so that help() shows the names of aliases

import re
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from seqdice.alphabet import DNA, PROTEIN, RNA, Alphabet, as_alphabet
from seqdice.arrays import Floats, frozen
from seqdice.checks import as_counts, non_negative
from seqdice.errors import InputError
from seqdice.io.formats.alignments import read_grid
from seqdice.io.formats.alignments.grid import GAPS, Characters
from seqdice.io.sequences.blocks import Codes, Coding
from seqdice.io.sequences.generated import Letters, letters_of
from seqdice.io.sequences.source import Sequences, Source
from seqdice.labels import in_order, labels_of
from seqdice.motifs.weights import identity_weights, position_weights
from seqdice.parallel import slices

Weighting = Literal["auto", "none", "position", "identity"] | ArrayLike

IDENTITY = 0.8
_INVALID = 255
_UPPER_CASE = 0xDF  # a mask
_RANGE = re.compile(r"/(\d{1,12})-(\d{1,12})$")


@dataclass(frozen=True, eq=False, repr=False)
class Alignment:
    """Aligned sequences, from `read_alignment`. Models are fitted to its *match* columns.

    Attributes
    ----------
    names : list of str
        Of the rows.
    codes : array of uint8, of shape (rows, aligned columns)
        A letter is its place in the alphabet of A letters, a gap A, an ambiguous letter A + 1.
    alphabet : Alphabet
        As it was given or guessed.
    kept : array of int
        The match columns, among those of `codes`.
    annotated : bool
        Whether the file chose them.
    inserts : array of int of shape (rows, aligned columns + 1), or None
        How many letters the file left unaligned before each column, and after the last.
    """

    names: list[str]
    codes: Codes
    alphabet: Alphabet
    kept: NDArray[np.intp]
    annotated: bool
    inserts: NDArray[np.int64] | None = None
    _origin: str = "the input"  # its name in a message

    def __repr__(self) -> str:
        return f"<Alignment: {self.summary()}>"

    def summary(self) -> str:
        """Its size, and how its match columns were chosen.

        Returns
        -------
        str
            One line.
        """
        how = "annotation" if self.annotated else "occupancy"
        columns = f"{len(self.columns):,} of {self.width:,} columns, by {how}"
        return f"{len(self.names):,} {self.alphabet} sequences; {columns}"

    @property
    def _gap(self) -> int:
        return self.alphabet.size

    @cached_property
    def _places(self) -> NDArray[np.intp]:
        """Where each column of `codes` and the end would be, with the inserts padded."""
        places = np.arange(self.codes.shape[1] + 1)
        return places if self.inserts is None else places + self.inserts.max(axis=0).cumsum()

    @property
    def width(self) -> int:
        """The number of columns, counting those of inserts."""
        return int(self._places[-1])

    @property
    def columns(self) -> NDArray[np.intp]:
        """The places of the match columns in that width, from 0."""
        return self._places[self.kept]

    @cached_property
    def matches(self) -> Codes:
        """The codes in the match columns, of shape (rows, match columns)."""
        if not len(self.kept):
            raise InputError(f"{self._origin}: no match column has letters. Try a lower occupancy.")
        return frozen(np.ascontiguousarray(self.codes[:, self.kept]))

    def sequences(self) -> list[Letters]:
        """The match columns as text.

        Returns
        -------
        list of Letters
            One for each row, with ``-`` for a gap, and N or X for an ambiguous letter.
        """
        return spell_rows(self.matches, self.alphabet)

    def row(self, name: str) -> int:
        """Find a sequence by its name.

        Parameters
        ----------
        name : str
            With or without its "/start-stop".

        Returns
        -------
        int
            The first row of that name, from 0.
        """
        if name in self.names:
            return self.names.index(name)
        if name in (bare := [_RANGE.sub("", full) for full in self.names]):
            return bare.index(name)
        raise InputError(f"No sequence is named {name!r}; the first is {self.names[0]!r}.")

    def residues(self, name: str) -> NDArray[np.intp]:
        """How many letters a sequence has up to each match column, that one included.

        Parameters
        ----------
        name : str
            As for `row`.

        Returns
        -------
        array of int, of shape (match columns,)
        """
        row = self.row(name)
        inserted = 0 if self.inserts is None else self.inserts[row, :-1]
        return np.cumsum((self.codes[row] != self._gap) + inserted)[self.kept]

    def first_residue(self, name: str) -> int:
        """The number of a sequence's first letter, going by the "/start-stop" in its name.

        Parameters
        ----------
        name : str
            As for `row`.

        Returns
        -------
        int
            That start, if the sequence or its row has that length, and otherwise 1. A strain such
            as A/Perth/16-2009 only looks like a range.
        """
        row = self.row(name)
        letters = np.count_nonzero(self.codes[row] != self._gap)
        letters += 0 if self.inserts is None else self.inserts[row].sum()
        if found := _RANGE.search(self.names[row]):
            start, stop = map(int, found.groups())
            if stop - start + 1 in (letters, self.width):
                return start
        return 1

    def by_occupancy(self, occupancy: float = 0.5) -> Alignment:
        """Choose the match columns by how full they are.

        Parameters
        ----------
        occupancy : float
            The least fraction of the rows that must have a letter, from 0 to 1.

        Returns
        -------
        Alignment
        """
        filled = (self.codes != self._gap).mean(axis=0)
        chosen = np.flatnonzero(filled >= non_negative(occupancy, "occupancy"))
        return replace(self, kept=chosen, annotated=False)

    def as_sites(self) -> Alignment:
        """Make every column a match column, unless the file marks some as flanks.

        Returns
        -------
        Alignment
            The rows as `SiteModel` reads them.
        """
        return self if self.annotated else self.by_occupancy(0)

    def focused(self, name: str) -> Alignment:
        """Drop the match columns in which one sequence has a gap.

        Parameters
        ----------
        name : str
            As for `row`.

        Returns
        -------
        Alignment
        """
        return replace(self, kept=self.kept[self.matches[self.row(name)] != self._gap])

    def counts(self, weights: Floats | None = None) -> Floats:
        """Count what each match column holds.

        Parameters
        ----------
        weights : array of shape (rows,), optional
            The default is 1 for each row.

        Returns
        -------
        array of shape (match columns, A + 2)
            Each letter, then gaps, then ambiguous letters.
        """
        states = self.alphabet.size + 2
        return np.array([np.bincount(column, weights, states) for column in self.matches.T], float)

    def weights(
        self, method: Weighting = "position", identity: float = IDENTITY, threads: int | None = None
    ) -> Floats:
        """A weight for each row, from the match columns, so that close relatives count less.

        Parameters
        ----------
        method : {"position", "identity", "auto", "none"} or array of shape (rows,)
            "position" is Henikoff and Henikoff's (1994), for each letter and with a mean of 1.
            "identity" is 1 / the rows that are like this one. "auto" is 1 for sites, which have no
            gaps, and by position for a family, in which half of the rows or more have one. Between
            the two it blends them, so that no one row tips it. An array is checked and returned.
        identity : float
            For "identity": the fraction of the columns, gaps included, in which like rows agree.
        threads
            As for `Sequences`.

        Returns
        -------
        array of shape (rows,)
        """
        if identity != IDENTITY and not (isinstance(method, str) and method == "identity"):
            raise InputError('identity applies only to the weights "identity".')
        if not isinstance(method, str):
            return self._given_weights(method)
        if method == "identity":
            return identity_weights(self.matches, identity, threads)
        if method == "auto":
            by_position = min(1, 2 * (self.matches == self._gap).any(axis=1).mean())
        elif method in ("position", "none"):
            by_position = method == "position"
        else:
            raise InputError(
                f'weights must be "auto", "none", "position" or "identity"; got {method!r}.'
            )
        if not by_position:
            return np.ones(len(self.names))
        return 1 - by_position + by_position * position_weights(self.matches, self.counts())

    def _given_weights(self, given: Any) -> Floats:
        weights = as_counts(given, len(self.names), "Sequence weights")
        # Labels that name no row are just the index of a filtered frame.
        if not set(self.names).isdisjoint(labels_of(given) or ()):
            weights = in_order(weights, given, self.names, "Sequence weights")
        if weights.ndim > 1 or not weights.any():
            raise InputError("Sequence weights are one number for each row, and not all 0.")
        return weights


def read_alignment(
    source: Source | Alignment, alphabet: str | Alphabet = "auto", occupancy: float | None = None
) -> Alignment:
    """Read aligned sequences, or sites of one length.

    Parameters
    ----------
    source : sequences
        A file in Stockholm, A2M, Clustal, PHYLIP or aligned FASTA, or with a site a line; or any
        other source that `Sequences` takes.
    alphabet : {"auto", "dna", "rna", "protein"} or Alphabet
        "auto" goes by the letters.
    occupancy : float, optional
        Take as match columns those in which this fraction of the rows have a letter. The default is
        the columns that the file marks, or else 0.5.

    Returns
    -------
    Alignment

    Examples
    --------
    >>> read_alignment([b"AC-U", b"AC.U", b"GCAU"]).weights("identity", 0.8)
    array([0.5, 0.5, 1. ])
    """
    given = None if alphabet == "auto" else alphabet
    if not isinstance(source, Alignment):
        source = _read(Sequences(source, given))
    elif given and not as_alphabet(given).reads_like(source.alphabet):
        raise InputError(f"The alignment was read as {source.alphabet}, not {as_alphabet(given)}.")
    return source if occupancy is None else source.by_occupancy(occupancy)


def _read(sequences: Sequences) -> Alignment:
    names, rows, is_match, inserts = read_grid(sequences)
    alphabet = sequences.known_alphabet or _guess_alphabet(rows)
    codes = frozen(_code_table(alphabet)[rows])
    if (codes == _INVALID).any():
        row, column = np.argwhere(codes == _INVALID)[0]
        cause = Coding(alphabet).not_a_letter(rows[row, column])
        raise InputError(f"{sequences.name}, {names[row]!r}, column {column + 1}: {cause}")
    if is_match is None:
        undecided = Alignment(
            names, codes, alphabet, kept=np.arange(0), annotated=False, _origin=sequences.name
        )
        return undecided.by_occupancy()
    kept = np.flatnonzero(is_match)
    return Alignment(
        names, codes, alphabet, kept, annotated=True, inserts=inserts, _origin=sequences.name
    )


def matched(
    source: Source | Alignment, alphabet: str | Alphabet, occupancy: float | None
) -> Alignment:
    """An alignment to fit a model to."""
    alignment = read_alignment(source, alphabet, occupancy)
    if not (alignment.matches < alignment.alphabet.size).any():
        raise InputError(
            f"{alignment._origin}: no match column has letters. Try a lower occupancy."
        )
    return alignment


def rows_for(source: Source | Alignment, alphabet: Alphabet, columns: Any, width: int) -> Codes:
    """Rows to score, cut to a model's `columns` of an alignment that was `width` wide."""
    alignment = read_alignment(source, alphabet)
    if alignment.codes.shape[1] == len(columns):
        return alignment.codes
    if alignment.annotated and len(alignment.columns) == len(columns):
        return alignment.matches
    if alignment.width == width and np.isin(columns, alignment._places[:-1]).all():
        return np.ascontiguousarray(alignment.codes[:, alignment._places.searchsorted(columns)])
    whole = f", or the {width:,} of its alignment" if width != len(columns) else ""
    raise InputError(
        f"{alignment._origin}: the sequences have {alignment.codes.shape[1]:,} columns, and the "
        f"model needs {len(columns):,}{whole}."
    )


def spell_rows(codes: Codes, alphabet: Alphabet) -> list[Letters]:
    symbols = alphabet.letters + ("-N" if alphabet.has_strands else "-X")
    characters = np.ascontiguousarray(np.frombuffer(symbols.encode(), np.uint8)[codes])
    rows = characters.view(f"S{codes.shape[1]}").ravel().astype(str)
    return list(map(letters_of(alphabet), rows.tolist()))


def _guess_alphabet(rows: Characters) -> Alphabet:
    counts = np.zeros(256, np.int64)
    for part in slices(rows.size, 1 << 20):  # since bincount widens what it is given
        counts += np.bincount(rows.ravel()[part] & _UPPER_CASE, minlength=256)
    if counts[list(b"ACGTUN")].sum() < 0.75 * counts[ord("A") : ord("Z") + 1].sum():
        return PROTEIN
    return RNA if counts[ord("U")] > counts[ord("T")] else DNA


def _code_table(alphabet: Alphabet) -> Codes:
    unknown = alphabet.ambiguous + alphabet.ambiguous.swapcase() + "*?"
    codes = dict.fromkeys(GAPS, alphabet.size) | dict.fromkeys(unknown, alphabet.size + 1)
    codes |= alphabet.codes
    return np.array([codes.get(chr(byte), _INVALID) for byte in range(256)], np.uint8)
