"""Cluster records with a mixture of Markov chains, and give each one's posterior.

Examples:
  seqdice cluster contigs.fa --components 4 > bins.tsv
  seqdice cluster contigs.fa --components auto -o mixture.npz
  seqdice cluster more.fa --model mixture.npz
"""

from argparse import ArgumentParser, Namespace

import numpy as np

import seqdice as sd
from seqdice.cli import options, output, sources


def configure(parser: ArgumentParser) -> None:
    what = parser.add_mutually_exclusive_group(required=True)
    what.add_argument(
        "-n", "--components", type=options.auto_or(options.at_least(1)), metavar="N", help="or auto"
    )
    what.add_argument("--model", metavar="MODEL", help="use a saved mixture, and fit nothing")
    options.add_strand(parser, "default: both, for DNA and RNA")
    options.add_em(parser, sd.MarkovMixture.fit)
    options.add_sequences(parser)
    options.add_output(parser, saves="the mixture")
    options.add_plot(parser, "the descent of the free energy")


def run(args: Namespace) -> None:
    if args.model:
        options.refuse(args, "a saved mixture", *options.EM_OPTIONS, "seed", "alphabet", "strand")
    inputs = [*args.files, args.model]
    output.check(args, inputs)
    with sources.reading(args) as reading:
        if args.model:
            mixture = sd.load(args.model, sd.MarkovMixture)
            if args.plot and not mixture.fitted:
                args.parser.error("this mixture was not fitted, so there is nothing to plot")
            table = mixture.assign(args.files, **reading)
        else:
            sequences = sd.Sequences(args.files, args.alphabet, **reading)
            matrix = sd.MarkovMixture.word_matrix(sequences, args.order, strand=args.strand)
            limits = {name: reading[name] for name in ("max_memory", "progress")}
            mixture = sd.MarkovMixture.fit(
                matrix, args.components, **options.em_settings(args), **limits
            )
            table = mixture.assign(matrix)
    if output.names_archive(args.output):
        mixture.save(args.output)
    if mixture.fitted:
        output.write_plot(args.plot, "descent", mixture.fitted.convergence)
    labels = table["component"].astype(object)
    labels[table["component"] < 0] = None if args.json else "NA"
    output.write_table(args, [sd.Table(**table.to_dict() | {"component": labels})])

    without_words, *records = np.bincount(
        table["component"] + 1, minlength=len(mixture.weights) + 1
    )
    sizes = sd.Table(component=np.arange(len(records)), weight=mixture.weights, records=records)
    if mixture.fitted:
        output.remark(mixture.fitted.summary())
    output.remark(sizes.to_text(weight=".4f"), f"Records with no valid word: {without_words:,}")
