"""Give each record's log-likelihood; with several models, the best one and its posterior.

log_gain is what the best model gains over independent letters. Where it is negative, the record
probably comes from none of the models, whatever the posterior.

Examples:
  seqdice score reads.fq.gz --model ecoli.npz phage.npz
  seqdice score genome.fa --model islands.npz genome.npz --window 500 > odds.bedGraph
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

import seqdice as sd
from seqdice.cli import options, output, sources


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--model",
        nargs="+",
        action="extend",
        required=True,
        metavar="MODEL",
        help="saved models or MEME background files",
    )
    options.add_whole_number(
        parser,
        "--window",
        "write the log-odds of two models in windows of N positions, as bedGraph",
    )
    options.add_strand(
        parser, "both averages over a record's orientations (default: both for several DNA models)"
    )
    options.add_sequences(parser, with_alphabet=False)
    options.add_coordinates(parser)
    options.add_output(parser)


def run(args: Namespace) -> None:
    output.check(args, args.files + args.model, saves=False, writes="BED" if args.window else None)
    if args.window and len(args.model) != 2:
        raise sd.InputError(f"--window compares two models; got {len(args.model)}.")
    if args.window and args.strand == "both":
        args.parser.error("--window scores the strand as written; fit models with --strand both")
    if not args.window:
        options.refuse(args, "a run without --window", "genome_coordinates")
    names = [Path(path).stem for path in args.model]
    if len(set(names)) < len(names):
        names = [f"{name}_{number}" for number, name in enumerate(names, 1)]
    models = list(map(sd.read_background, args.model))
    with sources.reading(args) as reading:
        if args.window and sources.may_overlap(args):
            windows = sd.log_odds(args.files, models[0], models[1], args.window, **reading)
            batches = iter([sd.as_bedgraph(windows)])
        elif args.window:
            batches = sd.log_odds_batches(args.files, models[0], models[1], args.window, **reading)
        else:
            named = dict(zip(names, models, strict=True))
            batches = sd.score_batches(args.files, named, strand=args.strand, **reading)
        output.write_table(args, batches, bed=bool(args.window))
