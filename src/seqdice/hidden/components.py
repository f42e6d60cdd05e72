"""The chains that a hidden label chooses among: checking them, and choosing how many there are."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple, TypeVar

import numpy as np

from seqdice.alphabet import Alphabet
from seqdice.checks import as_finite, finite, whole_number
from seqdice.errors import InputError
from seqdice.hidden.m_step import Method
from seqdice.markov.model import MarkovModel
from seqdice.markov.sequence_model import Chain, SequenceModel
from seqdice.numerics import em
from seqdice.table import Table
from seqdice.words import Words

Size = int | Literal["auto"]
Model = TypeVar("Model")

_MOST_WORDS = 4**10


class EMFit(NamedTuple):
    """How an `HMM` or a `MarkovMixture` was fitted.

    Attributes
    ----------
    method : {"point", "variational"}
        The kind of EM.
    convergence : Convergence
        The course of the free energy.
    bounds : Table or None
        After "auto": the lower `bound` on the log evidence at each `size` that was tried, in nats.
    gain : float or None
        For a given size above 1: that bound, less the log evidence of a single chain. Below 0, the
        groups may be noise.
    """

    method: Method
    convergence: em.Convergence
    bounds: Table | None = None
    gain: float | None = None

    def summary(self) -> str:
        """The report that the commands print.

        Returns
        -------
        str
            How EM ended, and how well the data support this number of components.
        """
        energy = self.convergence.trace[-1]
        lines = [f"EM ({self.method}): {self.convergence}; free energy {energy:.2f}"]
        if self.convergence.gave_up:
            lines.append("No structure was found, so every state is the same chain.")
        elif self.gain is not None and self.gain < 0:
            lines.append(
                f"One component is better supported, by {-self.gain:,.1f} nats of evidence: "
                "these groups may be noise, however sure the posteriors look."
            )
        if self.bounds is not None:
            lines.append(self.bounds.to_text(bound=".2f"))
            if self.bounds["bound"].argmax() == len(self.bounds) - 1:
                lines.append("The bound was still rising at the largest size tried.")
        return "\n".join(lines)


def fit_to_meta(fit: EMFit | None) -> dict[str, Any] | None:
    if fit is None:
        return None
    bounds = None if fit.bounds is None else fit.bounds["bound"].tolist()
    return fit._asdict() | {"convergence": em.to_meta(fit.convergence), "bounds": bounds}


def fit_from_meta(meta: dict[str, Any] | None) -> EMFit | None:
    if meta is None:
        return None
    bounds = None if meta["bounds"] is None else _by_size(as_finite(meta["bounds"], "bounds"))
    gain = None if meta.get("gain") is None else finite(meta["gain"], "gain")
    return EMFit(meta["method"], em.from_meta(meta["convergence"]), bounds, gain)


def words_for_order(order: int, alphabet: Alphabet, strand: str = "forward") -> Words:
    """The words whose counts give chains of this order."""
    return Words.checked(whole_number(order, "order", 0) + 1, alphabet, strand, _MOST_WORDS)


def best_size(
    fit_size: Callable[[int], tuple[Model, EMFit]], size: Size, most: int
) -> tuple[Model, EMFit]:
    """For "auto", grow until two sizes in a row have not raised the bound on the evidence."""
    if size != "auto":
        return fit_size(size)
    fits = []
    bounds = []
    for tried in range(1, most + 1):
        model, fit = fit_size(tried)
        fits.append((model, fit))
        bounds.append(-fit.convergence.trace[-1])
        if np.argmax(bounds) < tried - 2:
            break
    model, fit = fits[np.argmax(bounds)]
    return model, fit._replace(bounds=_by_size(bounds))


def _by_size(bounds: Any) -> Table:
    return Table(size=np.arange(len(bounds)) + 1, bound=bounds)


def as_markov_models(models: Any) -> tuple[MarkovModel, ...]:
    """A user's list of components, which must share an alphabet."""
    given = models if isinstance(models, list | tuple) else []
    if not given or not all(isinstance(model, SequenceModel) for model in given):
        raise InputError("Give a list of one or more MarkovModels.")
    checked = tuple(map(_as_markov_model, given))
    for model in checked:
        if not model.alphabet.reads_like(checked[0].alphabet):
            raise InputError(
                f"The models' alphabets differ: {checked[0].alphabet} and {model.alphabet}."
            )
    return checked


def _as_markov_model(model: SequenceModel) -> MarkovModel:
    if isinstance(model, MarkovModel):
        return model
    chain = Chain.of(model)
    return MarkovModel.from_orders(chain.tables, chain.alphabet)
