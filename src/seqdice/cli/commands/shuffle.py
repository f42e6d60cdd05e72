"""Shuffle each record, keeping its exact k-mer counts and leaving runs of N in place.

Example:
  seqdice shuffle promoters.fa -k 2 --seed 1 > controls.fa
"""

from argparse import ArgumentParser, Namespace

from seqdice.alphabet import DNA
from seqdice.cli import options
from seqdice.cli.output import check_output, write_chunks
from seqdice.io.sequences.by_function import fasta_chunks
from seqdice.markov.shuffling import shuffled_blocks


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("-k", type=options.at_least(1), required=True, help="the word length")
    options.add_seed(parser)
    options.add_sequences(parser)
    options.add_output(parser, json=False)


def run(args: Namespace) -> None:
    check_output(args.output, args.files, saves=False, writes="FASTA")
    alphabet = args.alphabet or DNA
    with options.reading(args) as reading:
        blocks = shuffled_blocks(args.files, args.k, args.seed, alphabet, **reading)
        write_chunks(fasta_chunks(blocks, alphabet), args.output, whole=True)
