"""Least squares from a table and a formula."""

import os
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Any, Literal

from seqdice.checks import whole_number
from seqdice.errors import InputError
from seqdice.io.spellings import folded
from seqdice.io.streams import shared_path
from seqdice.io.tables.opening import open_table
from seqdice.io.tables.reader import Options, Reader
from seqdice.io.tables.report import Report, add_units
from seqdice.io.tables.workbook import Workbook
from seqdice.linear.basis import Polynomial
from seqdice.linear.formula.accumulation import Reading
from seqdice.linear.formula.expression import Expression
from seqdice.linear.formula.observations import Needs
from seqdice.linear.formula.parsing import parse
from seqdice.linear.formula.survey import Passes
from seqdice.linear.formula.syntax import quoted, with_pi_as_number
from seqdice.linear.formula.table_fit import Origin, PlottedRows, TableFit, as_frame

MAX_DISTINCT = 100_000


def fit_table(
    table: Any,
    formula: str,
    *,
    weights: str | None = None,
    degree: int = 1,
    decimal: Literal[".", ","] | None = None,
    missing: str | Iterable[str] | None = None,
    sheet: str | None = None,
    max_distinct: int = MAX_DISTINCT,
    threads: int | None = None,
    executor: Executor | None = None,
) -> TableFit:
    """Fit a formula to a table by least squares.

    Parameters
    ----------
    table : str, Path, data frame or mapping, or a list of them
        Delimited text, a workbook, Feather, a Parquet file or folder, or columns in memory.
    formula : str
        Such as ``"y ~ x + C(group)"``, in R's spelling or Python's.
    weights : str, optional
        The inverse variances: a column, or an expression such as ``"1 / sd^2"``.
    degree : int
        Makes the numeric terms a polynomial, for each group that has its own slope.
    decimal : "." or ",", optional
        The decimal mark. With it, numbers may have separators of thousands.
    missing : str or list of str, optional
        The words that mark a missing value, such as ``"Undetermined"`` or ``"-999"``. Among labels
        they replace the usual ones, so an empty list keeps NA as a label.
    sheet : str, optional
        Of a workbook. The default is the first visible one that has the formula's columns.
    max_distinct : int
        Lack of fit is tested if inputs repeat, and at most so many of them differ.
    threads : int, optional
        The default is all that this process may use.
    executor : concurrent.futures.Executor, optional
        Reads each file in a task of its own.

    Returns
    -------
    TableFit
        Its `notes` say what was left out of the table.

    Examples
    --------
    >>> fit = fit_table({"g": list("aabbcc"), "y": [0, 2, 10, 12, 100, 102]}, "y ~ g")
    >>> fit.terms, fit.coef
    (['Intercept', 'g[T.b]', 'g[T.c]'], array([  1.,  10., 100.]))
    """
    Polynomial(degree)
    whole_number(max_distinct, "max_distinct", 0)
    if decimal not in (None, ".", ","):
        raise InputError(f'decimal must be "." or ","; got {decimal!r}.')
    options = Options(decimal, sheet, _words(missing))
    named = parse(formula)
    wanted = Needs.of(
        [Expression(f.expression) for f in (named.response, *named.factors, *named.offsets)]
    ).columns
    sources = list(table) if isinstance(table, list | tuple) and table else [table]
    if executor is not None:
        sources = [_absolute(source) for source in sources]

    with _open_all(sources, wanted, options) as readers:
        header = readers[0].header
        weighting = None if weights is None else _weighting(weights, header)
        response = Expression(parse(formula, pi_is_column="pi" in header).response.expression)
        taken = Needs.of([response, weighting] if weighting else [response]).columns
        places = {readers[0].find_column(name) for name in taken}
        for name in named.mentioned:
            readers[0].find_column(name)
        others = [name for at, name in enumerate(header) if name and at not in places]
        parsed = parse(formula, others, pi_is_column="pi" in header)
        reading = Reading(
            weighting.text if weighting else None, options, threads or (1 if executor else None)
        )
        passes = Passes(readers, parsed, degree, reading, executor)
        plan = passes.survey()
        totals = passes.accumulate(plan, max_distinct)

    units: dict[str, str] = {}
    for reader, report in zip(readers, totals.reports, strict=True):
        add_units(units, report.units, reader.name)
    origin = Origin(
        formula=formula,
        response=parsed.response.label,
        dropped_rows=totals.dropped_rows,
        max_distinct=max_distinct,
        weights=reading.weights or "",
        missing=options.missing or (),
        notes=[*_notes_by_table(readers, totals.reports), *plan.notes],
        units=units,
    )
    statistic = replace(totals.stream._statistic, replicates=totals.replicates)
    assert totals.sample.kept is not None
    sample = PlottedRows(totals.sample.kept, plan.input_levels)
    return TableFit(statistic, plan.encoding, origin, sample, threads)


def _words(missing: Any) -> tuple[str, ...] | None:
    if missing is None:
        return None
    is_several = isinstance(missing, Iterable) and not isinstance(missing, str)
    return tuple(str(word).strip() for word in (missing if is_several else [missing]))


def _absolute(source: Any) -> str:
    if isinstance(source, str | os.PathLike) and os.path.isdir(source):
        return os.path.abspath(source)
    return shared_path(source)


def _weighting(text: str, header: Sequence[str]) -> Expression:
    if not isinstance(text, str):
        raise InputError("weights must be a column's name, or an expression of columns.")
    if folded(text) in map(folded, header):
        return Expression(quoted(text))
    expression = Expression(text if "pi" in header else with_pi_as_number(text))
    if list(expression.unknown_moments({})):
        raise InputError("weights cannot use center(), scale(), mean() or sd().")
    return expression


@contextmanager
def _open_all(
    sources: list[Any], wanted: Sequence[str], options: Options
) -> Iterator[list[Reader]]:
    with ExitStack() as stack:
        readers: list[Reader] = []
        for source in sources:
            if isinstance(source, str | os.PathLike):
                readers.append(open_table(source, wanted, options, stack))
            elif frame := as_frame(source):
                readers.append(frame)
            else:
                raise InputError("A table is a file name, a data frame or a mapping of columns.")
        if options.sheet is not None and not any(isinstance(r, Workbook) for r in readers):
            raise InputError(f"{readers[0].name} is not a workbook, so it has no sheet to choose.")
        yield readers


def _notes_by_table(readers: Sequence[Reader], reports: Sequence[Report]) -> Iterator[str]:
    for reader, report in zip(readers, reports, strict=True):
        source = f"{reader.name}: " * (len(readers) > 1)
        yield from (source + note for note in (*reader.notes, *report.notes))
