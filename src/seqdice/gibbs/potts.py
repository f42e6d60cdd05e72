"""Potts models: a field for each column and a coupling for each pair of columns."""

from dataclasses import asdict
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from seqdice._kernels.gibbs.spins import score_rows
from seqdice.alphabet import Alphabet, as_alphabet
from seqdice.arrays import Floats
from seqdice.checks import alphabet_for, as_finite, finite, is_numeric, non_negative, whole_number
from seqdice.errors import InputError
from seqdice.gibbs.enumeration import MOST_STATES, check_states, exact_states, marginals_of
from seqdice.gibbs.likelihoods import PairwiseFit, Sample, learn, pseudolikelihood
from seqdice.gibbs.sampling import Chains, LogPartition
from seqdice.immutable import Immutable
from seqdice.io.archive import Archive, Contents, Saveable, alphabet_meta
from seqdice.io.sequences.blocks import Codes
from seqdice.io.sequences.source import Source
from seqdice.labels import by_state, in_order, names_of, same_labels
from seqdice.machine import require_memory
from seqdice.motifs.alignment import Alignment, Weighting, matched, rows_for, spell_rows
from seqdice.numerics.lbfgs import MEMORY
from seqdice.parallel import Workers, slices
from seqdice.seeds import Rng, generator

Rows = Source | Alignment | ArrayLike
"""Aligned sequences, or an array of letter numbers."""


class Potts(Immutable, Saveable):
    """E(x) = −Σᵢ fields[i, xᵢ] − Σᵢ<ⱼ couplings[i, j, xᵢ, xⱼ], and p ∝ exp(−βE).

    `couplings` is symmetric, or given for i < j only. With one more state than the alphabet has
    letters, the last is the gap. After `fit`, `columns` are its columns in the alignment, from 0.

    >>> Potts.ising([0, 0], [[0, 1], [1, 0]]).energy([b"++", b"+-"])
    array([-1.,  1.])
    """

    def __init__(
        self, fields: ArrayLike, couplings: ArrayLike, alphabet: str | Alphabet | None = None
    ) -> None:
        self.fields, given = as_finite(fields, "Fields"), as_finite(couplings, "Couplings")
        length, size = len(self.fields), int(self.fields.shape[-1])
        if self.fields.ndim != 2 or given.shape != (length, length, size, size):
            raise InputError(
                "Fields need the shape (columns, states) and couplings (columns, columns, states, "
                f"states); got {self.fields.shape} and {given.shape}."
            )
        mirrored = given.transpose(1, 0, 3, 2)
        if not given[np.tril_indices(length)].any():
            given = given + mirrored
        elif not np.allclose(given, mirrored, 1e-12, 0) or np.einsum("iiab->iab", given).any():
            raise InputError(
                "couplings[i, j, a, b] must equal couplings[j, i, b, a], and be 0 for i = j."
            )
        letters = {5: 4, 21: 20}.get(size, size) if alphabet is None else as_alphabet(alphabet).size
        self.alphabet = alphabet_for(letters if size == letters + 1 else size, alphabet)
        states = list(self.alphabet.letters + "-")[:size]
        if (labels := names_of(fields)) and not same_labels(labels, states):
            raise InputError(f"Fields: the labels must be {states}, the order of the couplings.")
        self._table: Floats = np.ascontiguousarray(given.swapaxes(1, 2))
        self.columns, self._width = np.arange(length), length
        self.fitted: PairwiseFit | None = None

    @classmethod
    def ising(cls, fields: ArrayLike, couplings: ArrayLike) -> Self:
        """E = −Σ hᵢsᵢ − Σᵢ<ⱼ Jᵢⱼsᵢsⱼ, for spins of −1 and +1 that are written - and +."""
        spins = np.array([-1, 1])
        bonds, names = by_state(as_finite(couplings, "Couplings"), couplings, "Couplings")
        singles = as_finite(fields, "Fields")
        singles = in_order(singles, fields, names, "Fields") if names else singles
        pairs = np.multiply.outer(bonds, np.outer(spins, spins))
        return cls(np.multiply.outer(singles, spins), pairs, Alphabet("-+"))

    @classmethod
    def fit(
        cls,
        alignment: Source | Alignment,
        alphabet: str | Alphabet = "auto",
        *,
        penalty: float | None = None,
        weights: Weighting = "identity",
        identity: float = 0.8,
        occupancy: float | None = None,
        max_iterations: int = 1000,
        threads: int | None = None,
    ) -> "Potts":
        """By weighted pseudolikelihood, on the match columns. Ambiguous letters count as gaps.

        `penalty` multiplies the couplings' squares: by default 0.01 · (states − 1) · (columns − 1).
        """
        aligned = matched(alignment, alphabet, occupancy)
        rows, length = aligned.matches.clip(0, aligned.alphabet.size), len(aligned.columns)
        size = max(aligned.alphabet.size, int(rows.max()) + 1)
        if length < 2:
            raise InputError("Couplings need at least 2 match columns; there is 1.")
        parameters = length * (length - 1) // 2 * size**2
        require_memory(
            8 * (2 * MEMORY + 11) * parameters,
            f"Fitting {parameters:,} couplings of {length:,} columns",
        )
        penalty = (
            0.01 * (size - 1) * (length - 1)
            if penalty is None
            else non_negative(penalty, "penalty")
        )
        first, second = np.triu_indices(length, 1)
        sample = Sample(rows, aligned.weights(weights, identity, threads), size, (first, second))
        with Workers(threads) as workers:
            fields, table, fitted = learn(
                pseudolikelihood(sample, workers), sample, penalty, 1e-6, max_iterations
            )
        model = Potts(fields, table.swapaxes(1, 2), aligned.alphabet)
        return model._amend(columns=aligned.columns, fitted=fitted, _width=aligned.width)

    @property
    def couplings(self) -> Floats:
        return self._table.swapaxes(1, 2)

    def __len__(self) -> int:
        return len(self.fields)

    def __repr__(self) -> str:
        gap = " and the gap" * (self.fields.shape[1] > self.alphabet.size)
        return f"<Potts over {self.alphabet}{gap}, {len(self)} columns>"

    def _codes(self, rows: Any) -> Codes:
        size = self.fields.shape[1]
        if is_numeric(rows):
            codes = np.atleast_2d(as_finite(rows, "States"))
            if codes.shape[1:] != (len(self),) or not np.isin(codes, np.arange(size)).all():
                raise InputError(
                    f"States need rows of {len(self)} whole numbers from 0 to {size - 1}."
                )
            return codes.astype(np.uint8)
        letters = rows_for(rows, self.alphabet, self.columns, self._width).clip(
            0, self.alphabet.size
        )
        if (letters >= size).any():
            row, column = np.argwhere(letters >= size)[0] + 1
            raise InputError(
                f"Sequence {row}, column {column}: a gap or an ambiguous letter, "
                "and this model has no gap state."
            )
        return letters

    def energy(self, rows: Rows) -> Floats:
        """Of each aligned sequence, or of each row of letter numbers."""
        codes = self._codes(rows)
        scores = np.empty(len(codes))
        for part in slices(len(codes), 1 + (1 << 26) // len(self) ** 2):
            score_rows(self.fields, self._table, codes[part], scores[part])
        return -scores

    def mutation_effects(self, sequence: Rows) -> Floats:
        """E(mutant) − E(sequence), for each column and state. Above 0 is less probable."""
        if len(codes := self._codes(sequence)) != 1:
            raise InputError(f"Mutation effects are of one sequence; got {len(codes):,}.")
        places = np.arange(len(self))
        local = self.fields + self._table[places, codes[0]].sum(axis=0)
        return local[places, codes[0], None] - local

    def sample(
        self,
        size: int,
        rng: Rng = None,
        *,
        beta: float = 1.0,
        sweeps: int = 200,
        threads: int | None = None,
    ) -> list[str]:
        """Independent sequences from p ∝ exp(−βE): exact up to 4¹² states, and by chains beyond.

        Each Gibbs chain takes at least `sweeps`, and more if trial chains show that it needs them.
        Raises ConvergenceError where neither mixing nor annealing can be trusted.
        """
        beta, size = finite(beta, "beta"), whole_number(size, "size", 0)
        sweeps, draw = whole_number(sweeps, "sweeps", 1), generator(rng)
        with Workers(threads) as workers:
            if self.fields.shape[1] ** len(self) <= MOST_STATES:
                states = exact_states(beta * self.fields, beta * self._table, size, draw, workers)
            else:
                states = Chains(self.fields, self._table, beta, draw, workers).sample(size, sweeps)
        return spell_rows(states, self.alphabet)

    def log_partition(
        self,
        beta: float = 1.0,
        method: Literal["auto", "exact", "annealed", "mean_field"] = "auto",
        *,
        chains: int = 64,
        rng: Rng = 0,
        threads: int | None = None,
    ) -> LogPartition:
        """ln Z and its standard error. "auto" is exact up to 4¹² states, and annealed beyond."""
        beta, (length, size) = finite(beta, "beta"), self.fields.shape
        if method == "auto":
            method = "exact" if size**length <= MOST_STATES else "annealed"
        with Workers(threads) as workers:
            annealer = Chains(self.fields, self._table, beta, generator(rng), workers)
            if method == "mean_field":
                return annealer.mean_field()
            if method == "annealed":
                return annealer.log_partition(whole_number(chains, "chains", 16))
            if method != "exact":
                raise InputError(
                    f'method must be "exact", "annealed" or "mean_field"; got {method!r}.'
                )
            check_states(length, size, 'Use method="annealed".')
            exact = marginals_of(beta * self.fields, beta * self._table, workers)
        return LogPartition(exact.log_partition, 0.0, "exact")

    def contact_scores(self, corrected: bool = True) -> Floats:
        """The norm of each pair's couplings between letters, with rows and columns centred.

        The average-product correction (Dunn and others, 2008) takes off what its two columns would
        have with any partner.
        """
        size = self.alphabet.size
        centred = self._table[:, :size, :, :size] - self._table[:, :size, :, :size].mean(
            axis=1, keepdims=True
        )
        centred -= centred.mean(axis=3, keepdims=True)
        norms = np.sqrt(np.einsum("iajb,iajb->ij", centred, centred))
        norms = (norms + norms.T) / 2
        if corrected and norms.any():
            means = norms.sum(axis=1) / (len(self) - 1)
            norms -= np.outer(means, means) / means.mean()
            np.fill_diagonal(norms, 0)
        return norms

    def _to_archive(self) -> Contents:
        meta = {"width": self._width, "training": self.fitted and asdict(self.fitted)}
        pairs = self.couplings[np.triu_indices(len(self), 1)]
        return meta | alphabet_meta(self.alphabet), {
            "fields": self.fields,
            "pairs": pairs,
            "columns": self.columns,
        }

    @classmethod
    def _from_archive(cls, archive: Archive) -> Self:
        fields, pairs, meta = archive.arrays["fields"], archive.arrays["pairs"], archive.meta
        length, size = fields.shape
        pairs = pairs.reshape(length * (length - 1) // 2, size, size)
        couplings = np.zeros((length, length, size, size))
        couplings[np.triu_indices(length, 1)] = pairs
        model = cls(fields, couplings, archive.alphabet)
        fitted = archive.record("training", PairwiseFit)
        return model._amend(columns=archive.columns(length), fitted=fitted, _width=meta["width"])
