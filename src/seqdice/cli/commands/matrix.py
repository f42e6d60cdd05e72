"""Count the words of each record, file or window, as a table with a column for each word.

Example:
  seqdice matrix contigs.fa -k 4 --strand canonical -o tetranucleotides.tsv
"""

from argparse import ArgumentParser, Namespace

import seqdice as sd
from seqdice.cli import options, output

_WIDE_UP_TO = 4**7  # words


def configure(parser: ArgumentParser) -> None:
    options.add_whole_number(parser, "-k", "the word length", required=True)
    options.add_strand(parser, canonical=True)
    parser.set_defaults(strand="forward")
    rows = parser.add_mutually_exclusive_group()
    rows.add_argument("--by-file", action="store_true", help="a row for each file")
    options.add_whole_number(rows, "--window", "a row for each window")
    options.add_whole_number(parser, "--step", "between windows (default: the window)")
    parser.add_argument(
        "--sparse",
        action="store_true",
        help=f"write name, word and count, without zeros (always, past {_WIDE_UP_TO} words)",
    )
    options.add_sequences(parser)
    options.add_coordinates(parser)
    options.add_output(parser, saves="the matrix")


def run(args: Namespace) -> None:
    output.check_output(args.output, args.files)
    if not args.window:
        options.refuse(args, "a run without --window", "genome_coordinates")
    settings = options.picked(args, "k", "window", "step", "by_file", "strand")
    with options.reading(args) as reading:
        sequences = sd.Sequences(args.files, args.alphabet, **reading)
        if output.names_archive(args.output):
            matrix = sd.kmer_matrix(sequences, sparse=args.sparse or None, **settings)
            shape = {"rows": len(matrix.names), "columns": len(matrix.columns)}
            output.report(args, matrix, shape if args.json else repr(matrix))
            return
        sparse = args.sparse or sequences.alphabet.size ** min(args.k, 64) > _WIDE_UP_TO
        batches = sd.kmer_matrix_batches(sequences, sparse=sparse, **settings)
        output.write_table(args, (table for batch in batches for table in batch.tables()))
