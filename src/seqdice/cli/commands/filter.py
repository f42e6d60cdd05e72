"""Keep the reads that share words with a table, or drop them. Records are written unchanged.

Pairs stay together: in two files, or interleaved in one. Two files with one output are interleaved.

Examples:
  seqdice filter plastid.fa reads.fq.gz -o plastid_reads.fq.gz
  seqdice filter host.npz r1.fq.gz r2.fq.gz --drop -o clean1.fq.gz --paired-output clean2.fq.gz
"""

from argparse import ArgumentParser, Namespace

import seqdice as sd
from seqdice.cli import options, output, sources


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("table", metavar="TABLE", help="saved counts, or sequences to count")
    parser.add_argument(
        "reads", nargs="+", metavar="READS", help="FASTA or FASTQ: one file, or two with pairs"
    )
    parser.add_argument("--drop", action="store_true", help="write the reads that do not match")
    share = options.default_of(sd.filter_reads, "min_share")
    options.add_amount(
        parser,
        "--min-share",
        "SHARE",
        "of a read's words, for it to match; 0 means any one word",
        share,
    )
    options.add_shared_k(parser)
    options.add_alphabet(parser)
    options.add_skip_masked(parser)
    options.add_threads(parser)
    options.add_max_memory(parser)
    options.add_temp_dir(parser)
    options.add_output(parser, json=False)
    parser.add_argument("--paired-output", metavar="FILE", help="for the second file's reads")
    parser.add_argument(
        "--json", dest="as_json", action="store_true", help="give the summary as JSON; needs -o"
    )


def run(args: Namespace) -> None:
    if args.output in (None, "-") and (args.as_json or args.paired_output):
        args.parser.error("--json and --paired-output need -o FILE")
    if args.paired_output == "-":
        args.parser.error("--paired-output needs a file; without it, pairs are interleaved")
    for path in args.output, args.paired_output:
        kind = "FASTA" if output.format_named_by(path) == "FASTA" else "FASTQ"
        output.check_file(path, [args.table, *args.reads], saves=False, writes=kind)
    settings = options.picked(args, "k", "min_share", "drop", "alphabet")
    reading = options.picked(args, "skip_masked", "threads", "max_memory", "temp_dir")
    with sources.progress_bar() as progress, output.destination(args.output) as first:
        outputs = [first, args.paired_output] if args.paired_output else [first]
        done = sd.filter_reads(
            args.table, args.reads, outputs, progress=progress, **settings, **reading
        )
    if args.as_json:
        output.write_json(options.picked(done, "reads", "kept", "pairs"), None)
    else:
        pairs = f"; {done.pairs:,} pairs stayed together" if done.pairs else ""
        output.remark(
            f"Kept {done.kept:,} of {done.reads:,} reads ({done.kept / done.reads:.1%}){pairs}"
        )
