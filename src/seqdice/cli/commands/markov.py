"""Fit a Markov model, and show its stationary letters and entropy rate.

Example:
  seqdice markov genome.fa.gz -o model.npz
"""

from argparse import ArgumentParser, Namespace
from dataclasses import asdict
from typing import Any

import seqdice as sd
from seqdice.cli import options, output, sources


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
    options.add_strand(parser)
    options.add_sequences(parser, also=", or saved counts")
    options.add_output(parser, saves="the model")
    options.add_plot(parser, "the evidence by order and the transitions")


def run(args: Namespace) -> None:
    output.check(args, args.files)
    settings = options.picked(args, "order", "pseudocount", "interpolated", "strand", "alphabet")
    with sources.reading(args) as reading:
        model = sd.MarkovModel.fit(args.files, **settings, **reading)
    # First, so that the fit is not lost if its stationary state cannot be found.
    if saves := output.names_archive(args.output):
        model.save(args.output)
    assert model.fitted is not None
    has_long_run = len(model.fitted.absorbing) <= 1  # or it depends on where the chain starts
    try:
        if has_long_run:
            with sources.progress_bar() as progress:
                model.stationary(progress=progress, **options.picked(args, "threads", "max_memory"))
    except (sd.ConvergenceError, sd.NotUniqueError) as error:
        if saves:
            raise type(error)(f"{error} The model itself is saved in {args.output}.") from None
        raise
    output.write_plot(args.plot, "markov", model)
    if args.json:
        output.write_json(_facts(model, asdict(model.fitted), has_long_run), args.output)
    else:
        output.write_text(model.summary(), args.output)


def _facts(model: sd.MarkovModel, fit: dict[str, Any], has_long_run: bool) -> dict[str, Any]:
    letters = model.alphabet.letters
    return {
        "order": model.order,
        "pseudocount": model.pseudocount,
        "entropy_rate_bits": model.entropy_rate_bits() if has_long_run else None,
        "letters": dict(zip(letters, model.composition(), strict=True)) if has_long_run else None,
        "counted": dict(zip(letters, fit.pop("counted"), strict=True)),
        "alphabet": str(model.alphabet),
        "letters_read": fit.pop("letters"),
        **fit,
        "approximate": fit["strand"] == "both",
        "orders": model.orders,
        "top_order_won": model.orders is not None and model.order == len(model.orders) - 1,
        "redundant": model.redundant,
    }
