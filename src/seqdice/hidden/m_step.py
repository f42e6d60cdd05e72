"""The M step that the hidden-variable models share: dice, from their expected counts."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import digamma

from seqdice.arrays import Floats
from seqdice.checks import non_negative
from seqdice.dice.evidence import log_evidence
from seqdice.errors import InputError

Method = Literal["point", "variational"]

PSEUDOCOUNT = 0.5


@dataclass(frozen=True)
class MStep:
    """Each row of a table is a die with the same `pseudocount` on every face."""

    method: Method
    pseudocount: float

    @classmethod
    def checked(cls, method: Method | None, pseudocount: float, chooses_size: bool) -> "MStep":
        """Only the variational free energy can compare models of different sizes."""
        method = method or ("variational" if chooses_size else "point")
        if method not in ("point", "variational") or (chooses_size and method == "point"):
            raise InputError(
                'method must be "point" or "variational", and "auto" needs the second.'
            )
        if not 1e-6 <= non_negative(pseudocount, "pseudocount") <= 1e9:
            raise InputError(f"The pseudocount must lie between 1e-6 and 1e9; got {pseudocount:g}.")
        return cls(method, float(pseudocount))

    @property
    def variational(self) -> "MStep":
        """The same prior, for a step whose free energy is minus a bound on the log evidence."""
        return MStep("variational", self.pseudocount)

    def mean(self, counts: Floats) -> Floats:
        after = counts + self.pseudocount
        return after / after.sum(axis=-1, keepdims=True)

    def log_evidence(self, counts: Floats) -> float:
        """Of all the dice together."""
        return float(log_evidence(np.array(self.pseudocount), counts).sum())

    def maximised(self, counts: Floats) -> tuple[Floats, float]:
        """The log probabilities for the next E step, and their cost in free energy.

        A point costs −c Σ ln(A p). Variational Bayes keeps the whole Dirichlet posterior, uses its
        mean of ln p, and costs its relative entropy to the prior (Beal, 2003).
        """
        if self.method == "point":
            logs = np.log(self.mean(counts))
            return logs, -self.pseudocount * float((logs + np.log(counts.shape[-1])).sum())
        after = counts + self.pseudocount
        logs = digamma(after) - digamma(after.sum(axis=-1, keepdims=True))
        return logs, float((counts * logs).sum()) - self.log_evidence(counts)
