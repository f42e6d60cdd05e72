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
    """A fit by least squares, with inference under independent normal errors.

    It comes from `least_squares`, `LeastSquares.solve` or `fit_table`. In the formulas, F holds
    the terms of each row, W has the weights w on its diagonal, and a row's error has variance σ²/w.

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
        # The solution always begins with the constant, even if the model has no intercept.
        self._in_model = slice(0 if statistic.design.intercept else 1, None)
        self._kept = self._solution.kept[self._in_model]

    def __repr__(self) -> str:
        return f"<LinearFit of {self.n:,} rows, rank {self.rank}, sigma {self.sigma:.6g}>"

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
        solution, intercept = self._solution, self._statistic.design.intercept
        norms = self._gram.spreads if intercept else self._gram.norms
        nearly = (solution.lengths < 0.01 * norms[:-1]) & solution.kept
        places = np.flatnonzero(nearly[self._gram.monomials.input_columns])
        return [self.terms[intercept + place] for place in places]

    @property
    def n(self) -> int:
        """The number of rows of positive weight."""
        return self._gram.rows

    @property
    def rank(self) -> int:
        """The number of terms that are not aliased."""
        return int(self._kept.sum())

    @property
    def df_resid(self) -> int:
        """The residual degrees of freedom, n − rank."""
        return self.n - self.rank

    @property
    def coef(self) -> Floats:
        """The coefficient of each term, (FᵀWF)⁻¹FᵀWy."""
        return np.where(self._kept, self._solution.coef[self._in_model], np.nan)

    @property
    def rss(self) -> float:
        """The weighted sum of squared residuals."""
        return self._solution.rss if self.df_resid else 0.0

    @property
    def variance(self) -> float:
        """The unbiased estimate of σ², the variance of a row of weight 1: RSS / (n − rank)."""
        return self.rss / self.df_resid if self.df_resid else math.nan

    @property
    def variance_ml(self) -> float:
        """The maximum-likelihood estimate of σ²: RSS / n."""
        return self.rss / self.n

    @property
    def sigma(self) -> float:
        """The residual standard deviation, which is the root of `variance`."""
        return math.sqrt(self.variance)

    @cached_property
    def _root(self) -> Floats:
        """A matrix R of shape (rank, terms), such that the dispersion matrix is RᵀR."""
        return np.where(self._kept, self._solution.root[:, self._in_model], np.nan)

    @property
    def dispersion(self) -> Floats:
        """The dispersion matrix C = (FᵀWF)⁻¹, of shape (terms, terms)."""
        return np.where(np.outer(self._kept, self._kept), self._root.T @ self._root, np.nan)

    @property
    def cov(self) -> Floats:
        """The covariance σ²C of the coefficients, of shape (terms, terms)."""
        return self.variance * self.dispersion

    @property
    def stderr(self) -> Floats:
        """The standard error of each coefficient."""
        return np.where(self._kept, self.sigma * np.linalg.norm(self._root, axis=0), np.nan)

    @property
    def tvalues(self) -> Floats:
        """Each coefficient over its standard error.

        They are NaN for an exact fit, where they would compare rounding error with zero.
        """
        return self.coef / (self.stderr if self.rss else np.nan)

    @property
    def pvalues(self) -> Floats:
        """The two-sided p-value of each coefficient, from Student's t on `df_resid` df."""
        return 2 * stdtr(self.df_resid, -np.abs(self.tvalues))

    def _quantile(self, level: float) -> float:
        """How many standard errors an interval of this level reaches on each side."""
        return float(stdtrit(self.df_resid, (1 + fraction(level, "level")) / 2))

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
        return self.coef[:, None] + np.outer(self.stderr * self._quantile(level), [-1, 1])

    @property
    def centred(self) -> bool:
        """Whether the terms span a constant. If not, R² and the overall F compare with y = 0."""
        return self._solution.has_constant

    @property
    def r_squared(self) -> float:
        """R², the explained fraction of the squares of y: about its mean if `centred`, or 0."""
        total = self._solution.explained + self.rss
        return self._solution.explained / total if total else math.nan

    @property
    def r_squared_adjusted(self) -> float:
        """Adjusted R², 1 − (1 − R²)(n − 1) / (n − rank), with n for n − 1 if not `centred`."""
        return 1 - (1 - self.r_squared) * (self.n - self.centred) / (self.df_resid or math.nan)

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
        return 2 * self.rank - 2 * self.log_likelihood

    @property
    def bic(self) -> float:
        """The Bayesian information criterion, rank·ln n − 2 ln L."""
        return self.rank * math.log(self.n) - 2 * self.log_likelihood

    def overall_f(self, level: float = 0.95) -> FTest:
        """Test all terms together, against a constant or, if not `centred`, against 0.

        Parameters
        ----------
        level : float
            One minus the size of the test.

        Returns
        -------
        FTest
            The explained variance against the residual variance.
        """
        df = self.rank - self.centred, self.df_resid
        return nested_test(self._solution.explained, self.rss, df, fraction(level, "level"))

    def compare(self, other: "LinearFit", level: float = 0.95) -> FTest:
        """Test a model against one that is nested in it.

        Parameters
        ----------
        other : LinearFit
            A fit of the same rows, y and weights. Either of the two may be the larger model.
        level : float
            One minus the size of the test.

        Returns
        -------
        FTest
            It is significant if the larger model's further terms are needed.

        Raises
        ------
        InputError
            If the rows differ, or the models can be seen not to be nested. Columns without names
            cannot show that.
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
        # a:b and b:a are the same term.
        known = {frozenset(term.split(":")) for term in ["Intercept", *self.terms]}
        used = (term for term in smaller.terms if term not in smaller.aliased)
        return [term for term in used if frozenset(term.split(":")) not in known]

    def lack_of_fit(self, level: float = 0.95) -> LackOfFit:
        """Test the residuals against the scatter among rows with equal inputs.

        Parameters
        ----------
        level : float
            One minus the size of the test.

        Returns
        -------
        LackOfFit
            It is significant if the model misses the means of those groups by more than chance.
            Where there is no test, as when no input is repeated, `p` is NaN and `reason` says why.

        Raises
        ------
        InputError
            If the fit is from arrays, and was made without ``replicates=True``.
        """
        if (test := self._lack_of_fit(level)) is None:
            raise InputError("The lack-of-fit test needs a fit made with replicates=True.")
        return test

    def _lack_of_fit(self, level: float) -> LackOfFit | None:
        """The test, or None if the replicates were not tracked."""
        level = fraction(level, "level")
        if self._statistic.replicates is None:
            return None
        return lack_of_fit_test(self._statistic.replicates, self.rss, self.n, self.rank, level)

    def predict(self, X: Any, level: float = 0.95, weights: Any = 1) -> Table:
        """Predict y at new rows, with confidence and prediction intervals.

        Parameters
        ----------
        X : array-like of shape (rows, inputs)
            In any form that `LeastSquares.update` takes. Named columns are matched by name.
        level : float
            The coverage of the intervals, between 0 and 1.
        weights : float or array of shape (rows,)
            The weights of the new observations. One of weight w has the variance σ²/w.

        Returns
        -------
        Table
            The `mean` and its `stderr`, its confidence interval from `ci_low` to `ci_high`, and
            the interval for a new observation from `pi_low` to `pi_high`. A row is NaN if the data
            cannot identify it, or if it lies so far out that its variance overflows.

        Examples
        --------
        >>> from seqdice import least_squares
        >>> least_squares([0, 1, 2, 3, 4], [1, 3, 2, 5, 4]).predict([2, 10])["mean"]
        array([3. , 9.4])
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
        """Write the report that ``seqdice fit`` prints.

        Parameters
        ----------
        level : float
            The coverage of the intervals, and one minus the size of the tests.

        Returns
        -------
        str
            A table of the coefficients, then any warnings, the measures of fit and the tests.
        """
        return summarise(self, level, self._heading(), self._lack_of_fit(level))

    def _heading(self) -> str:
        return f"Least squares on {self.n:,} rows"

    def with_basis(self, basis: Basis) -> "LinearFit":
        """Give a loaded fit its basis functions, which an archive cannot hold.

        Parameters
        ----------
        basis : sequence or mapping of callable
            The functions of the saved fit, with the same names and in the same order.

        Returns
        -------
        LinearFit
            A new fit, which can predict.
        """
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
