"""Fit a maximum-entropy model to sites of one length, and score sites with it.

Examples:
  seqdice maxent donors.txt -o donors.npz
  seqdice maxent donors.npz --decoys decoys.txt --score candidates.fa
"""

from argparse import ArgumentParser, Namespace
from dataclasses import asdict

import numpy as np

import seqdice as sd
from seqdice.cli import options, output, sources


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="SITES", help="FASTA, a site a line, or a saved model")
    parser.add_argument(
        "--marginals",
        choices=["positions", "neighbours", "pairs"],
        default="pairs",
        help="what the model must match (default: pairs)",
    )
    options.add_penalty(parser, sd.SiteModel.fit, "%(default)g")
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


def run(args: Namespace) -> None:
    if (args.decoys or args.background) and not args.score:
        args.parser.error("--decoys and --background need --score")
    if all(map(sd.is_archive, filter(None, [args.file, args.decoys]))):
        options.refuse(args, "a saved model", "marginals", "penalty", "max_iterations", "alphabet")
    output.check(args, [args.file, args.score, args.decoys, args.background])
    model, left_out = _model(args.file, args)
    if args.score:
        _score(model, args)
        return
    facts = asdict(model.potts.fitted) if model.potts.fitted else {}
    facts |= {"alphabet": str(model.alphabet), "positions": len(model)}
    facts |= {"log_partition": model.log_partition, **left_out}
    lines = [repr(model).strip("<>")]
    for name, value in facts.items():
        shown = f"{value:.8g}" if isinstance(value, float) else value
        lines.append(f"  {name.replace('_', ' '):<16}{shown}")
    output.report(args, model, facts if args.json else "\n".join(lines))


def _model(path: str, args: Namespace) -> tuple[sd.SiteModel, dict[str, int]]:
    """A saved model; or one that is fitted now, with how many sites were left out as a fact."""
    if sd.is_archive(path):
        return sd.load(path, sd.SiteModel), {}
    sites = sd.read_alignment(path, args.alphabet).as_sites()
    settings = options.picked(args, "marginals", "penalty", "max_iterations", "threads")
    with sources.progress_bar() as progress:
        model = sd.SiteModel.fit(sites, progress=progress, **settings)
    return model, {"left_out": int((sites.matches >= sites.alphabet.size).any(axis=1).sum())}


def _score(model: sd.SiteModel, args: Namespace) -> None:
    against: sd.SiteModel | sd.MarkovModel | None = None
    if args.decoys:
        against, _ = _model(args.decoys, args)
    elif args.background:
        against = sd.read_background(args.background)
    sites = sd.read_alignment(args.score, model.alphabet).as_sites()
    scores = model.score_bits(sites, against)
    if output.names_archive(args.output):
        model.save(args.output)
    table = sd.Table(
        record=np.array(sites.names, object), site=sites.sequences(), score_bits=scores
    )
    output.write_table(args, [table])
