"""Fit a formula to a table by least squares, with intervals and the lack-of-fit test.

Example:
  seqdice fit calibration.csv "signal ~ dose + C(batch)" --degree 2 --plot fit.png
"""

import re
from argparse import ArgumentParser, Namespace
from typing import Any

import seqdice as sd
from seqdice.cli import options, output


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
        "--level", type=options.probability, default=0.95, help="of intervals (default: 0.95)"
    )
    parser.add_argument(
        "--decimal", choices=".,", metavar="MARK", help=". or , where the table leaves it open"
    )
    parser.add_argument(
        "--missing",
        action="extend",
        type=_words,
        metavar="WORDS",
        help="that mark a missing value, with commas between, such as Undetermined,-999; "
        "'' keeps NA as a label",
    )
    parser.add_argument(
        "--sheet", help="of a workbook (default: the first visible one with the columns)"
    )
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


def _words(text: str) -> list[str]:
    """A comma between digits may be a decimal mark, and a word may have a comma of its own."""
    return list(dict.fromkeys([text, *re.split(r"(?<!\d),|,(?!\d)", text)]))


def run(args: Namespace) -> None:
    output.check(args, args.files)
    names = ("weights", "degree", "decimal", "missing", "sheet", "max_distinct", "threads")
    settings = options.picked(args, *names, "max_memory")
    with options.executor(args) as executor, options.progress_bar() as progress:
        fit = sd.fit_table(
            args.files, args.formula, executor=executor, progress=progress, **settings
        )
    output.write_plot(args.plot, "least_squares", fit, level=args.level)
    output.report(args, fit, _facts(fit, args.level) if args.json else fit.summary(args.level))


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
        "notes": fit.notes,
        "units": fit.units,
        "lack_of_fit": None if test.reason else options.picked(test, *tested),
        "lack_of_fit_verdict": test.verdict,
    }
