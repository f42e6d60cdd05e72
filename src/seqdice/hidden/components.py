"""What the hidden-variable models share: tables of dice that are learnt from expected counts."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, TypeVar

import numpy as np
from scipy.special import digamma

from seqdice.alphabet import Alphabet
from seqdice.arrays import Floats
from seqdice.checks import as_finite, finite, non_negative, whole_number
from seqdice.dice.evidence import log_evidence
from seqdice.errors import InputError
from seqdice.markov.model import MarkovModel
from seqdice.numerics.em import Convergence
from seqdice.table import Table
from seqdice.words import check_length

Method = Literal["point", "variational"]
Size = int | Literal["auto"]
Model = TypeVar("Model")

PSEUDOCOUNT = 0.5
_MOST_WORDS = 4**10


class EMFit(NamedTuple):
    """`bounds` has the evidence's lower bound at each size that "auto" tried.

    For a given size above 1, `gain` is that bound less the log evidence of a single chain.
    """

    method: Method
    convergence: Convergence
    bounds: Table | None = None
    gain: float | None = None

    def to_meta(self) -> dict[str, Any]:
        bounds = self.bounds and self.bounds["bound"].tolist()
        return self._asdict() | {"convergence": self.convergence.to_meta(), "bounds": bounds}

    @classmethod
    def from_meta(cls, meta: dict[str, Any] | None) -> "EMFit | None":
        if meta is None or (convergence := Convergence.from_meta(meta["convergence"])) is None:
            return None
        bounds = None if meta["bounds"] is None else _by_size(as_finite(meta["bounds"], "bounds"))
        gain = None if meta.get("gain") is None else finite(meta["gain"], "gain")
        return cls(meta["method"], convergence, bounds, gain)

    def summary(self) -> str:
        text = (
            f"EM ({self.method}): {self.convergence}; free energy {self.convergence.trace[-1]:.2f}"
        )
        if self.gain is not None and self.gain < 0:
            text += (
                f"\nOne component is better supported, by {-self.gain:,.1f} nats of evidence: "
                "these groups may be noise, however sure the posteriors look."
            )
        if self.bounds is None:
            return text
        rising = self.bounds["bound"].argmax() == len(self.bounds) - 1
        return (
            f"{text}\n{self.bounds.to_text(bound='.2f')}"
            + "\nThe bound was still rising at the largest size tried." * bool(rising)
        )


@dataclass(frozen=True)
class Learner:
    """Each row of a table is a die with the same `pseudocount` on every face."""

    method: Method
    pseudocount: float

    @classmethod
    def of(cls, method: Method | None, pseudocount: float, size: Size) -> "Learner":
        method = method or ("variational" if size == "auto" else "point")
        if method not in ("point", "variational") or (size, method) == ("auto", "point"):
            raise InputError(
                'method must be "point" or "variational", and "auto" needs the second.'
            )
        if not 1e-6 <= non_negative(pseudocount, "pseudocount") <= 1e9:
            raise InputError(f"The pseudocount must lie between 1e-6 and 1e9; got {pseudocount:g}.")
        return cls(method, float(pseudocount))

    @property
    def variational(self) -> "Learner":
        """The same prior, for a step whose free energy is minus a bound on the log evidence."""
        return Learner("variational", self.pseudocount)

    def mean(self, counts: Floats) -> Floats:
        after = counts + self.pseudocount
        return after / after.sum(axis=-1, keepdims=True)

    def maximised(self, counts: Floats) -> tuple[Floats, float]:
        """The M step: the log probabilities for the next E step, and their cost in free energy.

        A point costs −c Σ ln(A p). Variational Bayes keeps the whole Dirichlet posterior, uses its
        mean of ln p, and costs its relative entropy to the prior (Beal, 2003).
        """
        if self.method == "point":
            logs = np.log(self.mean(counts))
            return logs, -self.pseudocount * float((logs + np.log(counts.shape[-1])).sum())
        after = counts + self.pseudocount
        logs = digamma(after) - digamma(after.sum(axis=-1, keepdims=True))
        evidence = log_evidence(np.array(self.pseudocount), counts)
        return logs, float((counts * logs).sum() - evidence.sum())


def word_length(order: int, alphabet: Alphabet) -> int:
    return check_length(whole_number(order, "order", 0) + 1, alphabet, _MOST_WORDS)


def best_size(
    fit: Callable[[int], tuple[Model, EMFit]], size: Size, most: int
) -> tuple[Model, EMFit]:
    """For "auto", grow until two sizes in a row have not raised the bound on the evidence."""
    if size != "auto":
        return fit(size)
    fits, bounds = list[tuple[Model, EMFit]](), list[float]()
    while len(fits) < most and (not fits or len(fits) - np.argmax(bounds) <= 2):
        fits.append(fit(len(fits) + 1))
        bounds.append(-fits[-1][1].convergence.trace[-1])
    model, best = fits[np.argmax(bounds)]
    return model, best._replace(bounds=_by_size(bounds))


def _by_size(bounds: Any) -> Table:
    return Table(size=np.arange(len(bounds)) + 1, bound=bounds)


def checked_models(models: Any) -> tuple[MarkovModel, ...]:
    own = tuple(models) if isinstance(models, list | tuple) else ()
    if not own or not all(isinstance(model, MarkovModel) for model in own):
        raise InputError("Give a list of one or more MarkovModels.")
    for model in own:
        if not model.alphabet.reads_like(own[0].alphabet):
            raise InputError(
                f"The models' alphabets differ: {own[0].alphabet} and {model.alphabet}."
            )
    return own
