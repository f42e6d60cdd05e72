"""A fit that knows its formula, and so can read new rows as it read the table."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array

from seqdice.arrays import Floats
from seqdice.errors import InputError
from seqdice.io.archive import Archive, Contents
from seqdice.io.spellings import folded
from seqdice.io.tables.cells import TRUTH
from seqdice.io.tables.in_memory import Frame, indexes_differ
from seqdice.io.tables.reader import Options
from seqdice.linear.f_tests import LackOfFit
from seqdice.linear.fit import LinearFit
from seqdice.linear.formula.encoding import Encoding
from seqdice.linear.formula.expression import Expression
from seqdice.linear.formula.observations import Needs, every_row
from seqdice.linear.rows import frame_columns, prediction_weights
from seqdice.linear.sample import spaced_rows
from seqdice.linear.statistic import Statistic
from seqdice.notes import note, printable
from seqdice.table import Table

_MOST_TERMS_TO_SPAN = 1000  # well below the rows of a sample
_OUTSIDE_THE_SPAN = 1e-5  # of a term's norm; more than rounded input leaves


@dataclass(frozen=True)
class Origin:
    """How a fit came from its table. The fields are saved in its archive by name."""

    formula: str
    response: str
    dropped_rows: int
    max_distinct: int
    weights: str = ""  # an expression
    missing: Sequence[str] = ()  # the user's words for a missing value
    notes: Sequence[str] = ()
    units: Mapping[str, str] = field(default_factory=dict)  # of the columns; "" for plain numbers


class PlottedRows(NamedTuple):
    """A `Sample` of the table. It is not saved."""

    rows: Floats  # each is a priority, the inputs, y and the weight
    levels: Mapping[str, Sequence[str]]  # of the inputs that are labels, which follow the numbers


def as_frame(table: Any) -> Frame | None:
    """A reader of a data frame, a mapping or a named series; None for anything else."""
    if frame := Frame.of_stream(table):
        return frame
    return Frame(columns) if (columns := frame_columns(table)) else None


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
    ) -> None:
        super().__init__(statistic, threads)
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
        X : data frame or mapping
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
        frame = self._frame(X)
        if indexes_differ([frame.series, weights]):
            raise InputError("X and weights have different indexes. Pass weights.loc[X.index].")
        batches = every_row(frame, self._encoding.needs, self._options)
        length = sum(len(data.rows) for data in batches)
        if weights is None:
            weights = self._weights_of(frame, length)
        else:
            weights = prediction_weights(weights, length)
        predicted = {name: np.full(length, np.nan) for name in self._PREDICTED}
        for data in batches:
            self._check_units(data.units)
            data = data.complete()
            are_known = [places >= 0 for places in self._encoding.level_places(data).values()]
            data = data.where(np.all(are_known, axis=0))
            inputs = self._encoding.matrix(data)
            table = super().predict(inputs, level, np.nan_to_num(weights[data.rows]))
            offset = self._encoding.offset(data)
            for name, column in predicted.items():
                column[data.rows] = table[name] if name == "stderr" else table[name] + offset
        predicted["pi_low"][np.isnan(weights)] = predicted["pi_high"][np.isnan(weights)] = np.nan
        return Table(**predicted)

    @property
    def _options(self) -> Options:
        return Options(missing=tuple(self._origin.missing))

    def _has_weights_for(self, columns: Sequence[str]) -> bool:
        """Whether the fit is weighted, and new rows with these columns show their own weights."""
        if not self._origin.weights:
            return False
        needed = Needs.of([self._origin.weights]).columns
        return set(map(folded, needed)) <= set(map(folded, columns))

    def _weights_of(self, frame: Frame, length: int) -> Floats:
        """The weights of new rows, by the fit's expression for them; NaN where that gives none."""
        if not self._origin.weights:
            return np.ones(length)
        weighting = Expression(self._origin.weights)
        needs = Needs.of([weighting.text])
        weights = np.full(length, np.nan)
        if not self._has_weights_for(frame.header):
            note(
                f"Prediction intervals are NaN: the weights need {', '.join(needs.columns)}. Add "
                "that to the new rows, or pass weights=."
            )
            return weights
        for data in every_row(frame, needs, self._options):
            if len(data.rows) and data.rows[-1] >= length:
                raise InputError("The columns of the table differ in length.")
            weights[data.rows] = weighting.evaluate(data.numbers, {}, data.labels)
        with np.errstate(invalid="ignore"):
            return np.where(weights >= 0, np.minimum(weights, np.finfo(float).max), np.nan)

    def _check_units(self, units: Mapping[str, str]) -> None:
        """Refuse dates or durations that the fit did not have. Plain numbers have its unit."""
        for name, unit in units.items():
            fitted = self._origin.units.get(name, unit)
            if unit not in ("", TRUTH, fitted):
                raise InputError(
                    f"X: the column {name!r} is read as {unit}, and the fit had "
                    f"{fitted or 'plain numbers'} there."
                )

    def _frame(self, X: Any) -> Frame:
        """A reader of new rows. A formula with one input column also takes that column bare."""
        if frame := as_frame(X):
            return frame
        if len(names := self._encoding.needs.columns) > 1:
            raise InputError(f"Pass a data frame or a mapping with the columns {', '.join(names)}.")
        if np.shape(X)[1:] not in ((), (1,)):
            raise InputError(f"X must be one column; got shape {np.shape(X)}.")
        return Frame({names[0] if names else "": np.ravel(X)})

    def _points(self, X: Any, y: Any, weights: Any) -> tuple[dict[str, Any], Floats, Floats]:
        """Rows to plot, from the given data or the fit's sample: inputs by name, y and weights."""
        needs = self._encoding.needs
        if X is not None:
            batches = every_row(self._frame(X), needs, self._options)
            rows, y, weights = spaced_rows(len(y), y, weights)
            inputs: dict[str, Any] = {}
            for name in needs.numbers:
                inputs[name] = np.concatenate([data.numbers[name] for data in batches])[rows]
            for name in needs.labels:
                labels = (data.labels[name] for data in batches)
                texts = [np.array([*names, ""])[places] for places, names in labels]
                inputs.setdefault(name, np.concatenate(texts)[rows])
            return inputs, y, weights
        if self._sample is None:
            return super()._points(X, y, weights)
        columns = iter(self._sample.rows.T[1:])  # past the priority
        inputs = {name: next(columns) for name in needs.numbers}
        for name, levels in self._sample.levels.items():
            inputs.setdefault(name, np.array(levels)[next(columns).astype(int)])
        return inputs, next(columns), next(columns)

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
        inputs = {name: column[rows] for name, column in self._points(None, None, None)[0].items()}
        batches = every_row(Frame(inputs), self._encoding.needs, Options())
        matrix = np.vstack([csr_array(self._encoding.matrix(data)).toarray() for data in batches])
        terms = self._statistic.design.monomials.evaluate(matrix)[
            :, not self._statistic.design.intercept :
        ]
        return terms / np.linalg.norm(terms, axis=0).clip(1e-300)

    def _to_archive(self) -> Contents:
        meta, arrays = self._statistic.packed()
        meta |= {"table": asdict(self._origin), "encoding": self._encoding.to_json()}
        return meta, arrays

    @classmethod
    def _from_archive(cls, archive: Archive) -> Self:
        encoding = Encoding.from_json(archive.meta["encoding"])
        origin = archive.fields("table", Origin)
        texts = (*origin.missing, *origin.notes, *origin.units.values())
        if not all(isinstance(text, str) for text in texts):
            raise ValueError("its notes are not text")
        return cls(cls._saved_statistic(archive), encoding, origin)
