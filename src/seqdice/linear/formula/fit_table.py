"""Least squares from a table and a formula."""

import os
from collections.abc import Iterable, Sequence
from concurrent.futures import Executor
from contextlib import ExitStack
from typing import Any, Literal

from seqdice.checks import whole_number
from seqdice.errors import InputError
from seqdice.io.spellings import folded
from seqdice.io.streams import shared_path
from seqdice.io.tables.opening import open_table
from seqdice.io.tables.reader import Options, Reader
from seqdice.io.tables.report import add_units
from seqdice.io.tables.workbook import Workbook
from seqdice.linear.basis import Polynomial
from seqdice.linear.formula.accumulation import accumulate
from seqdice.linear.formula.expression import Expression
from seqdice.linear.formula.observations import Needs
from seqdice.linear.formula.parsing import parse
from seqdice.linear.formula.passes import Passes
from seqdice.linear.formula.survey import survey
from seqdice.linear.formula.syntax import quoted, with_pi_as_number
from seqdice.linear.formula.table_fit import Origin, PlottedRows, TableFit, as_frame
from seqdice.machine import memory_limit
from seqdice.parallel import Progress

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
    progress: Progress | None = None,
    max_memory: int | None = None,
) -> TableFit:
    """Fit a formula to a table by least squares.

    Parameters
    ----------
    table : str, Path, data frame or mapping, or a list of them
        Delimited text, a workbook, Feather, a Parquet file or folder, or columns in memory.
        Several tables are fitted as one, and each must have the formula's columns.
    formula : str
        The model, such as ``"y ~ x + C(group)"``, in R's spelling or Python's.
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
        The sheet of a workbook. The default is the first visible one with the formula's columns.
    max_distinct : int
        Lack of fit is tested if inputs repeat, and at most so many of them differ.
    threads : int, optional
        How many threads read each table. The default is all the cores that this process may use,
        or one in each task of an executor.
    executor : concurrent.futures.Executor, optional
        Reads each file in a task of its own.
    progress : callable, optional
        Called in the calling thread as ``progress(done, total)``, with the stored bytes that the
        present pass has gone through in all the tables, and their total. That is None if one is a
        pipe or is in memory. Levels and centring take a pass of their own, and each pass starts
        from 0. With an executor, it is called after each file.
    max_memory : int, optional
        In bytes, for each process. A fit whose cross-products need more is refused, and so is a
        workbook that would, since it is held whole. The buffers for reading are not counted.

    Returns
    -------
    TableFit
        The fit. Its `notes` say what was left out of the table.

    Raises
    ------
    InputError
        If the formula cannot be read, or a cell that it uses could mean more than one thing, or
        the fit needs more memory than it may use.

    Examples
    --------
    >>> fit = fit_table({"g": list("aabbcc"), "y": [0, 2, 10, 12, 100, 102]}, "y ~ g")
    >>> fit.terms, fit.coef
    (['Intercept', 'g[T.b]', 'g[T.c]'], array([  1.,  10., 100.]))
    """
    Polynomial(degree)  # checks it
    whole_number(max_distinct, "max_distinct", 0)
    if decimal not in (None, ".", ","):
        raise InputError(f'decimal must be "." or ","; got {decimal!r}.')
    reading_threads = threads or (1 if executor else None)  # an executor's tasks run side by side
    max_memory = None if max_memory is None else memory_limit(max_memory)
    options = Options(decimal, sheet, _words(missing), reading_threads, max_memory)
    # The formula's columns show where the header is. Only then can a dot or pi be understood.
    draft = parse(formula)
    wanted = Needs.of(f.expression for f in (draft.response, *draft.factors, *draft.offsets))
    sources = list(table) if isinstance(table, list | tuple) and table else [table]
    if executor is not None:
        sources = [_absolute(source) for source in sources]

    with ExitStack() as stack:
        readers = [_opened(source, wanted.columns, options, stack) for source in sources]
        first = readers[0]
        if sheet is not None and not any(isinstance(reader, Workbook) for reader in readers):
            raise InputError(f"{first.name} is not a workbook, so it has no sheet to choose.")
        weighting = "" if weights is None else _weighting(weights, first.header)
        others = _other_columns(first, [draft.response.expression, weighting])
        for name in draft.mentioned:
            first.find_column(name)
        parsed = parse(formula, others, pi_is_column="pi" in first.header)
        passes = Passes(readers, weighting, options, executor, progress)
        plan = survey(passes, parsed, degree)
        statistic, sample = accumulate(passes, plan, max_distinct)

    notes: list[str] = []
    units: dict[str, str] = {}
    for reader, report in zip(readers, passes.reports, strict=True):
        prefix = f"{reader.name}: " if len(readers) > 1 else ""
        notes += [prefix + note for note in (*reader.notes, *report.notes)]
        add_units(units, report.units, reader.name)
    origin = Origin(
        formula=formula,
        response=parsed.response.label,
        dropped_rows=passes.dropped_rows,
        max_distinct=max_distinct,
        weights=weighting,
        missing=options.missing or (),
        notes=notes + plan.notes,
        units=units,
    )
    plotted = PlottedRows(sample, plan.input_levels)
    return TableFit(statistic, plan.encoding, origin, plotted, threads)


def _words(missing: Any) -> tuple[str, ...] | None:
    """The words for a missing value, from one or several of any type."""
    if missing is None:
        return None
    is_several = isinstance(missing, Iterable) and not isinstance(missing, str)
    return tuple(str(word).strip() for word in (missing if is_several else [missing]))


def _absolute(source: Any) -> str:
    """The path by which an executor's workers will open a file or a folder."""
    if isinstance(source, str | os.PathLike) and os.path.isdir(source):
        return os.path.abspath(source)
    return shared_path(source)


def _weighting(text: str, header: Sequence[str]) -> str:
    """The expression for the weights. A column's name wins, even one such as 1/y."""
    if not isinstance(text, str):
        raise InputError("weights must be a column's name, or an expression of columns.")
    if folded(text) in map(folded, header):
        return quoted(text)
    expression = Expression(text if "pi" in header else with_pi_as_number(text))
    if list(expression.unknown_moments({})):
        raise InputError("weights cannot use center(), scale(), mean() or sd().")
    return expression.text


def _other_columns(reader: Reader, expressions: Sequence[str]) -> list[str]:
    """The columns that these expressions do not use, which a dot stands for."""
    texts = (text if "pi" in reader.header else with_pi_as_number(text) for text in expressions)
    taken = set(map(reader.find_column, Needs.of(filter(None, texts)).columns))
    return [name for at, name in enumerate(reader.header) if name and at not in taken]


def _opened(source: Any, wanted: Sequence[str], options: Options, stack: ExitStack) -> Reader:
    """A reader of a table in a file or in memory."""
    if isinstance(source, str | os.PathLike):
        return open_table(source, wanted, options, stack)
    if frame := as_frame(source):
        return frame
    raise InputError("A table is a file name, a data frame or a mapping of columns.")
