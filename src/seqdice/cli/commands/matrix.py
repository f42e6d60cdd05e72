"""Count the words of each record, file or window, as a table with a column for each word.

Examples:
  seqdice matrix contigs.fa -k 4 --strand canonical -o tetranucleotides.tsv
  seqdice matrix strains/*.npz --strand canonical --min-samples 2 -o training.npz
  seqdice matrix new.fa --by-file --columns training.npz -o new.npz
"""

from argparse import ArgumentParser, Namespace
from dataclasses import replace
from typing import Any

import numpy as np

import seqdice as sd
from seqdice.cli import options, output, sources

_WIDE_UP_TO = 4**7  # columns


def configure(parser: ArgumentParser) -> None:
    options.add_whole_number(
        parser, "-k", "the word length (default: that of --columns or the counts)"
    )
    options.add_strand(parser, canonical=True)
    rows = parser.add_mutually_exclusive_group()
    rows.add_argument("--by-file", action="store_true", help="a row for each file")
    options.add_whole_number(rows, "--window", "a row for each window")
    options.add_whole_number(parser, "--step", "between windows (default: the window)")
    parser.add_argument(
        "--sparse",
        action="store_true",
        help=f"write name, word and count, without zeros (always, past {_WIDE_UP_TO} columns)",
    )
    columns = parser.add_mutually_exclusive_group()
    columns.add_argument(
        "--columns",
        metavar="FILE",
        help="just the words of this saved matrix, or these saved counts",
    )
    options.add_whole_number(columns, "--min-samples", "just the words that so many rows have")
    options.add_sequences(parser, also=", or saved counts for a row each")
    options.add_coordinates(parser)
    options.add_output(parser, saves="the matrix")


def run(args: Namespace) -> None:
    saved = [name for name in args.files if name.endswith(".npz") or sd.is_archive(name)]
    if args.k is None and not (saved or args.columns):
        args.parser.error("the following arguments are required: -k")
    output.check(args, [*args.files, args.columns])
    if not args.window:
        options.refuse(args, "a run without --window", "genome_coordinates")
    settings = options.picked(args, "k", "window", "step", "by_file", "alphabet", "strand")
    if args.columns:
        settings["columns"] = sd.load(args.columns, sd.KmerMatrix, sd.KmerCounts)
    saves = output.names_archive(args.output)
    with sources.reading(args) as reading:
        if not (saves or args.min_samples):
            sparse = args.sparse or _width(args, settings.get("columns"), saved) > _WIDE_UP_TO
            batches = sd.kmer_matrix_batches(args.files, sparse=sparse, **settings, **reading)
            output.write_table(args, (table for batch in batches for table in batch.tables()))
            return
        settings |= {"sparse": args.sparse or None, "min_samples": args.min_samples or 0}
        matrix = sd.kmer_matrix(args.files, **settings, **reading)
    if saves:
        shape = {"rows": len(matrix.names), "columns": len(matrix.columns)}
        output.report(args, matrix, shape if args.json else repr(matrix))
        return
    is_wide = not args.sparse and len(matrix.columns) <= _WIDE_UP_TO
    if is_wide and not isinstance(matrix.counts, np.ndarray):
        matrix = replace(matrix, counts=matrix.counts.toarray())
    output.write_table(args, matrix.tables())


def _width(args: Namespace, columns: Any, saved: list[str]) -> int:
    """How many columns there can be."""
    if columns is not None:
        return len(columns.columns) if isinstance(columns, sd.KmerMatrix) else int(columns.distinct)
    known: Any = sd.Sequences([], args.alphabet)
    if saved:
        known = sd.count_kmers(saved[0], **options.picked(args, "max_memory", "temp_dir"))
    return int(known.alphabet.size ** min(args.k or known.k, 64))
