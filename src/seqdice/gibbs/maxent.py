"""Maximum entropy under expectation constraints, by Newton's method on the dual.

The work is on *misfits*: each state's features less their targets, scaled. A distribution meets the
constraints if its mean misfits are 0.
"""

from dataclasses import dataclass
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
from seqdice.numerics.special import log_sum_and_shares

_MOST_STEPS = 1000
_IMPOSSIBLE = "The constraints are impossible: no distribution meets them"


@dataclass(eq=False, repr=False)
class MaxEnt(Immutable, Saveable):
    """The result of `maxent`: the distribution p ∝ base · exp(−features · multipliers).

    Attributes
    ----------
    probabilities : array of shape (states,)
        p.
    multipliers : array of shape (constraints,)
        The Lagrange multipliers. That of a redundant constraint is 0.
    expectations : array of shape (constraints,)
        The mean of each feature under p.
    relative_entropy : float
        KL(p ‖ base), in nats, with the base scaled to sum to 1.
    iterations : int
        The steps of Newton's method.
    """

    probabilities: Floats
    multipliers: Floats
    expectations: Floats
    relative_entropy: float
    iterations: int

    @property
    def entropy(self) -> float:
        """−Σ p ln p, in nats."""
        return float(entr(self.probabilities).sum())

    def __repr__(self) -> str:
        shape = f"{len(self.probabilities):,} states, {len(self.multipliers):,} constraints"
        return f"<MaxEnt over {shape}: entropy {self.entropy:.6g}>"

    def _to_archive(self) -> Contents:
        return {}, vars(self)

    @classmethod
    def _from_archive(cls, archive: Archive) -> Self:
        saved = archive.arrays
        names = "probabilities", "multipliers", "expectations"
        p, multipliers, means = (as_finite(saved[name], "Its arrays") for name in names)
        divergence = float(saved["relative_entropy"])
        return cls(p, multipliers, means, divergence, int(saved["iterations"]))


def maxent(
    features: Any,
    targets: ArrayLike,
    base: ArrayLike | None = None,
    penalty: ArrayLike | None = None,
    *,
    max_memory: int | None = None,
) -> MaxEnt:
    """The distribution nearest to `base` under which each column of `features` has its target mean.

    Nearest is in relative entropy, so with no base it is the distribution of most entropy.

    Parameters
    ----------
    features : array, sparse matrix or data frame of shape (states, constraints) or (states,)
        The value of each feature in each state. It is held as a dense table.
    targets : float or array of shape (constraints,)
        The mean that each feature is to have.
    base : array of shape (states,), optional
        The weight of each state beforehand; by default even. A weight of 0 rules a state out.
    penalty : float or array of shape (constraints,), optional
        If given, the targets are soft, and the result minimises
        KL(p ‖ base) + Σ penalty · (mean − target)² / 2.
    max_memory
        As for `Sequences`.

    Returns
    -------
    MaxEnt

    Raises
    ------
    InputError
        If there is no penalty, and no distribution meets the targets.
    ConvergenceError
        If the targets are too near the limit of what is possible to tell.

    Examples
    --------
    >>> maxent([1, 2, 3, 4, 5, 6], 4.5).probabilities.round(3)
    array([0.054, 0.079, 0.114, 0.165, 0.24 , 0.347])
    """
    shape = getattr(features, "shape", ())
    cells = int(np.prod(shape, dtype=float))
    require_memory(56 * cells, f"A table of features of shape {shape}", max_memory)
    table = as_finite(features.toarray() if hasattr(features, "toarray") else features, "Features")
    table = table[:, None] if table.ndim == 1 else table
    wanted = as_finite([targets], "Targets").ravel()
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
    allowed = weights > 0
    weights = weights / weights.sum()

    # Hard misfits are scaled to at most 1, and a constant feature to 0. Soft ones are scaled so
    # that the penalty of each becomes 1.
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

    misfits *= scale
    slack = 2e-15 * np.abs(wanted) * scale  # the targets' own rounding
    used = _independent(misfits) if penalty is None else np.arange(len(wanted))
    p, multipliers = np.zeros(len(table)), np.zeros(len(wanted))
    p[allowed], multipliers[used], steps = _newton(
        misfits[:, used], slack[used], np.log(weights[allowed]), soft=penalty is not None
    )
    if penalty is None and not _met(p[allowed] @ misfits, p[allowed], misfits, 1e6 * slack, 1e-6):
        raise ConvergenceError("The features are too nearly dependent to meet every target.")
    return MaxEnt(p, multipliers * scale, p @ table, float(rel_entr(p, weights).sum()), steps)


def _check_ranges(table: Floats, wanted: Floats) -> None:
    """Refuse a target that is outside the range of its feature."""
    low, high = table.min(axis=0), table.max(axis=0)
    slack = 1e-14 * np.abs(wanted)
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
    used, implied = pivots[:rank], pivots[rank:]
    # Once centred, an implied column is the used ones times its factors. So must its centre be.
    combinations = np.linalg.solve(triangle[:rank, :rank], triangle[:rank, rank:]).T
    for column, factors in zip(implied, combinations, strict=True):
        if abs(centre[column] - centre[used] @ factors) > 1e-9 * (1 + np.abs(factors).sum()):
            clashing = sorted(map(int, [column, *used[np.abs(factors) > 1e-6]]))
            raise InputError(f"{_IMPOSSIBLE}, since targets {clashing} contradict each other.")
    return used.astype(np.intp)


def _met(errors: Floats, p: Floats, misfits: Floats, slack: Floats, tolerance: float) -> bool:
    """Whether the errors are small beside the misfits that `p` gives weight to.

    The largest misfit would be no measure: it may belong to a state that is all but ruled out.
    """
    sizes = np.abs(misfits)
    least = sizes.min(axis=0, where=sizes > 0, initial=1)
    return bool((np.abs(errors) <= tolerance * (p @ sizes + least) + slack).all())


def _newton(
    misfits: Floats, slack: Floats, log_base: Floats, soft: bool
) -> tuple[Floats, Floats, int]:
    """Minimise the dual, ln Σ base · exp(−misfits · λ), plus |λ|²/2 if `soft`.

    The result is the distribution, the multipliers λ and the number of steps.
    """
    point = np.zeros(misfits.shape[1])
    ridge = 1.0 if soft else 0.0  # the factor on |λ|²/2
    for steps in range(_MOST_STEPS):
        energies = misfits @ point
        magnitudes = np.abs(misfits) @ np.abs(point)  # which the energies' rounding goes with
        log_sum, p = log_sum_and_shares(log_base - energies)
        mean = p @ misfits
        rounding = 1e-13 + 1e-15 * float(p @ magnitudes)
        gradient = ridge * point - mean
        if _met(gradient, p, misfits, slack, min(rounding, 1e-3 if soft else 1e-7)):
            return p, point, steps
        # If misfits · λ is above 0 in every state, no distribution has mean misfits of 0.
        if not soft and (energies > 1e-14 * magnitudes + slack @ np.abs(point)).all():
            raise InputError(f"{_IMPOSSIBLE} all at once, although each alone can be met.")

        # The Hessian is rootᵀ · root. Forming it would halve the digits, so its inverse comes from
        # the singular values of root, with its columns scaled to length 1.
        root = np.vstack([np.sqrt(p)[:, None] * (misfits - mean), ridge * np.eye(len(point))])
        norms = np.linalg.norm(root, axis=0).clip(1e-100)
        _, singular_values, axes = np.linalg.svd(np.linalg.qr(root / norms, mode="r"))
        move = -(axes @ (gradient / norms) / singular_values.clip(1e-14) ** 2) @ axes / norms

        # Halve the move until the dual falls by a tenth of what its slope promises.
        log_p = log_base - energies - log_sum
        for _ in range(2000):
            shifts = misfits @ move
            change = log_sum_and_shares(log_p - shifts)[0] + ridge * move @ (point + move / 2)
            # A step may not empty every state that now has weight, or no curvature would be left.
            is_gentle = soft or p @ np.abs(shifts - p @ shifts) <= 2
            if is_gentle and change <= gradient @ move / 10 + rounding / 10:
                break
            move /= 2
        point = point + move
    raise ConvergenceError(
        f"Newton's method has not met the constraints after {_MOST_STEPS} steps. They may be just "
        "beyond what is possible; a penalty, or a smaller one, makes them softer."
    )
