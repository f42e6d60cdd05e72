"""Judge an assembly by the words of its reads: its QV, its completeness, and where it is wrong.

Examples:
  seqdice quality assembly.fa r1.fq.gz r2.fq.gz --plot copies.png
  seqdice quality assembly.fa reads.npz --records contigs.tsv --missing errors.bed
"""

from argparse import ArgumentParser, Namespace

import seqdice as sd
from seqdice.cli import options, output, sources


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("assembly", metavar="ASSEMBLY", help="its sequences; the files are reads")
    options.add_shared_k(parser)
    options.add_whole_number(
        parser,
        "--min-reliable",
        "the least count for completeness (default: the spectrum's valley)",
    )
    options.add_sequences(parser, also=", or saved counts", with_alphabet=False)
    options.add_coordinates(parser)
    parser.add_argument("--records", metavar="FILE", help="write each record's QV")
    parser.add_argument("--missing", metavar="FILE", help="write the missing words as BED")
    options.add_plot(parser, "the reads' spectrum by copies in the assembly")
    options.add_output(parser)


def run(args: Namespace) -> None:
    reads = args.files
    output.check(args, [args.assembly, *reads], saves=False, records=None, missing="BED")

    args.files = [args.assembly]  # to which any regions apply
    with sources.reading(args) as reading:
        quality = sd.assembly_quality(
            args.files, reads, args.k, min_reliable=args.min_reliable, **reading
        )
    if args.records:
        with output.destination(args.records) as file:
            sd.write_table(quality.records, file)
    if args.missing:
        with output.destination(args.missing) as file:
            sd.write_table(quality.missing_intervals, file, bed=True)
    facts = options.picked(quality, "k", "qv", "is_lower_bound", "words", "missing")
    facts |= options.picked(quality, "completeness", "min_reliable", "reliable", "records")
    output.report(args, quality, facts if args.json else quality.summary())
    output.write_plot(args.plot, "copy_numbers", quality)
