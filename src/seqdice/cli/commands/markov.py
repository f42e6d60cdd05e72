"""Fit a Markov model, and show its stationary letters and entropy rate.

Example:
  seqdice markov genome.fa.gz -o model.npz
"""

from argparse import ArgumentParser, Namespace
from dataclasses import asdict
from typing import Any

from seqdice.cli import options
from seqdice.cli.output import (
    check_output,
    check_plot,
    names_archive,
    to_json,
    write_plot,
    write_text,
)
from seqdice.errors import ConvergenceError, NotUniqueError
from seqdice.markov.model import MarkovModel
from seqdice.markov.orders import is_redundant


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "-m",
        "--order",
        type=options.auto_or(options.at_least(0)),
        default="auto",
        help="letters of context (default: auto, the best of 0 to 10 that the data cover)",
    )
    parser.add_argument(
        "--pseudocount",
        type=options.auto_or(options.amount),
        default="auto",
        metavar="ALPHA",
        help="per letter; 0 gives maximum likelihood (default: auto, a prior that keeps the "
        "composition)",
    )
    parser.add_argument(
        "--interpolated", action="store_true", help="take every order that adds to the one below"
    )
    parser.add_argument("--strand", choices=["forward", "both"], help="default: forward")
    options.add_sequences(parser, also=", or saved counts")
    options.add_scheduler(parser, temp_dir=True)
    options.add_output(parser, saves="the model")
    options.add_plot(parser, "the evidence by order and the transitions")


def run(args: Namespace) -> None:
    check_output(args.output, args.files)
    check_plot(args, args.files)
    with options.reading(args) as reading, options.executor(args) as executor:
        model = MarkovModel.fit(
            args.files,
            args.order,
            args.pseudocount,
            args.interpolated,
            strand=args.strand,
            alphabet=args.alphabet,
            executor=executor,
            temp_dir=args.temp_dir,
            **reading,
        )
    # First, so that the fit is not lost if its stationary state cannot be found.
    if saves := names_archive(args.output):
        model.save(args.output)
    try:
        long_run = _long_run(model, args.threads)
    except (ConvergenceError, NotUniqueError) as error:
        if saves:
            raise type(error)(f"{error} The model itself is saved in {args.output}.") from None
        raise
    write_plot(args.plot, "markov", model)
    write_text(to_json(_facts(model, long_run)) if args.json else model.summary(), args.output)


def _long_run(model: MarkovModel, threads: int | None) -> bool:
    """Solve for the stationary state. A chain with several absorbing letters has no single one."""
    assert model.fitted is not None
    if len(model.fitted.absorbing) > 1:
        return False
    model.stationary(threads=threads)
    return True


def _facts(model: MarkovModel, long_run: bool) -> dict[str, Any]:
    assert model.fitted is not None
    fit, orders, letters = asdict(model.fitted), model.orders, model.alphabet.letters
    return {
        "order": model.order,
        "pseudocount": model.pseudocount,
        "entropy_rate_bits": model.entropy_rate_bits() if long_run else None,
        "letters": dict(zip(letters, model.composition(), strict=True)) if long_run else None,
        "counted": dict(zip(letters, fit.pop("counted"), strict=True)),
        "alphabet": str(model.alphabet),
        "letters_read": fit.pop("letters"),
        **fit,
        "approximate": model.fitted.strand == "both",
        "orders": orders,
        "top_order_won": orders is not None and model.order == len(orders) - 1,
        "redundant": None if orders is None else is_redundant(orders, len(letters)),
    }
