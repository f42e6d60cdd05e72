"""Write a MEME background file, with the numbers of MEME's fasta-get-markov.

Example:
  seqdice background promoters.fa -m 2 -o promoters.bg
"""

from argparse import ArgumentParser, Namespace

import seqdice as sd
from seqdice.cli import options, output, sources


def configure(parser: ArgumentParser) -> None:
    options.add_whole_number(parser, "-m --order", "letters of context", 0, least=0)
    parser.add_argument(
        "-norc", "--norc", action="store_true", help="do not pool DNA with its reverse complement"
    )
    options.add_amount(
        parser, "-pseudo --pseudo", "COUNT", "shared among the words of each length", 0.1
    )
    options.add_sequences(parser, also=", or saved counts")
    options.add_output(parser, json=False)


def run(args: Namespace) -> None:
    output.check(args, args.files, saves=False)
    with sources.reading(args) as reading, output.destination(args.output) as file:
        sd.write_background(
            args.files,
            file,
            args.order,
            strand="forward" if args.norc else None,
            pseudocount=args.pseudo,
            alphabet=args.alphabet,
            **reading,
        )
