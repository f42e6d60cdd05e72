"""Writing counts or their histogram: as text, as JSON or as an archive."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from typing import Any

import seqdice as sd
from seqdice.cli import options, output


def add_histogram(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--histogram", action="store_true", help="write each count and how many words have it"
    )


def write(args: Namespace, counts: sd.KmerCounts | sd.KmerHistogram) -> None:
    """As `args.output`, `args.json` and `args.histogram` ask, with a summary beside it."""
    read = () if counts.is_derived else ("records", "letters", "skipped")
    facts = options.picked(counts, "k", "strand", *read, "total", "distinct")
    facts["alphabet"] = str(counts.alphabet)
    summary = f"{counts.total:,} words ({counts.distinct:,} distinct)"
    if counts.is_derived:
        summary += f"; k = {counts.k}, {counts.strand}"
    else:
        summary += (
            f" from {counts.letters:,} letters; "
            f"records: {counts.records:,}; ambiguous or masked: {counts.skipped:,}"
        )
    if output.names_archive(args.output) and isinstance(counts, sd.KmerCounts):
        counts.save(args.output)
        if not args.histogram:
            output.write_text(output.to_json(facts) if args.json else summary, None)
            return
    if args.histogram and isinstance(counts, sd.KmerCounts):
        counts = counts.histogram()

    if isinstance(counts, sd.KmerCounts):
        text = (
            _json_chunks(counts, facts, args.threads) if args.json else counts.lines(args.threads)
        )
        output.write_chunks(text, args.output)
    elif args.json:
        output.write_json(facts | {"histogram": counts}, args.output)
    else:
        output.write_chunks(counts.lines(caution=args.strand is None), args.output)
    if not args.json:
        output.remark(summary)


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
