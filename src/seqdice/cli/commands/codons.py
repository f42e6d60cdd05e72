"""Count the codons of coding sequences, with their frequencies within each amino acid.

Each record is read in frame from its start, so a genome needs --feature CDS.

Examples:
  seqdice codons genome.gbff.gz --feature CDS
  seqdice codons genome.fa.gz --regions genes.gff3 --feature CDS -o codons.tsv
  seqdice codons mitochondrial_cds.fa --genetic-code 2
"""

from argparse import ArgumentParser, Namespace

import seqdice as sd
from seqdice.cli import options, output, sources


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--genetic-code",
        type=options.at_least(1),
        default=options.default_of(sd.codon_usage, "genetic_code"),
        metavar="N",
        help="NCBI's number (default: %(default)s, the standard code)",
    )
    parser.add_argument(
        "--level",
        type=options.probability,
        default=options.default_of(sd.codon_usage, "level"),
        metavar="P",
        help="of the credible intervals (default: %(default)s)",
    )
    options.add_sequences(parser, with_alphabet=False)
    options.add_output(parser)


def run(args: Namespace) -> None:
    output.check(args, args.files, saves=False)
    with sources.reading(args) as reading:
        table = sd.codon_usage(args.files, args.genetic_code, args.level, **reading)
    output.write_table(args, [table])
