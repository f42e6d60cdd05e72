"""What a model must offer to be scored, sampled or used as a background."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol, runtime_checkable

import numpy as np

from seqdice.alphabet import Alphabet
from seqdice.arrays import Floats
from seqdice.checks import as_probabilities
from seqdice.errors import InputError
from seqdice.immutable import Immutable


@runtime_checkable
class SequenceModel(Protocol):
    """A model that gives the probability of a letter from a bounded number of letters before it.

    `MarkovModel` is one, and so is a `Die` of letters. Any object with these two members can be
    scored, sampled, made a state of an `HMM`, or be the background of a scan.

    Examples
    --------
    >>> from seqdice import Alphabet, sample_records
    >>> class Heads:
    ...     alphabet = Alphabet("HT")
    ...     def transitions_by_order(self, stationary=False, *, threads=None):
    ...         return [[[1, 0]]]
    >>> list(sample_records(Heads(), 3))
    [Record(name='sample1', sequence='HHH')]
    """

    @property
    def alphabet(self) -> Alphabet | None:
        """The letters, in the order of the tables' columns."""

    def transitions_by_order(
        self, stationary: bool = False, *, threads: int | None = None
    ) -> list[Floats]:
        """P(letter | context) for contexts of 0, 1, 2, ... letters, up to the model's order.

        The lower orders serve for the first letters of a run.

        Parameters
        ----------
        stationary : bool
            Whether the lower orders must be those of the chain's long run, as samples and p-values
            need. Otherwise they may be the model's own best guesses.
        threads
            As for `Sequences`.

        Returns
        -------
        list of arrays
            The one for order m has the shape (A**m, A), with its contexts in alphabet order.
        """


class Chain(NamedTuple):
    """What a `SequenceModel` gave, checked so that a kernel can trust it."""

    alphabet: Alphabet
    tables: list[Floats]

    @classmethod
    def of(cls, model: Any, stationary: bool = False, threads: int | None = None) -> "Chain":
        if not isinstance(model, SequenceModel):
            raise InputError(
                f"Pass MarkovModels, dice of letters or other SequenceModels; got {model!r}."
            )
        tables = model.transitions_by_order(stationary, threads=threads)
        if model.alphabet is None:
            raise InputError("For sequences, a model needs alphabet=sd.Alphabet(letters).")
        if not isinstance(model, Immutable):  # ours are sound, and may be large
            tables = checked_tables(tables, model.alphabet)
        return cls(model.alphabet, tables)

    @property
    def order(self) -> int:
        return len(self.tables) - 1

    def log_table(self) -> Floats:
        """ln P(last letter | the others), in the slot of each word of 0 to order + 1 letters."""
        with np.errstate(divide="ignore"):
            return np.log(np.concatenate([[1.0], *map(np.ravel, self.tables)]))


def checked_tables(given: Sequence[Any], alphabet: Alphabet) -> list[Floats]:
    size = alphabet.size
    tables = [as_probabilities(table, size, "Transitions") for table in given]
    shapes = [table.shape for table in tables]
    if not tables or shapes != [(size**order, size) for order in range(len(tables))]:
        raise InputError(
            f"Transitions by order have the shapes (1, {size}), ({size}, {size}) and so on; "
            f"got {shapes}."
        )
    return tables
