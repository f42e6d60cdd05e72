"""Fit a Potts model to an alignment, and write a contact score for each pair, as plmc does.

Examples:
  seqdice couplings family.a2m --focus DYR_ECOLI -o family.couplings --plot contacts.png
  seqdice couplings family.sto -o model.npz
"""

from argparse import ArgumentParser, Namespace
from dataclasses import asdict

import seqdice as sd
from seqdice.cli import options, output, sources


def configure(parser: ArgumentParser) -> None:
    options.add_alignment(parser, weights="identity")
    parser.add_argument(
        "--focus",
        metavar="NAME",
        help="keep this sequence's columns, and number them as its residues",
    )
    options.add_penalty(parser, sd.Potts.fit, "0.01 × (states − 1) × (columns − 1)")
    options.add_max_memory(parser)
    options.add_output(parser, saves="the model")
    options.add_plot(parser, "a contact map")


def run(args: Namespace) -> None:
    output.check(args, [args.file])
    alignment = sd.read_alignment(args.file, args.alphabet, args.occupancy)
    if args.focus is not None:
        alignment = alignment.focused(args.focus)
    names = "penalty", "weights", "identity", "max_iterations", "threads", "max_memory"
    with sources.progress_bar() as progress:
        model = sd.Potts.fit(alignment, progress=progress, **options.picked(args, *names))
    assert model.fitted is not None
    summary = (
        f"{alignment.summary()}; {model.fitted.effective_rows:,.1f} effective sequences; "
        f"converged after {model.fitted.iterations} steps"
    )
    if args.json:
        numbers = model.columns + 1
        if args.focus is not None:
            numbers = alignment.first_residue(args.focus) - 1 + alignment.residues(args.focus)
        facts = {"alphabet": str(model.alphabet), "columns": model.columns, "numbers": numbers}
        output.report(
            args, model, asdict(model.fitted) | facts | {"scores": model.contact_scores()}
        )
    elif output.names_archive(args.output):
        output.report(args, model, summary)
    else:
        with output.destination(args.output) as file:
            sd.write_couplings(model, file, alignment=alignment, focus=args.focus)
        output.remark(summary)
    output.write_plot(args.plot, "contacts", model)
