"""Fit a profile, one die for each column, to an alignment or to sites of one length.

Examples:
  seqdice profile sites.fa -o motif.meme --plot logo.png
  seqdice profile family.sto --prior blocks9.txt --weights identity
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

import numpy as np

import seqdice as sd
from seqdice.cli import options, output, sources

_NO_SIGNAL = (
    "The columns carry no signal: they differ too little from each other. A profile needs aligned "
    "sites, and does not look for a motif in unaligned sequences."
)


def configure(parser: ArgumentParser) -> None:
    options.add_alignment(parser, weights="auto")
    options.add_regions(parser)
    priors = parser.add_mutually_exclusive_group()
    priors.add_argument(
        "--prior",
        metavar="FILE",
        help="a Dirichlet mixture (default: a Dirichlet fitted to the columns)",
    )
    options.add_amount(priors, "--pseudocount", "C", "for each letter; 0 gives maximum likelihood")
    options.add_amount(priors, "--entropic", "L", "the entropic prior of strength L")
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


def run(args: Namespace) -> None:
    named_as_motif = output.format_named_by(args.output) == "a motif file"
    named_as_meme = output.suffix_of(args.output) == ".meme"
    if args.format and named_as_motif and (args.format == "meme") != named_as_meme:
        args.parser.error(f"--format {args.format} is not what the name {args.output} promises")
    is_motif = named_as_motif or args.format is not None
    if is_motif and args.json:
        args.parser.error("a motif file cannot also be JSON")
    if args.pseudocount == 0 and args.estimate != "ml":
        options.refuse(args, "--pseudocount 0", "estimate")
    inputs = [args.file, args.prior]
    output.check(args, inputs, not is_motif, "a motif file" if is_motif else None)
    source = sources.with_regions(args, args.file)
    alignment = sd.read_alignment(source, args.alphabet, args.occupancy)
    profile = sd.Profile.fit(
        alignment,
        prior=_prior(args, alignment.alphabet.size),
        estimate="ml" if args.pseudocount == 0 else args.estimate,
        name=args.name or Path(args.regions or args.file).name.split(".")[0].strip("-") or "motif",
        **options.picked(args, "weights", "identity", "threads"),
    )
    remarks = [] if profile.has_signal else [_NO_SIGNAL]
    if is_motif:
        with output.destination(args.output) as file:
            sd.write_motifs(profile, file, args.format)
        output.remark(alignment.summary(), *remarks)
    elif args.json:
        facts = options.picked(profile, "name", "consensus", "sites", "log_evidence", "has_signal")
        facts |= options.picked(profile, "columns", "gap_frequencies", "probabilities")
        facts |= {"alphabet": str(profile.alphabet), "sequences": len(alignment.names)}
        output.report(args, profile, facts | {"information_bits": profile.information_bits()})
    else:
        table = profile.table()
        lines = [
            output.one_line(f"Profile {profile.name}: {alignment.summary()}"),
            f"Total weight {profile.sites:.6g}; log evidence {profile.log_evidence:.2f}; "
            f"{table['bits'].sum():.2f} bits",
            *remarks,
            "",
            table.to_text(**dict.fromkeys(table.columns[2:], ".3f")),
        ]
        output.report(args, profile, "\n".join(lines))
    output.write_plot(args.plot, "logo", profile)


def _prior(args: Namespace, size: int) -> Any:
    if args.prior is not None and sd.is_archive(args.prior):
        return sd.load(args.prior)  # the fit refuses what is no prior
    if args.prior is not None:
        return sd.DirichletMixture.read(args.prior)
    if args.entropic is not None:
        return sd.EntropicPrior(args.entropic)
    return sd.Dirichlet(np.full(size, args.pseudocount)) if args.pseudocount else None
