"""Find the stationary state of a transition matrix, whose rows sum to 1, or of a saved model.

Example:
  seqdice stationary matrix.csv --normalize
"""

from argparse import ArgumentParser, Namespace
from typing import Any

import seqdice as sd
from seqdice.cli import options, output, sources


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
    options.add_max_iterations(parser, sd.stationary)
    options.add_max_memory(parser)
    options.add_threads(parser)
    options.add_output(parser)


def run(args: Namespace) -> None:
    output.check(args, [args.file], saves=False)
    with sources.progress_bar() as progress:
        settings = options.picked(args, "method", "max_iterations", "threads", "max_memory")
        states, solutions = _solve(args, settings | {"progress": progress})
    if args.json:
        classes = [
            options.picked(solution, "method", "iterations", "residual", "period")
            | {"stationary": solution.distribution}
            for solution in solutions
        ]
        content = {"classes": classes} if args.all else classes[0]
        output.write_json({"states": states, **content}, args.output)
        return
    columns = {
        f"class_{number}" if args.all else "stationary": solution.distribution
        for number, solution in enumerate(solutions)
    }
    output.write_table(args, [sd.Table(state=states, **columns)])
    for solution in solutions:
        output.remark(
            f"method {solution.method}, {solution.iterations} iterations, "
            f"residual {solution.residual:.1e}, period {solution.period}"
        )


def _solve(args: Namespace, settings: dict[str, Any]) -> tuple[Any, list[sd.StationarySolution]]:
    """The names of the states, and the one solution or that of each class."""
    if sd.is_archive(args.file):
        options.refuse(args, "a saved model", "normalize")
        model = sd.load(args.file, sd.MarkovModel)
        if args.all:
            return model.contexts, sd.stationary_solutions(model.transition_matrix(), **settings)
        return model.contexts, [model.solve_stationary(**settings)]
    if args.all:
        solutions = sd.stationary_solutions(args.file, normalize=args.normalize, **settings)
    else:
        solutions = [sd.solve_stationary(args.file, normalize=args.normalize, **settings)]
    return solutions[0].states, solutions
