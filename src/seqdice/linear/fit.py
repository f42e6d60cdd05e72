"""A least-squares fit, and inference from it under independent normal errors."""

import math
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.special import stdtr, stdtrit

from seqdice.arrays import Floats
from seqdice.checks import fraction
from seqdice.errors import InputError
from seqdice.io.archive import Archive, Contents, Saveable
from seqdice.labels import require_same_rows
from seqdice.linear.basis import Basis
from seqdice.linear.f_tests import FTest, LackOfFit, lack_of_fit_test, nested_test
from seqdice.linear.prediction import predict
from seqdice.linear.rows import prediction_weights
from seqdice.linear.sample import spaced_rows
from seqdice.linear.solver import solve
from seqdice.linear.statistic import Statistic
from seqdice.linear.summary import summarise
from seqdice.parallel import Workers
from seqdice.table import Table


class LinearFit(Saveable):
    """Made by `least_squares`, `LeastSquares.solve` or `fit_table`.

    Arrays follow `terms`. A term that the data cannot identify is NaN in all of them, and so is
    whatever needs the error variance when there are no residual degrees of freedom.
    """

    _PREDICTED = ("mean", "stderr", "ci_low", "ci_high", "pi_low", "pi_high")

    def __init__(self, statistic: Statistic, threads: int | None = None) -> None:
        assert statistic.gram is not None
        self._statistic, self._gram = statistic, statistic.gram
        if not statistic.design.terms:
            raise InputError("The model has no terms.")
        with Workers(threads) as workers:
            self._solution = solve(self._gram, statistic.design.intercept, workers)
        self._in_model = slice(0 if statistic.design.intercept else 1, None)
        self._kept = self._solution.kept[self._in_model]

    def __repr__(self) -> str:
        return f"<LinearFit of {self.n:,} rows, rank {self.rank}, sigma {self.sigma:.6g}>"

    @property
    def terms(self) -> list[str]:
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
        inputs, design = slice(1, self._gram.monomials.inputs + 1), self._statistic.design
        sizes = self._gram.spreads if design.intercept else self._gram.norms
        nearly = (self._solution.lengths[inputs] < 0.01 * sizes[inputs]) & self._solution.kept[
            inputs
        ]
        return [self.terms[design.intercept + place] for place in np.flatnonzero(nearly)]

    @property
    def n(self) -> int:
        """The rows of positive weight."""
        return self._gram.rows

    @property
    def rank(self) -> int:
        return int(self._kept.sum())

    @property
    def df_resid(self) -> int:
        return self.n - self.rank

    @property
    def coef(self) -> Floats:
        return np.where(self._kept, self._solution.coef[self._in_model], np.nan)

    @property
    def rss(self) -> float:
        """The weighted sum of squared residuals."""
        return self._solution.rss if self.df_resid else 0.0

    @property
    def variance(self) -> float:
        """Unbiased: RSS / (n − rank), for a row of weight 1."""
        return self.rss / self.df_resid if self.df_resid else math.nan

    @property
    def variance_ml(self) -> float:
        """Maximum likelihood: RSS / n."""
        return self.rss / self.n

    @property
    def sigma(self) -> float:
        return math.sqrt(self.variance)

    @cached_property
    def _root(self) -> Floats:
        return np.where(self._kept, self._solution.root[:, self._in_model], np.nan)

    @property
    def dispersion(self) -> Floats:
        """C = (FᵀWF)⁻¹."""
        return np.where(np.outer(self._kept, self._kept), self._root.T @ self._root, np.nan)

    @property
    def cov(self) -> Floats:
        """σ²C, the covariance of the coefficients."""
        return self.variance * self.dispersion

    @property
    def stderr(self) -> Floats:
        return np.where(self._kept, self.sigma * np.linalg.norm(self._root, axis=0), np.nan)

    @property
    def tvalues(self) -> Floats:
        """NaN for an exact fit, where it would compare rounding error with zero."""
        return self.coef / (self.stderr if self.rss else np.nan)

    @property
    def pvalues(self) -> Floats:
        """Two-sided."""
        return 2 * stdtr(self.df_resid, -np.abs(self.tvalues))

    def _quantile(self, level: float) -> float:
        return float(stdtrit(self.df_resid, (1 + fraction(level, "level")) / 2))

    def conf_int(self, level: float = 0.95) -> Floats:
        """Student intervals for the coefficients, of shape (terms, 2)."""
        return self.coef[:, None] + np.outer(self.stderr * self._quantile(level), [-1, 1])

    @property
    def centred(self) -> bool:
        """Whether the terms span a constant. If not, R² and the overall F compare with y = 0."""
        return self._solution.has_constant

    @property
    def r_squared(self) -> float:
        total = self._solution.explained + self.rss
        return self._solution.explained / total if total else math.nan

    @property
    def r_squared_adjusted(self) -> float:
        return 1 - (1 - self.r_squared) * (self.n - self.centred) / (self.df_resid or math.nan)

    @property
    def log_likelihood(self) -> float:
        """At its maximum: −(n/2)(ln 2πσ² + 1) + ½ Σ ln w, with σ² = RSS / n."""
        if not self.rss:
            return math.inf
        spread = math.log(2 * math.pi * self.variance_ml)
        return (self._gram.log_weights - self.n * (spread + 1)) / 2

    @property
    def aic(self) -> float:
        """2·rank − 2 ln L. As in statsmodels, the variance is not counted as a parameter."""
        return 2 * self.rank - 2 * self.log_likelihood

    @property
    def bic(self) -> float:
        """rank·ln n − 2 ln L."""
        return self.rank * math.log(self.n) - 2 * self.log_likelihood

    def overall_f(self, level: float = 0.95) -> FTest:
        """The test of all terms together, against a constant or, if not `centred`, against 0."""
        df = self.rank - self.centred, self.df_resid
        return nested_test(self._solution.explained, self.rss, df, fraction(level, "level"))

    def compare(self, other: "LinearFit", level: float = 0.95) -> FTest:
        """The F test between two fits of the same rows, one of whose models contains the other.

        Models that can be seen not to be nested are refused. Columns without names cannot show it.
        """
        small, large = sorted([self, other], key=lambda fit: fit.rank)
        if not small._gram.same_response(large._gram):
            raise InputError("The two fits are not of the same rows, y and weights.")
        gain = small.rss - large.rss
        if small.rank == large.rank or gain < -1e-9 * large.rss:
            raise InputError("Neither model is nested in the other.")
        if outside := large._lacks(small):
            raise InputError(
                f"Neither model is nested in the other: the larger has nothing for {outside[0]!r}. "
                "Compare their aic or bic instead."
            )
        df = large.rank - small.rank, large.df_resid
        return nested_test(max(gain, 0), large.rss, df, fraction(level, "level"))

    def _lacks(self, smaller: "LinearFit") -> list[str]:
        """The terms or inputs of another fit that this model evidently cannot express."""
        ours, theirs = self._statistic.design, smaller._statistic.design
        if smaller.centred and not self.centred:
            return ["Intercept"]
        if not (ours.named and theirs.named):
            return []
        if ours.functions or theirs.functions:
            return [name for name in theirs.inputs or () if name not in (ours.inputs or ())]
        known = {frozenset(term.split(":")) for term in ["Intercept", *self.terms]}
        used = (term for term in smaller.terms if term not in smaller.aliased)
        return [term for term in used if frozenset(term.split(":")) not in known]

    def lack_of_fit(self, level: float = 0.95) -> LackOfFit:
        """The test of the residuals against the scatter among rows with equal inputs."""
        if (test := self._lack_of_fit(level)) is None:
            raise InputError("The lack-of-fit test needs a fit made with replicates=True.")
        return test

    def _lack_of_fit(self, level: float) -> LackOfFit | None:
        replicates, level = self._statistic.replicates, fraction(level, "level")
        if replicates is None:
            return None
        return lack_of_fit_test(replicates, self.rss, self.n, self.rank, level)

    def predict(self, X: Any, level: float = 0.95, weights: Any = 1) -> Table:
        """The mean at each row, its standard error, and confidence and prediction intervals.

        A new observation of weight w has variance σ²/w. Rows that the data cannot identify are NaN.
        """
        require_same_rows(X=X, weights=weights)
        _, rows = self._statistic.design.read(X)
        weights = prediction_weights(weights, rows.shape[0])
        mean, leverage = predict(self._statistic.design, self._solution, self._gram.weight, rows)
        stderr = self.sigma * np.sqrt(leverage)
        confidence = self._quantile(level) * stderr
        with np.errstate(divide="ignore", invalid="ignore"):
            wider = self._quantile(level) * self.sigma * np.sqrt(leverage + 1 / weights)
        columns = mean, stderr, mean - confidence, mean + confidence, mean - wider, mean + wider
        return Table(**dict(zip(self._PREDICTED, columns, strict=True)))

    def _points(self, X: Any, y: Any, weights: Any) -> tuple[dict[str, Any], Floats, Floats]:
        """A sample of the rows, to plot: the inputs by name, y and the weights."""
        if X is None:
            raise InputError("This fit holds no rows to plot; pass X and y.")
        design, rows = self._statistic.design.read(X)
        chosen, y, weights = spaced_rows(rows.shape[0], y, weights)
        return dict(zip(design.inputs or (), rows[chosen].T, strict=True)), y, weights

    def summary(self, level: float = 0.95) -> str:
        """The report that ``seqdice fit`` prints."""
        return summarise(self, level, self._heading(), self._lack_of_fit(level))

    def _heading(self) -> str:
        return f"Least squares on {self.n:,} rows"

    def with_basis(self, basis: Basis) -> "LinearFit":
        """A loaded fit with its basis functions, which an archive cannot hold."""
        return LinearFit(replace(self._statistic, design=self._statistic.design.with_basis(basis)))

    def _to_archive(self) -> Contents:
        return self._statistic.packed()

    @classmethod
    def _from_archive(cls, archive: Archive) -> Self:
        return cls(cls._saved_statistic(archive))

    @staticmethod
    def _saved_statistic(archive: Archive) -> Statistic:
        statistic = Statistic.unpacked(archive)
        if not statistic.gram or not statistic.gram.weight > 0:
            raise ValueError("the fit has no rows")
        return statistic
