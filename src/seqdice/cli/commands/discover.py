"""Find the motifs that peaks or promoters share, with their significance and likely names.

Examples:
  seqdice discover peaks.fa --known jaspar.meme -o found.meme --plot found.png
  seqdice discover genome.fa.gz --regions peaks.narrowPeak --region-width 100 --sites sites.bed
  seqdice discover bound.fa --alphabet rna --control unbound.fa
"""

from argparse import ArgumentParser, Namespace
from dataclasses import replace

import numpy as np

import seqdice as sd
from seqdice.cli import options, output, sources

_NAMES_SHOWN = 3
_NEARLY_AS_SIMILAR = 0.9  # times the best match's similarity


def configure(parser: ArgumentParser) -> None:
    def default(name: str) -> int:
        return int(options.default_of(sd.discover_motifs, name))

    options.add_whole_number(parser, "-n", "the most motifs", default("n"))
    options.add_control(parser, "records that should lack the motifs")
    parser.add_argument("--known", metavar="MOTIFS", help="a collection to name them from")
    p = options.default_of(sd.discover_motifs, "p")
    parser.add_argument(
        "-p", type=options.probability, default=p, help=f"the largest p-value (default: {p})"
    )
    options.add_whole_number(parser, "--min-width", "of a motif", default("min_width"))
    options.add_whole_number(parser, "--max-width", "of a motif", default("max_width"))
    options.add_strand(parser, "default: both for DNA, and forward for RNA")
    options.add_whole_number(parser, "--seed", "of the records that are tried first", 0, least=0)
    options.add_sequences(parser, on_cluster=False)
    options.add_coordinates(parser)
    parser.add_argument("--sites", metavar="FILE", help="write the sites as BED")
    options.add_plot(parser, "the logos, and where the sites lie")
    options.add_output(parser)


def run(args: Namespace) -> None:
    inputs = [*args.files, args.known]
    writes_motifs = output.format_named_by(args.output) == "a motif file"
    output.check(args, inputs, saves=False, writes="a motif file", sites="BED")
    control = sources.control(args)
    known = sd.read_motifs(args.known) if args.known else []

    settings = options.picked(args, "n", "p", "min_width", "max_width", "alphabet", "strand")
    with sources.reading(args) as reading:
        found = sd.discover_motifs(
            args.files, control=control, rng=args.seed, **settings, **reading
        )
    table = found.table
    if known:
        likely = [_likely_names(profile, known) for profile in found.profiles]
        table = sd.Table(
            **table.to_dict(), like=np.array([", ".join(each) or "none" for each in likely], object)
        )
        found = replace(found, profiles=list(map(_named, found.profiles, likely)))

    if args.sites:
        with output.destination(args.sites) as file:
            bed = {name: found.sites[name] for name in found.sites.columns[:6]}
            sd.write_table(sd.Table(**bed), file, bed=True)
    if writes_motifs and found.profiles:
        sd.write_motifs(found.profiles, args.output)
    elif writes_motifs:  # an older file must not pass for this result
        output.write_chunks([], args.output)
    report_to = None if writes_motifs else args.output
    if args.json:
        matrices = [profile.probabilities for profile in found.profiles]
        facts = {"records": found.records, "motifs": table, "probabilities": matrices}
        output.write_json(facts, report_to)
    else:
        output.write_text(_summary(table, found.records), report_to)
    output.write_plot(args.plot, "motifs", found)


def _likely_names(profile: sd.Profile, known: list[sd.Profile]) -> list[str]:
    """The first few different names of its matches, leaving out those much worse than the best."""
    matches = sd.match_motifs(profile, known)
    matches = matches[matches["similarity"] >= _NEARLY_AS_SIMILAR * matches["similarity"][:1].sum()]
    names = map(lambda alt, name: alt or name, matches["alt_name"], matches["motif"])
    return list(dict.fromkeys(names))[:_NAMES_SHOWN]


def _named(profile: sd.Profile, likely: list[str]) -> sd.Profile:
    """With a second name after its best match, for the motif file, the plot and later scans."""
    kept = options.picked(profile, "probabilities", "name", "alphabet", "sites", "strand")
    return sd.Profile(**kept, alt_name=f"{likely[0]}-like") if likely else profile


def _summary(table: sd.Table, records: int) -> str:
    heading = f"Motifs in {records:,} records: {len(table) or 'none'}"
    if not len(table):
        return heading
    shown = sd.Table(**{name: table[name] for name in table if name not in ("consensus", "p")})
    return heading + "\n" + shown.to_text(share=".0%", log_evidence=".1f", log10_p=".1f")
