"""A least-squares fit: its tests, its predictions in both directions, and its archive."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np

from seqdice.arrays import Floats
from seqdice.checks import finite, fraction, whole_number
from seqdice.errors import InputError
from seqdice.io.archive import Archive, Contents, Saveable
from seqdice.labels import require_same_rows
from seqdice.linear.anova import Effect, anova_table, beyond_the_constant, effects_of, unit_rows
from seqdice.linear.basis import Basis
from seqdice.linear.calibration import (
    Curve,
    DetectionLimits,
    Standards,
    as_readings,
    as_replicates,
    inverse_table,
    limits_of,
)
from seqdice.linear.coefficients import Coefficients
from seqdice.linear.comparisons import Contrast, contrast_table
from seqdice.linear.covariance import Sandwich
from seqdice.linear.estimator import Estimates, Places
from seqdice.linear.f_tests import FTest, LackOfFit, lack_of_fit_test, nested_test, wald_test
from seqdice.linear.residuals import (
    DIAGNOSTICS,
    checked_diagnostics,
    observed_rows,
)
from seqdice.linear.ridge import saved_ridge
from seqdice.linear.rows import Rows, prediction_weights
from seqdice.linear.sample import spaced_rows
from seqdice.linear.statistic import Statistic
from seqdice.linear.summary import summarise
from seqdice.notes import note
from seqdice.table import Table


class LinearFit(Coefficients, Saveable):
    """A fit by least squares, with inference under independent normal errors, or robust `errors`.

    It comes from `least_squares`, `LeastSquares.solve` or `fit_table`. In the formulas, F holds
    the terms of each row, W has the weights w on its diagonal, and a row's error has variance σ²/w.

    Arrays follow `terms`. A term that the data cannot identify is NaN in all of them, and so is
    whatever needs the error variance when there are no residual degrees of freedom. With
    a `ridge`, every error, interval and p-value is NaN.
    """

    _PREDICTED = ("mean", "stderr", "ci_low", "ci_high", "pi_low", "pi_high")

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
        level = fraction(level, "level")
        if self.ridge:
            return FTest.of((0, 0), (0, 0), level, "the fit has a ridge")
        if self._sandwich is None or not df[0]:
            return nested_test(self._estimator.explained, self.rss, df, level)
        return wald_test(beyond_the_constant(self._estimator), self._covariance, df[0], level)

    def anova(self, type: int = 2) -> Table:
        """Give the analysis of variance: the squares that each term explains, and its F test.

        Parameters
        ----------
        type : {1, 2, 3}
            What a term is adjusted for. 1 is the terms before it, as in R's ``anova``. 2 is all
            that do not contain it, as in car's ``Anova``. 3 is all others, with the effects of each
            factor summing to zero whatever its coding, and with numbers at 0.

        Returns
        -------
        Table
            `term`, `df`, `sum_sq`, `f` and `p`. The last row is "Residual". A term that adds
            nothing has 0 df. With robust errors, `f` is Wald's.

        Raises
        ------
        InputError
            For type 3, if a cell is empty or terms are confounded.
        """
        self._require_no_ridge("analysis of variance")
        return anova_table(self._estimator, self._covariance, self._effects, type, self._averaged)

    @property
    def _effects(self) -> list[Effect]:
        return effects_of(self._statistic.design)

    def _averaged(self, effect: Effect) -> Any:
        return unit_rows(effect.places, len(self.terms))

    def contrast(self, weights: Contrast | Sequence[Contrast], level: float = 0.95) -> Table:
        """Estimate and test a weighted sum of coefficients.

        Parameters
        ----------
        weights : mapping from term to float, str, or a list of them
            Such as ``{"a": 1, "b": -1}`` or ``"a - b"``. Terms may be aliased, if the sum is
            estimable.
        level : float
            The coverage of the interval.

        Returns
        -------
        Table
            A row for each: the `contrast`, its `estimate`, `stderr`, `t` and two-sided `p`, and
            `ci_low` and `ci_high`. Neither these nor p allow for the other rows.

        Raises
        ------
        InputError
            If the data cannot identify one of them.
        """
        contrasts: list[Any] = list(weights) if isinstance(weights, list | tuple) else [weights]
        return contrast_table(self._estimator, self._covariance, contrasts, level)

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
        self._require_no_ridge("F test")
        other._require_no_ridge("F test")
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
        if large._sandwich is None:
            return nested_test(max(gain, 0), large.rss, df, fraction(level, "level"))
        has_names = large._has_named_terms and small._has_named_terms
        further = np.flatnonzero(large._kept & ~np.isin(large.terms, small.terms))
        if len(further) != df[0] or not has_names:
            raise InputError(
                "With robust errors, the larger model must have the smaller one's terms by name. "
                "Use anova or contrast."
            )
        estimates = large._estimator.of_coefficients(unit_rows(further, len(large.terms)))
        return wald_test(estimates, large._covariance, df[0], fraction(level, "level"))

    @property
    def _has_named_terms(self) -> bool:
        """Whether a term's name says what it is, unlike x1 and x2."""
        design = self._statistic.design
        return design.named or len(design.inputs or ()) == 1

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
        if self.ridge or self._sandwich:
            reason = "the fit has a ridge" if self.ridge else "it has no form with robust errors"
            return LackOfFit.of((0, 0), (0, 0), level, reason)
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
        mean, stderr = np.empty((2, rows.shape[0]))
        for part in self._estimator.parts(rows):
            values, whitened, is_known = self._estimator.at_rows(rows, part)
            mean[part] = np.where(is_known, values, np.nan)
            stderr[part] = np.where(is_known, self._covariance.stderr(whitened), np.nan)
        quantile = self._covariance.quantile(level)
        confidence = quantile * stderr
        with np.errstate(divide="ignore", invalid="ignore"):
            wider = quantile * np.hypot(stderr, self.sigma / np.sqrt(weights))
        wider[np.isnan(stderr)] = np.nan
        columns = mean, stderr, mean - confidence, mean + confidence, mean - wider, mean + wider
        return Table(**dict(zip(self._PREDICTED, columns, strict=True)))

    def inverse(
        self, y: Any, replicates: Any = 1, level: float = 0.95, *, weights: Any = None
    ) -> Table:
        """Read unknowns off a calibration curve: the x at which the fit has each y.

        Parameters
        ----------
        y : float or array of shape (readings,)
            Each is the mean of `replicates` readings of one unknown.
        replicates : int or array of shape (readings,)
            How many readings that is.
        level : float
            The coverage of the intervals, between 0 and 1.
        weights : float or array of shape (readings,), optional
            The weight of a single reading. A weighted fit has no intervals without it.

        Returns
        -------
        Table
            `x`, its `stderr`, its interval from `low` to `high`, and a `flag`, which is empty for a
            sound result. Otherwise it is "below range" or "above range" of the standards; "no
            slope", if that may be 0 at this level, when the interval has no ends; or, with no `x`,
            "no solution", "ambiguous" for a curve that turns, or "missing".

        Examples
        --------
        >>> from seqdice import least_squares
        >>> fit = least_squares([0, 1, 2, 3, 4], [0.1, 1.9, 4.1, 5.9, 8.0])
        >>> fit.inverse(5)
              x     stderr      low     high  flag
        2.50505  0.0612468  2.31014  2.69997
        """
        require_same_rows(y=y, replicates=replicates, weights=weights)
        readings = as_readings(y)
        counts = as_replicates(replicates, len(readings))
        return inverse_table(self._curve(weights, len(readings)), readings, counts, level)

    def detection_limits(
        self,
        alpha: float = 0.05,
        beta: float | None = None,
        k: float = 3,
        replicates: int = 1,
        *,
        weights: float | None = None,
    ) -> DetectionLimits:
        """Give a calibration's limits of decision, detection and quantification, as DIN 32645 does.

        Parameters
        ----------
        alpha : float
            The chance that a blank is taken for more. DIN 32645's examples have 0.01.
        beta : float, optional
            The chance that an amount at the limit of detection is missed; by default `alpha`.
        k : float
            At the limit of quantification, an interval reaches 1/k of the amount to each side.
        replicates : int
            How many readings of an unknown are averaged.
        weights : float, optional
            The weight of a single reading near 0, for a weighted fit.

        Returns
        -------
        DetectionLimits

        Raises
        ------
        InputError
            If the curve has no value at 0, or its slope may be 0.
        """
        chances = fraction(alpha, "alpha"), fraction(alpha if beta is None else beta, "beta")
        if max(chances) >= 0.5 or not finite(k, "k") > 0:
            raise InputError("alpha and beta are chances of error, below 0.5, and k is above 0.")
        replicates = whole_number(replicates, "replicates", 1)
        return limits_of(self._curve(weights, 1), *chances, k=k, replicates=replicates)

    def _curve(self, weights: Any, readings: int) -> Curve:
        self._require_no_ridge("inverse")
        if (inputs := len(self._statistic.design.inputs or ())) != 1:
            raise InputError(f"A calibration curve has one input, and this fit has {inputs:,}.")
        if extent := self._statistic.extent:
            standards = Standards(*extent)
        elif self._statistic.design.functions:
            raise InputError("This fit was saved without the range of its input. Fit it again.")
        else:
            standards = Standards.guessed(*self._moments(0))
        given = self._reading_weights(weights, readings)

        def at(x: Floats, _: Places) -> Estimates:
            design = self._statistic.design
            is_defined: Any = np.ones(len(x), bool)
            if design.functions and len(x):
                is_defined = np.isfinite(design.functions(x[:, None])).all(axis=1)
            rows = Rows(np.where(is_defined, x, standards.high), "x")
            found = self._estimator.at_rows(rows, slice(0, len(x)))
            return found._replace(is_known=found.is_known & is_defined)

        return Curve(at, lambda _, numbers: given[numbers], standards, self._covariance)

    def _reading_weights(self, weights: Any, readings: int) -> Floats:
        """Those that were given, or else 1, which would mean nothing if the fit is weighted."""
        if weights is None and (self._gram.log_weights != 0 or self._gram.weight != self.n):
            note("The fit is weighted, so a reading has no error until it is given its weights.")
            return np.full(readings, np.nan)
        return prediction_weights(1 if weights is None else weights, readings)

    def _moments(self, place: int) -> tuple[float, float]:
        """The weighted mean and standard deviation of an input, by the sums."""
        column = 1 + place
        return self._gram.means[column], self._gram.spreads[column] / math.sqrt(self._gram.weight)

    def diagnostics(self, X: Any, y: Any, weights: Any = None) -> Table:
        """Go through the fitted rows again, for their residuals and their influence.

        Parameters
        ----------
        X, y, weights : array-like
            All the rows, as they were given to the fit.

        Returns
        -------
        Table
            For each row of positive weight: its number `row`, the `fitted` value, the `residual`,
            its `leverage` h, the residual `studentized` by the σ of the other rows, and `cooks`
            distance. The last two are NaN for a row that has a term to itself.

        Raises
        ------
        InputError
            If these are not the rows that were fitted.
        """
        self._require_no_ridge("diagnostics")
        batches = observed_rows(self._statistic.design, X, y, weights)
        return Table.joined(checked_diagnostics(self._estimator, batches))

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
        statistic = replace(self._statistic, design=self._statistic.design.with_basis(basis))
        fit = LinearFit(statistic, ridge=self.ridge)
        fit._sandwich = self._sandwich
        fit._influential = self._influential
        return fit

    def _to_archive(self) -> Contents:
        meta, arrays = self._statistic.packed()
        meta["ridge"] = self.ridge
        if self._sandwich is not None:
            more_meta, more_arrays = self._sandwich.packed()
            meta |= more_meta
            arrays |= more_arrays
        if self._influential is not None:
            arrays["influential"] = np.array(list(self._influential.to_dict().values()))
        return meta, arrays

    @classmethod
    def _from_archive(cls, archive: Archive) -> Self:
        return cls(cls._saved_statistic(archive), ridge=saved_ridge(archive))._restored(archive)

    def _restored(self, archive: Archive) -> Self:
        """With what the second pass found, if there was one."""
        if "errors" in archive.meta:
            self._sandwich = Sandwich.unpacked(archive, like=self._estimator.whitened_coef)
        if "influential" in archive.arrays:
            rows, *columns = archive.arrays["influential"].astype(float)
            named = dict(zip(DIAGNOSTICS, columns, strict=False))
            for tables in columns[len(DIAGNOSTICS) :]:
                named["table"] = tables.astype(np.int64)
            self._influential = Table(row=rows.astype(np.int64), **named)
        return self

    @staticmethod
    def _saved_statistic(archive: Archive) -> Statistic:
        statistic = Statistic.unpacked(archive)
        if not statistic.gram or not statistic.gram.weight > 0:
            raise ValueError("the fit has no rows")
        return statistic
