"""Cluster records with a mixture of Markov chains, and give each one's posterior.

Examples:
  seqdice cluster contigs.fa --components 4 > bins.tsv
  seqdice cluster contigs.fa --components auto -o mixture.npz
  seqdice cluster more.fa --model mixture.npz
"""

import sys
from argparse import ArgumentParser, Namespace

import numpy as np

from seqdice.alphabet import DNA
from seqdice.cli import options
from seqdice.cli.output import check_output, check_plot, names_archive, write_plot, write_table
from seqdice.hidden.mixture import MarkovMixture, word_matrix
from seqdice.io.archive import load
from seqdice.table import Table


def configure(parser: ArgumentParser) -> None:
    what = parser.add_mutually_exclusive_group(required=True)
    what.add_argument(
        "-n", "--components", type=options.auto_or(options.at_least(1)), metavar="N", help="or auto"
    )
    what.add_argument("--model", metavar="MODEL", help="use a saved mixture, and fit nothing")
    parser.add_argument(
        "--strand", choices=["forward", "both"], help="default: both, for DNA and RNA"
    )
    options.add_em(parser, order=3)
    options.add_sequences(parser)
    options.add_output(parser, saves="the mixture")
    options.add_plot(parser, "the descent of the free energy")


def run(args: Namespace) -> None:
    if args.model:
        options.refuse(args, "a saved mixture", *options.EM_OPTIONS, "seed", "alphabet", "strand")
    inputs = [*args.files, *filter(None, [args.model])]
    check_output(args.output, inputs)
    check_plot(args, inputs)
    mixture = args.model and load(args.model, MarkovMixture)
    if mixture and args.plot and not mixture.fitted:
        args.parser.error("this mixture was not fitted, so there is nothing to plot")
    shape = (
        (mixture.order, mixture.alphabet, mixture.strand)
        if mixture
        else (args.order, args.alphabet or DNA, args.strand)
    )
    with options.reading(args) as reading:
        matrix = word_matrix(args.files, *shape, **reading)
    mixture = mixture or MarkovMixture.fit(matrix, args.components, **options.em_settings(args))
    table = mixture.assign(matrix)
    if mixture.fitted:
        write_plot(args.plot, "descent", mixture.fitted.convergence)
    if names_archive(args.output):
        mixture.save(args.output)
    labels = np.where(
        table["component"] < 0,
        None if args.json else "NA",
        table["component"].astype(object if args.json else str),
    )
    write_table(args, [Table(**table.to_dict() | {"component": labels})])

    sizes = np.bincount(table["component"] + 1, minlength=len(mixture.weights) + 1)
    summary = Table(component=np.arange(len(sizes) - 1), weight=mixture.weights, records=sizes[1:])
    lines = [mixture.fitted and mixture.fitted.summary(), summary.to_text(weight=".4f")]
    print(
        *filter(None, lines), f"Records with no valid word: {sizes[0]:,}", sep="\n", file=sys.stderr
    )
