"""Compare the count of every word with what a Markov model of the same sequences expects.

Example:
  seqdice words genome.fa.gz -k 6 --strand both --top 20
"""

from argparse import ArgumentParser, Namespace

import numpy as np

import seqdice as sd
from seqdice.cli import options, output, sources


def configure(parser: ArgumentParser) -> None:
    options.add_whole_number(parser, "-k", "the word length", least=2, required=True)
    options.add_whole_number(parser, "-m --order", "of the model (default: k - 2)", least=0)
    options.add_strand(parser)
    options.add_whole_number(
        parser, "--top", "only the N most significant words (default: all, in alphabet order)"
    )
    options.add_sequences(parser, also=", or saved counts")
    options.add_output(parser)
    options.add_plot(parser, "observed against expected")


def run(args: Namespace) -> None:
    output.check(args, args.files, saves=False)
    with sources.reading(args) as reading:
        table = sd.exceptional_words(
            args.files, args.k, args.order, strand=args.strand, alphabet=args.alphabet, **reading
        )
    output.write_plot(args.plot, "words", table)
    if args.top:
        table = table[np.lexsort([-np.abs(table["z"]), table["p"]])[: args.top]]
    output.write_table(args, [table])
