"""Least squares from a table and a formula."""

from collections.abc import Iterable, Sequence
from concurrent.futures import Executor
from contextlib import ExitStack
from dataclasses import replace
from typing import Any, Literal

from seqdice.checks import whole_number
from seqdice.errors import InputError
from seqdice.io.spellings import folded
from seqdice.io.tables.reader import Options, Reader
from seqdice.io.tables.report import add_units
from seqdice.linear.basis import Polynomial
from seqdice.linear.covariance import ErrorKind, error_kind
from seqdice.linear.formula.accumulation import accumulate
from seqdice.linear.formula.expression import Expression
from seqdice.linear.formula.observations import Needs
from seqdice.linear.formula.origin import Origin, missing_words
from seqdice.linear.formula.parsing import parse
from seqdice.linear.formula.passes import Passes
from seqdice.linear.formula.second_pass import of_all_tables
from seqdice.linear.formula.sources import opened
from seqdice.linear.formula.survey import survey
from seqdice.linear.formula.syntax import quoted, with_pi_as_number
from seqdice.linear.formula.table_fit import PlottedRows, TableFit
from seqdice.linear.ridge import Ridge, checked_ridge
from seqdice.linear.scatter import scatter_notes
from seqdice.machine import memory_limit
from seqdice.parallel import Progress

MAX_DISTINCT = 100_000

_CHEAP_PASS = 10_000_000  # rows times columns


def fit_table(
    table: Any,
    formula: str,
    *,
    weights: str | None = None,
    degree: int = 1,
    errors: ErrorKind = "classical",
    cluster: str | None = None,
    ridge: Ridge = 0,
    influence: bool | None = None,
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
    errors
        As for `least_squares`.
    cluster : str, optional
        A column of labels. The errors then allow for any dependence among rows that share one.
    ridge
        As for `least_squares`.
    influence : bool, optional
        Whether to name the three most influential rows in the summary, which takes a second pass.
        By default, they are named if they are outliers, and if no pass is needed for that alone:
        with robust errors, or in a small table.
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
        pipe or is in memory. Centring and robust errors take a pass of their own, and each
        starts from 0. With an executor, it is called after each file.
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
    reading_threads = threads or (1 if executor else None)  # an executor's tasks run side by side
    max_memory = None if max_memory is None else memory_limit(max_memory)
    options = Options(decimal, sheet, missing_words(missing), reading_threads, max_memory)
    # The formula's columns show where the header is. Only then can a dot or pi be understood.
    draft = parse(formula)
    wanted = Needs.of(f.expression for f in (draft.response, *draft.factors, *draft.offsets))
    kind = error_kind(errors, cluster is not None, has_ridge=bool(checked_ridge(ridge)))
    if cluster is not None and not (isinstance(cluster, str) and cluster):
        raise InputError("cluster must be a column's name.")
    if ridge and influence:
        raise InputError("A ridge fit has no diagnostics. Leave out one of the two.")
    needs_second_pass = kind != "classical" or bool(influence)

    with ExitStack() as stack:
        readers = opened(table, wanted.columns, options, stack, is_shared=executor is not None)
        first = readers[0]
        weighting = "" if weights is None else _weighting(weights, first.header)
        taken = [draft.response.expression, weighting, quoted(cluster) if cluster else ""]
        others = _other_columns(first, taken)
        for name in draft.mentioned:
            first.find_column(name)
        parsed = parse(formula, others, pi_is_column="pi" in first.header)
        passes = Passes(readers, weighting, options, executor, progress)
        layout = survey(passes, parsed, degree, cluster or "", may_absorb=not ridge)
        found = accumulate(
            passes,
            layout,
            max_distinct,
            last_pass=not needs_second_pass,
            keeps_rows=needs_second_pass or (influence is None and not ridge),
        )
        notes, units = _reported(passes)
        origin = Origin(
            formula=formula,
            response=parsed.response.label,
            dropped_rows=passes.dropped_rows,
            max_distinct=max_distinct,
            weights=weighting,
            missing=options.missing,
            notes=notes + found.plan.notes,
            units=units,
            ranges=found.ranges,
            cluster=cluster or "",
            decimal=decimal or "",
            sheet=sheet or "",
        )
        plotted = PlottedRows(found.sample, found.plan.input_levels)
        fit = TableFit(found.statistic, found.plan.encoding, origin, plotted, threads, ridge)
        predictors = found.plan.encoding.needs
        is_one_curve = len(predictors.columns) == len(predictors.numbers) == 1
        if is_one_curve and not (weighting or ridge) and kind == "classical":
            inputs, y, _ = fit._points(None, None, None)
            ((name, x),) = inputs.items()
            uneven = scatter_notes(x, y, name)
            fit._origin = replace(origin, notes=[*origin.notes, *uneven])

        is_cheap = found.kept is not None and fit.n * fit._gram.monomials.size <= _CHEAP_PASS
        if not needs_second_pass and not is_cheap:
            return fit
        task = replace(fit._second_pass, kind=kind, threads=reading_threads).of_table
        if found.kept is None:
            by_table: Iterable[Any] = passes.run(task, layout.needs, last_pass=True)
        else:
            by_table = map(task, found.kept)
        sums = of_all_tables(by_table)
        return fit._with_residuals(
            sums if influence else sums.with_outliers_only(fit.df_resid), kind
        )


def _reported(passes: Passes) -> tuple[list[str], dict[str, str]]:
    """The notes on the tables, and the units of their columns."""
    notes: list[str] = []
    units: dict[str, str] = {}
    for reader, report in zip(passes.readers, passes.reports, strict=True):
        prefix = f"{reader.name}: " if len(passes.readers) > 1 else ""
        notes += [prefix + note for note in (*reader.notes, *report.notes)]
        add_units(units, report.units, reader.name)
    return notes, units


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
