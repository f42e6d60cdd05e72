"""Apply a saved fit to new rows; or with --inverse, read unknowns off its calibration curve.

Examples:
  seqdice predict curve.npz doses.csv -o expected.tsv
  seqdice predict curve.npz unknowns.csv --inverse --replicates 3
"""

from argparse import ArgumentParser, Namespace

import seqdice as sd
from seqdice.cli import options, output


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("fit", metavar="FIT", help="an archive, from seqdice fit -o FIT.npz")
    parser.add_argument(
        "table", metavar="TABLE", help="with the predictors, in any form that fit reads"
    )
    parser.add_argument(
        "--inverse",
        action="store_true",
        help="the table has the response, and lacks the predictor that is to be found",
    )
    parser.add_argument(
        "--solve-for", metavar="COLUMN", help="that predictor, if several are numbers"
    )
    options.add_replicates(parser)
    options.add_amount(
        parser,
        "--reading-weight",
        "W",
        "of every row (default: by the expression of the fit's weights)",
    )
    options.add_level(parser)
    options.add_table_reading(parser)
    options.add_output(parser)


def run(args: Namespace) -> None:
    output.check(args, [args.fit, args.table], saves=False)
    if not args.inverse:
        options.refuse(args, "a prediction without --inverse", "replicates", "solve_for")
    saved = sd.load(args.fit, sd.LinearFit, sd.TableFit, sd.LeastSquares)
    batches = sd.prediction_batches(
        saved.solve() if isinstance(saved, sd.LeastSquares) else saved,
        args.table,
        replicates=args.replicates or 1,
        x=args.solve_for,
        weight=args.reading_weight,
        **options.picked(args, "level", "inverse", "decimal", "sheet", "missing"),
    )
    output.write_table(args, batches)
