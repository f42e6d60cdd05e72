"""Count the words of k letters, as word<TAB>count lines in alphabet order; or add saved counts.

Examples:
  seqdice count genome.fa.gz -k 6 --strand canonical
  seqdice count reads.fq.gz -k 31 --strand canonical --max-memory 2G -o counts.npz
  seqdice count a.npz b.npz --histogram
"""

from argparse import ArgumentParser, Namespace
from typing import Any

import seqdice as sd
from seqdice.cli import counts_output, options, output, sources


def configure(parser: ArgumentParser) -> None:
    options.add_whole_number(parser, "-k", "the word length; DNA up to 32")
    options.add_strand(parser, canonical=True)
    options.add_whole_number(parser, "--min-count", "drop rarer words", 1)
    counts_output.add_histogram(parser)
    options.add_sequences(parser, also=", or saved counts")
    options.add_output(parser, saves="the counts")


def run(args: Namespace) -> None:
    adds_saved = args.files[0].endswith(".npz") or sd.is_archive(args.files[0])
    if args.k is None and not adds_saved:
        args.parser.error("the following arguments are required: -k")
    output.check(args, args.files)
    saves = output.names_archive(args.output)
    strand: Any = args.strand or (None if adds_saved else "forward")
    count = sd.kmer_histogram if args.histogram and not saves else sd.count_kmers
    with sources.reading(args) as reading:
        counts = count(
            args.files, args.k, args.alphabet, strand, min_count=args.min_count, **reading
        )

    counts_output.write(args, counts)
