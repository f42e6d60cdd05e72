"""Least squares from a table and a formula."""

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal, Self

import numpy as np

from seqdice.arrays import Floats
from seqdice.errors import InputError, whole_number
from seqdice.formula.encoding import Encoding
from seqdice.formula.expression import Expression, quoted
from seqdice.formula.observations import observations
from seqdice.formula.parsing import parse
from seqdice.io.archive import Archive, write_archive
from seqdice.io.sequences import files_only
from seqdice.io.streams import FilePath
from seqdice.io.tables.base import Reader, find_column, folded
from seqdice.io.tables.opening import open_table
from seqdice.io.tables.typed import Frame
from seqdice.linear.basis import Polynomial
from seqdice.linear.f_tests import LackOfFit
from seqdice.linear.fit import LinearFit
from seqdice.linear.rows import frame_columns, prediction_weights
from seqdice.linear.sample import spaced_rows
from seqdice.linear.statistic import Statistic
from seqdice.linear.table_passes import Passes
from seqdice.linear.table_reading import Reading
from seqdice.notes import printable
from seqdice.parallel import Workers
from seqdice.table import Table

MAX_DISTINCT = 100_000


@dataclass(frozen=True)
class _Origin:
    formula: str
    response: str
    dropped_rows: int
    max_distinct: int


class TableFit(LinearFit):
    """A `LinearFit` that knows its formula, so that `predict` takes the table's own columns."""

    def __init__(
        self,
        statistic: Statistic,
        encoding: Encoding,
        origin: _Origin,
        sample: Floats | None = None,
        threads: int | None = None,
    ) -> None:
        super().__init__(statistic, threads)
        self._encoding, self._origin, self._sample = encoding, origin, sample

    @property
    def formula(self) -> str:
        return self._origin.formula

    @property
    def response(self) -> str:
        return self._origin.response

    @property
    def dropped_rows(self) -> int:
        """The rows left out for a missing value."""
        return self._origin.dropped_rows

    def _heading(self) -> str:
        dropped = f"dropped for a missing value: {self.dropped_rows:,}"
        return f"{printable(self.formula)}\n{super()._heading()}; {dropped}"

    def _lack_of_fit(self, level: float) -> LackOfFit:
        reason = f"there are more than {self._origin.max_distinct:,} distinct inputs"
        return super()._lack_of_fit(level) or LackOfFit.of((0, 0), (0, 0), level, reason)

    def predict(self, X: Any, level: float = 0.95, weights: Any = 1) -> Table:
        """As `LinearFit.predict`, from a data frame or a mapping of the formula's columns.

        A row with a missing value or an unknown level is NaN.
        """
        needs, columns = self._encoding.needs, self._columns_of(X)
        frame, parts = Frame(columns), [np.empty((6, 0))]
        first = columns[frame.header[find_column(frame, (self._input_names or frame.header)[0])]]
        weights, done = prediction_weights(weights, np.size(first)), 0
        with Workers(1) as workers:
            for data in observations(frame, needs, None, True, workers):
                known = data.complete()
                for codes in self._encoding.codes(data).values():
                    known &= codes >= 0
                inputs = self._encoding.matrix(data.where(known))
                table = super().predict(inputs, level, weights[done : done + len(known)][known])
                parts.append(np.full((6, len(known)), np.nan))
                parts[-1][:, known] = [table[name] for name in table]
                done += len(known)
        return Table(**dict(zip(self._PREDICTED, np.hstack(parts), strict=True)))

    def _columns_of(self, X: Any) -> dict[str, Any]:
        """A formula with one input column takes that column bare."""
        if columns := frame_columns(X):
            return columns
        if len(names := self._input_names) > 1:
            raise InputError(f"Pass a data frame or a mapping with the columns {', '.join(names)}.")
        if np.shape(X)[1:] not in ((), (1,)):
            raise InputError(f"X must be one column; got shape {np.shape(X)}.")
        return {names[0] if names else "": np.ravel(X)}

    @property
    def _input_names(self) -> list[str]:
        needs = self._encoding.needs
        return list(dict.fromkeys([*needs.numbers, *needs.labels]))

    def _points(self, X: Any, y: Any, weights: Any) -> tuple[dict[str, Any], Floats, Floats]:
        if X is not None:
            frame, labels = Frame(given := self._columns_of(X)), self._encoding.needs.labels
            rows, y, weights = spaced_rows(len(y), y, weights)
            inputs = {
                name: np.asarray(given[frame.header[find_column(frame, name)]])[rows].astype(
                    str if name in labels else float
                )
                for name in self._input_names
            }
            return inputs, y, weights
        if self._sample is None:
            return super()._points(X, y, weights)
        columns = iter(self._sample.T[1:])
        inputs = {name: next(columns) for name in self._encoding.needs.numbers}
        for factor, levels in self._encoding.levels.items():
            inputs.setdefault(str(factor.column), np.array(levels)[next(columns).astype(int)])
        return inputs, next(columns), next(columns)

    def save(self, path: FilePath) -> None:
        meta, arrays = self._statistic.packed()
        meta |= {"table": asdict(self._origin), "encoding": self._encoding.to_json()}
        write_archive(path, "TableFit", meta, arrays)

    @classmethod
    def _from_archive(cls, archive: Archive) -> Self:
        encoding = Encoding.from_json(archive.meta["encoding"])
        return cls(cls._saved_statistic(archive), encoding, archive.record("table", _Origin))


def fit_table(
    table: Any,
    formula: str,
    *,
    weights: str | None = None,
    degree: int = 1,
    decimal: Literal[".", ","] | None = None,
    sheet: str | None = None,
    max_distinct: int = MAX_DISTINCT,
    threads: int | None = None,
    executor: Executor | None = None,
) -> TableFit:
    """Fit a formula such as ``"y ~ x + C(group)"`` to a file, a list of files or a data frame.

    `weights` is a column or an expression such as ``"1 / sd**2"``. `degree` makes the numeric terms
    a polynomial. Lack of fit is tested if inputs repeat and at most `max_distinct` of them differ.
    An `executor` reads each file in a task of its own.

    >>> fit = fit_table({"g": list("aabbcc"), "y": [0, 2, 10, 12, 100, 102]}, "y ~ g")
    >>> fit.terms, fit.coef
    (['Intercept', 'g[T.b]', 'g[T.c]'], array([  1.,  10., 100.]))
    """
    Polynomial(degree)
    whole_number(max_distinct, "max_distinct", 0)
    if decimal not in (None, ".", ","):
        raise InputError(f'decimal must be "." or ","; got {decimal!r}.')
    named = parse(formula)
    if executor is not None:
        table = files_only(table, "An executor")

    with _open_all(table, named.columns, sheet) as readers:
        for name in named.mentioned:
            find_column(readers[0], name)
        weighting = None if weights is None else _weighting(weights, readers[0].header)
        taken = Expression(named.response.expression).columns + (
            weighting.columns if weighting else []
        )
        places = {find_column(readers[0], name) for name in taken}
        others = [name for at, name in enumerate(readers[0].header) if name and at not in places]
        parsed = parse(formula, others)
        reading = Reading(
            weighting.text if weighting else None, decimal, threads or (1 if executor else None)
        )
        passes = Passes(readers, parsed, reading, executor)
        encoding, needs = passes.survey()
        totals = passes.accumulate(encoding, needs, degree, max_distinct)
    origin = _Origin(formula, parsed.response.label, totals.dropped_rows, max_distinct)
    statistic = replace(totals.stream._statistic, replicates=totals.replicates)
    return TableFit(statistic, encoding, origin, totals.sample.kept, threads)


def _weighting(text: str, header: Sequence[str]) -> Expression:
    if not isinstance(text, str):
        raise InputError("weights must be a column's name, or an expression of columns.")
    if folded(text) in map(folded, header):
        return Expression(quoted(text))
    expression = Expression(text)
    if list(expression.unknown_moments({})):
        raise InputError("weights cannot use center() or scale().")
    return expression


@contextmanager
def _open_all(table: Any, wanted: Sequence[str], sheet: str | None) -> Iterator[list[Reader]]:
    with ExitStack() as stack:
        readers: list[Reader] = []
        for source in table if isinstance(table, list | tuple) and table else [table]:
            if isinstance(source, str | os.PathLike):
                readers.append(stack.enter_context(open_table(source, wanted, sheet)))
            elif columns := frame_columns(source):
                readers.append(Frame(columns))
            else:
                raise InputError("A table is a file name, a data frame or a mapping of columns.")
        yield readers
