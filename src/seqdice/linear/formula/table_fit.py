"""A fit that knows its formula, and so can read new rows as it read the table."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import asdict
from functools import cached_property
from itertools import repeat
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array

from seqdice.arrays import Floats
from seqdice.errors import InputError
from seqdice.io.archive import Archive, Contents
from seqdice.io.spellings import folded
from seqdice.io.tables.in_memory import indexes_differ
from seqdice.labels import require_same_rows
from seqdice.linear.anova import Effect
from seqdice.linear.calibration import Curve, as_readings, as_replicates, inverse_table
from seqdice.linear.comparisons import means_table, pairs_table
from seqdice.linear.covariance import dense
from seqdice.linear.f_tests import LackOfFit
from seqdice.linear.fit import LinearFit
from seqdice.linear.formula.accumulation import sampled_rows
from seqdice.linear.formula.effects import Effects
from seqdice.linear.formula.encoding import Encoding
from seqdice.linear.formula.inversion import Inversion, calibrated_column
from seqdice.linear.formula.new_rows import (
    check_units,
    every_row,
    has_columns,
    reader_of,
    weights_of,
    with_weights,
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
from seqdice.linear.scatter import UNEVEN_SCATTER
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
            reader = reader_of(X, needs.columns, self._origin.options(), stack)
            if indexes_differ([getattr(reader, "series", None), weights]):
                raise InputError("X and weights have different indexes. Pass weights.loc[X.index].")
            if weights is None:
                needs = with_weights(needs, self._origin.weights, reader.header)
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
            weights = weights_of(data, self._origin.weights or "1")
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

    def _has_weights_for(self, columns: Sequence[str]) -> bool:
        """Whether the fit is weighted, and new rows with these columns show their own weights."""
        return bool(self._origin.weights) and has_columns(columns, self._origin.weights)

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
            Numbers are as measured: for ``log(signal) ~ dose``, they are signals. For a left side
            of several columns, such as a ratio, they are its values. A table has the columns as
            they were fitted, apart from `x`. It is needed if there are other predictors.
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
        (array([  351., 90120.]), array(['', 'above range'], dtype=object))
        """
        require_same_rows(y=y, replicates=replicates, weights=weights)
        inversion = self._inversion(x)
        weighting = self._origin.weights if weights is None else ""
        is_series = len(getattr(y, "shape", ())) == 1  # whose name makes it no table here
        if table := y if isinstance(y, str | os.PathLike) else not is_series and as_frame(y):
            options = self._origin.options()
            with ExitStack() as stack:
                (reader,) = opened(table, inversion.needs.columns, options, stack)
                needs = with_weights(inversion.needs, weighting, reader.header, inversion.column)
                readings = Observations.joined(
                    [data for data, _ in every_row(reader, needs, options)]
                )
            values = inversion.left_sides(readings)
        else:
            readings, values = inversion.bare_readings(as_readings(y))
            with_weights(inversion.needs, weighting, list(readings.numbers), inversion.column)
        return self._inverted(inversion, readings, values, replicates, level, weights)

    def _inversion(self, x: str | None) -> Inversion:
        self._require_no_ridge("inverse")
        while self._doubts:
            note(self._doubts.pop())
        return Inversion(
            self._estimator,
            self._covariance,
            self._encoding,
            self._origin,
            response=self._parsed.response,
            column=calibrated_column(self._encoding.needs.numbers, x),
            moments=self._moments,
        )

    @cached_property
    def _doubts(self) -> list[str]:
        """Why unknowns and limits may be wrong. Each is said once, for whoever has no summary."""
        doubts = [text for text in self.notes if text.startswith(UNEVEN_SCATTER)]
        if self.lack_of_fit(0.99).significant:
            doubts.append(
                "The curve misses the standards by more than their scatter, so the unknowns may be "
                "biased. Look at its plot, and try a higher --degree or another curve."
            )
        return doubts

    def _inverted(
        self,
        inversion: Inversion,
        readings: Observations,
        y: Floats,
        replicates: Any,
        level: float,
        weights: Any = None,
    ) -> Table:
        curve = inversion.curve(readings, self._given_weights(weights, len(y)))
        return inverse_table(curve, y, as_replicates(replicates, len(y)), level)

    def _given_weights(self, weights: Any, readings: int) -> Floats | None:
        """None if they are to come from the fit's expression."""
        if weights is None and self._origin.weights:
            return None
        return self._reading_weights(weights, readings)

    def _curve(self, weights: Any, readings: int) -> Curve:
        """For the limits, which are of no reading in particular."""
        inversion = self._inversion(None)
        if others := inversion.others.columns:
            raise InputError(
                f"The limits would depend on {', '.join(others)}. Fit each curve apart."
            )
        nothing = Observations("y", np.arange(readings), {}, {}, {})
        return inversion.curve(nothing, self._given_weights(weights, readings))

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
        means = {name: mean for name, (_, mean, _) in self._origin.ranges.items()}
        if not means:  # in an archive of version 1
            plain = self._encoding.plain_factors.items()
            means = {f.column: self._moments(place)[0] for place, f in plain if f.column}
        return self._terms.means(factor, means)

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
        needs = Needs.of([second.response, origin.weights or "1"], filter(None, [origin.cluster]))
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
                reader = reader_of(X, needs.columns, self._origin.options(), stack)
                batches = [data for data, _ in every_row(reader, needs, self._origin.options())]
            data = Observations.joined(batches)
            rows, y, weights = spaced_rows(len(data.rows), y, weights)
            data = data.taken(rows)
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
        if archive.meta["inputs"] and not encoding.products:
            raise ValueError("its inputs have no terms")
        fit = cls(cls._saved_statistic(archive), encoding, origin, ridge=saved_ridge(archive))
        return fit._restored(archive)
