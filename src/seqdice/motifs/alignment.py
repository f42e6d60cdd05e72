"""Aligned sequences as codes, with their match columns and sequence weights."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from seqdice import _kernels
from seqdice.alphabet import DNA, PROTEIN, RNA, Alphabet, as_alphabet
from seqdice.arrays import Floats, frozen
from seqdice.checks import as_counts, non_negative
from seqdice.errors import InputError
from seqdice.io.formats.alignments import read_grid
from seqdice.io.formats.alignments.grid import GAPS, Characters
from seqdice.io.sequences.blocks import Codes, Coding
from seqdice.io.sequences.by_function import describe
from seqdice.io.sequences.source import Source
from seqdice.labels import in_order, labels_of
from seqdice.parallel import Workers, slices

Weighting = Literal["auto", "none", "position", "identity"] | ArrayLike

IDENTITY = 0.8
_INVALID = 255
_RANGE = re.compile(r"/(\d{1,12})-(\d{1,12})$")


@dataclass(frozen=True, eq=False, repr=False)
class Alignment:
    """`codes` has a row for each of `names`. A gap is A, and an ambiguous letter A + 1.

    `kept` are its match columns, and `annotated` says whether the file chose them. `inserts` counts
    the letters before each column, and after the last, that the file left unaligned.
    """

    names: list[str]
    codes: Codes
    alphabet: Alphabet
    kept: NDArray[np.intp]
    annotated: bool
    inserts: NDArray[np.int64] | None = None

    def __repr__(self) -> str:
        return f"<Alignment: {self.summary()}>"

    def summary(self) -> str:
        rows, how = len(self.names), "annotation" if self.annotated else "occupancy"
        columns = f"{len(self.columns):,} of {self.width:,} columns, by {how}"
        return f"{rows:,} {self.alphabet} sequences; {columns}"

    @cached_property
    def _places(self) -> NDArray[np.intp]:
        places = np.arange(self.codes.shape[1] + 1)
        return places if self.inserts is None else places + self.inserts.max(axis=0).cumsum()

    @property
    def width(self) -> int:
        """With the insert columns."""
        return int(self._places[-1])

    @property
    def columns(self) -> NDArray[np.intp]:
        """The match columns' places in that width, from 0."""
        return self._places[self.kept]

    @cached_property
    def matches(self) -> Codes:
        return frozen(np.ascontiguousarray(self.codes[:, self.kept]))

    def residues(self, name: str) -> NDArray[np.intp]:
        """How many letters the named sequence has up to each match column, that one included."""
        row = self.row(name)
        inserted = 0 if self.inserts is None else self.inserts[row, :-1]
        return np.cumsum((self.codes[row] != self.alphabet.size) + inserted)[self.kept]

    def first_residue(self, name: str) -> int:
        """The start of the name's "/start-stop", if the sequence or its row is so long; else 1.

        A strain such as A/Perth/16-2009 only looks like a range.
        """
        row = self.row(name)
        letters = np.count_nonzero(self.codes[row] != self.alphabet.size)
        letters += 0 if self.inserts is None else self.inserts[row].sum()
        found = _RANGE.search(self.names[row])
        fits = found and int(found[2]) - int(found[1]) + 1 in (letters, self.width)
        return int(found[1]) if found and fits else 1

    def by_occupancy(self, occupancy: float = 0.5) -> "Alignment":
        """With the columns in which at least this share of the rows have a letter as matches."""
        filled = (self.codes != self.alphabet.size).mean(axis=0)
        chosen = np.flatnonzero(filled >= non_negative(occupancy, "occupancy"))
        return replace(self, kept=chosen, annotated=False)

    def focused(self, name: str) -> "Alignment":
        """Without the match columns in which the named sequence has a gap."""
        filled = self.matches[self.row(name)] != self.alphabet.size
        return replace(self, kept=self.kept[filled])

    def row(self, name: str) -> int:
        """The first row of this name, with or without its "/start-stop"."""
        for names in (self.names, [_RANGE.sub("", own) for own in self.names]):
            if name in names:
                return names.index(name)
        raise InputError(f"No sequence is named {name!r}; the first is {self.names[0]!r}.")

    def counts(self, weights: Floats | None = None) -> Floats:
        """For each match column: of each letter, of gaps, and of ambiguous letters."""
        states = self.alphabet.size + 2
        return np.array([np.bincount(own, weights, states) for own in self.matches.T], float)

    def weights(
        self, method: Weighting = "position", identity: float = IDENTITY, threads: int | None = None
    ) -> Floats:
        """A weight for each row, from the match columns.

        "position" is Henikoff and Henikoff's (1994), for each letter and with a mean of 1.
        "identity" is 1 / the rows that agree with it in that share of the columns, gaps included.
        "auto" is 1 for sites, which have no gaps, and by position for a family, in which half of
        the rows or more have one. Between the two it blends them, so that no one row tips it.
        """
        if identity != IDENTITY and not (isinstance(method, str) and method == "identity"):
            raise InputError('identity applies only to the weights "identity".')
        if not isinstance(method, str):
            given = as_counts(method, len(self.names), "Sequence weights")
            if {*self.names} & {
                *(labels_of(method) or ())
            }:  # and not just a filtered frame's index
                given = in_order(given, method, self.names, "Sequence weights")
            if given.ndim > 1 or not given.any():
                raise InputError("Sequence weights are one number for each row, and not all 0.")
            return given
        if method == "none":
            return np.ones(len(self.names))
        if method == "position":
            return self._position_weights()
        if method == "auto":
            gapped = (self.matches == self.alphabet.size).any(axis=1).mean()
            share = min(1, 2 * gapped)
            return 1 - share + share * self._position_weights() if share else self.weights("none")
        if method == "identity":
            return self._identity_weights(non_negative(identity, "identity"), threads)
        raise InputError(
            f'weights must be "auto", "none", "position" or "identity"; got {method!r}.'
        )

    def _position_weights(self) -> Floats:
        size, counts, matches = self.alphabet.size, self.counts(), self.matches
        counts[:, size:] = 0
        shared_by = counts * np.count_nonzero(counts, axis=1, keepdims=True)
        shares = np.divide(1, shared_by, np.zeros_like(counts), where=counts > 0)
        weights = sum(map(np.take, shares, matches.T)) / (matches < size).sum(axis=1).clip(1)
        return weights / weights.mean() if weights.any() else weights + 1

    def _identity_weights(self, identity: float, threads: int | None) -> Floats:
        if identity > 1:
            raise InputError(f"identity is a share of the columns, at most 1; got {identity:g}.")
        matches = self.matches
        width = matches.shape[1]
        padded = np.pad(matches, [(0, 0), (0, -width % 64)])
        keys = padded.view(f"V{padded.shape[1]}").ravel()
        _, first, places, copies = np.unique(keys, True, True, True)
        rows, neighbours = padded[first], np.empty(len(first), np.int64)
        allowed = int((1 - identity) * width + 1e-9)

        def count(part: slice) -> None:
            _kernels.identity.count_neighbours(rows[part], rows, copies, allowed, neighbours[part])

        with Workers(threads) as workers:
            workers.run(count, slices(len(rows), 1 + (1 << 28) // rows.size))
        return 1 / neighbours[places]


def read_alignment(source: Source | Alignment, alphabet: str | Alphabet = "auto") -> Alignment:
    """Stockholm, A2M, Clustal, PHYLIP, aligned FASTA, a site a line; or sequences in memory.

    The match columns are those that the file marks, or else those at least half filled.

    >>> read_alignment([b"AC-U", b"AC.U", b"GCAU"]).weights("identity", 0.8)
    array([0.5, 0.5, 1. ])
    """
    known = None if alphabet == "auto" else as_alphabet(alphabet)
    if isinstance(source, Alignment):
        if known and not known.reads_like(source.alphabet):
            raise InputError(f"The alignment was read as {source.alphabet}, not {known}.")
        return source
    names, rows, match, inserts = read_grid(
        source, known.letters + known.ambiguous if known else ""
    )
    chosen = known or _guess_alphabet(rows)
    codes = frozen(_code_table(chosen)[rows])
    if (codes == _INVALID).any():
        row, column = np.argwhere(codes == _INVALID)[0]
        cause = Coding(chosen, False, 0).not_a_letter(rows[row, column])
        raise InputError(f"{describe(source)}, {names[row]!r}, column {column + 1}: {cause}")
    if match is None:
        return Alignment(names, codes, chosen, np.arange(0), False).by_occupancy()
    return Alignment(names, codes, chosen, np.flatnonzero(match), True, inserts)


def matched(
    source: Source | Alignment, alphabet: str | Alphabet, occupancy: float | None
) -> Alignment:
    """An alignment to fit a model to."""
    alignment = read_alignment(source, alphabet)
    if occupancy is not None:
        alignment = alignment.by_occupancy(occupancy)
    if not (alignment.matches < alignment.alphabet.size).any():
        raise InputError(f"{describe(source)}: no match column has letters. Try a lower occupancy.")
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
    whole = f", or the {width:,} of its alignment" * (width != len(columns))
    raise InputError(
        f"{describe(source)}: the sequences have {alignment.codes.shape[1]:,} columns, and the "
        f"model needs {len(columns):,}{whole}."
    )


def spell_rows(codes: Codes, alphabet: Alphabet) -> list[str]:
    symbols = np.frombuffer(
        (alphabet.letters + ("-N" if alphabet.has_strands else "-X")).encode(), np.uint8
    )
    return (
        np.ascontiguousarray(symbols[codes]).view(f"S{codes.shape[1]}").ravel().astype(str).tolist()
    )


def _guess_alphabet(rows: Characters) -> Alphabet:
    parts = (rows.ravel()[part] & 0xDF for part in slices(rows.size, 1 << 20))  # in upper case
    counts = np.sum([np.bincount(part, minlength=256) for part in parts], axis=0)[65:91]
    seen = {chr(ord("A") + place): count for place, count in enumerate(counts)}
    if sum(seen[letter] for letter in "ACGTUN") < 0.75 * counts.sum():
        return PROTEIN
    return RNA if seen["U"] > seen["T"] else DNA


def _code_table(alphabet: Alphabet) -> Codes:
    unknown = alphabet.ambiguous + alphabet.ambiguous.swapcase() + "*?"
    codes = dict.fromkeys(GAPS, alphabet.size) | dict.fromkeys(unknown, alphabet.size + 1)
    codes |= alphabet.codes
    return np.array([codes.get(chr(byte), _INVALID) for byte in range(256)], np.uint8)
