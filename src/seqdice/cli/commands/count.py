"""Count the words of k letters, as word<TAB>count lines in alphabet order; or add saved counts.

Examples:
  seqdice count genome.fa.gz -k 6 --strand canonical
  seqdice count reads.fq.gz -k 31 --strand canonical --max-memory 2G -o counts.npz
  seqdice count a.npz b.npz --histogram
"""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from typing import Any

from seqdice.cli import options
from seqdice.cli.output import check_output, names_archive, to_json, write_chunks, write_text
from seqdice.counts.kmers import KmerCounts
from seqdice.counts.reuse import counts_from
from seqdice.counts.sorted.storage import Budget
from seqdice.io.archive import is_archive
from seqdice.io.formats.tsv import tsv_chunks


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("-k", type=options.at_least(1), help="the word length; DNA up to 32")
    parser.add_argument(
        "--strand", choices=["forward", "canonical", "both"], help="default: forward"
    )
    parser.add_argument(
        "--min-count", type=options.at_least(1), default=1, metavar="N", help="drop rarer words"
    )
    parser.add_argument(
        "--histogram", action="store_true", help="write each count and how many words have it"
    )
    parser.add_argument(
        "--max-memory",
        type=options.memory,
        metavar="SIZE",
        help="such as 500M or 8G; the rest goes to disk (default: half of what may be used)",
    )
    options.add_sequences(parser, also=", or saved counts")
    options.add_scheduler(parser, temp_dir=True)
    options.add_output(parser, saves="the counts")


def run(args: Namespace) -> None:
    if args.k is None and not (args.files[0].endswith(".npz") or is_archive(args.files[0])):
        args.parser.error("the following arguments are required: -k")
    check_output(args.output, args.files)
    budget = Budget.of(args.max_memory, args.temp_dir, shared=bool(args.scheduler))
    with options.reading(args) as reading, options.executor(args) as executor:
        settings = args.files, args.k, args.alphabet, args.strand
        counts = counts_from(
            *settings, **reading, executor=executor, budget=budget, for_model=False
        )
    counts = counts.at_least(args.min_count)

    names = ("k", "strand", "records", "letters", "skipped", "total", "distinct")
    facts = {name: getattr(counts, name) for name in names} | {"alphabet": str(counts.alphabet)}
    summary = (
        "{total:,} words ({distinct:,} distinct) from {letters:,} letters; "
        "records: {records:,}; ambiguous or masked: {skipped:,}"
    ).format(**facts)
    if saves := names_archive(args.output):
        counts.save(args.output)
    if args.json and args.histogram:
        write_text(to_json(facts | {"histogram": counts.histogram()}), args.output)
    elif saves and not args.histogram:
        write_text(to_json(facts) if args.json else summary, None)
    elif args.json:
        write_chunks(_json_chunks(counts, facts, args.threads), args.output)
    else:
        write_chunks(
            _histogram(counts) if args.histogram else counts.lines(args.threads), args.output
        )
        print(summary, file=sys.stderr)


def _histogram(counts: KmerCounts) -> Iterator[bytes]:
    """With a space between the columns, as ``jellyfish histo`` has."""
    return (lines.replace(b"\t", b" ") for lines in tsv_chunks([counts.histogram()], bed=True))


def _json_chunks(counts: KmerCounts, facts: dict[str, Any], threads: int | None) -> Iterator[bytes]:
    yield to_json(facts)[:-1].encode() + b', "counts": {'
    opening = b'"'
    for lines in counts.lines(threads):
        escaped = lines[:-1].replace(b"\\", b"\\\\").replace(b'"', b'\\"')
        yield opening + escaped.replace(b"\t", b'": ').replace(b"\n", b', "')
        opening = b', "'
    yield b"}}\n"
