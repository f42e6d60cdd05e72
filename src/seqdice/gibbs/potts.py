"""Potts models: a field for each column and a coupling for each pair of columns."""

from __future__ import annotations  # so that help() shows the names of aliases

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
from seqdice.gibbs.likelihoods import PairwiseFit, WeightedRows, learn, pseudolikelihood
from seqdice.gibbs.sampling import Chains, LogPartition
from seqdice.immutable import Immutable
from seqdice.io.archive import Archive, Contents, Saveable, alphabet_meta
from seqdice.io.sequences.blocks import Codes
from seqdice.io.sequences.generated import Letters
from seqdice.io.sequences.source import Source
from seqdice.labels import by_state, in_order, names_of, same_labels
from seqdice.machine import require_memory
from seqdice.motifs.alignment import IDENTITY, Alignment, Weighting, matched, rows_for, spell_rows
from seqdice.numerics.lbfgs import MEMORY
from seqdice.parallel import Progress, Workers, slices
from seqdice.seeds import Rng, generator

Rows = Source | Alignment | ArrayLike
"""Aligned sequences, or an array of codes."""

_TOLERANCE = 1e-6
_BYTES_PER_COUPLING = 8 * (2 * MEMORY + 11)  # the history of L-BFGS, and the fit's other vectors


class Potts(Immutable, Saveable):
    """A distribution over aligned sequences, with a term for each column and each pair of columns.

    p ∝ exp(−βE), where E(x) = −Σᵢ fields[i, xᵢ] − Σᵢ<ⱼ couplings[i, j, xᵢ, xⱼ].

    Parameters
    ----------
    fields : array of shape (columns, states)
        The states are the letters in alphabet order. If there is one more, it is the gap.
    couplings : array of shape (columns, columns, states, states)
        Symmetric, or given for i < j only and 0 elsewhere.
    alphabet : str or Alphabet, optional
        By default DNA for 4 or 5 states, and protein for 20 or 21.

    Attributes
    ----------
    columns : array of shape (columns,)
        After `fit`, the model's columns in the alignment, from 0.
    fitted : PairwiseFit or None
        The report of the fit; None for a model that was given.

    Examples
    --------
    >>> Potts.ising([0, 0], [[0, 1], [1, 0]]).energy([b"++", b"+-"])
    array([-1.,  1.])
    """

    fitted: PairwiseFit | None

    def __init__(
        self, fields: ArrayLike, couplings: ArrayLike, alphabet: str | Alphabet | None = None
    ) -> None:
        self.fields = as_finite(fields, "Fields")
        given = as_finite(couplings, "Couplings")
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
            rule = "must equal couplings[j, i, b, a], and be 0 for i = j"
            raise InputError(f"couplings[i, j, a, b] {rule}.")
        has_gap = size in (5, 21) if alphabet is None else size == as_alphabet(alphabet).size + 1
        self.alphabet = alphabet_for(size - 1 if has_gap else size, alphabet)
        states = list(self.alphabet.letters + "-")[:size]
        if (labels := names_of(fields)) and not same_labels(labels, states):
            raise InputError(f"Fields: the labels must be {states}, the order of the couplings.")
        self._table: Floats = np.ascontiguousarray(given.swapaxes(1, 2))  # [i, a, j, b]
        self.columns = np.arange(length)
        self._width = length  # of the alignment, with its other columns
        self.fitted = None

    @classmethod
    def ising(cls, fields: ArrayLike, couplings: ArrayLike) -> Self:
        """The Ising model E = −Σ hᵢsᵢ − Σᵢ<ⱼ Jᵢⱼsᵢsⱼ, for spins of −1 and +1.

        Parameters
        ----------
        fields : array of shape (spins,)
            h.
        couplings : array of shape (spins, spins)
            J: symmetric with a diagonal of 0, or given for i < j only.

        Returns
        -------
        Potts
            Over the letters ``-`` and ``+``.
        """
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
        identity: float = IDENTITY,
        occupancy: float | None = None,
        max_iterations: int = 1000,
        threads: int | None = None,
        max_memory: int | None = None,
        progress: Progress | None = None,
    ) -> Potts:
        """Fit the match columns of an alignment by pseudolikelihood (Ekeberg and others, 2013).

        It minimises −Σ weight · Σᵢ ln P(xᵢ | the rest of its row) + λ Σh² + penalty · ΣJ², where λ
        is 0.01, or the penalty if that is less. Gaps, if there are any, are a state, and ambiguous
        letters count as gaps.

        Parameters
        ----------
        alignment : sequences or Alignment
            Anything that `read_alignment` takes.
        alphabet : str or Alphabet
            "auto" tells DNA, RNA and protein apart by their letters.
        penalty : float, optional
            By default 0.01 · (states − 1) · (columns − 1).
        weights : "identity", "position", "auto", "none" or array of shape (rows,)
            How much each row counts, as in `Alignment.weights`.
        identity : float
            For the weights "identity": the fraction of columns in which two rows must agree to
            share their weight.
        occupancy : float, optional
            Take the columns in which at least this fraction of the rows have a letter, and not
            the file's match columns.
        max_iterations : int
            The most steps of L-BFGS.
        threads
            As for `Sequences`.
        max_memory : int, optional
            In bytes. A fit takes about 90 × (columns × states)², and is refused at once if that is
            more than this, or than the process may use.
        progress : callable, optional
            Called after each step with the steps so far, and `max_iterations`.

        Returns
        -------
        Potts

        Raises
        ------
        ConvergenceError
            If the steps run out.
        """
        aligned = matched(alignment, alphabet, occupancy)
        rows = aligned.matches.clip(0, aligned.alphabet.size)  # ambiguous letters become gaps
        length, size = rows.shape[1], max(aligned.alphabet.size, int(rows.max()) + 1)
        if length < 2:
            raise InputError("Couplings need at least 2 match columns; there is 1.")
        couplings = length * (length - 1) // 2 * size**2
        job = f"Fitting {couplings:,} couplings of {length:,} columns"
        require_memory(_BYTES_PER_COUPLING * couplings, job, max_memory)
        usual_penalty = 0.01 * (size - 1) * (length - 1)
        penalty = usual_penalty if penalty is None else non_negative(penalty, "penalty")
        first, second = np.triu_indices(length, 1)
        sample = WeightedRows(
            rows, aligned.weights(weights, identity, threads), size, (first, second)
        )
        with Workers(threads) as workers:
            loss = pseudolikelihood(sample, workers)
            fields, table, fitted = learn(
                loss, sample, penalty, _TOLERANCE, max_iterations, progress
            )
        model = Potts(fields, table.swapaxes(1, 2), aligned.alphabet)
        return model._amend(columns=aligned.columns, fitted=fitted, _width=aligned.width)

    @property
    def couplings(self) -> Floats:
        """The couplings, symmetric and of shape (columns, columns, states, states)."""
        return self._table.swapaxes(1, 2)

    def __len__(self) -> int:
        return len(self.fields)

    def __repr__(self) -> str:
        gap = " and the gap" if self.fields.shape[1] > self.alphabet.size else ""
        return f"<Potts over {self.alphabet}{gap}, {len(self)} columns>"

    def _codes(self, rows: Any) -> Codes:
        """The state in each of the model's columns, for each of `rows`."""
        length, size = self.fields.shape
        if is_numeric(rows):
            given = np.atleast_2d(as_finite(rows, "States"))
            if given.shape[1:] != (length,) or not np.isin(given, np.arange(size)).all():
                wanted = f"{length} whole numbers from 0 to {size - 1}"
                raise InputError(f"States need rows of {wanted}.")
            return given.astype(np.uint8)
        codes = rows_for(rows, self.alphabet, self.columns, self._width).clip(0, self.alphabet.size)
        if (codes >= size).any():
            row, column = np.argwhere(codes >= size)[0] + 1
            raise InputError(
                f"Sequence {row}, column {column}: a gap or an ambiguous letter, "
                "and this model has no gap state."
            )
        return codes

    def energy(self, rows: Rows) -> Floats:
        """The energy E of each aligned sequence. Lower is more probable.

        Parameters
        ----------
        rows : sequences, Alignment or array of shape (rows, columns)
            Aligned sequences, as wide as the model or as its alignment; or the numbers of states.

        Returns
        -------
        array of shape (rows,)
        """
        codes = self._codes(rows)
        scores = np.empty(len(codes))
        for batch in slices(len(codes), 1 + (1 << 26) // len(self) ** 2):  # Ctrl-C gets a turn
            score_rows(self.fields, self._table, codes[batch], scores[batch])
        return -scores

    def mutation_effects(self, sequence: Rows) -> Floats:
        """The change in energy from each substitution in one sequence.

        Parameters
        ----------
        sequence : sequences, Alignment or array of shape (columns,)
            One row, in any form that `energy` takes.

        Returns
        -------
        array of shape (columns, states)
            E(mutant) − E(sequence). Above 0 is less probable, and its own letters have 0.
        """
        if len(codes := self._codes(sequence)) != 1:
            raise InputError(f"Mutation effects are of one sequence; got {len(codes):,}.")
        places = np.arange(len(self))
        local = self.fields + self._table[places, codes[0]].sum(axis=0)  # the score, given the rest
        return local[places, codes[0], None] - local

    def sample(
        self,
        size: int,
        rng: Rng = None,
        *,
        beta: float = 1.0,
        sweeps: int = 200,
        threads: int | None = None,
        progress: Progress | None = None,
    ) -> list[Letters]:
        """Independent sequences from p ∝ exp(−βE): exact up to 4¹² states, and by chains beyond.

        Parameters
        ----------
        size : int
            How many sequences.
        rng : int or numpy.random.Generator, optional
            A seed, or a generator to draw from.
        beta : float
            The inverse temperature β. A fitted model describes its alignment at 1.
        sweeps : int
            The least number of passes over the columns for each Gibbs chain. It is raised if
            trial chains show that they need more.
        threads
            As for `Sequences`.
        progress : callable, optional
            Called with the sweeps so far, of all chains together, and None, since the total is not
            known. Exact sampling does not call it.

        Returns
        -------
        list of Letters
            With ``-`` for a gap.

        Raises
        ------
        ConvergenceError
            If neither mixing nor annealing can be trusted.
        """
        beta = finite(beta, "beta")
        size = whole_number(size, "size", 0)
        sweeps = whole_number(sweeps, "sweeps", 1)
        draw = generator(rng)
        with Workers(threads) as workers:
            if self.fields.shape[1] ** len(self) <= MOST_STATES:
                states = exact_states(beta * self.fields, beta * self._table, size, draw, workers)
            else:
                chains = Chains(self.fields, self._table, beta, draw, workers, progress)
                states = chains.sample(size, sweeps)
        return spell_rows(states, self.alphabet)

    def log_partition(
        self,
        beta: float = 1.0,
        method: Literal["auto", "exact", "annealed", "mean_field"] = "auto",
        *,
        chains: int = 64,
        rng: Rng = 0,
        threads: int | None = None,
        progress: Progress | None = None,
    ) -> LogPartition:
        """ln Z = ln Σ exp(−βE) over all sequences, with its standard error.

        Parameters
        ----------
        beta : float
            The inverse temperature β.
        method : "auto", "exact", "annealed" or "mean_field"
            "exact" sums up to 4¹² states. "annealed" is annealed importance sampling (Neal, 2001).
            "mean_field" is a lower bound. "auto" is exact where it can be, and otherwise annealed.
        chains : int
            How many chains to anneal; at least 16.
        rng : int or numpy.random.Generator, optional
            A seed, or a generator to draw from.
        threads
            As for `Sequences`.
        progress : callable, optional
            As for `sample`. The exact sum does not call it.

        Returns
        -------
        LogPartition

        Raises
        ------
        ConvergenceError
            If annealing does not settle, or falls below the mean-field bound.
        """
        beta = finite(beta, "beta")
        length, size = self.fields.shape
        if method == "auto":
            method = "exact" if size**length <= MOST_STATES else "annealed"
        with Workers(threads) as workers:
            annealer = Chains(self.fields, self._table, beta, generator(rng), workers, progress)
            if method == "mean_field":
                return annealer.mean_field()
            if method == "annealed":
                return annealer.log_partition(whole_number(chains, "chains", 16))
            if method == "exact":
                check_states(length, size, 'Use method="annealed".')
                exact = marginals_of(beta * self.fields, beta * self._table, workers)
                return LogPartition(exact.log_partition, 0.0, "exact")
        raise InputError(f'method must be "exact", "annealed" or "mean_field"; got {method!r}.')

    def contact_scores(self, corrected: bool = True) -> Floats:
        """How strongly each pair of columns is coupled. High scores predict contacts.

        A score is the Frobenius norm of the pair's couplings between letters, without the gap,
        after their rows and columns have been centred.

        Parameters
        ----------
        corrected : bool
            Take off what the two columns would have with any partner: the average-product
            correction (Dunn and others, 2008).

        Returns
        -------
        array of shape (columns, columns)
            Symmetric, with 0 on the diagonal.
        """
        of_letters = self._table[:, : self.alphabet.size, :, : self.alphabet.size]
        centred = of_letters - of_letters.mean(axis=1, keepdims=True)
        centred -= centred.mean(axis=3, keepdims=True)
        norms = np.sqrt(np.einsum("iajb,iajb->ij", centred, centred))
        norms = (norms + norms.T) / 2  # the two differ by rounding
        if corrected and norms.any():
            means = norms.sum(axis=1) / (len(self) - 1)
            norms -= np.outer(means, means) / means.mean()
            np.fill_diagonal(norms, 0)
        return norms

    def _to_archive(self) -> Contents:
        meta = {"width": self._width, "training": asdict(self.fitted) if self.fitted else None}
        pairs = self.couplings[np.triu_indices(len(self), 1)]
        arrays = {"fields": self.fields, "pairs": pairs, "columns": self.columns}
        return meta | alphabet_meta(self.alphabet), arrays

    @classmethod
    def _from_archive(cls, archive: Archive) -> Self:
        fields = archive.arrays["fields"]
        length, size = fields.shape
        pairs = archive.arrays["pairs"].reshape(length * (length - 1) // 2, size, size)
        couplings = np.zeros((length, length, size, size))
        couplings[np.triu_indices(length, 1)] = pairs
        model = cls(fields, couplings, archive.alphabet)
        model._amend(fitted=archive.fields("training", PairwiseFit))
        return model._amend(columns=archive.columns(length), _width=archive.meta["width"])
