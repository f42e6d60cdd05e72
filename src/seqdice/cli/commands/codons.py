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
    standard = options.default_of(sd.codon_usage, "genetic_code")
    options.add_whole_number(parser, "--genetic-code", "NCBI's number", standard)
    options.add_level(parser)
    options.add_sequences(parser, with_alphabet=False)
    options.add_output(parser)


def run(args: Namespace) -> None:
    output.check(args, args.files, saves=False)
    with sources.reading(args) as reading:
        table = sd.codon_usage(args.files, args.genetic_code, args.level, **reading)
    output.write_table(args, [table])
