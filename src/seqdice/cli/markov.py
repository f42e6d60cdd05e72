"""Fit a Markov model, and show its stationary letters and entropy rate.

Example:
  seqdice markov genome.fa.gz -o model.npz
"""

from argparse import ArgumentParser, Namespace
from dataclasses import asdict
from typing import Any

from seqdice.cli import options
from seqdice.cli.output import check_output, check_plot, report, write_plot
from seqdice.markov.model import MarkovModel


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "-m",
        "--order",
        type=options.auto_or(options.at_least(0)),
        default="auto",
        help="letters of context (default: auto, the best of 0 to 10 by evidence)",
    )
    parser.add_argument(
        "--pseudocount",
        type=options.auto_or(options.amount),
        default="auto",
        metavar="ALPHA",
        help="per letter; 0 gives maximum likelihood (default: auto, the best by evidence)",
    )
    parser.add_argument(
        "--interpolated", action="store_true", help="centre each order's prior on the order below"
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
    model.stationary(threads=args.threads)
    write_plot(args.plot, "markov", model)
    report(args, model, _facts(model) if args.json else model.summary())


def _facts(model: MarkovModel) -> dict[str, Any]:
    assert model.fitted is not None
    fit = asdict(model.fitted)
    return {
        "order": model.order,
        "pseudocount": model.pseudocount,
        "entropy_rate_bits": model.entropy_rate_bits(),
        "letters": dict(zip(model.alphabet.letters, model.composition(), strict=True)),
        "alphabet": str(model.alphabet),
        "letters_read": fit.pop("letters"),
        **fit,
        "approximate": model.fitted.strand == "both",
        "orders": model.orders,
        "top_order_won": model.orders is not None and model.order == len(model.orders) - 1,
    }
