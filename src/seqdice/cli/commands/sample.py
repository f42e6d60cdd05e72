"""Simulate sequences from a Markov model, starting from its stationary state, as FASTA.

Example:
  seqdice sample model.npz --length 1000 -n 50 --seed 1
"""

from argparse import ArgumentParser, Namespace

import seqdice as sd
from seqdice.cli import options, output


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a saved model or a MEME background file")
    options.add_whole_number(parser, "-l --length", "of each sequence", required=True)
    options.add_whole_number(parser, "-n --records", "how many sequences", 1)
    options.add_seed(parser)
    options.add_output(parser, json=False)


def run(args: Namespace) -> None:
    output.check(args, [args.model], saves=False, writes="FASTA")
    records = sd.sample_records(
        sd.read_background(args.model), args.length, args.records, args.seed
    )
    with output.destination(args.output) as file:
        sd.write_fasta(records, file)
