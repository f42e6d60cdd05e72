"""Maximum entropy under expectation constraints, by Newton's method on the dual."""

from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.linalg import qr
from scipy.special import entr, rel_entr

from seqdice.arrays import Floats
from seqdice.checks import as_counts, as_finite
from seqdice.errors import ConvergenceError, InputError
from seqdice.immutable import Immutable
from seqdice.io.archive import Archive, Contents, Saveable
from seqdice.labels import in_order, labels_of, require_same_rows
from seqdice.machine import require_memory
from seqdice.numerics.em import posterior_of

_MOST_STEPS = 1000
_IMPOSSIBLE = "The constraints are impossible: no distribution meets them"


@dataclass(eq=False, repr=False)
class MaxEnt(Immutable, Saveable):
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

    def _to_archive(self) -> Contents:
        return {}, vars(self)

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
    require_same_rows(features=features, base=base)
    if getattr(features, "ndim", 1) == 2 and (constraints := labels_of(features)):
        wanted = in_order(wanted, targets, constraints, "Targets")
        if labels_of(penalty):
            penalty = in_order(as_counts(penalty), penalty, constraints, "The penalty")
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

    misfits, slack = misfits * scale, 2e-15 * np.abs(wanted) * scale  # the targets' own rounding
    used = _independent(misfits) if penalty is None else np.arange(len(wanted))
    p, multipliers = np.zeros(len(table)), np.zeros(len(wanted))
    p[allowed], multipliers[used], steps = _newton(
        misfits[:, used], slack[used], np.log(weights[allowed]), penalty is not None
    )
    if penalty is None and not _met(p[allowed] @ misfits, p[allowed], misfits, 1e6 * slack, 1e-6):
        raise ConvergenceError("The features are too nearly dependent to meet every target.")
    return MaxEnt(p, multipliers * scale, p @ table, float(rel_entr(p, weights).sum()), steps)


def _check_ranges(table: Floats, wanted: Floats) -> None:
    low, high, slack = table.min(axis=0), table.max(axis=0), 1e-14 * np.abs(wanted)
    if (outside := (wanted < low - slack) | (wanted > high + slack)).any():
        at = outside.argmax()
        raise InputError(
            f"{_IMPOSSIBLE}, since target {at} is {wanted[at]:.12g} and its feature runs from "
            f"{low[at]:.12g} to {high[at]:.12g}."
        )


def _independent(misfits: Floats) -> NDArray[np.intp]:
    """Columns that determine the rest, whose targets must then follow from theirs."""
    centre = misfits.mean(axis=0)
    triangle, pivots = qr(misfits - centre, mode="r", pivoting=True)
    sizes = np.abs(triangle.diagonal())
    rank = np.count_nonzero(sizes > 1e-11 * sizes[0])
    shares = np.linalg.solve(triangle[:rank, :rank], triangle[:rank, rank:])
    used, implied = pivots[:rank], pivots[rank:]
    for column, own in zip(implied, shares.T, strict=True):
        if abs(centre[column] - centre[used] @ own) > 1e-9 * (1 + np.abs(own).sum()):
            clashing = sorted(map(int, [column, *used[np.abs(own) > 1e-6]]))
            raise InputError(f"{_IMPOSSIBLE}, since targets {clashing} contradict each other.")
    return used.astype(np.intp)


def _met(errors: Floats, p: Floats, misfits: Floats, slack: Floats, tolerance: float) -> bool:
    """On the scale of the misfits that `p` gives weight to, which far-off states may dwarf."""
    sizes = np.abs(misfits)
    least = sizes.min(axis=0, where=sizes > 0, initial=1)
    return bool((np.abs(errors) <= tolerance * (p @ sizes + least) + slack).all())


def _newton(
    misfits: Floats, slack: Floats, log_base: Floats, soft: bool
) -> tuple[Floats, Floats, int]:
    """Minimise ln Σ base · exp(−misfits · λ), plus |λ|²/2 if `soft`."""
    point = np.zeros(misfits.shape[1])
    for steps in range(_MOST_STEPS):
        energies, terms = misfits @ point, np.abs(misfits) @ np.abs(point)
        log_sum, p = posterior_of(log_base - energies)
        mean, rounding = p @ misfits, 1e-13 + 1e-15 * float(p @ terms)
        gradient = soft * point - mean
        if _met(gradient, p, misfits, slack, min(rounding, 1e-3 if soft else 1e-7)):
            return p, point, steps
        if not soft and (energies > 1e-14 * terms + slack @ np.abs(point)).all():  # no mean is 0
            raise InputError(f"{_IMPOSSIBLE} all at once, although each alone can be met.")

        # The Hessian is rootᵀ · root. Forming it would halve the digits.
        root = np.vstack([np.sqrt(p)[:, None] * (misfits - mean), soft * np.eye(len(point))])
        norms = np.linalg.norm(root, axis=0).clip(1e-100)
        _, sizes, axes = np.linalg.svd(np.linalg.qr(root / norms, mode="r"))
        move = -(axes @ (gradient / norms) / sizes.clip(1e-14) ** 2) @ axes / norms
        log_p = log_base - energies - log_sum
        for _ in range(2000):
            shifts = misfits @ move
            change = posterior_of(log_p - shifts)[0] + soft * move @ (point + move / 2)
            # A step may not empty every state that now has weight, or no curvature would be left.
            gentle = soft or p @ np.abs(shifts - p @ shifts) <= 2
            if gentle and change <= gradient @ move / 10 + rounding / 10:
                break
            move /= 2
        point = point + move
    raise ConvergenceError(
        f"Newton's method has not met the constraints after {_MOST_STEPS} steps. They may be just "
        "beyond what is possible; a penalty, or a smaller one, makes them softer."
    )
