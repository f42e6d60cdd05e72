"""A formula's fit as a calibration curve in one of its columns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from seqdice.arrays import Floats
from seqdice.errors import InputError
from seqdice.io.spellings import folded
from seqdice.linear.calibration import Curve, Standards
from seqdice.linear.covariance import Covariance, dense
from seqdice.linear.estimator import Estimates, Estimator, Places
from seqdice.linear.formula.encoding import Encoding
from seqdice.linear.formula.expression import Expression
from seqdice.linear.formula.factors import Factor
from seqdice.linear.formula.new_rows import check_units, weights_of
from seqdice.linear.formula.observations import Needs, Observations
from seqdice.linear.formula.origin import Origin
from seqdice.linear.rows import Rows
from seqdice.notes import note


def calibrated_column(numbers: Sequence[str], x: str | None) -> str:
    """Of the predictors of numbers, the one that the user named, or else the only one."""
    chosen = [name for name in numbers if x is None or folded(name) == folded(x)]
    if len(chosen) != 1:
        raise InputError(
            "A curve is in one predictor of numbers, and the formula has "
            f"{', '.join(numbers) or 'none'}. "
            "Of several, seqdice predict --inverse --solve-for (x= of inverse) chooses one."
        )
    return chosen[0]


@dataclass(frozen=True)
class Inversion:
    """A *reading* is a row with the response and the other predictors, but not `column`."""

    estimator: Estimator
    covariance: Covariance
    encoding: Encoding
    origin: Origin
    response: Factor
    column: str
    moments: Callable[[int], tuple[float, float]]  # of an input of the design, by its place

    @property
    def others(self) -> Needs:
        return self.encoding.needs.without(self.column)

    @property
    def needs(self) -> Needs:
        """Of a table of readings."""
        return Needs.of([self.response.expression]).joined(self.others).without(self.column)

    def left_sides(self, readings: Observations) -> Floats:
        """NaN where there is none, as for the logarithm of a blank's negative reading."""
        check_units(self.origin.units, readings)
        if self.column in Needs.of([self.response.expression]).numbers:
            raise InputError(
                f"The response {self.response.label} uses {self.column}, which is the unknown."
            )
        values = readings.unchecked(self.response.expression, self.encoding.moments)
        return np.where(np.isfinite(values), values, np.nan)

    def bare_readings(self, y: Floats) -> tuple[Observations, Floats]:
        """Readings from numbers alone, and their left sides.

        The numbers are as measured, or else the left side itself if that has several columns.
        """
        if self.others.columns:
            raise InputError(
                f"The curve depends on {', '.join(self.others.columns)} too. Give a table with "
                f"that and {self.response.label} (seqdice predict --inverse)."
            )
        response = Needs.of([self.response.expression])
        if len(response.columns) > 1 or not response.numbers:
            note(f"The readings are taken as values of {self.response.label}.")
            return Observations("y", np.arange(len(y)), {}, {}, {}), y
        readings = Observations("y", np.arange(len(y)), dict.fromkeys(response.numbers, y), {}, {})
        return readings, self.left_sides(readings)

    def curve(self, readings: Observations, weights: Floats | None) -> Curve:
        """Without `weights`, they come from the fit's expression."""

        def weight_at(x: Floats, numbers: Places) -> Floats:
            if weights is not None:
                return weights[numbers]
            # A weight such as 1/x would make a blank exact, and 1/y too. So they are taken on the
            # curve, where it has the reading, but no lower than the lowest standard.
            x = np.maximum(x, standards.low)
            data = self._with(readings, x, numbers)
            if (name := self.response.column) is not None:
                data = replace(data, numbers={**data.numbers, name: at(x, numbers).values})
            return weights_of(data, self.origin.weights)

        standards = self._standards()
        at = partial(self._at, readings)
        return Curve(at, weight_at, standards, self.covariance, not self.others.columns)

    def _with(self, readings: Observations, x: Floats, numbers: Places) -> Observations:
        data = readings.taken(numbers)
        return replace(data, numbers={**data.numbers, self.column: x})

    def _at(self, readings: Observations, x: Floats, numbers: Places) -> Estimates:
        data, encoding = self._with(readings, x, numbers), self.encoding
        is_defined = np.ones(len(x), bool)
        for expression in encoding.expressions:
            values = data.unchecked(expression, encoding.moments)
            is_defined &= np.abs(values) < 1e100  # so that no product of them overflows
        is_defined[is_defined] = encoding.has_known_levels(data.where(is_defined))
        if (functions := self.estimator.design.functions) and is_defined.any():
            inputs = dense(encoding.matrix(data.where(is_defined)))
            is_defined[is_defined] = np.isfinite(functions(inputs)).all(axis=1)
        if not is_defined.any():
            nothing = self.estimator.whitened_coef[np.zeros(len(x), np.intp)]
            return Estimates(np.full(len(x), np.nan), nothing, is_defined)
        # A row that is not defined takes another's place, and is marked.
        data = data.taken(np.where(is_defined, np.arange(len(x)), is_defined.argmax()))
        rows = Rows(encoding.matrix(data), "X")
        values, whitened, is_known = self.estimator.at_rows(rows, slice(0, len(x)))
        return Estimates(values + encoding.offset(data), whitened, is_known & is_defined)

    def _standards(self) -> Standards:
        if self.column in self.origin.ranges:
            low, _, high = self.origin.ranges[self.column]
            return Standards(low, high)
        # An archive of version 1 has only the sums, of the column or of a function such as its log.
        for place, factor in self.encoding.plain_factors.items():
            if Needs.of([factor.expression]).columns == [self.column]:
                guess = Standards.guessed(*self.moments(place))
                if factor.column is not None:
                    return guess
                x = np.geomspace(1e-30, 1e30, 60_000)
                values = Expression(factor.expression).evaluate(
                    {self.column: x}, self.encoding.moments
                )
                if len(inside := x[(values >= guess.low) & (values <= guess.high)]) > 1:
                    return guess._replace(low=inside[0], high=inside[-1])
        raise InputError(f"This fit was saved without the range of {self.column!r}. Fit it again.")
