"""Count the words of k letters, as word<TAB>count lines in alphabet order; or add saved counts.

Examples:
  seqdice count genome.fa.gz -k 6 --strand canonical
  seqdice count reads.fq.gz -k 31 --strand canonical --max-memory 2G -o counts.npz
  seqdice count a.npz b.npz --histogram
"""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from typing import Any

import seqdice as sd
from seqdice.cli import options, output


def configure(parser: ArgumentParser) -> None:
    options.add_whole_number(parser, "-k", "the word length; DNA up to 32")
    options.add_strand(parser, canonical=True)
    options.add_whole_number(parser, "--min-count", "drop rarer words", 1)
    parser.add_argument(
        "--histogram", action="store_true", help="write each count and how many words have it"
    )
    options.add_sequences(parser, also=", or saved counts")
    options.add_output(parser, saves="the counts")


def run(args: Namespace) -> None:
    adds_saved = args.files[0].endswith(".npz") or sd.is_archive(args.files[0])
    if args.k is None and not adds_saved:
        args.parser.error("the following arguments are required: -k")
    output.check_output(args.output, args.files)
    saves = output.names_archive(args.output)
    strand: Any = args.strand or (None if adds_saved else "forward")
    count = sd.kmer_histogram if args.histogram and not saves else sd.count_kmers
    with options.reading(args) as reading:
        counts = count(
            args.files, args.k, args.alphabet, strand, min_count=args.min_count, **reading
        )

    names = ("k", "strand", "records", "letters", "skipped", "total", "distinct")
    facts = options.picked(counts, *names) | {"alphabet": str(counts.alphabet)}
    summary = (
        f"{counts.total:,} words ({counts.distinct:,} distinct) from {counts.letters:,} letters; "
        f"records: {counts.records:,}; ambiguous or masked: {counts.skipped:,}"
    )
    if saves and isinstance(counts, sd.KmerCounts):
        counts.save(args.output)
        if not args.histogram:
            output.write_text(output.to_json(facts) if args.json else summary, None)
            return
        counts = counts.histogram()

    if isinstance(counts, sd.KmerCounts):
        text = (
            _json_chunks(counts, facts, args.threads) if args.json else counts.lines(args.threads)
        )
        output.write_chunks(text, args.output)
    elif args.json:
        output.write_json(facts | {"histogram": counts}, args.output)
    else:
        output.write_chunks([_histogram_lines(counts)], args.output)
    if not args.json:
        output.remark(summary)


def _histogram_lines(histogram: sd.KmerHistogram) -> bytes:
    """With a space between the columns, as ``jellyfish histo`` has."""
    return "".join(map("{} {}\n".format, histogram["count"], histogram["words"])).encode()


def _json_chunks(
    counts: sd.KmerCounts, facts: dict[str, Any], threads: int | None
) -> Iterator[bytes]:
    """The facts, and `counts` as an object, which is edited from the lines that a kernel spells."""
    yield output.to_json(facts).removesuffix("}").encode() + b', "counts": {'
    opening = b'"'
    for lines in counts.lines(threads):
        escaped = lines[:-1].replace(b"\\", b"\\\\").replace(b'"', b'\\"')
        yield opening + escaped.replace(b"\t", b'": ').replace(b"\n", b', "')
        opening = b', "'
    yield b"}}\n"
