"""Fit a formula to a table by least squares, with intervals and the lack-of-fit test.

Examples:
  seqdice fit standards.csv "signal ~ dose" --inverse 15 90 --limits -o curve.npz
  seqdice fit trial.csv "yield ~ variety * soil" --anova --pairs variety --errors HC3
  seqdice fit calibration.csv "signal ~ dose + C(batch)" --degree 2 --plot fit.png
"""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

import seqdice as sd
from seqdice.cli import options, output, sources


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "files",
        nargs="+",
        metavar="TABLE",
        help="CSV or TSV (compressed too), a workbook, Feather or Parquet; - is standard input",
    )
    parser.add_argument("formula", metavar="FORMULA", help='such as "y ~ x + C(group)"')
    options.add_whole_number(
        parser, "--degree", "make the numeric terms a polynomial of this degree", 1
    )
    parser.add_argument(
        "--weights", metavar="COLUMN", help='inverse variances: a column, or such as "1/sd**2"'
    )
    parser.add_argument(
        "--errors",
        type=lambda text: text.replace("hc", "HC"),
        choices=["classical", "HC0", "HC1", "HC2", "HC3"],
        default="classical",
        help="HC3 stays true if the rows differ in variance (default: classical)",
    )
    parser.add_argument(
        "--cluster", metavar="COLUMN", help="errors for rows that are dependent within its labels"
    )
    parser.add_argument(
        "--ridge",
        type=lambda text: text if text.isalpha() else options.amount(text),
        default=0,
        metavar="PENALTY",
        help="a number, or auto or gcv to choose one; there are then no tests",
    )
    options.add_level(parser)
    _add_analyses(parser.add_argument_group("analyses"))
    options.add_table_reading(parser)
    options.add_whole_number(
        parser,
        "--max-distinct",
        "test lack of fit up to so many distinct inputs",
        options.default_of(sd.fit_table, "max_distinct"),
        least=0,
    )
    options.add_threads(parser)
    options.add_max_memory(parser)
    options.add_scheduler(parser)
    options.add_output(parser, saves="the fit")
    options.add_plot(parser, "the data, the curve, its bands and the residuals")


def _add_analyses(group: Any) -> None:
    group.add_argument(
        "--anova",
        nargs="?",
        type=int,
        choices=[1, 2, 3],
        const=2,
        metavar="TYPE",
        help="the analysis of variance of type 1, 2 or 3 (default: 2)",
    )
    group.add_argument(
        "--means", action="append", metavar="FACTOR", help="the marginal mean of each level"
    )
    group.add_argument(
        "--pairs", action="append", metavar="FACTOR", help="Tukey's comparisons of those means"
    )
    group.add_argument(
        "--contrast", action="append", metavar="SUM", help='of terms, such as "g[T.b] - g[T.c]"'
    )
    group.add_argument(
        "--inverse",
        action="extend",
        nargs="+",
        type=float,
        metavar="Y",
        help="read off the unknowns that have these readings",
    )
    group.add_argument(
        "--limits", action="store_true", help="of decision, detection and quantification"
    )
    options.add_replicates(group)
    options.add_amount(
        group,
        "--reading-weight",
        "W",
        "of one reading, for those two (default: by the expression of --weights)",
    )
    group.add_argument(
        "--diagnostics", metavar="FILE", help="write each row's residual, leverage and influence"
    )


def run(args: Namespace) -> None:
    output.check(args, args.files, diagnostics=None)
    if not (args.inverse or args.limits):
        options.refuse(args, "a fit without --inverse or --limits", "replicates", "reading_weight")
    is_stream = [path == "-" or Path(path).is_fifo() for path in args.files]
    if args.diagnostics and any(is_stream):
        args.parser.error("--diagnostics reads the table again, so save the pipe to a file first")
    reading = options.picked(args, "decimal", "missing", "sheet", "threads", "max_memory")
    model = options.picked(args, "weights", "degree", "errors", "cluster", "ridge", "max_distinct")
    with sources.executor(args) as executor, sources.progress_bar() as progress:
        fit = sd.fit_table(
            args.files,
            args.formula,
            influence=True if args.diagnostics else None,
            executor=executor,
            progress=progress,
            **model,
            **reading,
        )
    if output.names_archive(args.output):  # first, so that an analysis that fails loses no fit
        fit.save(args.output)
    analyses = list(_analyses(fit, args))
    if args.diagnostics:
        with output.destination(args.diagnostics) as file:
            sd.write_table(fit.diagnostic_batches(args.files), file)
    output.write_plot(args.plot, "least_squares", fit, level=args.level)
    if args.json:
        facts = _facts(fit, args.level) | {key: table for key, _, table in analyses}
        if fit.influential:
            facts["influential"] = fit.influential
        output.write_json(facts, args.output)
    else:
        texts = (f"{heading}\n{_as_text(table)}" for _, heading, table in analyses)
        output.write_text("\n\n".join([fit.summary(args.level), *texts]), args.output)


def _analyses(fit: sd.TableFit, args: Namespace) -> Iterator[tuple[str, str, sd.Table]]:
    """Each one's key in JSON, its heading, and its table."""
    level, replicates = args.level, args.replicates or 1
    if args.anova:
        yield "anova", f"Analysis of variance, type {args.anova}", fit.anova(args.anova)
    for key, heading, method in (
        ("means", "Marginal means", fit.means),
        ("pairs", "Tukey's comparisons", fit.pairs),
    ):
        if factors := getattr(args, key):
            tables = [method(factor, level) for factor in factors]
            names = np.repeat(np.array(factors, object), list(map(len, tables)))
            yield key, heading, sd.Table(factor=names, **sd.Table.joined(tables).to_dict())
    if args.contrast:
        yield "contrasts", "Contrasts", fit.contrast(args.contrast, level)
    if args.inverse:
        found = fit.inverse(args.inverse, replicates, level, weights=args.reading_weight)
        heading = "Unknowns x, from the readings y"
        yield "inverse", heading, sd.Table(y=args.inverse, **found.to_dict())
    if args.limits:
        limits = asdict(
            fit.detection_limits(1 - level, replicates=replicates, weights=args.reading_weight)
        )
        heading = f"Limits, with {100 * (1 - level):g}% of errors of each kind"
        yield "limits", heading, sd.Table(**{name: [x] for name, x in limits.items()})


def _as_text(table: sd.Table) -> str:
    return table.to_text(t=".4g", f=".5g", p=".3g")


def _facts(fit: sd.TableFit, level: float) -> dict[str, Any]:
    test = fit.lack_of_fit(level)
    tested = ("f", "df", "p", "critical", "significant", "variances")
    scalars = ("sigma", "n", "df_resid", "dropped_rows", "aliased", "r_squared", "centred")
    return {
        "terms": fit.terms,
        "coef": fit.coef,
        "stderr": fit.stderr,
        "t": fit.tvalues,
        "p": fit.pvalues,
        "conf_int": fit.conf_int(level),
        "level": level,
        **options.picked(fit, *scalars, "log_likelihood", "aic", "bic"),
        **options.picked(fit, "errors", "clusters", "ridge", "effective_df"),
        "notes": fit.notes,
        "units": fit.units,
        "lack_of_fit": None if test.reason else options.picked(test, *tested),
        "lack_of_fit_verdict": test.verdict,
    }
