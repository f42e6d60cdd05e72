"""The range of k standard normals, over an independent estimate of their standard deviation.

SciPy has this distribution, but takes about 10 ms for each value, and gives the upper tail as one
minus the lower. A factor of 100 levels has 4,950 pairs, and many have a p below 1e-10.
"""

import math
from functools import cached_property

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.optimize import brentq
from scipy.special import log_ndtr, logsumexp

from seqdice.arrays import Floats
from seqdice.numerics.special import gamma_remainder
from seqdice.parallel import slices

_WIDEST = 60.0  # a range whose tail underflows
_POINTS = 1024  # of each integral. The trapezoid rule is as good as any for these smooth bumps


class StudentizedRange:
    def __init__(self, means: int, df: float) -> None:
        self._means = means
        self._df = df

    @cached_property
    def _log_tail_of_range(self) -> CubicSpline:
        """ln P(range > w). With the greatest of the k at z, some other must lie below z − w:

        P = k ∫ φ(z) Φ(z)ᵏ⁻¹ (1 − (1 − Φ(z − w) / Φ(z))ᵏ⁻¹) dz.
        """
        k = self._means
        widths = np.r_[np.arange(0, 12, 0.02), np.arange(12, _WIDEST + 1, 0.25)]
        z, step = np.linspace(-9, 9 + widths / 2, _POINTS, retstep=True)
        below = log_ndtr(z)
        log_ratios = np.clip(log_ndtr(z - widths) - below, None, -1e-16)
        ratios = np.exp(np.maximum(log_ratios, -50))  # beyond, what follows is proportional to them
        some_other = np.log(-np.expm1((k - 1) * np.log1p(-ratios)) / ratios) + log_ratios
        logs = logsumexp((k - 1) * below - z**2 / 2 + some_other, axis=0)
        return CubicSpline(widths, logs + np.log(k * step / math.sqrt(2 * math.pi)))

    def upper_tail(self, q: Floats) -> Floats:
        """P(Q > q): that of the range at q·s, averaged over s, where df·s² is chi-squared."""
        df, half = self._df, np.array(self._df / 2)
        tails = np.full(len(q), np.nan)
        known = np.flatnonzero(np.isfinite(q))
        for part in slices(len(known), _POINTS):
            ratios = q[known[part]]
            # Over t = ln s. A large q is likeliest with s² = df / (df + q² / 2).
            left = -np.log1p(ratios**2 / (2 * df)) / 2 - 30 / df - 7 / math.sqrt(df)
            t, step = np.linspace(left, min(2.5, 6 / math.sqrt(df)), _POINTS, retstep=True)
            log_density = math.log(2) - gamma_remainder(half) + half * (2 * t - np.expm1(2 * t))
            log_tails = self._log_tail_of_range(np.minimum(ratios * np.exp(t), _WIDEST))
            tails[known[part]] = np.exp(log_density + log_tails).sum(axis=0) * step
        return np.minimum(tails, 1)

    def quantile(self, level: float) -> float:
        def excess(log_q: float) -> float:
            return float(self.upper_tail(np.exp([log_q]))[0]) - (1 - level)

        return math.exp(brentq(excess, -20, 40))
