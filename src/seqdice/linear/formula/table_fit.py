"""A fit that knows its formula, and so can read new rows as it read the table."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import asdict
from functools import cached_property
from itertools import repeat
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array

from seqdice.arrays import Floats
from seqdice.errors import InputError
from seqdice.io.archive import Archive, Contents
from seqdice.io.spellings import folded
from seqdice.io.tables.in_memory import Frame, indexes_differ
from seqdice.io.tables.reader import Options, Reader
from seqdice.labels import require_same_rows
from seqdice.linear.anova import Effect
from seqdice.linear.calibration import Curve, Standards, as_readings, as_replicates, inverse_table
from seqdice.linear.comparisons import means_table, pairs_table
from seqdice.linear.covariance import dense
from seqdice.linear.f_tests import LackOfFit
from seqdice.linear.fit import LinearFit
from seqdice.linear.formula.accumulation import sampled_rows
from seqdice.linear.formula.effects import Effects
from seqdice.linear.formula.encoding import Encoding
from seqdice.linear.formula.expression import Expression
from seqdice.linear.formula.new_rows import (
    CurveOfColumn,
    before_function,
    check_units,
    every_row,
    has_columns,
    weights_of,
)
from seqdice.linear.formula.observations import Needs, Observations
from seqdice.linear.formula.origin import Origin
from seqdice.linear.formula.parsing import Formula, parse
from seqdice.linear.formula.passes import fitted_rows
from seqdice.linear.formula.second_pass import SecondPass
from seqdice.linear.formula.sources import as_frame, opened
from seqdice.linear.residuals import checked_diagnostics
from seqdice.linear.ridge import Ridge, saved_ridge
from seqdice.linear.rows import prediction_weights
from seqdice.linear.sample import spaced_rows
from seqdice.linear.statistic import Statistic
from seqdice.notes import note, printable
from seqdice.table import Table

_MOST_TERMS_TO_SPAN = 1000  # well below the rows of a sample
_OUTSIDE_THE_SPAN = 1e-5  # of a term's norm; more than rounded input leaves


class PlottedRows(NamedTuple):
    """A `Sample` of the table. It is not saved."""

    rows: Floats  # each is a priority, the labels, the numbers, y and the weight
    levels: Mapping[str, Sequence[str]]  # of the inputs that are labels


class TableFit(LinearFit):
    """A `LinearFit` that knows its formula, so that `predict` takes the table's own columns.

    It comes from `fit_table`, or from `load`.
    """

    def __init__(
        self,
        statistic: Statistic,
        encoding: Encoding,
        origin: Origin,
        sample: PlottedRows | None = None,
        threads: int | None = None,
        ridge: Ridge = 0,
    ) -> None:
        super().__init__(statistic, threads, ridge)
        self._encoding, self._origin, self._sample = encoding, origin, sample

    @property
    def formula(self) -> str:
        """The formula, as it was given."""
        return self._origin.formula

    @property
    def response(self) -> str:
        """The formula's left side, such as ``log(y)``."""
        return self._origin.response

    @property
    def dropped_rows(self) -> int:
        """How many rows were left out for a missing value."""
        return self._origin.dropped_rows

    @property
    def notes(self) -> list[str]:
        """What was left out of the table, such as a title or totals, and what was assumed."""
        units = [f"{name!r} is read as {unit}." for name, unit in self.units.items()]
        return [*self._origin.notes, *units]

    @property
    def units(self) -> dict[str, str]:
        """The unit of each column that held dates, durations or truth values, and not numbers."""
        return {name: unit for name, unit in self._origin.units.items() if unit}

    def _heading(self) -> str:
        dropped = f"dropped for a missing value: {self.dropped_rows:,}"
        lines = [self.formula, f"{super()._heading()}; {dropped}", *self.notes]
        return "\n".join(map(printable, lines))

    def _lack_of_fit(self, level: float) -> LackOfFit:
        reason = f"there are more than {self._origin.max_distinct:,} distinct inputs"
        return super()._lack_of_fit(level) or LackOfFit.of((0, 0), (0, 0), level, reason)

    def predict(self, X: Any, level: float = 0.95, weights: Any = None) -> Table:
        """The mean at each row, its standard error, and confidence and prediction intervals.

        A row with a missing value or an unknown level is NaN.

        Parameters
        ----------
        X : data frame, mapping, or the name of a file
            New rows, with the columns of the formula's right side. If it has only one, an array of
            that column will do.
        level : float
            The probability that each interval covers its target.
        weights : float or array of shape (rows,), optional
            The inverse variances of the new observations, for their prediction intervals. The
            default is the fit's own expression for the weights, or 1 if it had none. Where that
            cannot be worked out from `X`, the prediction interval is NaN.

        Returns
        -------
        Table
            A row for each of `X`, with the columns ``mean``, ``stderr``, ``ci_low``, ``ci_high``,
            ``pi_low`` and ``pi_high``. They are on the scale of the formula's left side.

        Examples
        --------
        >>> from seqdice import fit_table
        >>> fit = fit_table({"g": list("aabb"), "y": [0, 2, 10, 12]}, "y ~ g")
        >>> fit.predict({"g": ["b", "z"]})["mean"]
        array([11., nan])
        """
        needs = self._encoding.needs
        with ExitStack() as stack:
            reader = self._reader(X, needs.columns, self._origin.options(), stack)
            if indexes_differ([getattr(reader, "series", None), weights]):
                raise InputError("X and weights have different indexes. Pass weights.loc[X.index].")
            if weights is None:
                needs = self._with_weights(needs, reader.header, "Prediction intervals are")
            batches = [data for data, _ in every_row(reader, needs, self._origin.options())]
        if not batches:
            return Table(**dict.fromkeys(self._PREDICTED, np.empty(0)))
        if weights is None:
            return Table.joined(self._predicted(data, level) for data in batches)
        ends = np.cumsum([len(data.rows) for data in batches])
        by_batch = np.split(prediction_weights(weights, ends[-1]), ends[:-1])
        return Table.joined(map(self._predicted, batches, repeat(level), by_batch))

    def _predicted(self, data: Observations, level: float, weights: Floats | None = None) -> Table:
        check_units(self._origin.units, data)
        if weights is None:
            weights = weights_of(data, self._weighting)
        is_usable = data.are_complete(self._encoding.needs)
        is_usable[is_usable] = self._encoding.has_known_levels(data.where(is_usable))
        data = data.where(is_usable)
        table = super().predict(
            self._encoding.matrix(data), level, np.nan_to_num(weights[is_usable])
        )
        offset = self._encoding.offset(data)
        predicted = {name: np.full(len(weights), np.nan) for name in self._PREDICTED}
        for name, column in predicted.items():
            column[is_usable] = table[name] if name == "stderr" else table[name] + offset
        predicted["pi_low"][np.isnan(weights)] = predicted["pi_high"][np.isnan(weights)] = np.nan
        return Table(**predicted)

    @property
    def _weighting(self) -> str:
        """The expression for the weights."""
        return self._origin.weights or "1"

    def _has_weights_for(self, columns: Sequence[str]) -> bool:
        """Whether the fit is weighted, and new rows with these columns show their own weights."""
        return bool(self._origin.weights) and has_columns(columns, self._weighting)

    def _with_weights(
        self, needs: Needs, header: Sequence[str], what: str, computed: str = ""
    ) -> Needs:
        """With the columns of the weights, if there are all but one that is `computed`."""
        more = Needs.of([self._weighting])
        if not has_columns([*header, computed], self._weighting):
            note(
                f"{what} NaN: the weights need {', '.join(more.columns)}. Add that to the new "
                "rows, or pass weights=."
            )
            return needs
        return needs.joined(more).without(computed)

    def _reader(self, X: Any, columns: Sequence[str], options: Options, stack: ExitStack) -> Reader:
        """Of new rows. If they need only one column, that may be given bare."""
        is_file = isinstance(X, os.PathLike) or (
            isinstance(X, str) and (X == "-" or os.path.exists(X))
        )
        if table := X if is_file else as_frame(X):
            return opened(table, columns, options, stack)[0]
        if len(columns) > 1:
            raise InputError(
                f"Pass a data frame or a mapping with the columns {', '.join(columns)}."
            )
        if np.shape(X)[1:] not in ((), (1,)):
            raise InputError(f"X must be one column; got shape {np.shape(X)}.")
        return Frame({columns[0] if columns else "": np.ravel(X)})

    def inverse(
        self,
        y: Any,
        replicates: Any = 1,
        level: float = 0.95,
        *,
        weights: Any = None,
        x: str | None = None,
    ) -> Table:
        """Read unknowns off a calibration curve: the x at which the fit has each y.

        Parameters
        ----------
        y : float, array of shape (readings,), or a table
            Numbers are on the scale of the formula's left side: for ``log(signal) ~ dose``, they
            are logarithms. A table has the columns as they were fitted, apart from `x`. It is
            needed if there are other predictors, such as a batch.
        replicates, level
            As for `LinearFit.inverse`.
        weights : float or array of shape (readings,), optional
            The weight of a single reading. The default is the fit's own expression, at the x found.
        x : str, optional
            The column to solve for, if several predictors are numbers.

        Returns
        -------
        Table
            As for `LinearFit.inverse`. `x` is in the column's own unit, even for ``y ~ log(x)``.

        Examples
        --------
        >>> from seqdice import fit_table
        >>> standards = {"copies": [10, 100, 1000, 10000], "ct": [33.1, 29.9, 26.4, 23.2]}
        >>> found = fit_table(standards, "ct ~ log10(copies)").inverse([28, 20])
        >>> found["x"].round(), found["flag"]
        (array([  351., 90112.]), array(['', 'above range'], dtype=object))
        """
        require_same_rows(y=y, replicates=replicates, weights=weights)
        column = self._calibrated(x)
        is_series = len(getattr(y, "shape", ())) == 1  # whose name makes it no table here
        if table := y if isinstance(y, str | os.PathLike) else not is_series and as_frame(y):
            with ExitStack() as stack:
                batches = self._readings(
                    table, column, weights is None, self._origin.options(), stack
                )
                data = Observations.joined([data for data, _ in batches])
            readings = self._left_sides(data)
        else:
            readings = as_readings(y)
            data = self._bare_readings(readings, column, weights is None)
        return self._inverted(data, readings, column, replicates, level, weights)

    def _calibrated(self, x: str | None) -> str:
        """The column that is solved for."""
        self._require_no_ridge("inverse")
        numbers = self._encoding.needs.numbers
        chosen = [name for name in numbers if x is None or folded(name) == folded(x)]
        if len(chosen) != 1:
            known = ", ".join(numbers) or "none"
            raise InputError(
                f"Say which predictor of numbers to solve for, with --solve-for (x= in Python). "
                f"The formula has {known}."
            )
        return chosen[0]

    def _readings(
        self,
        table: Any,
        column: str,
        with_weights: bool,
        options: Options,
        stack: ExitStack,
        with_text: bool = False,
    ) -> Iterator[tuple[Observations, dict[str, Any]]]:
        needs = (
            Needs.of([self._parsed.response.expression])
            .joined(self._encoding.needs)
            .without(column)
        )
        (reader,) = opened(table, needs.columns, options, stack)
        if with_weights:
            needs = self._with_weights(needs, reader.header, "Errors are", computed=column)
        return every_row(reader, needs, options, with_text)

    def _left_sides(self, data: Observations) -> Floats:
        """NaN where there is none, as for the logarithm of a blank's negative reading."""
        check_units(self._origin.units, data)
        response = Expression(self._parsed.response.expression)
        values = response.evaluate(data.numbers, self._encoding.moments, data.labels)
        return np.where(np.isfinite(values), values, np.nan)

    def _bare_readings(self, readings: Floats, column: str, with_weights: bool) -> Observations:
        if others := self._encoding.needs.without(column).columns:
            raise InputError(
                f"The curve depends on {', '.join(others)} too. Pass a table with that and "
                f"{self.response}."
            )
        name = self._parsed.response.column
        numbers = {} if name is None else {name: readings}
        if with_weights:
            self._with_weights(Needs([], []), list(numbers), "Errors are", computed=column)
        return Observations("y", np.arange(len(readings)), numbers, {}, {})

    def _inverted(
        self,
        data: Observations,
        y: Floats,
        column: str,
        replicates: Any,
        level: float,
        weights: Any,
    ) -> Table:
        curve = self._curve_of(data, column, weights)
        return inverse_table(curve, y, as_replicates(replicates, len(y)), level)

    def _curve(self, weights: Any, readings: int) -> Curve:
        """For the limits, which are of no reading in particular."""
        column = self._calibrated(None)
        if others := self._encoding.needs.without(column).columns:
            raise InputError(
                f"The limits would depend on {', '.join(others)}. Fit each curve apart."
            )
        return self._curve_of(Observations("y", np.arange(readings), {}, {}, {}), column, weights)

    def _curve_of(self, data: Observations, column: str, weights: Any) -> Curve:
        given: Floats | str = self._origin.weights
        if weights is not None or not given:
            given = self._reading_weights(weights, len(data.rows))
        curve = CurveOfColumn(self._estimator, self._encoding, column, data)
        return curve.curve(self._standards(column), self._covariance, given)

    def _standards(self, column: str) -> Standards:
        if column in self._origin.ranges:
            low, _, high = self._origin.ranges[column]
            return Standards(low, high)
        # An archive of version 1 has only the sums, of some function of the column.
        for place, factor in self._encoding.plain_factors.items():
            if Needs.of([factor.expression]).columns == [column]:
                guess = Standards.guessed(*self._moments(place))
                return (
                    guess
                    if factor.column
                    else before_function(guess, factor.expression, column, self._encoding)
                )
        raise InputError(f"This fit was saved without the range of {column!r}. Fit it again.")

    def prediction_batches(
        self,
        table: Any,
        level: float = 0.95,
        *,
        inverse: bool = False,
        replicates: int = 1,
        x: str | None = None,
        decimal: Literal[".", ","] | None = None,
        sheet: str | None = None,
    ) -> Iterator[Table]:
        """Apply the fit to a table of any size, as ``seqdice predict`` does.

        Parameters
        ----------
        table : str, Path, data frame or mapping
            As for `fit_table`.
        level : float
            The coverage of the intervals.
        inverse : bool
            Whether to give the results of `inverse`, and not of `predict`.
        replicates, x
            As for `inverse`.
        decimal, sheet
            As for `fit_table`.

        Yields
        ------
        Table
            Some rows: the table's own columns as text, and then the results. One of its own that
            has a result's name gets "given_" before it.
        """
        options = self._origin.options(decimal, sheet)
        with ExitStack() as stack:
            if inverse:
                column = self._calibrated(x)
                batches = self._readings(table, column, True, options, stack, with_text=True)
            else:
                (reader,) = opened(table, self._encoding.needs.columns, options, stack)
                needs = self._with_weights(
                    self._encoding.needs, reader.header, "Prediction intervals are"
                )
                batches = every_row(reader, needs, options, with_text=True)
            for data, texts in batches:
                if inverse:
                    found = self._inverted(
                        data, self._left_sides(data), column, replicates, level, None
                    )
                else:
                    found = self._predicted(data, level)
                given = {"given_" * (name in found.columns) + name: texts[name] for name in texts}
                yield Table(**given, **found.to_dict())

    @cached_property
    def _parsed(self) -> Formula:
        """The formula again. A dot stood for columns that are now among the predictors."""
        columns = self._encoding.needs.columns
        return parse(self.formula, columns, pi_is_column="pi" in [*columns, *self._origin.units])

    @cached_property
    def _terms(self) -> Effects:
        return Effects(self._encoding, self._statistic.design, self._parsed.terms)

    @property
    def _effects(self) -> list[Effect]:
        return self._terms.listed()

    def _averaged(self, effect: Effect) -> Any:
        return self._terms.averaged(effect)

    @property
    def _has_named_terms(self) -> bool:
        return True

    def means(self, factor: str, level: float = 0.95) -> Table:
        """Give the marginal mean of each level of a factor, as emmeans does.

        It is the prediction averaged with equal weights over the levels of the other factors, with
        each predictor of numbers at its mean.

        Parameters
        ----------
        factor : str
            A column of labels, or a factor as the formula writes it. ``"a:b"`` gives each cell.
        level : float
            The coverage of each interval.

        Returns
        -------
        Table
            `level`, `mean`, `stderr`, `ci_low` and `ci_high`, on the scale of the formula's left
            side. A mean that needs an empty cell is NaN.

        Examples
        --------
        >>> from seqdice import fit_table
        >>> fit = fit_table({"g": list("aabbcc"), "y": [0, 2, 10, 12, 11, 13]}, "y ~ g")
        >>> fit.means("g")["mean"], fit.pairs("g")["p"].round(3)
        (array([ 1., 11., 12.]), array([0.012, 0.009, 0.777]))
        """
        levels, weights, offset = self._mean_weights(factor)
        found = self._estimator.of_coefficients(weights)
        return means_table(
            levels, found._replace(values=found.values + offset), self._covariance, level
        )

    def pairs(self, factor: str, level: float = 0.95) -> Table:
        """Compare the `means` of each pair of levels, by Tukey's method.

        Parameters
        ----------
        factor : str
            As for `means`, with up to 500 levels.
        level : float
            The chance that all the intervals cover their targets at once.

        Returns
        -------
        Table
            The levels `first` and `second`; the `difference`, which is the first's mean less the
            second's; its `stderr` and `t`; and `p`, `ci_low` and `ci_high`, which allow for all
            pairs.
        """
        self._require_no_ridge("tests")
        levels, weights, _ = self._mean_weights(factor)
        return pairs_table(levels, weights, self._estimator, self._covariance, level)

    def _mean_weights(self, factor: str) -> tuple[list[str], csr_array, float]:
        """The levels, the weights of their means on the coefficients, and the mean offset."""
        encoding = self._encoding
        means = {name: mean for name, (_, mean, _) in self._origin.ranges.items()}
        if not means:  # in an archive of version 1
            plain = encoding.plain_factors.items()
            means = {f.column: self._moments(place)[0] for place, f in plain if f.column}

        def at_means(text: str) -> float:
            expression = Expression(text)
            if expression.label_tests or not set(expression.columns) <= set(means):
                raise InputError(
                    f"{text} has no value at the means of the numbers that were saved."
                )
            return float(expression.evaluate(means, encoding.moments))

        numeric = [f for f in encoding.factors if f not in encoding.levels]
        values = {
            f.multiplied[0]: at_means(f.expression) for f in numeric if len(f.multiplied) == 1
        }
        return *self._terms.means(factor, values), sum(map(at_means, encoding.offsets))

    def diagnostics(self, X: Any, y: Any = None, weights: Any = None) -> Table:
        """Read the fitted table again, for the residuals and the influence of its rows.

        Parameters
        ----------
        X : str, Path, data frame or mapping, or a list of them
            All that was fitted.
        y, weights : None
            They come from the table.

        Returns
        -------
        Table
            As for `LinearFit.diagnostics`, for the rows that were fitted. `row` counts as an error
            would: from 0 in memory, and as a spreadsheet does in a file. With several tables,
            `table` says which, from 1.

        Raises
        ------
        InputError
            If these are not the rows that were fitted, as when a pipe has been used up.
        """
        if y is not None or weights is not None:
            raise InputError("The formula gives y and the weights. Pass only the table.")
        return Table.joined(self.diagnostic_batches(X))

    def diagnostic_batches(self, table: Any) -> Iterator[Table]:
        """`diagnostics`, for a table of any size.

        Parameters
        ----------
        table : str, Path, data frame or mapping, or a list of them
            All that was fitted.

        Yields
        ------
        Table
            Some rows. If they were not the fitted ones, the error comes after the last.
        """
        self._require_no_ridge("diagnostics")
        origin, second = self._origin, self._second_pass
        needs = Needs.of([second.response, self._weighting], filter(None, [origin.cluster]))
        wanted = Needs.of([second.response]).joined(self._encoding.needs).columns
        needs = needs.joined(self._encoding.needs)
        options = origin.options(origin.decimal or None, origin.sheet or None)
        with ExitStack() as stack:
            readers = opened(table, wanted, options, stack)
            batches = (
                second.observed(data, weights)._replace(table=number * (len(readers) > 1))
                for number, reader in enumerate(readers, 1)
                for data, weights in fitted_rows(reader, needs, origin.weights, options)
            )
            yield from checked_diagnostics(self._estimator, batches)

    @property
    def _second_pass(self) -> SecondPass:
        response = self._parsed.response.expression
        return SecondPass(self._estimator, self._encoding, response, cluster=self._origin.cluster)

    def _points(self, X: Any, y: Any, weights: Any) -> tuple[dict[str, Any], Floats, Floats]:
        """Rows to plot, from the given data or the fit's sample: inputs by name, y and weights."""
        needs = self._encoding.needs
        if X is not None:
            with ExitStack() as stack:
                reader = self._reader(X, needs.columns, self._origin.options(), stack)
                batches = [data for data, _ in every_row(reader, needs, self._origin.options())]
            rows, y, weights = spaced_rows(len(y), y, weights)
            data = Observations.joined(batches).taken(rows)
        elif self._sample is None:
            return super()._points(X, y, weights)
        else:
            data = sampled_rows(self._sample.rows, self._sample.levels, needs.numbers)
            y, weights = self._sample.rows.T[-2:]
        inputs: dict[str, Any] = dict(data.numbers)
        for name, (places, names) in data.labels.items():
            inputs.setdefault(name, np.array([*names, ""])[places])
        return inputs, y, weights

    def _lacks(self, smaller: LinearFit) -> list[str]:
        """The terms or inputs of another fit that this model evidently cannot express.

        That is judged on the rows that both fits have kept, where dose may well lie within C(dose).
        A loaded fit has no rows, and goes by the names of its columns.
        """
        if not isinstance(smaller, TableFit) or (smaller.centred and not self.centred):
            return super()._lacks(smaller)
        if {*smaller.terms} <= {"Intercept", *self.terms}:
            return []
        if self._sample and smaller._sample and len(self.terms) <= _MOST_TERMS_TO_SPAN:
            ours, theirs = self._sample.rows, smaller._sample.rows
            # The first column, the priority, comes from a row's place and so identifies it.
            _, our_rows, their_rows = np.intersect1d(ours[:, 0], theirs[:, 0], return_indices=True)
            if np.array_equal(ours[our_rows, -2], theirs[their_rows, -2]):  # the same y
                span, terms = self._sampled_terms(our_rows), smaller._sampled_terms(their_rows)
                left = np.linalg.norm(terms - span @ np.linalg.lstsq(span, terms)[0], axis=0)
                return [smaller.terms[at] for at in np.flatnonzero(left > _OUTSIDE_THE_SPAN)]
        if self._encoding.needs.labels:  # any column might be constant within its groups
            return []
        known = set(map(folded, self._encoding.needs.columns))
        return [name for name in smaller._encoding.needs.columns if folded(name) not in known]

    def _sampled_terms(self, rows: Any) -> Floats:
        """The terms at some rows of the sample, each scaled to a norm of 1."""
        assert self._sample is not None
        data = sampled_rows(
            self._sample.rows[rows], self._sample.levels, self._encoding.needs.numbers
        )
        matrix = dense(self._encoding.matrix(data))
        terms = self._statistic.design.monomials.evaluate(matrix)[
            :, not self._statistic.design.intercept :
        ]
        return terms / np.linalg.norm(terms, axis=0).clip(1e-300)

    def _to_archive(self) -> Contents:
        meta, arrays = super()._to_archive()
        meta |= {"table": asdict(self._origin), "encoding": self._encoding.to_json()}
        return meta, arrays

    @classmethod
    def _from_archive(cls, archive: Archive) -> Self:
        encoding = Encoding.from_json(archive.meta["encoding"])
        origin = archive.fields("table", Origin)
        origin.check()
        fit = cls(cls._saved_statistic(archive), encoding, origin, ridge=saved_ridge(archive))
        return fit._restored(archive)
