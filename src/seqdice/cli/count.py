"""Count the words of k letters, as word<TAB>count lines in alphabet order.

Example:
  seqdice count genome.fa.gz -k 6 --strand canonical
"""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from typing import Any

from seqdice.cli import options
from seqdice.cli.output import check_output, names_archive, to_json, write_chunks, write_text
from seqdice.counts.kmers import KmerCounts
from seqdice.counts.reuse import counts_from


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("-k", type=options.at_least(1), required=True, help="the word length")
    parser.add_argument(
        "--strand", choices=["forward", "canonical", "both"], help="default: forward"
    )
    options.add_sequences(parser, also=", or saved counts")
    options.add_output(parser, saves="the counts")


def run(args: Namespace) -> None:
    check_output(args.output, args.files)
    with options.reading(args) as reading:
        counts = counts_from(args.files, args.k, args.alphabet, args.strand, **reading)
    facts = {
        "k": counts.k,
        "alphabet": str(counts.alphabet),
        "strand": counts.strand,
        "records": counts.records,
        "letters": counts.letters,
        "skipped": counts.skipped,
        "total": counts.total,
        "distinct": counts.distinct,
    }
    summary = (
        "{total:,} words ({distinct:,} distinct) from {letters:,} letters; "
        "records: {records:,}; ambiguous or masked: {skipped:,}"
    ).format(**facts)
    if names_archive(args.output):
        counts.save(args.output)
        write_text(to_json(facts) if args.json else summary, None)
    elif args.json:
        write_chunks(_json_chunks(counts, facts, args.threads), args.output)
    else:
        write_chunks(counts.lines(args.threads), args.output)
        print(summary, file=sys.stderr)


def _json_chunks(counts: KmerCounts, facts: dict[str, Any], threads: int | None) -> Iterator[bytes]:
    yield to_json(facts)[:-1].encode() + b', "counts": {'
    opening = b'"'
    for lines in counts.lines(threads):
        escaped = lines[:-1].replace(b"\\", b"\\\\").replace(b'"', b'\\"')
        yield opening + escaped.replace(b"\t", b'": ').replace(b"\n", b', "')
        opening = b', "'
    yield b"}}\n"
