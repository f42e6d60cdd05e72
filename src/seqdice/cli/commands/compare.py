"""Compare each pair of files by their words: shared words, Jaccard index, containment, identity.

Examples:
  seqdice compare genomes/*.fa.gz -o pairs.tsv --plot identity.png
  seqdice compare isolate.fq.gz reference.fa
"""

from argparse import ArgumentParser, Namespace

import seqdice as sd
from seqdice.cli import options, output, sources


def configure(parser: ArgumentParser) -> None:
    options.add_shared_k(parser)
    options.add_whole_number(
        parser, "--min-count", "drop every sample's rarer words (default: the errors of reads)"
    )
    options.add_sequences(parser, also=", or saved counts")
    options.add_plot(parser, "the identities as a heat map")
    options.add_output(parser)


def run(args: Namespace) -> None:
    output.check(args, args.files, saves=False)
    settings = options.picked(args, "k", "min_count", "alphabet")
    with sources.reading(args) as reading:
        pairs = sd.compare_kmers(args.files, **settings, **reading)
    output.write_table(args, [pairs], whole=False)
    output.write_plot(args.plot, "similarity", pairs)
