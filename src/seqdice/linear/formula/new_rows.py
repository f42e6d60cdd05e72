"""Applying a formula's fit to rows that it was not fitted to, forwards and backwards."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from seqdice.arrays import Floats
from seqdice.errors import InputError
from seqdice.io.spellings import folded
from seqdice.io.tables.cells import TRUTH, Cells
from seqdice.io.tables.reader import Options, Reader
from seqdice.linear.calibration import Curve, Standards
from seqdice.linear.covariance import Covariance
from seqdice.linear.estimator import Estimates, Estimator, Places
from seqdice.linear.formula.encoding import Encoding
from seqdice.linear.formula.expression import Expression
from seqdice.linear.formula.observations import Needs, Observations
from seqdice.linear.rows import Rows


def every_row(
    reader: Reader, needs: Needs, options: Options, with_text: bool = False
) -> Iterator[tuple[Observations, dict[str, Any]]]:
    """All the rows in their order, missing values too; and if asked, every column as text."""
    cells = Cells(reader, options)
    needed = list(map(reader.find_column, needs.numbers + needs.labels))
    shown = [at for at, name in enumerate(reader.header) if name and with_text]
    for batch in reader.batches(needed + shown, last_pass=True):
        texts = {}
        for at, column in zip(shown, batch.columns[len(needed) :], strict=True):
            name = reader.header[at]
            text = cells.text(column, name).fill_null("" if reader.has_types else "NA")
            texts[name if name not in texts else f"{name}.{at}"] = text.to_numpy(
                zero_copy_only=False
            )
        yield Observations.of(batch, needs, cells), texts
    cells.check_marks()


def check_units(fitted: Mapping[str, str], data: Observations) -> None:
    """Refuse dates or durations that the fit did not have. Plain numbers have its unit."""
    for name, unit in data.units.items():
        if unit not in ("", TRUTH, fitted.get(name, unit)):
            raise InputError(
                f"X: the column {name!r} is read as {unit}, and the fit had "
                f"{fitted[name] or 'plain numbers'} there."
            )


def has_columns(columns: Sequence[str], expression: str) -> bool:
    """Whether an expression can be worked out from these columns."""
    return set(map(folded, Needs.of([expression]).columns)) <= set(map(folded, columns))


def weights_of(data: Observations, expression: str) -> Floats:
    """Those of new rows; NaN where the expression gives none."""
    if not has_columns([*data.numbers, *data.labels], expression):
        return np.full(len(data.rows), np.nan)
    weights = Expression(expression).evaluate(data.numbers, {}, data.labels)
    weights = np.broadcast_to(weights, len(data.rows))
    with np.errstate(invalid="ignore"):
        return np.where(weights >= 0, np.minimum(weights, np.finfo(float).max), np.nan)


@dataclass(frozen=True)
class CurveOfColumn:
    """A fit as a function of one column, with the others as each reading has them."""

    estimator: Estimator
    encoding: Encoding
    column: str
    readings: Observations

    def curve(self, standards: Standards, covariance: Covariance, weights: Floats | str) -> Curve:
        """`weights` are those of the readings, or the expression for them."""

        def weight_at(x: Floats, numbers: Places) -> Floats:
            if isinstance(weights, str):
                return weights_of(self._with(x, numbers), weights)
            return weights[numbers]

        is_shared = self.encoding.needs.columns == [self.column]
        return Curve(self._at, weight_at, standards, covariance, is_shared)

    def _with(self, x: Floats, numbers: Places) -> Observations:
        data = self.readings.taken(numbers)
        return replace(data, numbers={**data.numbers, self.column: x})

    def _at(self, x: Floats, numbers: Places) -> Estimates:
        data, encoding = self._with(x, numbers), self.encoding
        is_defined = np.ones(len(x), bool)
        for text in encoding.expressions:
            is_defined &= np.isfinite(
                Expression(text).evaluate(data.numbers, encoding.moments, data.labels)
            )
        is_defined[is_defined] = encoding.has_known_levels(data.where(is_defined))
        if not is_defined.any():
            nothing = np.zeros((len(x), self.estimator.whitened_coef.shape[1]))
            return Estimates(np.full(len(x), np.nan), nothing, is_defined)
        # A row that is not defined takes another's place, and is marked.
        data = data.taken(np.where(is_defined, np.arange(len(x)), is_defined.argmax()))
        found = self.estimator.at_rows(Rows(encoding.matrix(data), "X"), slice(0, len(x)))
        return Estimates(
            found.values + encoding.offset(data), found.whitened, found.is_known & is_defined
        )


def before_function(
    guess: Standards, expression: str, column: str, encoding: Encoding
) -> Standards:
    """The positive values of a column for which an expression such as log(x) is in this range."""
    x = np.geomspace(1e-30, 1e30, 60_000)
    values = Expression(expression).evaluate({column: x}, encoding.moments)
    with np.errstate(invalid="ignore"):
        inside = x[(values >= guess.low) & (values <= guess.high)]
    if len(inside) < 2:
        raise InputError(f"This fit was saved without the range of {column!r}. Fit it again.")
    return guess._replace(low=inside[0], high=inside[-1])
