"""Estimate a genome's size, heterozygosity and repeats from the k-mer spectrum of its reads.

Examples:
  seqdice spectrum reads_1.fq.gz reads_2.fq.gz --plot spectrum.png
  seqdice spectrum jellyfish.histo -k 31 --ploidy 1 --json
"""

import warnings
from argparse import ArgumentParser, Namespace
from typing import Any

import seqdice as sd
from seqdice.cli import options, output, sources


def configure(parser: ArgumentParser) -> None:
    options.add_whole_number(parser, "-k", "the word length (default: that of the counts, or 21)")
    parser.add_argument("--ploidy", type=int, choices=[1, 2], default=2, help="default: 2")
    options.add_amount(
        parser,
        "--coverage",
        "C",
        "roughly the count of a word in one haplotype, to settle which peak is which",
    )
    options.add_sequences(parser, also=", or saved counts, or a histogram", with_alphabet=False)
    options.add_plot(parser, "the fit over the histogram")
    options.add_output(parser)


def run(args: Namespace) -> None:
    output.check(args, args.files, saves=False)
    with sources.reading(args) as reading, warnings.catch_warnings():
        if not args.json and args.output is None:  # the summary ends with the same words
            warnings.simplefilter("ignore", sd.InputWarning)
        fit = sd.Spectrum.fit(args.files, args.k, args.ploidy, coverage=args.coverage, **reading)
    output.report(args, fit, _facts(fit) if args.json else fit.summary())
    output.write_plot(args.plot, "spectrum", fit)


def _facts(fit: sd.Spectrum) -> dict[str, Any]:
    intervals = fit.intervals()
    facts = options.picked(fit, "k", "ploidy", *intervals, "misfit")
    return facts | {
        "intervals": intervals,
        "is_lower_bound": fit.is_lower_bound,
        "is_ambiguous": fit.is_ambiguous,
        "alternative": fit.alternative and options.picked(fit.alternative, *intervals),
        "notes": fit.notes,
    }
