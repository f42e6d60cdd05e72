"""Shuffle each record, keeping its exact k-mer counts and leaving runs of N in place.

Example:
  seqdice shuffle promoters.fa -k 2 --seed 1 > controls.fa
"""

from argparse import ArgumentParser, Namespace

import seqdice as sd
from seqdice.cli import options, output, sources


def configure(parser: ArgumentParser) -> None:
    options.add_whole_number(parser, "-k", "the word length", required=True)
    options.add_seed(parser)
    options.add_sequences(parser, on_cluster=False)
    options.add_output(parser, json=False)


def run(args: Namespace) -> None:
    output.check(args, args.files, saves=False, writes="FASTA")
    with sources.reading(args) as reading:
        records = sd.shuffle(args.files, args.k, args.seed, alphabet=args.alphabet, **reading)
        with output.destination(args.output, whole=True) as file:
            sd.write_fasta(records, file)
