"""From counts and a prior to probabilities, for a die and for a profile's columns alike."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal, get_args

from seqdice.arrays import Floats
from seqdice.checks import as_counts
from seqdice.dice.priors.base import ConjugatePrior
from seqdice.dice.priors.dirichlet import Dirichlet
from seqdice.dice.priors.entropic import EntropicPrior
from seqdice.dice.priors.mixture import DirichletMixture
from seqdice.errors import InputError
from seqdice.io.archive import Archive
from seqdice.labels import same_labels

Prior = Dirichlet | DirichletMixture | EntropicPrior  # the one list of the kinds
Estimate = Literal["ml", "map", "mean"]


def check_choices(prior: object, estimate: object) -> None:
    if not isinstance(prior, Prior | None):
        names = [kind.__name__ for kind in get_args(Prior)]
        *others, last = (f"an {name}" if name[0] in "AEIOU" else f"a {name}" for name in names)
        raise InputError(f"prior must be {', '.join(others)} or {last}; got {prior!r}.")
    if estimate not in get_args(Estimate):
        raise InputError(f'estimate must be "ml", "map" or "mean"; got {estimate!r}.')


def default_estimate(prior: Prior | None) -> Estimate:
    """The posterior mean, unless the prior has none to give."""
    return "mean" if isinstance(prior, ConjugatePrior | None) else "map"


def fitting_faces(prior: Prior | None, faces: Iterable[str] | None) -> Prior | None:
    """`prior`, unless it came from pandas with labels that are not these faces, in order."""
    labels = prior._labels if prior else None
    if labels and faces is not None and not same_labels(labels, wanted := list(faces)):
        raise InputError(f"The prior's labels {labels[:20]} are not the faces {wanted[:20]}.")
    return prior


@dataclass(frozen=True, eq=False)
class Observed:
    """What a die or a profile was fitted to: counts of shape (..., faces), and the prior."""

    counts: Floats
    prior: Prior

    def __post_init__(self) -> None:
        faces = self.counts.shape[-1]
        if isinstance(self.prior, ConjugatePrior) and self.prior.size != faces:
            raise InputError(f"The prior has {self.prior.size} faces, and the die has {faces}.")

    @property
    def conjugate_prior(self) -> Any:
        """The prior, provided that it has a posterior in closed form."""
        if not isinstance(self.prior, ConjugatePrior):
            name = type(self.prior).__name__.removesuffix("Prior").lower()
            raise InputError(f'The {name} prior gives a MAP estimate only: use estimate="map".')
        return self.prior

    @property
    def posterior(self) -> Any:
        return self.conjugate_prior.posterior(self.counts)

    @property
    def log_evidence(self) -> float:
        """The sum over all rows of counts; NaN if the prior gives none."""
        if not isinstance(self.prior, ConjugatePrior):
            return math.nan
        return float(self.prior.log_evidence(self.counts).sum())

    def probabilities(self, estimate: Estimate) -> Floats:
        if estimate == "mean":
            return self.posterior.mean()
        if estimate == "map":
            if isinstance(self.prior, ConjugatePrior):
                return self.posterior.mode()
            return self.prior.map_estimate(self.counts)
        if not (totals := self.counts.sum(axis=-1, keepdims=True)).all():
            where = f" in column {totals.argmin()}" if self.counts.ndim > 1 else ""
            raise InputError(f"There are no letters{where}, so no maximum-likelihood estimate.")
        return self.counts / totals


def observed_arrays(observed: Observed | None) -> dict[str, Any]:
    """The counts and the prior's arrays, for the archive of a die or a profile."""
    return {} if observed is None else {"counts": observed.counts} | observed.prior._to_archive()[1]


def read_observed(archive: Archive, shape: tuple[int, ...]) -> Observed | None:
    """The inverse of `observed_arrays`, for counts of this shape."""
    if "counts" not in archive.arrays:
        return None
    for kind in get_args(Prior):
        if kind._archive_mark in archive.arrays:
            counts = as_counts(archive.arrays["counts"]).reshape(shape)
            return Observed(counts, kind._from_archive(archive))
    raise ValueError("it has counts and no prior")


def fitted(observed: Observed | None) -> Observed:
    """`observed`, provided that there was a fit."""
    if observed is None:
        raise InputError("These probabilities were given, not fitted, so they have no posterior.")
    return observed
