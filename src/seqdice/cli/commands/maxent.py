"""Fit a maximum-entropy model to sites of one length, and score sites with it.

Examples:
  seqdice maxent donors.txt -o donors.npz
  seqdice maxent donors.npz --decoys decoys.txt --score candidates.fa
"""

from argparse import ArgumentParser, Namespace
from dataclasses import asdict

import numpy as np

from seqdice.cli import options
from seqdice.cli.output import check_output, names_archive, report, write_table
from seqdice.gibbs.sites import PENALTY, SiteModel, read_sites
from seqdice.io.archive import is_archive, load
from seqdice.markov.background import read_model
from seqdice.motifs.alignment import spell_rows
from seqdice.table import Table


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="SITES", help="FASTA, a site a line, or a saved model")
    parser.add_argument(
        "--marginals",
        choices=["positions", "neighbours", "pairs"],
        default="pairs",
        help="what the model must match (default: pairs)",
    )
    options.add_penalty(parser, PENALTY, f"{PENALTY:g}", iterations=5000)
    parser.add_argument(
        "--score", metavar="FILE", help="write the log-odds of these sites, in bits"
    )
    against = parser.add_mutually_exclusive_group()
    against.add_argument(
        "--decoys", metavar="FILE", help="score against a model of these sites, or a saved one"
    )
    against.add_argument(
        "--background",
        metavar="MODEL",
        help="a saved Markov model or a MEME background file (default: uniform)",
    )
    options.add_auto_alphabet(parser)
    options.add_threads(parser)
    options.add_output(parser, saves="the model")


def _model(path: str, args: Namespace) -> tuple[SiteModel, int | None]:
    """And how many sites were left out, if it is fitted now."""
    if is_archive(path):
        return load(path, SiteModel), None
    sites, settings = read_sites(path, args.alphabet), (args.marginals, args.penalty)
    model = SiteModel.fit(
        sites, *settings, max_iterations=args.max_iterations, threads=args.threads
    )
    return model, int((sites.matches >= sites.alphabet.size).any(axis=1).sum())


def run(args: Namespace) -> None:
    if (args.decoys or args.background) and not args.score:
        args.parser.error("--decoys and --background need --score")
    if is_archive(args.file) and not (args.decoys and not is_archive(args.decoys)):
        options.refuse(args, "a saved model", "marginals", "penalty", "max_iterations", "alphabet")
    check_output(args.output, filter(None, [args.file, args.score, args.decoys, args.background]))
    model, skipped = _model(args.file, args)
    if args.score:
        against = (
            _model(args.decoys, args)[0]
            if args.decoys
            else args.background and read_model(args.background)
        )
        sites = read_sites(args.score, model.alphabet)
        scores = model.score_bits(sites, against or None)
        if names_archive(args.output):
            model.save(args.output)
        names = np.array(sites.names, object)
        write_table(
            args,
            [
                Table(
                    record=names, site=spell_rows(sites.matches, model.alphabet), score_bits=scores
                )
            ],
        )
        return
    facts = asdict(model.potts.fitted) if model.potts.fitted else {}
    facts |= {
        "alphabet": str(model.alphabet),
        "positions": len(model),
        "log_partition": model.log_partition,
    }
    facts |= {} if skipped is None else {"left_out": skipped}
    lines = (
        f"  {name.replace('_', ' '):<16}{value:{'.8g' * isinstance(value, float)}}"
        for name, value in facts.items()
    )
    report(args, model, facts if args.json else "\n".join([repr(model)[1:-1], *lines]))
