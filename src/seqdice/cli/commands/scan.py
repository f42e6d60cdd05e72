"""Find motifs, with p-values under a background of any order, in FIMO's columns.

Examples:
  seqdice scan motifs.meme genome.fa.gz -p 1e-5 --background genome.npz
  seqdice scan motifs.jaspar promoters.fa --bed > hits.bed
  seqdice scan motifs.meme genome.fa.gz --regions peaks.narrowPeak --region-width 100
"""

from argparse import ArgumentParser, Namespace

import seqdice as sd
from seqdice.cli import options, output, sources


def configure(parser: ArgumentParser) -> None:
    options.add_motifs(parser)
    parser.add_argument(
        "--motif",
        action="append",
        metavar="NAME",
        help="only this one, by either name; may be repeated",
    )
    options.add_amount(parser, "-p", "P", "the largest p-value", 1e-4)
    parser.add_argument(
        "--background",
        metavar="MODEL",
        help="a saved Markov model, a MEME background file, or uniform (default: fitted to FILE)",
    )
    options.add_strand(parser, "default: both for DNA, unless the motif file says +")
    options.add_amount(
        parser,
        "--pseudocount",
        "C",
        "sites of background to add to each motif (default: 0.1; 0 for a saved profile)",
    )
    parser.add_argument("--bed", action="store_true", help="write BED; implied by -o FILE.bed")
    options.add_sequences(parser, with_alphabet=False)
    options.add_coordinates(parser)
    options.add_output(parser)


def run(args: Namespace) -> None:
    bed = args.bed or output.suffix_of(args.output) == ".bed"
    inputs = [args.motifs, *args.files, args.background]
    output.check(args, inputs, saves=False, writes="BED" if bed else None)
    settings = options.picked(args, "p", "background", "strand", "pseudocount")
    motifs = _chosen(args.motifs, args.motif) if args.motif else args.motifs
    with sources.reading(args) as reading:
        batches = sd.scan_batches(motifs, args.files, **settings, **reading)
        # The first batch comes only once all the input has been read.
        output.write_table(args, map(sd.as_bed if bed else _fimo, batches), bed, whole=False)


def _chosen(path: str, wanted: list[str]) -> list[sd.Profile]:
    """The motifs of a file that have one of these names, in any case."""
    motifs = sd.read_motifs(path)
    names = [{motif.name.casefold(), motif.alt_name.casefold()} for motif in motifs]
    for name in wanted:
        if not any(name.casefold() in both for both in names):
            raise sd.InputError(f"{path} has no motif named {name!r}.")
    folded = set(map(str.casefold, wanted))
    return [motif for motif, both in zip(motifs, names, strict=True) if both & folded]


def _fimo(hits: sd.Table) -> sd.Table:
    return sd.Table(
        motif_id=hits["motif"],
        motif_alt_id=hits["alt_name"],
        sequence_name=hits["record"],
        start=hits["start"] + 1,
        stop=hits["stop"],
        strand=hits["strand"],
        score=hits["score_bits"],
        **{"p-value": hits["p"], "q-value": hits["q"]},
        matched_sequence=hits["match"],
    )
