"""Rank known motifs by their enrichment in peaks or promoters, against shuffles or a control.

Examples:
  seqdice enrich jaspar.meme peaks.fa --plot enriched.png
  seqdice enrich jaspar.meme bound.fa --control unbound.fa --all-motifs -o enriched.tsv
  seqdice enrich jaspar.meme genome.fa.gz --regions peaks.narrowPeak --region-width 100
"""

from argparse import ArgumentParser, Namespace

import seqdice as sd
from seqdice.cli import options, output, sources


def configure(parser: ArgumentParser) -> None:
    options.add_motifs(parser)
    options.add_control(parser, "sequences to compare with, instead of shuffles")
    parser.add_argument(
        "--all-motifs", action="store_true", help="a row for each motif, not for each family"
    )
    options.add_strand(parser, "default: both for DNA, unless the motif file says +")
    options.add_whole_number(parser, "--seed", "of the shuffles and the matching", 0, least=0)
    options.add_sequences(parser, with_alphabet=False, on_cluster=False)
    options.add_plot(parser, "the logos of the best rows, and how many records have each")
    options.add_output(parser)


def run(args: Namespace) -> None:
    output.check(args, [args.motifs, *args.files], saves=False)
    control = sources.control(args)
    motifs = sd.read_motifs(args.motifs)
    with sources.reading(args) as reading:
        table = sd.enriched_motifs(
            motifs,
            args.files,
            control,
            args.seed,
            grouped=not args.all_motifs,
            strand=args.strand,
            **reading,
        )
    output.write_table(args, [table])
    output.write_plot(args.plot, "enrichment", table, motifs)
