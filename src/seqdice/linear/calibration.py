"""Reading a calibration curve backwards, and its limits of detection.

The error of x is that of the curve and of the reading, over the slope there (the delta method):

    Var x = (Var f(x) + σ² / (w · replicates)) / f′(x)².

The interval goes through the curve itself. For a line that is x ± t · stderr.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from seqdice.arrays import Floats
from seqdice.checks import require
from seqdice.errors import InputError
from seqdice.linear.covariance import Covariance
from seqdice.linear.estimator import Estimates, Places
from seqdice.linear.rows import Rows, vector
from seqdice.notes import note
from seqdice.parallel import slices
from seqdice.table import Table

_READINGS_AT_ONCE = 1 << 13
_CURVES_AT_ONCE = 256
_JUMP = 1e-3  # of the rise in a cell, by which a root may miss its reading
_ON_THE_EDGE = 1e-9  # of the range, so that rounding puts no standard outside it


class Standards(NamedTuple):
    """The range of x that was calibrated. Fits from archives of version 1 have only a guess."""

    low: float
    high: float
    is_known: bool = True

    @classmethod
    def guessed(cls, mean: float, deviation: float) -> "Standards":
        """As if they were spread evenly."""
        reach = math.sqrt(3) * deviation
        return cls(mean - reach, mean + reach, is_known=False)

    def grid(self) -> Floats:
        """Rising values of x: close together within the range, and ever wider beyond it."""
        low, high, _ = self
        beyond = min(high - low, 1e290) * np.geomspace(1e-2, 1e9, 34)  # which cannot overflow
        points = [np.linspace(low, high, 65), low - beyond, high + beyond]
        if low > 0:  # for a curve in log x
            points += [np.geomspace(low, high, 34)[1:-1], low * np.geomspace(1e-12, 0.5, 24)]
        grid = np.unique(np.concatenate(points))
        # Of two points that differ only by rounding, the curve could not tell which is higher.
        is_apart = np.diff(grid, prepend=-np.inf) > 1e-6 * np.minimum(high - low, abs(grid))
        return np.asarray(grid[is_apart])


class Curve(NamedTuple):
    """A fit as a function of one input. Each of its functions also takes the readings' numbers."""

    at: Callable[[Floats, Places], Estimates]  # not known where the curve is not defined
    weight_at: Callable[[Floats, Places], Floats]  # of a single reading
    standards: Standards
    covariance: Covariance
    is_shared: bool = True  # or else other inputs give each reading a curve of its own

    def values(self, x: Floats, readings: Places) -> Floats:
        found = self.at(x, readings)
        return np.where(found.is_known, found.values, np.nan)

    def slopes(self, left: Floats, right: Floats, readings: Places) -> tuple[Floats, Floats]:
        """Those of the chords from `left` to `right`, and their standard errors."""
        start, end = self.at(left, readings), self.at(right, readings)
        run = np.where(start.is_known & end.is_known, right - left, np.nan)
        stderr = self.covariance.stderr(end.whitened - start.whitened)
        return (end.values - start.values) / run, stderr / run

    def spread(self, x: Floats, readings: Places, weights: Floats) -> Floats:
        """The standard deviation of a reading of this weight, less the curve at x."""
        of_curve = self.covariance.stderr(self.at(x, readings).whitened)
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.sqrt(of_curve**2 + self.covariance.variance / weights)


def as_readings(y: Any) -> Floats:
    """A vector, in which NaN is a missing reading."""
    rows = Rows(y, "y")
    if rows.shape[1] != 1 or np.isinf(readings := rows[:][:, 0]).any():
        raise InputError("y must be one finite number for each unknown: the mean of its readings.")
    return readings


def as_replicates(replicates: Any, readings: int) -> Floats:
    given = np.full(readings, replicates) if np.ndim(replicates) == 0 else replicates
    counts = vector(given, "replicates", readings)[:][:, 0]
    require(
        (counts >= 1) & (counts == np.rint(counts)), counts, "replicates", "whole and 1 or more"
    )
    return counts


def inverse_table(curve: Curve, y: Floats, replicates: Floats, level: float) -> Table:
    """x, its error and interval, and a flag for each reading. A note counts the flags."""
    if not curve.standards.low < curve.standards.high:
        raise InputError("The standards all have one x, so there is no curve to read.")
    quantile = curve.covariance.quantile(level)
    curve.covariance.note_common_variance()
    at_once = _READINGS_AT_ONCE if curve.is_shared else _CURVES_AT_ONCE
    parts = slices(len(y), at_once) or [slice(0, 0)]
    numbers = np.arange(len(y))
    table = Table.joined(
        _read(curve, y[part], replicates[part], numbers[part], quantile) for part in parts
    )
    flags, counts = np.unique(table["flag"][table["flag"] != ""], return_counts=True)
    if len(flags):
        shown = ", ".join(map("{} ({:,})".format, flags, counts))
        note(f"Of {len(y):,} readings, these are flagged: {shown}.")
    if not curve.standards.is_known:
        note(
            "This fit was saved without its range, so the flags go by a guess from its mean and "
            f"variance: {curve.standards.low:.4g} to {curve.standards.high:.4g}."
        )
    return table


def _read(curve: Curve, y: Floats, replicates: Floats, readings: Places, quantile: float) -> Table:
    low, high, _ = curve.standards
    profile = _Profile(curve, readings)
    crosses = profile.crosses(y)
    # A solution beyond the standards counts only if there is none among them.
    crosses &= profile.is_inside | ~(crosses & profile.is_inside).any(axis=1, keepdims=True)
    is_ambiguous = crosses.sum(axis=1) > 1
    cells = crosses.argmax(axis=1)
    x = profile.solved(y, cells, crosses.sum(axis=1) == 1)
    misses = np.abs(curve.values(np.nan_to_num(x, nan=high), readings) - y)
    x[misses > _JUMP * profile.rises(cells)] = np.nan  # the curve jumps over the reading

    # The slope and the spread are those at x, or across the standards if there is none.
    is_solved = ~np.isnan(x)
    step = np.diff(profile.grid)[cells] / 1000
    left, right = np.where(is_solved, [x - step, x + step], [[low], [high]])
    slope, slope_error = curve.slopes(left, right, readings)
    is_flat = np.abs(slope) <= quantile * slope_error
    at = np.where(is_solved, x, high)
    spread = curve.spread(at, readings, replicates * curve.weight_at(at, readings))
    spread[~is_solved] = np.nan

    # The interval is where the curve is within reach of the reading. Where the slope may be 0, the
    # values that the data allow have no bound (Fieller, 1954).
    ends = []
    for side in -1, 1:
        end = profile.nearest(y + side * np.sign(slope) * quantile * spread, cells, side)
        end = np.where(is_flat | (np.isnan(end) & ~np.isnan(spread)), side * np.inf, end)
        ends.append(np.where(is_solved, end, np.nan))
    margin = _ON_THE_EDGE * (high - low)
    flags = {
        "missing": np.isnan(y) | np.isnan(profile.heights).all(axis=1),
        "ambiguous": is_ambiguous,
        "no slope": is_flat,
        "no solution": ~is_solved,
        "below range": x < low - margin,
        "above range": x > high + margin,
    }
    flag = np.select(list(flags.values()), list(flags), "").astype(object)
    with np.errstate(divide="ignore", invalid="ignore"):
        return Table(x=x, stderr=spread / np.abs(slope), low=ends[0], high=ends[1], flag=flag)


class _Profile:
    """The curve of each of some readings on a grid. A *cell* lies between two of its points."""

    def __init__(self, curve: Curve, readings: Places) -> None:
        self._curve = curve
        self._readings = readings
        self.grid = grid = curve.standards.grid()
        self.is_inside = (grid[1:] > curve.standards.low) & (grid[:-1] < curve.standards.high)
        curves = readings[:1] if curve.is_shared else readings
        heights = curve.values(np.tile(grid, len(curves)), np.repeat(curves, len(grid)))
        self.heights = heights = heights.reshape(len(curves), len(grid))

        # Beyond the standards, a curve counts for as long as it keeps its direction across them.
        first, last = np.flatnonzero(self.is_inside)[[0, -1]]
        directions = np.sign(np.diff(heights))
        overall = np.sign(heights[:, [last + 1]] - heights[:, [first]])
        self._is_usable = np.abs(directions) == 1
        for outwards in slice(first, None, -1), slice(last, None):
            keeps_on = np.logical_and.accumulate(directions[:, outwards] == overall, axis=1)
            self._is_usable[:, outwards] &= keeps_on | self.is_inside[outwards]

    def crosses(self, y: Floats) -> NDArray[np.bool_]:
        """The cells in which the curve has each y. One on the grid is in only one of them."""
        is_above = self.heights > y[:, None]
        return np.asarray((is_above[:, 1:] != is_above[:, :-1]) & self._is_usable)

    def rises(self, cells: Places) -> Floats:
        """How far each reading's curve moves in one cell."""
        rows = np.arange(len(cells)) * (not self._curve.is_shared)
        return np.asarray(np.abs(self.heights[rows, cells + 1] - self.heights[rows, cells]))

    def solved(self, y: Floats, cells: Places, is_there: NDArray[np.bool_]) -> Floats:
        """The x of each y within its cell, or NaN if it is not there."""

        def excess(x: Floats, readings: Places, y: Floats) -> Floats:
            return self._curve.values(x, readings) - y

        x = np.full(len(y), np.nan)
        left, right = self.grid[cells[is_there]], self.grid[cells[is_there] + 1]
        x[is_there] = _root(excess, left, right, self._readings[is_there], y[is_there])
        return x

    def nearest(self, y: Floats, cells: Places, side: int) -> Floats:
        """The first x with each y, from these cells on, downwards (−1) or upwards (1); or NaN."""
        distances = side * (np.arange(len(self.is_inside)) - cells[:, None])
        is_reached = self.crosses(y) & (distances >= 0)
        nearest = np.where(is_reached, distances, len(self.grid)).argmin(axis=1)
        return self.solved(y, nearest, np.asarray(is_reached.any(axis=1)))


def _root(function: Callable[..., Floats], left: Floats, right: Floats, *args: Any) -> Floats:
    """Between ends of unlike sign. `function` gets what is left of `args` beside its x."""
    from scipy.optimize.elementwise import find_root  # slow to import

    close = 1e-14 * float((right - left).min(initial=1))
    found = find_root(function, (left, right), args=args, tolerances={"xatol": close})
    return np.asarray(found.x)


@dataclass(frozen=True)
class DetectionLimits:
    """The least amounts that a calibration can tell, as DIN 32645 defines them, in units of x.

    Attributes
    ----------
    decision : float
        The critical value: a blank reads higher with the chance `alpha`.
    detection : float
        An amount that reads lower than that with the chance `beta`.
    quantification : float
        The least amount whose interval, at the level 1 − `alpha`, reaches 1/`k` of it to each side.
        It is infinite if there is none.
    """

    decision: float
    detection: float
    quantification: float


def limits_of(
    curve: Curve, alpha: float, beta: float, k: float, replicates: int
) -> DetectionLimits:
    zero, first = np.zeros(1), np.zeros(1, np.intp)
    low, high, _ = curve.standards
    if np.isnan(blank := curve.values(zero, first)[0]):
        raise InputError("The curve has no value at x = 0, so it cannot say what a blank reads.")
    t_alpha, t_beta, t_both = stdtrit(curve.covariance.df, [1 - alpha, 1 - beta, 1 - alpha / 2])
    (slope,), (slope_error,) = curve.slopes(np.array([low]), np.array([high]), first)
    if not abs(slope) > t_both * slope_error or not slope_error > 0:
        raise InputError("There are no limits: the slope does not differ from 0, or has no error.")

    def weights_at(x: Floats) -> Floats:
        return replicates * curve.weight_at(x, np.zeros(len(x), np.intp))

    if not 0 < weights_at(zero)[0] < np.inf:
        raise InputError(
            "The limits of a weighted fit need the weight of a blank. "
            "Give it with --reading-weight (weights=)."
        )
    noise = math.copysign(curve.spread(zero, first, weights_at(zero))[0], slope)
    signals = blank + noise * np.array([t_alpha, t_alpha + t_beta])
    decision, detection = _read(curve, signals, np.ones(2), first.repeat(2), t_both)["x"].tolist()

    def surplus(x: Floats) -> Floats:
        """Of x over k times the reach of its interval."""
        same = np.zeros(len(x), np.intp)
        slopes, _ = curve.slopes(x - 1e-4 * x, x + 1e-4 * x, same)
        return np.asarray(x - k * t_both * curve.spread(x, same, weights_at(x)) / np.abs(slopes))

    amounts = decision * np.geomspace(0.5 * min(k, 1), 1e4, 200)  # from one that falls short
    quantification = math.inf
    if at := int(np.argmax(surplus(amounts) > 0)):
        quantification = float(_root(surplus, amounts[[at - 1]], amounts[[at]])[0])
    return DetectionLimits(decision, detection, quantification)
