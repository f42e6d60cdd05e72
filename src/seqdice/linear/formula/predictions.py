"""A fit applied to a table of any size."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from typing import Any, Literal

from seqdice.linear.fit import LinearFit
from seqdice.linear.formula.encoding import Encoding
from seqdice.linear.formula.factors import column_factor
from seqdice.linear.formula.new_rows import every_row, with_weights
from seqdice.linear.formula.origin import Origin
from seqdice.linear.formula.sources import opened
from seqdice.linear.formula.syntax import quoted
from seqdice.linear.formula.table_fit import TableFit
from seqdice.linear.rows import prediction_weights
from seqdice.table import Table


def prediction_batches(
    fit: LinearFit,
    table: Any,
    level: float = 0.95,
    *,
    inverse: bool = False,
    replicates: int = 1,
    x: str | None = None,
    decimal: Literal[".", ","] | None = None,
    sheet: str | None = None,
    missing: str | Iterable[str] | None = None,
    weight: float | None = None,
) -> Iterator[Table]:
    """Apply a fit to a table of any size, forwards or backwards, as ``seqdice predict`` does.

    Parameters
    ----------
    fit : LinearFit
        One from arrays needs columns with the names of its inputs, or for `inverse`, one named y.
    table : str, Path, data frame or mapping
        As for `fit_table`.
    level : float
        The coverage of the intervals.
    inverse : bool
        Whether to give the results of `TableFit.inverse`, and not of `TableFit.predict`.
    replicates, x
        As for `TableFit.inverse`.
    decimal, sheet
        As for `fit_table`.
    missing : str or list of str, optional
        Words for a missing value, beside those of the fit.
    weight : float, optional
        That of every row or reading. The default is the fit's own expression.

    Yields
    ------
    Table
        Some rows: the table's own columns as text, and then the results. One of its own that has a
        result's name gets "given_" before it.

    Examples
    --------
    >>> from seqdice import fit_table
    >>> fit = fit_table({"dose": [0, 1, 2, 3], "signal": [1, 3.1, 4.9, 7]}, "signal ~ dose")
    >>> (found,) = prediction_batches(fit, {"id": ["a"], "signal": [4]}, inverse=True)
    >>> found["id"], found["x"]
    (array(['a'], dtype=object), array([1.5]))
    """
    fit = fit if isinstance(fit, TableFit) else _with_formula(fit)
    inversion = fit._inversion(x) if inverse else None
    needs = fit._encoding.needs if inversion is None else inversion.needs
    options = fit._origin.options(decimal, sheet, missing)
    with ExitStack() as stack:
        (reader,) = opened(table, needs.columns, options, stack)
        solved_for = "" if inversion is None else inversion.column
        if weight is None:
            needs = with_weights(needs, fit._origin.weights, reader.header, solved_for)
        for data, texts in every_row(reader, needs, options, with_text=True):
            weights = None if weight is None else prediction_weights(weight, len(data.rows))
            if inversion is None:
                found = fit._predicted(data, level, weights)
            else:
                found = fit._inverted(
                    inversion, data, inversion.left_sides(data), replicates, level, weights
                )
            given: dict[str, Any] = {}
            for name, text in texts.items():
                while name in found.columns or name in given:
                    name = f"given_{name}"
                given[name] = text
            yield Table(**given, **found.to_dict())


def _with_formula(fit: LinearFit) -> TableFit:
    """The same fit, with a column for each input."""
    statistic = fit._statistic
    inputs = statistic.design.inputs or ()
    encoding = Encoding([[(column_factor(name), False)] for name in inputs], {}, {})
    ranges = {}
    if statistic.extent is not None:
        ranges[inputs[0]] = [statistic.extent[0], fit._moments(0)[0], statistic.extent[1]]
    formula = " + ".join(["y ~ 1", *map(quoted, inputs[:1])])  # of which only y is ever read
    origin = Origin(formula, "y", dropped_rows=0, max_distinct=0, ranges=ranges)
    with_formula = TableFit(statistic, encoding, origin, ridge=fit.ridge)
    with_formula._sandwich = fit._sandwich
    return with_formula
