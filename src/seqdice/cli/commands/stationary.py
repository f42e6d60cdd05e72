"""Find the stationary state of a transition matrix, whose rows sum to 1, or of a saved model.

Example:
  seqdice stationary matrix.csv --normalize
"""

import sys
from argparse import ArgumentParser, Namespace
from typing import Any

import numpy as np

from seqdice.chains.power import MAX_ITERATIONS
from seqdice.chains.solution import StationarySolution
from seqdice.chains.stationary import Chain
from seqdice.chains.word_chain import as_matrix
from seqdice.cli import options
from seqdice.cli.output import check_output, to_json, write_table, write_text
from seqdice.io.archive import is_archive
from seqdice.markov.background import read_model
from seqdice.table import Table
from seqdice.words import spelled


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "file",
        metavar="FILE",
        help="a matrix or a list of transitions, as text or a workbook; JSON, .npy, SciPy .npz, "
        "Matrix Market or a model",
    )
    parser.add_argument(
        "--method",
        choices=["auto", "gth", "power"],
        default="auto",
        help="elimination or power iteration (default: auto)",
    )
    parser.add_argument("--normalize", action="store_true", help="accept counts or rounded rows")
    parser.add_argument("--all", action="store_true", help="solve each of several closed classes")
    parser.add_argument(
        "--max-iterations",
        type=options.at_least(1),
        default=MAX_ITERATIONS,
        metavar="N",
        help=f"of power iteration (default: {MAX_ITERATIONS})",
    )
    options.add_threads(parser)
    options.add_output(parser)


def run(args: Namespace) -> None:
    check_output(args.output, [args.file], saves=False)
    states, solutions = _solve(args)
    facts = [
        {"method": s.method, "iterations": s.iterations, "residual": s.residual, "period": s.period}
        for s in solutions
    ]
    if args.json:
        classes = [
            own | {"stationary": s.distribution} for own, s in zip(facts, solutions, strict=True)
        ]
        content = {"classes": classes} if args.all else classes[0]
        write_text(to_json({"states": states, **content}), args.output)
        return
    columns = {
        f"class_{n}" if args.all else "stationary": s.distribution for n, s in enumerate(solutions)
    }
    write_table(args, [Table(state=states, **columns)])
    for own in facts:
        line = "method {method}, {iterations} iterations, residual {residual:.1e}, period {period}"
        print(line.format(**own), file=sys.stderr)


def _solve(args: Namespace) -> tuple[Any, list[StationarySolution]]:
    limits = {"max_iterations": args.max_iterations, "threads": args.threads}
    if not is_archive(args.file):
        chain = Chain(args.file, args.normalize)
        states = np.array(chain.labels, object) if chain.labels else np.arange(chain.rows.shape[0])
        return states, chain.solve(args.all, args.method, **limits)
    model = read_model(args.file)
    states = spelled(
        np.arange(len(model.transitions), dtype=np.uint64), model.order, model.alphabet
    )
    if args.all:
        return states, Chain(as_matrix(model.transitions), False).solve(True, args.method, **limits)
    return states, [model.solve_stationary(args.method, **limits)]
