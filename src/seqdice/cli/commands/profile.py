"""Fit a profile, one die for each column, to an alignment or to sites of one length.

Examples:
  seqdice profile sites.fa -o motif.meme --plot logo.png
  seqdice profile family.sto --prior blocks9.txt --weights identity
"""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

import numpy as np

from seqdice.cli import options
from seqdice.cli.output import check_output, check_plot, report, write_chunks, write_plot
from seqdice.dice.observed import Prior
from seqdice.dice.priors.dirichlet import Dirichlet
from seqdice.dice.priors.entropic import EntropicPrior
from seqdice.dice.priors.mixture import DirichletMixture
from seqdice.io.archive import is_archive, load
from seqdice.io.output import content_suffix
from seqdice.motifs.alignment import matched
from seqdice.motifs.profile import SUFFIXES, Profile, motif_text
from seqdice.notes import printable

_NO_SIGNAL = (
    "The columns carry no signal: they differ too little from each other. A profile needs aligned "
    "sites, and does not look for a motif in unaligned sequences."
)


def configure(parser: ArgumentParser) -> None:
    options.add_alignment(parser, weights="auto")
    priors = parser.add_mutually_exclusive_group()
    priors.add_argument(
        "--prior",
        metavar="FILE",
        help="a Dirichlet mixture (default: a Dirichlet fitted to the columns)",
    )
    priors.add_argument(
        "--pseudocount",
        type=options.amount,
        metavar="C",
        help="for each letter; 0 gives maximum likelihood",
    )
    priors.add_argument(
        "--entropic", type=options.amount, metavar="L", help="the entropic prior of strength L"
    )
    parser.add_argument(
        "--estimate", choices=["ml", "map", "mean"], help="default: mean, or map for --entropic"
    )
    parser.add_argument("--name", help="default: the file's")
    parser.add_argument(
        "--format",
        choices=["meme", "jaspar"],
        help="write a motif file; implied by -o FILE.meme or FILE.jaspar",
    )
    options.add_output(parser, saves="the profile")
    options.add_plot(parser, "a logo")


def _prior(args: Namespace, size: int) -> Prior | None:
    if args.prior is not None and is_archive(args.prior):
        return load(args.prior, Dirichlet, DirichletMixture, EntropicPrior)
    if args.prior is not None:
        return DirichletMixture.read(args.prior)
    if args.entropic is not None:
        return EntropicPrior(args.entropic)
    return Dirichlet(np.full(size, args.pseudocount)) if args.pseudocount else None


def run(args: Namespace) -> None:
    inputs = [args.file, *filter(None, [args.prior])]
    kind = args.format or SUFFIXES.get(content_suffix(args.output or ""))
    if kind != SUFFIXES.get(content_suffix(args.output or ""), kind):
        args.parser.error(f"--format {kind} is not what the name {args.output} promises")
    if kind and args.json:
        args.parser.error("a motif file cannot also be JSON")
    check_output(args.output, inputs, saves=not kind, writes=kind and "a motif file")
    check_plot(args, inputs)
    alignment = matched(args.file, args.alphabet, args.occupancy)
    profile = Profile.fit(
        alignment,
        prior=_prior(args, alignment.alphabet.size),
        estimate="ml" if args.pseudocount == 0 else args.estimate,
        weights=args.weights,
        identity=args.identity,
        name=args.name or Path(args.file).name.split(".")[0].strip("-") or "motif",
        threads=args.threads,
    )
    write_plot(args.plot, "logo", profile)
    remarks = [] if profile.has_signal else [_NO_SIGNAL]
    if kind:
        write_chunks([motif_text([profile], kind)], args.output)
        print(alignment.summary(), *remarks, sep="\n", file=sys.stderr)
    elif args.json:
        names = "name consensus sites log_evidence has_signal columns gap_frequencies probabilities"
        facts = {name: getattr(profile, name) for name in names.split()}
        facts |= {"alphabet": str(profile.alphabet), "sequences": len(alignment.names)}
        report(args, profile, facts | {"information_bits": profile.information_bits()})
    else:
        table = profile.table()
        lines = [
            f"Profile {printable(profile.name)}: {alignment.summary()}",
            f"Total weight {profile.sites:.6g}; log evidence {profile.log_evidence:.2f}; "
            f"{table['bits'].sum():.2f} bits",
            *remarks,
            "",
            table.to_text(**dict.fromkeys(table.columns[2:], ".3f")),
        ]
        report(args, profile, "\n".join(lines))
