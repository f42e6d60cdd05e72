"""Count the words of each record, file or window, as a table with a column for each word.

Example:
  seqdice matrix contigs.fa -k 4 --strand canonical -o tetranucleotides.tsv
"""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from typing import Any

import numpy as np

from seqdice.alphabet import DNA
from seqdice.cli import options
from seqdice.cli.output import check_output, names_archive, to_json, write_table, write_text
from seqdice.counts.matrix import kmer_matrix, named_rows, row_counter
from seqdice.counts.matrix_rows import RowCounter
from seqdice.parallel import slices
from seqdice.table import Table
from seqdice.words import check_length, spelled

_WIDE_UP_TO = 4**7  # words


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("-k", type=options.at_least(1), required=True, help="the word length")
    parser.add_argument(
        "--strand",
        choices=["forward", "canonical", "both"],
        default="forward",
        help="default: forward",
    )
    rows = parser.add_mutually_exclusive_group()
    rows.add_argument("--by-file", action="store_true", help="a row for each file")
    rows.add_argument(
        "--window", type=options.at_least(1), metavar="W", help="a row for each window"
    )
    parser.add_argument(
        "--step", type=options.at_least(1), metavar="S", help="between windows (default: W)"
    )
    parser.add_argument(
        "--sparse",
        action="store_true",
        help=f"write name, word and count, without zeros (always, past {_WIDE_UP_TO} words)",
    )
    options.add_sequences(parser)
    options.add_output(parser, saves="the matrix")


def run(args: Namespace) -> None:
    check_output(args.output, args.files)
    alphabet = args.alphabet or DNA
    with options.reading(args) as reading:
        if names_archive(args.output):
            settings = {"by_file": args.by_file, "alphabet": alphabet, "strand": args.strand}
            matrix = kmer_matrix(
                args.files,
                args.k,
                args.window,
                args.step,
                sparse=args.sparse or None,
                **settings,
                **reading,
            )
            matrix.save(args.output)
            shape = {"rows": len(matrix.names), "columns": len(matrix.columns)}
            write_text(to_json(shape) if args.json else repr(matrix), None)
            return
        sparse = args.sparse or alphabet.size ** check_length(args.k, alphabet) > _WIDE_UP_TO
        counter = row_counter(args.k, alphabet, args.strand, args.window, args.step, sparse)
        write_table(
            args, _tables(counter, named_rows(counter, args.files, args.by_file, **reading))
        )


def _tables(counter: RowCounter, batches: Iterator[tuple[Any, Any]]) -> Iterator[Table]:
    if counter.sparse:
        for names, rows in batches:
            owners = np.repeat(names, np.diff(rows.ends))
            for part in slices(len(owners), 1 << 18) or [slice(0)]:
                words = spelled(rows.words[part], counter.k, counter.alphabet)
                yield Table(name=owners[part], word=words, count=rows.counts[part])
        return
    header = spelled(counter.columns, counter.k, counter.alphabet).tolist()
    label = "name" if "name" not in header else "row name"
    for names, rows in batches:
        yield Table(**{label: names}, **dict(zip(header, rows.T, strict=True)))
