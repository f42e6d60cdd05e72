"""Give each record's log-likelihood; with several models, the best one and its posterior.

Examples:
  seqdice score reads.fq.gz --model ecoli.npz phage.npz
  seqdice score genome.fa --model islands.npz genome.npz --window 500 > odds.bedGraph
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from seqdice.cli import options
from seqdice.cli.output import check_output, write_table
from seqdice.errors import InputError
from seqdice.markov.background import read_model
from seqdice.markov.comparing import record_batches, window_batches


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--model",
        nargs="+",
        action="extend",
        required=True,
        metavar="MODEL",
        help="saved models or MEME background files",
    )
    parser.add_argument(
        "--window",
        type=options.at_least(1),
        metavar="W",
        help="write the log-odds of two models in windows of W positions, as bedGraph",
    )
    options.add_sequences(parser, with_alphabet=False)
    options.add_output(parser)


def run(args: Namespace) -> None:
    check_output(args.output, args.files + args.model, saves=False)
    if args.window and len(args.model) != 2:
        raise InputError(f"--window compares two models; got {len(args.model)}.")
    names = [Path(path).stem for path in args.model]
    if len(set(names)) < len(names):
        names = [f"{name}_{number}" for number, name in enumerate(names, 1)]
    models = list(map(read_model, args.model))
    with options.reading(args) as reading:
        if args.window:
            batches = window_batches(args.files, models[0], models[1], args.window, **reading)
        else:
            batches = record_batches(args.files, dict(zip(names, models, strict=True)), **reading)
        write_table(args, batches, bed=bool(args.window))
