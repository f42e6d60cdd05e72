"""Combine the words of samples, each a file of saved counts or of sequences, from left to right.

  intersection   the smaller count         within    the first's count, if the other has the word
  union          the larger count          without   the first's count, if the other lacks it
  difference     the first's excess        between   of one sample, the counts in a range

Examples:
  seqdice combine without child.npz mother.npz father.npz --min-count 5 -o novel.npz
  seqdice combine intersection a.fa b.fa -k 31
  seqdice combine between reads.npz --min-count 10 --max-count 100 -o solid.npz
"""

from argparse import ArgumentParser, Namespace
from typing import Any

import seqdice as sd
from seqdice.cli import counts_output, options, output, sources

_OPERATIONS = ["intersection", "union", "difference", "within", "without", "between"]


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("operation", choices=_OPERATIONS, metavar="OPERATION", help="see above")
    options.add_shared_k(parser)
    options.add_strand(parser, "default: that of the counts, or canonical", canonical=True)
    options.add_whole_number(parser, "--min-count", "drop rarer words from the result", 1)
    options.add_whole_number(parser, "--max-count", "drop more frequent words from the result")
    counts_output.add_histogram(parser)
    options.add_sequences(parser, also=", or saved counts")
    options.add_output(parser, saves="the counts")


def run(args: Namespace) -> None:
    if args.operation == "between" and len(args.files) > 1:
        args.parser.error("between takes one file; give the range as --min-count and --max-count")
    if args.operation != "between" and len(args.files) < 2:
        args.parser.error(f"{args.operation} needs two files or more")
    output.check(args, args.files)
    operation: Any = "union" if args.operation == "between" else args.operation  # of one: itself
    settings = options.picked(args, "k", "alphabet", "strand", "min_count", "max_count")
    with sources.reading(args) as reading:
        counts = sd.combine_kmers(args.files, operation, **settings, **reading)
    counts_output.write(args, counts)
