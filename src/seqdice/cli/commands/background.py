"""Write a MEME background file, with the numbers of MEME's fasta-get-markov.

Example:
  seqdice background promoters.fa -m 2 -o promoters.bg
"""

from argparse import ArgumentParser, Namespace
from itertools import chain

from seqdice.alphabet import DNA
from seqdice.cli import options
from seqdice.cli.output import check_output, write_chunks
from seqdice.counts.reuse import counts_from
from seqdice.errors import InputError
from seqdice.markov.background import background_lines


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("-m", "--order", type=options.at_least(0), default=0, help="default: 0")
    parser.add_argument(
        "-norc", "--norc", action="store_true", help="do not pool DNA with its reverse complement"
    )
    parser.add_argument(
        "-pseudo",
        "--pseudo",
        type=options.amount,
        default=0.1,
        metavar="COUNT",
        help="shared among the words of each length (default: 0.1)",
    )
    options.add_sequences(parser, also=", or saved counts")
    options.add_output(parser, json=False)


def run(args: Namespace) -> None:
    check_output(args.output, args.files, saves=False)
    with options.reading(args) as reading:
        counts = counts_from(args.files, args.order + 1, args.alphabet, None, **reading)
    if counts.strand == "canonical":
        raise InputError("A background needs forward or both-strand counts, not canonical ones.")
    counts = counts.with_strand("both" if counts.alphabet == DNA and not args.norc else "forward")
    heading = (
        f"# {args.order}-order Markov frequencies\n"
        f"# records: {counts.records}    letters: {counts.letters}    "
        f"ambiguous or masked: {counts.skipped}    strand: {counts.strand}\n"
    )
    write_chunks(chain([heading.encode()], background_lines(counts, args.pseudo)), args.output)
