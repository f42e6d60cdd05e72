"""Rank known motifs by their enrichment in peaks or promoters, against shuffles or a control.

Examples:
  seqdice enrich jaspar.meme peaks.fa
  seqdice enrich jaspar.meme bound.fa --control unbound.fa --all-motifs -o enriched.tsv
  seqdice enrich jaspar.meme genome.fa.gz --regions peaks.narrowPeak --region-width 100
"""

from argparse import ArgumentParser, Namespace
from typing import Any

import seqdice as sd
from seqdice.cli import options, output

_SIGNIFICANT = 0.05


def configure(parser: ArgumentParser) -> None:
    options.add_motifs(parser)
    parser.add_argument(
        "--control",
        metavar="FILE",
        help="sequences to compare with; --regions does not apply to them (default: shuffles)",
    )
    parser.add_argument(
        "--control-regions",
        metavar="FILE",
        help="compare with these regions of --control, or else of FILE; --region-width applies",
    )
    parser.add_argument(
        "--all-motifs", action="store_true", help="a row for each motif, not for each family"
    )
    options.add_strand(parser, "default: both for DNA, unless the motif file says +")
    options.add_whole_number(parser, "--seed", "of the shuffles and the matching", 0, least=0)
    options.add_sequences(parser, with_alphabet=False, on_cluster=False)
    options.add_output(parser)


def run(args: Namespace) -> None:
    inputs = [args.motifs, *args.files, args.control, args.control_regions]
    output.check(args, inputs, saves=False)
    control = _control(args)
    with options.reading(args) as reading:
        table = sd.enriched_motifs(
            args.motifs,
            args.files,
            control,
            args.seed,
            grouped=not args.all_motifs,
            strand=args.strand,
            **reading,
        )
    output.write_table(args, [table])
    if table["q"][0] > _SIGNIFICANT:
        output.remark(f"No motif is enriched at q <= {_SIGNIFICANT}.")


def _control(args: Namespace) -> Any:
    if args.control is None and args.control_regions is None:
        return None
    files = args.files if args.control is None else [args.control]
    if "-" in files and "-" in args.files:
        args.parser.error("standard input cannot give both the input and the control")
    if args.control_regions is None:
        return files
    width = args.region_width
    if not options.has_regions(args):
        args.region_width = None  # it is for the control alone
    return sd.regions(files, args.control_regions, width=width)
