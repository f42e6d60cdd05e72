"""From counts and a prior to probabilities, for a die and for a profile's columns alike."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal, get_args

from seqdice.arrays import Floats
from seqdice.checks import as_counts
from seqdice.dice.priors.dirichlet import Dirichlet
from seqdice.dice.priors.entropic import EntropicPrior
from seqdice.dice.priors.mixture import DirichletMixture
from seqdice.errors import InputError
from seqdice.io.archive import Archive
from seqdice.labels import same_labels

Prior = Dirichlet | DirichletMixture | EntropicPrior
Estimate = Literal["ml", "map", "mean"]


def check_choices(prior: object, estimate: object) -> None:
    if not isinstance(prior, Prior | None):
        raise InputError(
            f"prior must be a Dirichlet, a DirichletMixture or an EntropicPrior; got {prior!r}."
        )
    if estimate not in get_args(Estimate):
        raise InputError(f'estimate must be "ml", "map" or "mean"; got {estimate!r}.')


def fitting_faces(prior: Prior | None, faces: Iterable[str] | None) -> Prior | None:
    """`prior`, unless it came from pandas with labels that are not these faces, in order."""
    labels = getattr(prior, "_labels", None)
    if labels and faces is not None and not same_labels(labels, wanted := list(faces)):
        raise InputError(f"The prior's labels {labels[:20]} are not the faces {wanted[:20]}.")
    return prior


@dataclass(frozen=True, eq=False)
class Observed:
    counts: Floats
    prior: Prior

    def __post_init__(self) -> None:
        if (size := getattr(self.prior, "size", None)) not in (None, self.counts.shape[-1]):
            raise InputError(
                f"The prior has {size} faces, and the die has {self.counts.shape[-1]}."
            )

    @property
    def conjugate_prior(self) -> Dirichlet | DirichletMixture:
        if isinstance(self.prior, EntropicPrior):
            raise InputError('The entropic prior gives a MAP estimate only: use estimate="map".')
        return self.prior

    @property
    def posterior(self) -> Dirichlet | DirichletMixture:
        return self.conjugate_prior.posterior(self.counts)

    @property
    def log_evidence(self) -> float:
        if isinstance(self.prior, EntropicPrior):
            return math.nan
        return float(self.prior.log_evidence(self.counts).sum())

    def probabilities(self, estimate: Estimate) -> Floats:
        if estimate == "mean":
            return self.posterior.mean()
        if estimate == "map" and isinstance(self.prior, EntropicPrior):
            return self.prior.map_estimate(self.counts)
        if estimate == "map":
            return self.posterior.mode()
        if not (totals := self.counts.sum(axis=-1, keepdims=True)).all():
            where = f" in column {totals.argmin()}" * (self.counts.ndim > 1)
            raise InputError(f"There are no letters{where}, so no maximum-likelihood estimate.")
        return self.counts / totals


def observed_arrays(observed: Observed | None) -> dict[str, Any]:
    return {} if observed is None else {"counts": observed.counts} | observed.prior._to_archive()[1]


def read_observed(archive: Archive, shape: tuple[int, ...]) -> Observed | None:
    if "counts" not in archive.arrays:
        return None
    kinds: dict[str, Any] = {"alpha": Dirichlet, "alphas": DirichletMixture}
    kind = next((kinds[name] for name in kinds if name in archive.arrays), EntropicPrior)
    return Observed(as_counts(archive.arrays["counts"]).reshape(shape), kind._from_archive(archive))


def fitted(observed: Observed | None) -> Observed:
    if observed is None:
        raise InputError("These probabilities were given, not fitted, so they have no posterior.")
    return observed
