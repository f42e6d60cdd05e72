"""Reading rows that a formula's fit is applied to."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from typing import Any

import numpy as np

from seqdice.arrays import Floats
from seqdice.errors import InputError
from seqdice.io.spellings import folded
from seqdice.io.tables.cells import TRUTH, Cells
from seqdice.io.tables.in_memory import Frame
from seqdice.io.tables.reader import Options, Reader
from seqdice.linear.formula.observations import Needs, Observations
from seqdice.linear.formula.sources import as_frame, opened
from seqdice.notes import note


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
    weights = data.unchecked(expression, {})
    with np.errstate(invalid="ignore"):
        return np.where(weights >= 0, np.minimum(weights, np.finfo(float).max), np.nan)


def with_weights(needs: Needs, weights: str, header: Sequence[str], solved_for: str = "") -> Needs:
    """With the columns of an expression for weights, if the header has all but one `solved_for`."""
    if not weights:
        return needs
    more = Needs.of([weights])
    if has_columns([*header, solved_for], weights):
        return needs.joined(more).without(solved_for)
    note(
        f"{'Errors' if solved_for else 'Prediction intervals'} are NaN: the weights need "
        f"{', '.join(more.columns)}. Add that to the new rows, or give --reading-weight (weights=)."
    )
    return needs


def reader_of(X: Any, columns: Sequence[str], options: Options, stack: ExitStack) -> Reader:
    """Of new rows with these columns. If there is only one, it may be given bare."""
    is_name = isinstance(X, str) and (X == "-" or os.path.exists(X))  # and not a single label
    if table := X if is_name or isinstance(X, os.PathLike) else as_frame(X):
        return opened(table, columns, options, stack)[0]
    if len(columns) > 1:
        raise InputError(f"Pass a data frame or a mapping with the columns {', '.join(columns)}.")
    if np.shape(X)[1:] not in ((), (1,)):
        raise InputError(f"X must be one column; got shape {np.shape(X)}.")
    return Frame({columns[0] if columns else "": np.ravel(X)})
