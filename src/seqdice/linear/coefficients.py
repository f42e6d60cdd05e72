"""What a least-squares fit has: its coefficients, their errors, and how well it fits."""

import math
from copy import copy
from typing import Self

import numpy as np

from seqdice.arrays import Floats
from seqdice.errors import InputError
from seqdice.linear.absorbed import AbsorbingEstimator
from seqdice.linear.covariance import Covariance, Sandwich
from seqdice.linear.estimator import DenseEstimator, Estimator
from seqdice.linear.residuals import (
    ResidualSums,
    require_fitted_rows,
)
from seqdice.linear.ridge import Ridge, RidgeEstimator
from seqdice.linear.statistic import Statistic
from seqdice.parallel import Workers
from seqdice.table import Table


class Coefficients:
    """The attributes of a `LinearFit`, which adds what can be asked of them."""

    def __init__(self, statistic: Statistic, threads: int | None = None, ridge: Ridge = 0) -> None:
        assert statistic.gram is not None
        self._statistic = statistic
        self._gram = statistic.gram
        design = statistic.design
        if not design.terms:
            raise InputError("The model has no terms.")
        self._estimator: Estimator
        with Workers(threads) as workers:
            if statistic.levels is not None:
                self._estimator = AbsorbingEstimator(design, self._gram, statistic.levels, workers)
            elif ridge:
                self._estimator = RidgeEstimator(design, self._gram, ridge, workers)
            else:
                self._estimator = DenseEstimator(design, self._gram, workers)
        self._kept = self._estimator.kept
        self._sandwich: Sandwich | None = None
        self._influential: Table | None = None

    def _with_residuals(self, sums: ResidualSums, kind: str) -> Self:
        """A copy that has what a second pass found."""
        require_fitted_rows(self._estimator, sums.rows, sums.rss)
        fit = copy(self)
        fit._sandwich = sums.sandwich(self._estimator, kind)
        fit._influential = sums.influential
        return fit

    def __repr__(self) -> str:
        size = f"ridge {self.ridge:.4g}" if self.ridge else f"rank {self.rank}"
        return f"<LinearFit of {self.n:,} rows, {size}, sigma {self.sigma:.6g}>"

    @property
    def terms(self) -> list[str]:
        """The names of the terms, beginning with "Intercept" if there is one."""
        return self._statistic.design.terms

    @property
    def aliased(self) -> list[str]:
        """The terms that are linear combinations of earlier ones."""
        return [term for term, kept in zip(self.terms, self._kept, strict=True) if not kept]

    @property
    def nearly_aliased(self) -> list[str]:
        """The terms of which earlier ones explain all but 1%, so that their effects are unstable.

        Powers and cross terms of a `Polynomial` are always so, and are not listed.
        """
        return [self.terms[place] for place in self._estimator.nearly_aliased]

    @property
    def ridge(self) -> float:
        """The penalty on the squares of the coefficients; 0 for plain least squares."""
        return getattr(self._estimator, "penalty", 0.0)

    @property
    def effective_df(self) -> float:
        """The sum of the leverages, which is `rank` unless there is a `ridge`."""
        return getattr(self._estimator, "effective_df", float(self.rank))

    @property
    def errors(self) -> str:
        """What errors, intervals and tests rest on: "classical", "HC0" to "HC3", or "clustered"."""
        return self._sandwich.kind if self._sandwich else "classical"

    @property
    def clusters(self) -> int:
        """How many clusters the errors allow for, or 0."""
        return self._sandwich.clusters if self._sandwich else 0

    @property
    def influential(self) -> Table | None:
        """The `diagnostics` of the rows that the summary names, or None if none were sought."""
        return self._influential

    @property
    def n(self) -> int:
        """The number of rows of positive weight."""
        return self._gram.rows

    @property
    def rank(self) -> int:
        """The number of terms that are not aliased."""
        return self._estimator.rank

    @property
    def df_resid(self) -> int:
        """The residual degrees of freedom: n − rank, or with a ridge n − `effective_df`."""
        return round(self.n - self.effective_df)

    @property
    def _df_left(self) -> float:
        return self.n - self.effective_df or math.nan

    @property
    def coef(self) -> Floats:
        """The coefficient of each term, (FᵀWF)⁻¹FᵀWy."""
        return np.where(self._kept, self._estimator.coef, np.nan)

    @property
    def rss(self) -> float:
        """The weighted sum of squared residuals."""
        return self._estimator.rss if self.df_resid or self.ridge else 0.0

    @property
    def variance(self) -> float:
        """The unbiased estimate of σ², the variance of a row of weight 1: RSS / (n − rank)."""
        return self.rss / self._df_left

    @property
    def variance_ml(self) -> float:
        """The maximum-likelihood estimate of σ²: RSS / n."""
        return self.rss / self.n

    @property
    def sigma(self) -> float:
        """The residual standard deviation, which is the root of `variance`."""
        return math.sqrt(self.variance)

    @property
    def _covariance(self) -> Covariance:
        """A ridge biases every estimate, so that no error of the usual kind is true."""
        return Covariance(math.nan if self.ridge else self.variance, self.df_resid, self._sandwich)

    def _require_no_ridge(self, what: str) -> None:
        if self.ridge:
            raise InputError(f"A ridge fit has no {what}, since its estimates are biased.")

    @property
    def dispersion(self) -> Floats:
        """The dispersion matrix C = (FᵀWF)⁻¹, of shape (terms, terms). A ridge is added to FᵀWF."""
        matrix = Covariance(1, self.df_resid).matrix(self._estimator.whitened_coef)
        return np.where(np.outer(self._kept, self._kept), matrix, np.nan)

    @property
    def cov(self) -> Floats:
        """The covariance of the coefficients, of shape (terms, terms): σ²C for classical errors."""
        matrix = self._covariance.matrix(self._estimator.whitened_coef)
        return np.where(np.outer(self._kept, self._kept), matrix, np.nan)

    @property
    def stderr(self) -> Floats:
        """The standard error of each coefficient."""
        return np.where(self._kept, self._covariance.stderr(self._estimator.whitened_coef), np.nan)

    @property
    def tvalues(self) -> Floats:
        """Each coefficient over its standard error.

        They are NaN for an exact fit, where they would compare rounding error with zero.
        """
        return self._covariance.t(self.coef, self.stderr)

    @property
    def pvalues(self) -> Floats:
        """The two-sided p-value of each coefficient, from t on `df_resid` or `clusters` − 1 df."""
        return self._covariance.p(self.tvalues)

    def conf_int(self, level: float = 0.95) -> Floats:
        """Give confidence intervals for the coefficients, from Student's t.

        Parameters
        ----------
        level : float
            The coverage of each interval, between 0 and 1.

        Returns
        -------
        array of shape (terms, 2)
            The low and the high end for each term.
        """
        return self.coef[:, None] + np.outer(
            self.stderr * self._covariance.quantile(level), [-1, 1]
        )

    @property
    def centred(self) -> bool:
        """Whether the terms span a constant. If not, R² and the overall F compare with y = 0."""
        return self._estimator.has_constant

    @property
    def r_squared(self) -> float:
        """R², the explained fraction of the squares of y: about its mean if `centred`, or 0."""
        total = self._estimator.explained + self.rss
        return self._estimator.explained / total if total else math.nan

    @property
    def r_squared_adjusted(self) -> float:
        """Adjusted R², 1 − (1 − R²)(n − 1) / (n − rank), with n for n − 1 if not `centred`."""
        return 1 - (1 - self.r_squared) * (self.n - self.centred) / self._df_left

    @property
    def log_likelihood(self) -> float:
        """The log-likelihood at its maximum: −(n/2)(ln 2πσ² + 1) + ½ Σ ln w, with σ² = RSS / n."""
        if not self.rss:
            return math.inf
        log_spread = math.log(2 * math.pi * self.variance_ml)
        return (self._gram.log_weights - self.n * (log_spread + 1)) / 2

    @property
    def aic(self) -> float:
        """Akaike's criterion, 2·rank − 2 ln L. As in statsmodels, σ² is not counted."""
        return 2 * self.effective_df - 2 * self.log_likelihood

    @property
    def bic(self) -> float:
        """The Bayesian information criterion, rank·ln n − 2 ln L."""
        return self.effective_df * math.log(self.n) - 2 * self.log_likelihood
