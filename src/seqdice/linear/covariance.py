"""How uncertain estimates are: under equal variances, or by a sandwich of the residuals."""

import math
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, issparse, vstack
from scipy.special import stdtr, stdtrit

from seqdice.arrays import Floats
from seqdice.checks import fraction, whole_number
from seqdice.errors import InputError
from seqdice.io.archive import Archive, Contents
from seqdice.linear.estimator import Estimates, squared_norms
from seqdice.notes import note
from seqdice.parallel import slices

ErrorKind = Literal["classical", "HC0", "HC1", "HC2", "HC3"]
CLUSTERED = "clustered"

_NUMBERS_AT_ONCE = 1 << 22
_SINGULAR = 1e-10  # an eigenvalue, relative to the largest


def error_kind(errors: str, is_clustered: bool = False, has_ridge: bool = False) -> str:
    """One of `ErrorKind`, or CLUSTERED, from the user's options."""
    known = {kind.lower(): kind for kind in get_args(ErrorKind)}
    if (kind := known.get(str(errors).lower())) is None:
        raise InputError(f'errors must be "classical", or from "HC0" to "HC3"; got {errors!r}.')
    if is_clustered and kind not in ("classical", "HC1"):
        raise InputError(f"Clustered errors have the correction of HC1, and cannot be {kind}.")
    if has_ridge and (is_clustered or kind != "classical"):
        raise InputError("A ridge fit has no errors, robust or not. Leave out one of the two.")
    return CLUSTERED if is_clustered else kind


class Sandwich(NamedTuple):
    """A covariance of Qᵀy that rests on the residuals, in place of σ² times the identity."""

    kind: str
    matrix: Any  # an array or a sparse array
    clusters: int = 0
    blind: csr_array | None = None  # orthonormal whitened forms, of whose variance it knows nothing

    def is_blind_to(self, whitened: Any) -> NDArray[np.bool_]:
        if self.blind is None:
            return np.zeros(whitened.shape[0], bool)
        return np.asarray(
            squared_norms(whitened @ self.blind.T) > _SINGULAR * squared_norms(whitened)
        )

    def packed(self) -> Contents:
        """The rows of `blind` follow those of the matrix."""
        parts = [self.matrix] if self.blind is None else [self.matrix, self.blind]
        entries = csr_array(vstack(list(map(csr_array, parts)))).tocoo()
        arrays = {"sandwich": entries.data, "sandwich_places": np.array(entries.coords)}
        return {"errors": self.kind, "clusters": self.clusters}, arrays

    @classmethod
    def unpacked(cls, archive: Archive, like: Any) -> "Sandwich":
        """`like` is a whitened estimate of the fit."""
        rows, columns = archive.arrays["sandwich_places"]
        size = like.shape[1]
        both = csr_array(
            (archive.arrays["sandwich"].astype(float), (rows, columns)), (2 * size, size)
        )
        matrix = both[:size]
        clusters = whole_number(archive.meta["clusters"], "clusters", 0)
        kind = CLUSTERED if clusters else error_kind(archive.meta["errors"])
        return cls(kind, matrix if issparse(like) else matrix.toarray(), clusters, both[size:])


@dataclass(frozen=True, eq=False)
class Covariance:
    """Of a fit's estimates, from their whitened forms."""

    variance: float  # σ², or NaN if the estimates have no errors that would be true
    df_resid: int
    sandwich: Sandwich | None = None

    @property
    def df(self) -> int:
        """Of Student's t. Clusters tell no more of a variance than as many single rows would."""
        clusters = self.sandwich.clusters if self.sandwich else 0
        return min(self.df_resid, clusters - 1) if clusters else self.df_resid

    def matrix(self, whitened: Any) -> Floats:
        if self.sandwich is None:
            return self.variance * dense(whitened @ whitened.T)
        is_blind = self.sandwich.is_blind_to(whitened)
        matrix = dense(whitened @ self.sandwich.matrix @ whitened.T)
        return np.where(is_blind | is_blind[:, None], np.nan, matrix)

    @np.errstate(over="ignore", invalid="ignore")
    def stderr(self, whitened: Any) -> Floats:
        if self.sandwich is None:
            return math.sqrt(self.variance) * np.sqrt(squared_norms(whitened))
        variances = np.empty(whitened.shape[0])
        for part in slices(len(variances), max(1, _NUMBERS_AT_ONCE // whitened.shape[1])):
            variances[part] = ((whitened[part] @ self.sandwich.matrix) * whitened[part]).sum(axis=1)
            variances[part][self.sandwich.is_blind_to(whitened[part])] = np.nan
        return np.sqrt(np.maximum(variances, 0))

    def note_common_variance(self) -> None:
        """For a result that has the error of a new observation."""
        if self.sandwich is not None and not self.sandwich.clusters:
            note(
                "Robust errors cannot tell a new row's own variance, so its interval has the "
                "common one. If the scatter grows with x or y, fit with weights."
            )

    def quantile(self, level: float) -> float:
        """How many standard errors an interval of this level reaches on each side."""
        return float(stdtrit(self.df, (1 + fraction(level, "level")) / 2))

    def t(self, values: Floats, stderr: Floats) -> Floats:
        """NaN for an exact fit, where it would compare rounding error with zero."""
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.where(stderr > 0, values / stderr, np.nan)

    def p(self, t: Floats) -> Floats:
        """Two-sided."""
        return 2 * stdtr(self.df, -np.abs(t))

    def wald(self, estimates: Estimates) -> float:
        """F for the hypothesis that all of these are 0; NaN if their covariance is singular."""
        effects, basis = orthonormal(estimates)
        variances, axes = np.linalg.eigh(np.nan_to_num(self.matrix(basis)))
        if not len(effects) or not variances[0] > _SINGULAR * variances[-1]:
            return math.nan
        return float(np.mean((effects @ axes) ** 2 / variances))


def orthonormal(estimates: Estimates) -> tuple[Floats, Floats]:
    """The same hypothesis by functions whose whitened forms are orthonormal: values, and forms.

    The squares of those values add up to its sum of squares.
    """
    basis, triangle = np.linalg.qr(dense(estimates.whitened).T)
    return np.linalg.solve(triangle.T, estimates.values), basis.T


def dense(matrix: Any) -> Floats:
    return matrix if isinstance(matrix, np.ndarray) else np.asarray(matrix.toarray())
