"""Maximum entropy under expectation constraints, by Newton's method on the dual."""

from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import entr, rel_entr

from seqdice.dice.checks import as_counts, as_finite
from seqdice.dice.evidence import Floats
from seqdice.em import posterior_of
from seqdice.errors import ConvergenceError, InputError
from seqdice.io.archive import Archive, write_archive
from seqdice.io.streams import FilePath
from seqdice.machine import require_memory

_MOST_STEPS = 500
_IMPOSSIBLE = "The constraints are impossible: no distribution meets them"


@dataclass(frozen=True, eq=False, repr=False)
class MaxEnt:
    """p ∝ base · exp(−features · multipliers). `relative_entropy` is to the base, normalised."""

    probabilities: Floats
    multipliers: Floats
    expectations: Floats
    relative_entropy: float
    iterations: int

    @property
    def entropy(self) -> float:
        return float(entr(self.probabilities).sum())

    def __repr__(self) -> str:
        shape = f"{len(self.probabilities):,} states, {len(self.multipliers):,} constraints"
        return f"<MaxEnt over {shape}: entropy {self.entropy:.6g}>"

    def save(self, path: FilePath) -> None:
        """Write an archive that `seqdice.load` reads."""
        write_archive(path, "MaxEnt", {}, vars(self))

    @classmethod
    def _from_archive(cls, archive: Archive) -> Self:
        *arrays, divergence, iterations = (archive.arrays[own.name] for own in fields(cls))
        p, multipliers, expectations = (as_finite(array, "Its arrays") for array in arrays)
        return cls(p, multipliers, expectations, float(divergence), int(iterations))


def maxent(
    features: Any,
    targets: ArrayLike,
    base: ArrayLike | None = None,
    penalty: ArrayLike | None = None,
) -> MaxEnt:
    """The distribution nearest to `base` under which each column of `features` has its target mean.

    With a `penalty`, one number or one for each constraint, the targets are soft: the result
    minimises KL(p ‖ base) + Σ penalty · (mean − target)² / 2.

    >>> maxent([1, 2, 3, 4, 5, 6], 4.5).probabilities.round(3)
    array([0.054, 0.079, 0.114, 0.165, 0.24 , 0.347])
    """
    shape = getattr(features, "shape", ())
    require_memory(56 * int(np.prod(shape, dtype=float)), f"A table of features of shape {shape}")
    table = as_finite(features.toarray() if hasattr(features, "toarray") else features, "Features")
    table, wanted = (
        table[:, None] if table.ndim == 1 else table,
        as_finite([targets], "Targets").ravel(),
    )
    weights = np.ones(len(table)) if base is None else as_counts(base, len(table), "The base")
    if table.shape[1:] != wanted.shape or weights.ndim > 1 or not weights.any():
        raise InputError(
            "Features need a row for each state and a column for each target, and a base needs "
            f"some weight; got the shape {table.shape} for {len(wanted)} targets."
        )
    weights, allowed = weights / weights.sum(), weights > 0
    misfits = table[allowed] - wanted
    if penalty is None:
        _check_ranges(table[allowed], wanted)
        spread = np.abs(misfits).max(axis=0)
        scale = 1 / np.where(np.ptp(misfits, axis=0) > 0, spread, np.inf)
    else:
        given = as_counts([penalty], what="The penalty").ravel()
        if len(given) not in (1, len(wanted)):
            raise InputError("The penalty is one number, or one for each constraint.")
        scale = np.sqrt(given)

    p = np.zeros(len(table))
    p[allowed], scaled, steps = _solve(
        misfits * scale, np.log(weights[allowed]), penalty is not None
    )
    return MaxEnt(p, scaled * scale, p @ table, float(rel_entr(p, weights).sum()), steps)


def _check_ranges(table: Floats, wanted: Floats) -> None:
    low, high, slack = table.min(axis=0), table.max(axis=0), 1e-14 * np.abs(wanted)
    if (outside := (wanted < low - slack) | (wanted > high + slack)).any():
        at = outside.argmax()
        raise InputError(
            f"{_IMPOSSIBLE}, since target {at} is {wanted[at]:.12g} and its feature runs from "
            f"{low[at]:.12g} to {high[at]:.12g}."
        )


def _solve(misfits: Floats, log_base: Floats, soft: bool) -> tuple[Floats, Floats, int]:
    """Minimise ln Σ base · exp(−misfits · λ), plus |λ|²/2 if `soft`, in independent directions."""
    centre = misfits.mean(axis=0)
    left, sizes, right = np.linalg.svd(misfits - centre, full_matrices=False)
    kept = sizes > 1e-11 * sizes[0]
    sizes, right = sizes[kept] / np.sqrt(len(misfits)), right[kept]
    unreachable = centre - right.T @ (right @ centre)  # the same under every distribution
    if not soft and np.abs(unreachable).max() > 1e-9:
        clashing = np.flatnonzero(np.abs(unreachable) > 1e-3 * np.abs(unreachable).max())
        raise InputError(f"{_IMPOSSIBLE}, since targets {clashing.tolist()} contradict each other.")
    whitened = left[:, kept] * np.sqrt(len(misfits)) + right @ centre / sizes
    p, point, steps = _newton(whitened, log_base, soft / sizes**2)
    return p, right.T @ (point / sizes) + soft * unreachable, steps


def _newton(misfits: Floats, log_base: Floats, ridge: Floats) -> tuple[Floats, Floats, int]:
    point, reach = np.zeros(len(ridge)), 10.0
    for steps in range(_MOST_STEPS):
        energies = misfits @ point
        log_sum, p = posterior_of(log_base - energies)
        mean, size = p @ misfits, np.abs(energies).max()
        gradient = ridge * point - mean
        if np.abs(gradient).max(initial=0) <= (1e-13 + 1e-15 * size) * np.abs(misfits).max(
            initial=1
        ):
            return p, point, steps
        if not ridge.any() and energies.min() > 1e-13 * size:  # so no mean of them can be 0
            raise InputError(f"{_IMPOSSIBLE} all at once, although each alone can be met.")
        centred = misfits - mean
        curvatures, axes = np.linalg.eigh((centred.T * p) @ centred + np.diag(ridge))
        move = -axes @ (gradient @ axes / curvatures.clip(1e-15 * curvatures[-1] + 1e-200))
        move *= min(1, reach / np.abs(centred @ move).max())
        for _ in range(60):
            log_p = log_base - energies - log_sum
            change = posterior_of(log_p - misfits @ move)[0] + ridge @ (move * (point + move / 2))
            if change <= gradient @ move / 10 + 1e-14 * (1 + size):
                break
            move /= 2
        point, reach = point + move, max(10, 4 * np.abs(centred @ move).max())
    raise ConvergenceError(
        f"Newton's method has not met the constraints after {_MOST_STEPS} steps. They may be just "
        "beyond what is possible; a penalty, or a smaller one, makes them softer."
    )
