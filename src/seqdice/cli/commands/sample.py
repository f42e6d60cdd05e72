"""Simulate sequences from a Markov model, starting from its stationary state, as FASTA.

Example:
  seqdice sample model.npz --length 1000 -n 50 --seed 1
"""

from argparse import ArgumentParser, Namespace

from seqdice.cli import options
from seqdice.cli.output import check_output, write_chunks
from seqdice.io.sequences.by_function import fasta_chunks
from seqdice.markov.background import read_model
from seqdice.markov.sampling import sampled_blocks


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a saved model or a MEME background file")
    parser.add_argument(
        "-l", "--length", type=options.at_least(1), required=True, help="of each sequence"
    )
    parser.add_argument(
        "-n", "--records", type=options.at_least(1), default=1, metavar="N", help="default: 1"
    )
    options.add_seed(parser)
    options.add_output(parser, json=False)


def run(args: Namespace) -> None:
    check_output(args.output, [args.model], saves=False, writes="FASTA")
    model = read_model(args.model)
    blocks = sampled_blocks(model._marginal_tables(), args.length, args.records, args.seed)
    write_chunks(fasta_chunks(blocks, model.alphabet), args.output)
